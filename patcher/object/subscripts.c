/* Reads an array's name from the source text. For an access, gcc gives the column of its bracket
 * or of its assignment, and clang that of its start. Any other column may be an operator's, which
 * does not say which operand is meant. */
#include <string.h>

#include "patcher/object/lines.h"
#include "patcher/object/variables.h"
#include "ubound/array_names.h"

static bool is_in_name(char c) {
    return g_ascii_isalnum(c) || c == '_';
}

/* Passes over blanks and whole subscripts. */
static char *name_before(const char *line, const char *end) {
    for (int depth = 0; end > line && (depth > 0 || strchr("] \t", end[-1])); end--)
        depth += (end[-1] == ']') - (end[-1] == '[');
    const char *start = end;
    while (start > line && is_in_name(start[-1]))
        start--;
    return start < end && !g_ascii_isdigit(*start) ? g_strndup(start, (size_t)(end - start)) : NULL;
}

static char *name_at(const char *line, const char *at, bool stores) {
    bool assigns = at[0] == '=' ? at[1] != '=' : strchr("+-*/|&^", at[0]) && at[1] == '=';
    if (assigns) {
        const char *end = at;
        while (end > line && g_ascii_isspace(end[-1]))
            end--;
        return stores && end > line && end[-1] == ']' ? name_before(line, end) : NULL;
    }
    while (is_in_name(*at) || *at == '.' || g_str_has_prefix(at, "->"))
        at += *at == '-' ? 2 : 1;
    return *at == '[' ? name_before(line, at) : NULL;
}

char *ub_subscripted_name(UbImage *image, uint64_t address, bool stores) {
    const char *directory;
    Dwarf_Line *row = ub_debug_line_at(image, address, &directory);
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
    int number, column;
    if (!file || dwarf_lineno(row, &number) != 0 || dwarf_linecol(row, &column) != 0 || column < 1)
        return NULL;
    g_auto(GStrv) lines = ub_image_source_lines(image, address, file, number, number);
    const char *line = lines ? lines[0] : NULL;
    g_autofree char *name =
        line && (size_t)column <= strlen(line) ? name_at(line, line + column - 1, stores) : NULL;
    return name && name[0] != '_' ? g_steal_pointer(&name) : NULL;
}

char *ub_allocated_name(UbImage *image, uint64_t address, UbSourcePlace place) {
    static const char forms[] =
        "(?|(?i:\\ballocate)\\s*\\(\\s*(?:\\w+\\s*%\\s*)*(\\w+)\\s*\\([^()]*\\)\\s*(?:\\)|,\\s*\\w+"
        "\\s*=)"
        "|\\bposix_memalign\\s*\\([^,]*?(\\w+)\\s*,"
        "|(\\w+)(?:\\[[^]]*\\])*\\s*(?:\\.|->)(?:resize|reserve|assign|push_back|emplace_back)\\b"
        "|(\\w+)\\)?(?:\\[[^]]*\\])*\\s*=(?=[^=,;]*(?:(?i:alloc)|\\bnew\\b|mmap|memalign|make_))"
        "|\\b(?:vector|valarray)\\s*<.*>\\s+(\\w+)\\s*[({](?![^;]*\\)\\s*,))";
    g_auto(GStrv) lines =
        place.file ? ub_image_source_lines(image, address, place.file, place.line, place.line)
                   : NULL;
    g_autoptr(GRegex) regex = lines ? g_regex_new(forms, G_REGEX_RAW, 0, NULL) : NULL;
    g_autoptr(GMatchInfo) match = NULL;
    if (!regex || !g_regex_match(regex, lines[0], 0, &match))
        return NULL;
    g_autofree char *name = g_match_info_fetch(match, 1);
    /* A line that allocates several does not say which this is. */
    return g_match_info_next(match, NULL) ? NULL : g_steal_pointer(&name);
}
