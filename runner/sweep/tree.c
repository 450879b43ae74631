#include "runner/sweep/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/sweep/layout.h"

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

char *ub_tree_path(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build) {
    return g_build_filename(build_folder, "tree", ub_reached_part(suite, build), NULL);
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

static bool place_entry(const Roots *roots, const UbLayoutEntry *entry, const char *to) {
    if (entry->is_linked || (S_ISREG(entry->status.st_mode) && access(entry->path, R_OK) != 0))
        return symlink(entry->path, to) == 0;
    if (S_ISDIR(entry->status.st_mode))
        return g_mkdir_with_parents(to, ACCESSPERMS) == 0;
    return S_ISLNK(entry->status.st_mode) ? copy_link(roots, entry->path, to)
                                          : copy_file(entry->path, to, &entry->status);
}

/* The program is left out, so that an old one cannot pass for the build's. */
static bool copy_layout(const GPtrArray *entries, const char *copy, const char *program,
                        char **linked, GError **error) {
    for (guint i = 0; i < entries->len; i++) {
        const Roots roots = {((const UbLayoutEntry *)entries->pdata[0])->path, copy};
        const UbLayoutEntry *entry = entries->pdata[i];
        g_autofree char *to =
            g_build_filename(copy, ub_path_below(roots.directory, entry->path), NULL);
        if (g_strcmp0(to, program) == 0)
            continue;
        /* A file may vanish meanwhile, as an editor's does. */
        if (!place_entry(&roots, entry, to) && errno != ENOENT)
            return fail_on("copy", entry->path, error);
        if (entry->is_linked && !*linked &&
            (S_ISDIR(entry->status.st_mode) || S_ISREG(entry->status.st_mode)))
            *linked = g_strdup(entry->path);
    }
    return true;
}

bool ub_make_tree(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build,
                  char **linked, GError **error) {
    const UbRecipe *recipe = build->recipe;
    const char *directory = build->benchmark->directory;
    g_autofree char *tree = ub_tree_path(build_folder, suite, build);
    g_autofree char *top = g_build_filename(build_folder, "tree", NULL);
    bool makes_program = recipe->steps->len > 0 && recipe->program &&
                         g_str_has_prefix(recipe->program, UB_PRIVATE_FOLDER);
    g_autofree char *program = makes_program ? ub_place_word(recipe->program, tree) : NULL;
    g_autoptr(GPtrArray) entries = directory ? NULL : ub_lay_out(suite, build);
    if (!(directory ? copy_folder(&(Roots){directory, tree}, directory, tree, error)
                    : copy_layout(entries, top, program, linked, error)))
        return false;
    g_autofree char *deepest = program ? g_path_get_dirname(program) : g_strdup(tree);
    return g_mkdir_with_parents(deepest, ACCESSPERMS) == 0 || fail_on("make", deepest, error);
}
