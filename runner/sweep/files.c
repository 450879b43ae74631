#include "runner/sweep/files.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "ubound/backports.h"

enum { MOST_BYTES = 1 << 20 };

static int compare_paths(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static GStrv end_sorted(UbStrvBuilder *builder) {
    GStrv paths = ub_strv_builder_end(builder);
    qsort(paths, g_strv_length(paths), sizeof *paths, compare_paths);
    return paths;
}

GStrv ub_list_folder(const char *folder) {
    g_autoptr(UbStrvBuilder) names = ub_strv_builder_new();
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        ub_strv_builder_add(names, name);
    return end_sorted(names);
}

bool ub_is_passed_over(const char *path) {
    g_autofree char *lock = g_build_filename(path, UB_SWEEP_LOCK, NULL);
    return g_str_has_suffix(path, "/.git") || g_file_test(lock, G_FILE_TEST_EXISTS);
}

bool ub_is_output_name(const char *name) {
    static const char *const names[] = {
        "builds", "runs", "results.csv", "index.html", "sweep.manifest", UB_SWEEP_LOCK, NULL};
    return g_strv_contains(names, name);
}

const char *ub_path_below(const char *folder, const char *path) {
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

UbPathsInWord ub_paths_in_word(const char *word) {
    UbPathsInWord paths = {{word}};
    int count = 1;
    if (word[0] == '-' && g_ascii_isalpha(word[1]) && word[2])
        paths.items[count++] = word + 2;
    const char *equals = strchr(word, '=');
    if (equals && equals[1])
        paths.items[count] = equals + 1;
    return paths;
}

static void find_below(const char *path, char **parts, UbStrvBuilder *found);

/* As in a shell, ** enters no link and no hidden folder. */
static void find_by_wildcard(const char *folder, char **parts, UbStrvBuilder *found) {
    bool is_deep = g_str_equal(parts[0], "**") && parts[1];
    if (is_deep)
        find_below(folder, parts + 1, found);
    g_auto(GStrv) names = ub_list_folder(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (fnmatch(parts[0], *name, FNM_PERIOD | FNM_NOESCAPE) == 0 && !ub_is_passed_over(path) &&
            !(is_deep && g_file_test(path, G_FILE_TEST_IS_SYMLINK)))
            find_below(path, parts + !is_deep, found);
    }
}

static void find_below(const char *path, char **parts, UbStrvBuilder *found) {
    if (!parts[0]) {
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            ub_strv_builder_add(found, path);
        return;
    }
    g_autofree char *literal = ub_absolute_path(parts[0], path);
    if (strpbrk(parts[0], "*?[") && !g_file_test(literal, G_FILE_TEST_EXISTS))
        find_by_wildcard(path, parts, found);
    else
        find_below(literal, parts + 1, found);
}

static GStrv find(const char *folder, const char *pattern) {
    g_auto(GStrv) parts = g_strsplit(pattern, "/", -1);
    g_autoptr(UbStrvBuilder) found = ub_strv_builder_new();
    if (*pattern)
        find_below(g_path_is_absolute(pattern) ? "/" : folder, parts, found);
    return end_sorted(found);
}

static GString *read_text(const char *path, GError **error) {
    g_autoptr(GString) text = g_string_sized_new(MOST_BYTES + 1);
    FILE *file = fopen(path, "re");
    g_string_set_size(text, file ? fread(text->str, 1, MOST_BYTES + 1, file) : 0);
    int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (!cause && text->len <= MOST_BYTES)
        return g_steal_pointer(&text);
    ub_fail(error, UB_ERROR_INPUT, "%s: %s", path,
            cause ? g_strerror(cause) : "is larger than the limit of 1 MiB");
    return NULL;
}

const UbFiles ub_real_files = {find, g_file_test, read_text};
