#include "patcher/object/do_statements.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "ubound/image.h"

typedef enum { DO, END_DO, BOUNDARY, PATTERN_COUNT } Pattern;

static const GRegex *regex_of(Pattern pattern) {
    static const char *const texts[PATTERN_COUNT] = {
        [DO] = "^[\\s\\d]*(?:\\w+\\s*:\\s*)?do(?:\\s*(?<label>\\d+)[\\s,]*|\\s+|$)"
               "(?:(?<variable>\\w+)\\s*=|while|concurrent|!|$)",
        [END_DO] = "^\\s*end\\s*do\\b",
        [BOUNDARY] = "^\\s*(?:[!c*]\\$omp\\s+parallel|[\\w\\s()*=]*\\b(?:subroutine|function)\\s+"
                     "\\w+\\s*\\()"};
    static GRegex *compiled[PATTERN_COUNT];
    if (g_once_init_enter(&compiled[pattern]))
        g_once_init_leave(&compiled[pattern],
                          g_regex_new(texts[pattern], G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL));
    return compiled[pattern];
}

static bool matches(Pattern pattern, const char *text) {
    return g_regex_match(regex_of(pattern), text, 0, NULL);
}

/* NULL or empty if the DO has no such part. */
static char *part_of_do(const char *text, const char *name) {
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex_of(DO), text, 0, &match) ? g_match_info_fetch_named(match, name)
                                                        : NULL;
}

static long label_at_start(const char *text) {
    enum { DECIMAL = 10 };
    return text ? strtol(text, NULL, DECIMAL) : 0;
}

bool ub_is_fortran_source(const char *file) {
    const char *suffix = strrchr(file, '.');
    return suffix && g_ascii_tolower(suffix[1]) == 'f';
}

int ub_do_around(char *const *source, int line) {
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    int ended = 0;
    for (int at = MIN(line - 1, (int)g_strv_length((char **)source)); at > 0; at--) {
        const char *text = source[at - 1];
        if (matches(DO, text)) {
            g_autofree char *label = part_of_do(text, "label");
            long end = label_at_start(label);
            if (end ? !g_hash_table_contains(labels, GSIZE_TO_POINTER(end)) : ended-- == 0)
                return at;
        } else if (ended == 0 && matches(BOUNDARY, text)) {
            break;
        }
        ended += matches(END_DO, text);
        g_hash_table_add(labels, GSIZE_TO_POINTER(label_at_start(text)));
    }
    return 0;
}

bool ub_do_holds_line(char *const *source, int do_line, int line) {
    while (line > do_line)
        line = ub_do_around(source, line);
    return line == do_line;
}

int ub_do_of_statement(char *const *source, int line) {
    const char *text =
        line > 0 && line <= (int)g_strv_length((char **)source) ? source[line - 1] : NULL;
    if (!text || matches(DO, text))
        return text ? line : 0;
    int around = ub_do_around(source, line);
    g_autofree char *statement = g_strndup(text, strcspn(text, "!"));
    if (!around || strchr(statement, ':'))
        return 0;
    g_autofree char *variable = part_of_do(source[around - 1], "variable");
    g_autofree char *word = g_strdup_printf("\\b%s\\b", variable ? variable : "");
    bool is_of_elements = variable && *variable &&
                          g_regex_match_simple(word, statement, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return is_of_elements || !strchr(statement, '=') ? around : 0;
}
