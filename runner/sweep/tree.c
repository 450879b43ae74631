#include "runner/sweep/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROOT "root"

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
    return g_build_filename(build_folder, ROOT, ub_origin_of(suite, build->benchmark), NULL);
}

static bool is_build_product(const char *path, int file) {
    char start[sizeof "\177ELF" - 1] = {0};
    return g_str_has_suffix(path, ".a") || g_str_has_suffix(path, ".mod") ||
           (pread(file, start, sizeof start, 0) > 0 && !memcmp(start, "\177ELF", sizeof start));
}

/* Holes stay holes. */
static bool copy_data(int source, int copy, off_t size) {
    off_t offset = 0;
    while ((offset = lseek(source, offset, SEEK_DATA)) >= 0) {
        off_t end = lseek(source, offset, SEEK_HOLE);
        if (end < 0 || lseek(copy, offset, SEEK_SET) < 0)
            return false;
        ssize_t moved = sendfile(copy, source, &offset, (size_t)(end - offset));
        if (moved <= 0)
            return moved == 0;
    }
    return errno == ENXIO && ftruncate(copy, size) == 0;
}

/* Times are kept, except that what an earlier build left becomes old, so that make redoes it. */
static bool copy_file(const char *from, const char *to, const struct stat *status) {
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return false;
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    (status->st_mode & ACCESSPERMS) | S_IWUSR);
    /* A clone shares the blocks until one side is written, where the file system can do that. */
    bool has_data = copy >= 0 && (ioctl(copy, FICLONE, source) == 0 ||
                                  copy_data(source, copy, lseek(source, 0, SEEK_END)));
    struct timespec time =
        is_build_product(from, source) ? (struct timespec){.tv_sec = 1} : status->st_mtim;
    bool is_copied = has_data && futimens(copy, (struct timespec[]){time, time}) == 0;
    close(source);
    return copy >= 0 && close(copy) == 0 && is_copied;
}

static bool place_entry(const char *root, const UbLayoutEntry *entry, const char *to) {
    if (entry->placement == UB_LINKED)
        return symlink(entry->path, to) == 0;
    if (entry->target) {
        g_autofree char *target = g_build_filename(root, entry->target, NULL);
        return symlink(target, to) == 0;
    }
    return S_ISDIR(entry->status.st_mode) ? g_mkdir_with_parents(to, ACCESSPERMS) == 0
                                          : copy_file(entry->path, to, &entry->status);
}

static bool place_entries(const GPtrArray *entries, const char *root, const char *skipped,
                          GError **error) {
    for (guint i = 0; i < entries->len; i++) {
        const UbLayoutEntry *entry = entries->pdata[i];
        g_autofree char *to = g_build_filename(root, entry->path, NULL);
        if (entry->placement == UB_LEFT_OUT || g_strcmp0(to, skipped) == 0)
            continue;
        /* A file may vanish meanwhile, as an editor's does. */
        if (!place_entry(root, entry, to) && errno != ENOENT)
            return fail_on("copy", entry->path, error);
    }
    return true;
}

bool ub_make_tree(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build,
                  const UbLayout *layout, GError **error) {
    if (g_mkdir_with_parents(build_folder, ACCESSPERMS) != 0)
        return fail_on("make", build_folder, error);
    if (layout->excess)
        return ub_fail(error, UB_ERROR_INPUT, "%s", layout->excess->message);
    const UbRecipe *recipe = build->recipe;
    g_autofree char *tree = ub_tree_path(build_folder, suite, build);
    g_autofree char *root = g_build_filename(build_folder, ROOT, NULL);
    bool makes_program = recipe->steps->len > 0 && recipe->program &&
                         g_str_has_prefix(recipe->program, UB_PRIVATE_FOLDER);
    g_autofree char *program = makes_program ? ub_place_word(recipe->program, tree) : NULL;
    /* An old program must not pass for the build's. A `directory` may come with one ready. */
    if (!place_entries(layout->entries, root, build->benchmark->directory ? NULL : program,
                       error)) {
        ub_remove_tree(root);
        return false;
    }
    g_autofree char *deepest = program ? g_path_get_dirname(program) : g_strdup(tree);
    if (g_mkdir_with_parents(deepest, ACCESSPERMS) != 0)
        return fail_on("make", deepest, error);
    g_autofree char *shortcut = g_build_filename(build_folder, "tree", NULL);
    g_autofree char *top = g_build_filename(ROOT, layout->top, NULL);
    return symlink(top, shortcut) == 0 || fail_on("make", shortcut, error);
}
