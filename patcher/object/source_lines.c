/* The text of the program's source, where it was compiled or where the user says it is. */
#include <string.h>

#include "patcher/object/input.h"
#include "patcher/object/lines.h"
#include "patcher/object/object.h"
#include "ubound/backports.h"

enum { LONGEST_LINE = 1000, SIZE_LIMIT_MIB = 256 };

static bool is_older(const UbFileCopy *source, const UbFileCopy *binary) {
    struct timespec written = ub_file_copy_status(source)->st_mtim;
    struct timespec built = ub_file_copy_status(binary)->st_mtim;
    return written.tv_sec != built.tv_sec ? written.tv_sec < built.tv_sec
                                          : built.tv_nsec == 0 || written.tv_nsec <= built.tv_nsec;
}

/* OLD stands for whole names: /src does not match /srcs. */
static char *map_path(const char *path, const char *pair) {
    const char *equals = strchr(pair, '=');
    size_t length = (size_t)(equals - pair);
    while (length > 0 && pair[length - 1] == '/')
        length--;
    bool matches = strncmp(path, pair, length) == 0 && (path[length] == '/' || !path[length]);
    return matches ? g_build_filename(equals + 1, path + length, NULL) : NULL;
}

char *ub_locate_source(const UbImage *image, const char *directory, const char *file,
                       bool *is_mapped) {
    g_autofree char *path =
        g_build_filename(directory && !g_path_is_absolute(file) ? directory : "", file, NULL);
    g_autofree char *plain =
        g_path_is_absolute(path) ? ub_absolute_path(path, NULL) : g_strdup(path);
    char *mapped = NULL;
    for (char **pair = image->source_map; pair && *pair && !mapped; pair++)
        mapped = map_path(plain, *pair);
    if (is_mapped)
        *is_mapped = mapped != NULL;
    return mapped ? mapped : g_steal_pointer(&path);
}

static UbFileCopy *open_source(const char *root, const char *path) {
    g_autofree char *rooted = g_strconcat(root, path, NULL);
    int descriptor = ub_input_open(rooted, path, SIZE_LIMIT_MIB, NULL);
    return descriptor < 0 ? NULL : ub_file_copy_new(descriptor, path, NULL);
}

/* It is kept, since that root may go with its process. */
static UbFileCopy *source_under_root(UbImage *image, const char *path) {
    if (!image->sources)
        image->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                               (GDestroyNotify)ub_file_copy_free);
    if (!g_hash_table_contains(image->sources, path))
        g_hash_table_insert(image->sources, g_strdup(path), open_source(image->root, path));
    return g_hash_table_lookup(image->sources, path);
}

void ub_image_keep_files(UbImage *image, uint64_t address) {
    const char *file = *image->root ? ub_image_place(image, address).file : NULL;
    if (file)
        g_strfreev(ub_image_source_lines(image, address, file, 1, 1));
}

GStrv ub_image_source_lines(UbImage *image, uint64_t address, const char *file, int first,
                            int last) {
    const char *directory = NULL;
    ub_debug_line_at(image, address, &directory);
    bool is_mapped;
    g_autofree char *path = ub_locate_source(image, directory, file, &is_mapped);
    UbFileCopy *copy = *image->root && !is_mapped ? source_under_root(image, path) : NULL;
    g_autoptr(UbFileCopy) own = copy ? NULL : open_source("", path);
    copy = copy ? copy : own;
    uint64_t size = copy ? (uint64_t)ub_file_copy_status(copy)->st_size : 0;
    /* Copying a tree renews its times. */
    if (!copy || !(is_mapped || is_older(copy, image->file->copy)) ||
        !ub_file_copy_read(copy, 0, size))
        return NULL;
    const char *start = (const char *)ub_file_copy_bytes(copy), *end = start + size;
    g_autoptr(UbStrvBuilder) lines = ub_strv_builder_new();
    int number = 1;
    for (; start < end && number <= last; number++) {
        const char *newline = memchr(start, '\n', (size_t)(end - start));
        size_t length = (size_t)((newline ? newline : end) - start);
        g_autofree char *line =
            number >= first ? g_strndup(start, MIN(length, LONGEST_LINE)) : NULL;
        if (line)
            ub_strv_builder_add(lines, g_strchomp(line));
        start = newline ? newline + 1 : end;
    }
    return number > first ? ub_strv_builder_end(lines) : NULL;
}
