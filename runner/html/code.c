#include "runner/html/code.h"

#include "runner/html/markup.h"

enum { TAB_COLUMNS = 8 };

static guint count_lines(char **lines) {
    return lines ? g_strv_length(lines) : 0;
}

/* A tab, or the carriage return of a Windows file, would be shown as a control character. */
static char *expand_tabs(const char *line) {
    GString *expanded = g_string_new(NULL);
    for (; *line; line++)
        if (*line == '\t')
            g_string_append_printf(expanded, "%*s",
                                   TAB_COLUMNS - (int)(expanded->len % TAB_COLUMNS), "");
        else
            g_string_append_c(expanded, *line);
    return g_strchomp(g_string_free(expanded, false));
}

void ub_append_source(GString *out, const UbLoopResult *loop) {
    const UbLoopCode *code = &loop->code;
    g_string_append(out, "<h4>Source</h4>\n");
    if (count_lines(code->source) == 0) {
        ub_append_element(out, "p class='note'", "%s",
                          loop->file
                              ? "Its source file was not read."
                              : "Not known: the program has no line table. Build it with -g.");
        return;
    }
    g_string_append(out, "<div class='listing'><table class='source'>\n");
    for (long i = 0; code->source[i]; i++) {
        long number = code->first_line + i;
        g_autofree char *line = expand_tabs(code->source[i]);
        g_string_append_printf(out, "<tr%s><td class='line'>%ld</td>",
                               number == loop->line ? " class='statement'" : "", number);
        ub_append_element(out, "td", "%s", line);
        g_string_append(out, "</tr>\n");
    }
    g_string_append(out, "</table></div>\n");
}

/* A row is "ADDRESS:  INSTRUCTION", or only a remark. */
static int address_length(const char *row) {
    size_t length = strspn(row, "0123456789abcdef");
    return row[length] == ':' ? (int)length : 0;
}

static char *format_instruction(const char *row) {
    int length = address_length(row);
    return g_strchug(expand_tabs(length > 0 ? row + length + 1 : row));
}

static bool is_changed(const char *original, const char *patched) {
    return patched && !g_str_equal(original, patched);
}

/* `patched` is NULL where there is no twin. */
static void append_row(GString *out, const char *original, const char *patched) {
    g_autofree char *before = format_instruction(original);
    g_autofree char *after = patched ? format_instruction(patched) : NULL;
    g_string_append_printf(out, "<tr%s><td class='line'>%.*s</td>",
                           is_changed(original, patched) ? " class='changed'" : "",
                           address_length(original), original);
    ub_append_element(out, "td", "%s", before);
    if (after && !*after)
        g_string_append(out, "<td class='patched'><i>left out</i></td>");
    else if (after)
        ub_append_element(out, "td class='patched'", "%s", after);
    g_string_append(out, "</tr>\n");
}

static const char *explain_no_patch(const UbLoopResult *loop) {
    static const char *const reasons[UB_METHOD_COUNT] = {
        [UB_METHOD_NONE] = "No bound was timed, so there is no patched code.",
        [UB_METHOD_TWIN] = "The text of its twin was not recorded.",
        [UB_METHOD_SCOUT] = "There is no patched code: a scout fetches the loop’s data into the "
                            "cache, and then this real code is timed.",
        [UB_METHOD_STATIC] = "It touches no array, so there is nothing to patch.",
    };
    return reasons[loop->method];
}

static void append_changes(GString *out, const UbLoopResult *loop) {
    const UbLoopCode *code = &loop->code;
    guint changed = 0;
    for (guint i = 0; code->original[i]; i++)
        changed += is_changed(code->original[i], code->patched[i]);
    ub_append_element(out, "p class='note'",
                      "The twin, whose time is the bound, differs in %u marked row%s.%s", changed,
                      ub_plural(changed),
                      loop->partial ? " Some loads had to stay, so the bound is partial." : "");
}

void ub_append_assembly(GString *out, const UbLoopResult *loop) {
    const UbLoopCode *code = &loop->code;
    guint count = count_lines(code->original);
    if (count == 0) {
        g_string_append(out, "<p class='note'>Its instructions were not recorded.</p>\n");
        return;
    }
    bool has_twin = count_lines(code->patched) == count;
    if (has_twin)
        append_changes(out, loop);
    else
        ub_append_element(out, "p class='note'", "%s", explain_no_patch(loop));
    g_string_append_printf(out,
                           "<div class='listing'><table class='assembly'>\n<thead><tr><th "
                           "class='line'>Address</th><th>Original</th>%s</tr></thead>\n",
                           has_twin ? "<th class='patched'>Patched</th>" : "");
    for (guint i = 0; i < count; i++)
        append_row(out, code->original[i], has_twin ? code->patched[i] : NULL);
    g_string_append(out, "</table></div>\n");
}
