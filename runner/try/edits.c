#include "runner/try/edits.h"

#include <string.h>

#include "runner/judge/toolchain.h"
#include "runner/result/names.h"

enum { MOST_SUBSTITUTIONS = 4, MOST_ARRAYS = 4, HUGE_PAGE = 2 << 20 };

/* The groups of the first match, or NULL. */
static G_GNUC_PRINTF(2, 3) GStrv match(const char *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *pattern = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    return regex && g_regex_match(regex, text, 0, &found) ? g_match_info_fetch_all(found) : NULL;
}

/* Whether the expression had the variable. */
static bool substitute(char **expression, const char *variable, const char *value) {
    g_autofree char *whole = g_strdup_printf("(?<=\\[)%s(?=])", variable);
    g_autofree char *part = g_strdup_printf("(?<![\\w.>])%s\\b(?!\\s*[[(])", variable);
    g_autofree char *bracketed = g_strdup_printf("(%s)", value);
    g_autoptr(GRegex) as_whole = g_regex_new(whole, G_REGEX_RAW, 0, NULL),
                      as_part = g_regex_new(part, G_REGEX_RAW, 0, NULL);
    if (!g_regex_match(as_part, *expression, 0, NULL))
        return false;
    g_autofree char *marked = g_regex_replace_literal(as_whole, *expression, -1, 0, "\1", 0, NULL);
    g_autofree char *replaced = g_regex_replace_literal(as_part, marked, -1, 0, bracketed, 0, NULL);
    g_auto(GStrv) pieces = g_strsplit(replaced, "\1", -1);
    g_free(*expression);
    *expression = g_strjoinv(value, pieces);
    return true;
}

/* Goes up from the access to the loop whose variable its subscripts have, through the definitions
 * of other variables on the way. NULL unless all that is plain enough. */
static char *write_statement(char *const *lines, int last, const char *name, int distance) {
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_auto(GStrv) access =
        match(lines[last], "(?:\\w+(?:\\.|->))*\\b%s(?:\\s*(\\[(?:[^][]++|(?1))*]))+", escaped);
    g_autofree char *expression = access ? g_strdup(access[0]) : NULL;
    for (int i = last, substitutions = 0;
         expression && i >= 0 && substitutions < MOST_SUBSTITUTIONS; i--) {
        enum { VARIABLE = 1, RELATION, LIMIT, VALUE = 2 };
        g_auto(GStrv) loop = match(
            lines[i],
            "for\\s*\\([^;]*;\\s*(\\w+)\\s*(<=?)\\s*([^;]+);\\s*(?:\\+\\+\\1|\\1\\+\\+)\\s*\\)");
        g_auto(GStrv) definition =
            i < last && !loop ? match(lines[i], "^[\\w\\s*:]*?(\\w+)\\s*=\\s*([^;,=]+);") : NULL;
        g_autofree char *ahead = loop ? g_strdup_printf("%s + %d", loop[VARIABLE], distance) : NULL;
        if (loop && substitute(&expression, loop[VARIABLE], ahead))
            return strstr(expression, "++") || strstr(expression, "--")
                       ? NULL
                       : g_strdup_printf("if (%s %s %s) __builtin_prefetch(&%s);", ahead,
                                         loop[RELATION], loop[LIMIT], expression);
        substitutions +=
            definition && substitute(&expression, definition[VARIABLE], definition[VALUE]);
    }
    return NULL;
}

char *ub_describe_prefetch(const UbLoopResult *loop, const UbArrayResult *array, int distance,
                           int unrolling) {
    g_autofree char *place =
        ub_format_frame_place(&(UbCallFrame){loop->id, array->file, .line = array->line});
    UbLanguage language = ub_language_of(loop);
    bool is_like_c = language == UB_LANGUAGE_C || language == UB_LANGUAGE_CXX;
    int line = array->line - loop->code.first_line;
    bool has_text = is_like_c && array->name && loop->code.source &&
                    g_strcmp0(array->file, loop->file) == 0 && line >= 0 &&
                    line < (int)g_strv_length(loop->code.source);
    g_autofree char *statement =
        has_text ? write_statement(loop->code.source, line, array->name, distance * unrolling)
                 : NULL;
    const char *caveat = unrolling > 1 ? "check with 'ubound diff --run', since this can keep the "
                                         "compiler from vectorising or unrolling; "
                                       : "";
    if (statement)
        return g_strdup_printf("%s: %sin the loop, before this access: %s", place, caveat,
                               statement);
    return g_strdup_printf("%s: %swith %s, fetch the element of %s that the loop will use %d "
                           "iterations later, unless it ends sooner",
                           place, caveat,
                           is_like_c ? "__builtin_prefetch"
                           : language == UB_LANGUAGE_RUST
                               ? "_mm_prefetch"
                               : "mm_prefetch or a C function that calls __builtin_prefetch",
                           ub_array_label(array), distance * unrolling);
}

static void list_large_arrays(const UbDiagnosis *diagnosis, GPtrArray *names) {
    for (guint i = 0; diagnosis && i < diagnosis->arrays->len && names->len < MOST_ARRAYS; i++) {
        const UbArrayResult *array = diagnosis->arrays->pdata[i];
        g_autofree char *place =
            array->allocated_at ? ub_format_frame_place(array->allocated_at) : NULL;
        g_autofree char *name =
            g_strconcat(array->allocated_as ? array->allocated_as : ub_array_label(array),
                        place ? " from " : NULL, place, NULL);
        if (array->footprint >= HUGE_PAGE &&
            !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
}

char *ub_describe_madvise(const UbResult *result) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < result->loops->len; i++)
        list_large_arrays(((const UbLoopResult *)result->loops->pdata[i])->diagnosis, names);
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    return g_strdup_printf("for each large array%s%s%s, before its first use: "
                           "madvise((void *)((uintptr_t)start & -4096), bytes, MADV_HUGEPAGE);",
                           *list ? " (" : "", list, *list ? ")" : "");
}
