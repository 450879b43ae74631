/* The text of the program's source, where it still lies where it was compiled. */
#include <string.h>

#include "patcher/object/input.h"
#include "patcher/object/lines.h"
#include "patcher/object/object.h"

enum { LONGEST_LINE = 1000, SIZE_LIMIT_MIB = 256 };

static bool is_older(const UbFileCopy *source, const UbFileCopy *binary) {
    struct timespec written = ub_file_copy_status(source)->st_mtim;
    struct timespec built = ub_file_copy_status(binary)->st_mtim;
    return written.tv_sec != built.tv_sec ? written.tv_sec < built.tv_sec
                                          : built.tv_nsec == 0 || written.tv_nsec <= built.tv_nsec;
}

GStrv ub_image_source_lines(UbImage *image, uint64_t address, const char *file, int first,
                            int last) {
    const char *directory = NULL;
    ub_debug_line_at(image, address, &directory);
    g_autofree char *path = directory && !g_path_is_absolute(file)
                                ? g_build_filename(directory, file, NULL)
                                : g_strdup(file);
    int descriptor = ub_input_open(path, path, SIZE_LIMIT_MIB, NULL);
    g_autoptr(UbFileCopy) copy = descriptor < 0 ? NULL : ub_file_copy_new(descriptor, path, NULL);
    uint64_t size = copy ? (uint64_t)ub_file_copy_status(copy)->st_size : 0;
    if (!copy || !is_older(copy, image->file->copy) || !ub_file_copy_read(copy, 0, size))
        return NULL;
    const char *start = (const char *)ub_file_copy_bytes(copy), *end = start + size;
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    int number = 1;
    for (; start < end && number <= last; number++) {
        const char *newline = memchr(start, '\n', (size_t)(end - start));
        size_t length = (size_t)((newline ? newline : end) - start);
        g_autofree char *line =
            number >= first ? g_strndup(start, MIN(length, LONGEST_LINE)) : NULL;
        if (line)
            g_strv_builder_add(lines, g_strchomp(line));
        start = newline ? newline + 1 : end;
    }
    return number > first ? g_strv_builder_end(lines) : NULL;
}
