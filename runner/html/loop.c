#include "runner/html/loop.h"

#include <math.h>

#include "runner/html/markup.h"
#include "runner/judge/judge.h"
#include "runner/report/loop_notes.h"
#include "runner/report/loop_table.h"

const UbColumn ub_loop_columns[] = {
    {"Loop", UB_COLUMN_TEXT},
    {"Verdict", UB_COLUMN_RANK},
    {"Headroom (95%)", UB_COLUMN_NUMBER},
    {"Original and bound", UB_COLUMN_FIXED},
    {"Time", UB_COLUMN_NUMBER},
    {"Bound", UB_COLUMN_NUMBER},
    {"Gain", UB_COLUMN_NUMBER},
    {"Share", UB_COLUMN_NUMBER},
    {NULL, UB_COLUMN_FIXED},
};

GPtrArray *ub_hot_loops(const UbResult *result, double least_share) {
    GPtrArray *hot = g_ptr_array_new();
    for (guint i = 0; i < result->loops->len; i++) {
        UbLoopResult *loop = result->loops->pdata[i];
        if (hot->len == 0 || ub_has_share(result, loop, least_share))
            g_ptr_array_add(hot, loop);
    }
    return hot;
}

char *ub_anchor_of_loop(const GPtrArray *shown, const UbLoopResult *loop) {
    guint index = 0;
    return g_ptr_array_find((GPtrArray *)shown, loop, &index)
               ? g_strdup_printf("loop-%u", index + 1)
               : NULL;
}

const char *ub_loop_label(const UbLoopResult *loop) {
    return ub_was_inlined(loop) ? loop->source_function : ub_text_or(loop->id, "?");
}

void ub_append_loop_title(GString *out, const UbLoopResult *loop, const char *anchor) {
    g_autofree char *link = anchor ? g_strdup_printf("a class='name' href='#%s'", anchor) : NULL;
    ub_append_element(out, ub_text_or(link, "span class='name'"), "%s", ub_loop_label(loop));
    const char *path = ub_text_or(loop->file, loop->object);
    if (!path)
        return;
    g_autofree char *name = g_path_get_basename(path);
    g_string_append_c(out, ' ');
    if (loop->file && loop->line > 0)
        ub_append_element(out, "span class='place'", "%s:%d", name, loop->line);
    else
        ub_append_element(out, "span class='place'", "%s", name);
}

void ub_append_badge(GString *out, UbVerdict verdict) {
    const char *name = ub_verdict_names[verdict];
    g_string_append_printf(out, "<span class='badge %s'>%s</span>", name, name);
}

void ub_append_verdict_badge(GString *out, const UbLoopResult *loop) {
    ub_append_badge(out, loop->verdict);
    g_string_append(out, loop->borderline ? " <small>borderline</small>" : "");
}

static void append_headroom_cell(GString *out, const UbLoopResult *loop) {
    UbInterval headroom = loop->headroom;
    /* A figure that proves nothing is shown as measured, but does not rank. */
    bool is_judged = loop->verdict != UB_VERDICT_UNKNOWN;
    ub_begin_keyed_cell(out, "number", is_judged ? headroom.estimate : NAN);
    ub_append_element(out, is_judged ? "b" : "span", "%s", ub_figure(headroom.estimate, "×").text);
    if (isfinite(headroom.estimate) && loop->method != UB_METHOD_STATIC)
        g_string_append_printf(out, " <small>%s–%s</small>", ub_figure(headroom.low, "").text,
                               ub_figure(headroom.high, "").text);
    g_string_append(out, "</td>");
}

double ub_bar_seconds(const UbLoopResult *loop) {
    /* The interval of a noisy loop may be cut off, or it would dwarf every bar. */
    double slowest_bound = loop->seconds / fmax(loop->headroom.low, 0.5);
    double reach = isnan(loop->headroom.low) ? loop->seconds : fmax(loop->seconds, slowest_bound);
    return isfinite(reach) ? reach : NAN;
}

static void append_bars(GString *out, const UbLoopResult *loop, double full_seconds) {
    g_string_append_printf(out,
                           "<td><svg class='bars %s' aria-hidden='true'>"
                           "<rect class='original' width='%.1f%%' height='9'/>",
                           ub_verdict_names[loop->verdict],
                           ub_percent_within(loop->seconds, full_seconds));
    if (isfinite(loop->bound_seconds))
        g_string_append_printf(out, "<rect class='bound' y='11' width='%.1f%%' height='9'/>",
                               ub_percent_within(loop->bound_seconds, full_seconds));
    double low = ub_percent_within(loop->seconds / loop->headroom.high, full_seconds);
    double high = ub_percent_within(loop->seconds / loop->headroom.low, full_seconds);
    if (high > low)
        g_string_append_printf(out,
                               "<rect class='interval' x='%.1f%%' y='14.5' width='%.1f%%' "
                               "height='2'/>",
                               low, high - low);
    g_string_append(out, "</svg></td>");
}

void ub_append_loop_cells(GString *out, const UbLoopResult *loop, const char *anchor,
                          double full_seconds) {
    g_string_append(out, "<td class='loop'>");
    ub_append_loop_title(out, loop, anchor);
    g_string_append(out, "</td>");
    ub_begin_keyed_cell(out, "verdict",
                        loop->verdict == UB_VERDICT_UNKNOWN ? NAN : (double)loop->verdict);
    ub_append_verdict_badge(out, loop);
    g_string_append(out, "</td>");
    append_headroom_cell(out, loop);
    append_bars(out, loop, full_seconds);
    ub_append_seconds_cell(out, loop->seconds);
    ub_append_seconds_cell(out, loop->bound_seconds);
    ub_append_seconds_cell(out, loop->gain_seconds);
    ub_append_share_cell(out, loop->time_share);
}

void ub_append_note_lines(GString *out, const char *notes) {
    g_auto(GStrv) lines = g_strsplit(notes, "\n", -1);
    for (char **line = lines; *line; line++)
        if (*g_strchug(*line))
            ub_append_element(out, "div", "%s", *line);
}

void ub_append_bar_legend(GString *out, const char *scale) {
    g_string_append(out, "<ul class='legend'><li><i class='key original'></i>original</li>"
                         "<li><i class='key bound'></i>bound: no access misses the cache</li>"
                         "<li><i class='key interval'></i>its 95% interval</li>");
    ub_append_element(out, "li", "%s", scale);
    g_string_append(out, "</ul>\n");
}
