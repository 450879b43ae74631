#include "runner/sweep/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 30 };

static bool fail_on(const char *action, const char *path, GError **error) {
    return ub_fail(error, UB_ERROR_FAILED, "cannot %s %s: %s", action, path, g_strerror(errno));
}

void ub_remove_tree(const char *path) {
    if (unlink(path) == 0 || errno != EISDIR)
        return;
    chmod(path, S_IRWXU);
    g_auto(GStrv) names = ub_list_folder(path);
    for (char **name = names; *name; name++) {
        g_autofree char *entry = g_build_filename(path, *name, NULL);
        ub_remove_tree(entry);
    }
    rmdir(path);
}

/* The end of the suite folder's path that ../ can leave, with its first slash. */
static const char *reached_part(const UbSuite *suite, const UbPlannedBuild *build) {
    const char *part = suite->folder + strlen(suite->folder);
    for (int level = 0; level < build->levels_up && part > suite->folder; level++)
        part = memrchr(suite->folder, '/', (size_t)(part - suite->folder));
    return part;
}

char *ub_tree_path(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build) {
    return g_build_filename(build_folder, "tree", reached_part(suite, build), NULL);
}

static bool is_build_product(const char *path, int file) {
    char start[sizeof "\177ELF" - 1] = {0};
    return g_str_has_suffix(path, ".a") || g_str_has_suffix(path, ".mod") ||
           (pread(file, start, sizeof start, 0) > 0 && !memcmp(start, "\177ELF", sizeof start));
}

/* Times are kept, except that what an earlier build left becomes old, so that make redoes it. */
static bool copy_file(const char *from, const char *to, const struct stat *status) {
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return false;
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    (status->st_mode & ACCESSPERMS) | S_IWUSR);
    ssize_t moved = copy < 0 ? -1 : 1;
    while (moved > 0)
        moved = sendfile(copy, source, NULL, CHUNK_BYTES);
    struct timespec time =
        is_build_product(from, source) ? (struct timespec){.tv_sec = 1} : status->st_mtim;
    bool is_copied = moved == 0 && futimens(copy, (struct timespec[]){time, time}) == 0;
    close(source);
    return copy >= 0 && close(copy) == 0 && is_copied;
}

typedef struct {
    const char *directory, *copy;
} Roots;

/* One that stays within the directory stays within the copy. */
static bool copy_link(const Roots *roots, const char *from, const char *to) {
    g_autofree char *text = g_file_read_link(from, NULL), *folder = g_path_get_dirname(from);
    if (!text)
        return false;
    g_autofree char *target = g_canonicalize_filename(text, folder);
    const char *below = ub_path_below(roots->directory, target);
    g_autofree char *copied = below ? g_build_filename(roots->copy, below, NULL) : NULL;
    return symlink(copied ? copied : target, to) == 0;
}

static bool copy_folder(const Roots *roots, const char *folder, const char *copy, GError **error) {
    if (g_mkdir_with_parents(copy, ACCESSPERMS) != 0)
        return fail_on("make", copy, error);
    g_auto(GStrv) names = ub_list_folder(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *from = g_build_filename(folder, *name, NULL);
        g_autofree char *to = g_build_filename(copy, *name, NULL);
        struct stat status;
        if (ub_is_passed_over(from) || lstat(from, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode) && !copy_folder(roots, from, to, error))
            return false;
        if ((S_ISLNK(status.st_mode) && !copy_link(roots, from, to)) ||
            (S_ISREG(status.st_mode) && !copy_file(from, to, &status)))
            return fail_on("copy", from, error);
    }
    return true;
}

/* Folders that are in the mirror already get their own links. The program gets none, since the
 * build would write through it. */
static bool mirror_folder(const char *folder, const char *mirror, const char *program,
                          GError **error) {
    g_auto(GStrv) names = ub_list_folder(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *from = g_build_filename(folder, *name, NULL);
        g_autofree char *to = g_build_filename(mirror, *name, NULL);
        if (g_strcmp0(to, program) == 0 || symlink(from, to) == 0)
            continue;
        if (errno != EEXIST)
            return fail_on("make", to, error);
        if (!mirror_folder(from, to, program, error))
            return false;
    }
    return true;
}

bool ub_make_tree(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build,
                  GError **error) {
    const UbRecipe *recipe = build->recipe;
    const char *directory = build->benchmark->directory;
    g_autofree char *tree = ub_tree_path(build_folder, suite, build);
    if (directory && !copy_folder(&(Roots){directory, tree}, directory, tree, error))
        return false;
    bool makes_program = recipe->steps->len > 0 && recipe->program &&
                         g_str_has_prefix(recipe->program, UB_PRIVATE_FOLDER);
    g_autofree char *program = makes_program ? ub_place_word(recipe->program, tree) : NULL;
    g_autofree char *deepest = program ? g_path_get_dirname(program) : g_strdup(tree);
    if (g_mkdir_with_parents(deepest, ACCESSPERMS) != 0)
        return fail_on("make", deepest, error);
    if (directory)
        return true;
    size_t length = (size_t)(reached_part(suite, build) - suite->folder);
    g_autofree char *top = g_strndup(suite->folder, MAX(length, 1));
    g_autofree char *mirror = g_build_filename(build_folder, "tree", NULL);
    return mirror_folder(top, mirror, program, error);
}
