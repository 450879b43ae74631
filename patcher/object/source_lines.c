/* The text of the program's source, where it still lies where it was compiled. */
#include <string.h>
#include <sys/stat.h>

#include "patcher/object/lines.h"

enum { LONGEST_LINE = 1000 };

static bool is_current(const char *source, const char *binary) {
    struct stat of_source, of_binary;
    return stat(source, &of_source) == 0 && S_ISREG(of_source.st_mode) &&
           (stat(binary, &of_binary) != 0 || of_source.st_mtime <= of_binary.st_mtime);
}

GStrv ub_image_source_lines(UbImage *image, uint64_t address, const char *file, int first,
                            int last) {
    const char *directory = NULL;
    ub_debug_line_at(image, address, &directory);
    g_autofree char *path = directory && !g_path_is_absolute(file)
                                ? g_build_filename(directory, file, NULL)
                                : g_strdup(file);
    g_autoptr(GMappedFile) mapped =
        is_current(path, ub_image_path(image)) ? g_mapped_file_new(path, false, NULL) : NULL;
    const char *start = mapped ? g_mapped_file_get_contents(mapped) : NULL;
    if (!start)
        return NULL;
    const char *end = start + g_mapped_file_get_length(mapped);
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
