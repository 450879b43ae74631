#include "runner/sweep/output.h"

#include "runner/sweep/recipe.h"

enum { MOST_SEARCHED_BYTES = 256 << 20, LAST_LINES_BYTES = 8192 };

GString *ub_read_end(const char *path, size_t most) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    size_t size = file ? g_mapped_file_get_length(file) : 0, kept = MIN(size, most);
    return kept > 0 ? g_string_new_len(g_mapped_file_get_contents(file) + size - kept, (gssize)kept)
                    : g_string_new(NULL);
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
