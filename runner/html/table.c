#include "runner/html/table.h"

#include <math.h>

#include "runner/html/markup.h"

void ub_begin_table(GString *out, const char *style) {
    g_string_append_printf(out, "<div class='scroll'><table class='data %s'>\n<thead><tr>", style);
}

void ub_append_heading(GString *out, const char *title, UbColumnKind kind) {
    static const char *const tags[] = {
        [UB_COLUMN_TEXT] = "th scope='col' data-sort='text'",
        [UB_COLUMN_NUMBER] = "th scope='col' data-sort='key' class='number'",
        [UB_COLUMN_RANK] = "th scope='col' data-sort='key'",
        [UB_COLUMN_FIXED] = "th scope='col'",
    };
    ub_append_element(out, tags[kind], "%s", title);
}

void ub_append_headings(GString *out, const UbColumn *columns) {
    for (; columns->title; columns++)
        ub_append_heading(out, columns->title, columns->kind);
}

void ub_end_headings(GString *out) {
    g_string_append(out, "</tr></thead>\n");
}

void ub_end_table(GString *out) {
    g_string_append(out, "</table></div>\n");
}

void ub_begin_entry(GString *out) {
    g_string_append(out, "<tbody class='entry'><tr>");
}

void ub_end_entry(GString *out) {
    g_string_append(out, "</tr></tbody>\n");
}

void ub_begin_keyed_cell(GString *out, const char *style, double key) {
    g_string_append_printf(out, "<td class='%s'", style);
    if (isfinite(key))
        g_string_append_printf(out, " data-key='%.9g'", key);
    g_string_append_c(out, '>');
}

void ub_append_number_cell(GString *out, double key, UbFigure figure) {
    ub_begin_keyed_cell(out, "number", key);
    g_string_append_printf(out, "%s</td>", figure.text);
}

void ub_append_seconds_cell(GString *out, double seconds) {
    ub_append_number_cell(out, seconds, ub_seconds_figure(seconds));
}

void ub_append_share_cell(GString *out, double share) {
    ub_append_number_cell(out, share, ub_share_figure(share));
}

void ub_begin_filtered(GString *out, const char *noun, guint page) {
    g_string_append_printf(out, "<div data-filter='%s' data-page='%u'>\n", noun, page);
}
