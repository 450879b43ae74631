#include "runner/sweep/output.h"

#include <stdio.h>
#include <sys/stat.h>

#include "runner/sweep/recipe.h"

enum { MOST_SEARCHED_BYTES = 256 << 20, LAST_LINES_BYTES = 8192 };

GString *ub_read_end(const char *path, size_t most) {
    GString *text = g_string_new(NULL);
    FILE *file = fopen(path, "re");
    if (!file)
        return text;
    struct stat status;
    off_t size = fstat(fileno(file), &status) == 0 ? status.st_size : 0;
    g_string_set_size(text, MIN((size_t)size, most));
    bool is_placed = fseeko(file, size - (off_t)text->len, SEEK_SET) == 0;
    g_string_truncate(text, is_placed ? fread(text->str, 1, text->len, file) : 0);
    fclose(file);
    return text;
}

static void squeeze_blanks(GString *text) {
    size_t size = 0;
    for (size_t i = 0; i < text->len; i++) {
        char byte = (char)(text->str[i] == '\t' ? ' ' : text->str[i]);
        if (byte != ' ' || size == 0 || text->str[size - 1] != ' ')
            text->str[size++] = byte;
    }
    g_string_truncate(text, size);
}

bool ub_output_matches(const char *path, const char *pattern) {
    g_autoptr(GRegex) regex = ub_compile_pattern(pattern, NULL);
    g_autoptr(GString) text = ub_read_end(path, MOST_SEARCHED_BYTES);
    if (!(g_regex_get_compile_flags(regex) & G_REGEX_RAW)) {
        g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
        g_string_assign(text, valid);
    }
    if (g_regex_match_full(regex, text->str, (gssize)text->len, 0, 0, NULL, NULL))
        return true;
    squeeze_blanks(text);
    return g_regex_match_full(regex, text->str, (gssize)text->len, 0, 0, NULL, NULL);
}

char *ub_last_line(const char *path, const char *start) {
    g_autoptr(GString) text = ub_read_end(path, LAST_LINES_BYTES);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (guint i = g_strv_length(lines); i-- > 0;)
        if (g_str_has_prefix(lines[i], start) && lines[i][strlen(start)])
            return g_strdup(lines[i] + strlen(start));
    return NULL;
}
