/* The page of one result: what to do, the answer, where the time goes, and then the evidence. */
#include <math.h>

#include "runner/html/callers.h"
#include "runner/html/changes.h"
#include "runner/html/code.h"
#include "runner/html/faults.h"
#include "runner/html/flame_graph.h"
#include "runner/html/html.h"
#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/html/parallel.h"
#include "runner/html/roofline.h"
#include "runner/html/summary.h"
#include "runner/html/timeline.h"
#include "runner/html/trials.h"
#include "runner/html/why.h"
#include "runner/judge/judge.h"
#include "runner/report/loop_notes.h"

/* Colder loops are only counted. */
static const double least_share = 0.002;

/* Colder loops are in no chart that names each, and their details are folded together. */
static const double hot_share = 0.01;

enum { ROWS_OF_PAGE = 25 };

/* The details of a colder loop start folded. */
static const double unfolded_share = 0.05;

/* Loops without a verdict come last. */
static int by_falling_gain(const void *one, const void *other) {
    const UbLoopResult *const *first = one, *const *second = other;
    return ub_compare_falling((*first)->gain_seconds, (*second)->gain_seconds);
}

static void append_notes_row(GString *out, const UbLoopResult *loop) {
    g_autoptr(GString) notes = g_string_new(NULL);
    ub_append_loop_notes(notes, loop);
    if (notes->len == 0)
        return;
    g_string_append_printf(out, "</tr><tr class='notes'><td colspan='%d'>", UB_LOOP_COLUMN_COUNT);
    ub_append_note_lines(out, notes->str);
    g_string_append(out, "</td>");
}

static void append_loop_table(GString *out, const GPtrArray *hot) {
    double full_seconds = NAN;
    for (guint i = 0; i < hot->len; i++)
        full_seconds = fmax(full_seconds, ub_bar_seconds(hot->pdata[i]));
    g_autofree char *scale =
        g_strconcat("full width: ", ub_seconds_figure(full_seconds).text, NULL);
    ub_append_bar_legend(out, scale);
    if (hot->len > ROWS_OF_PAGE)
        ub_begin_filtered(out, "loops", ROWS_OF_PAGE);
    ub_begin_table(out, "loops");
    ub_append_headings(out, ub_loop_columns);
    ub_end_headings(out);
    for (guint i = 0; i < hot->len; i++) {
        g_autofree char *anchor = ub_anchor_of_loop(hot, hot->pdata[i]);
        ub_begin_entry(out);
        ub_append_loop_cells(out, hot->pdata[i], anchor, full_seconds);
        append_notes_row(out, hot->pdata[i]);
        ub_end_entry(out);
    }
    ub_end_table(out);
    g_string_append(out, hot->len > ROWS_OF_PAGE ? "</div>\n" : "");
}

static void append_colder_count(GString *out, const UbResult *result, GPtrArray *hot) {
    guint count = result->loops->len - hot->len;
    double share = 0;
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        share += g_ptr_array_find(hot, loop, NULL) ? 0 : loop->time_share;
    }
    if (count > 0)
        ub_append_element(out, "p class='note'",
                          "--json also lists %u colder loop%s, with %s of the time.", count,
                          ub_plural(count), ub_share_figure(share).text);
}

static void append_verdict_advice(GString *out, const GPtrArray *hot) {
    const UbLoopResult *examples[UB_VERDICT_COUNT] = {0};
    for (guint i = 0; i < hot->len; i++)
        examples[((const UbLoopResult *)hot->pdata[i])->verdict] = hot->pdata[i];
    g_string_append(out, "<dl class='terms'>\n");
    for (int verdict = UB_VERDICT_MEMORY; verdict > UB_VERDICT_UNKNOWN; verdict--)
        if (examples[verdict])
            ub_append_term(out, ub_verdict_names[verdict], "%s", ub_verdict_advice(verdict));
    g_string_append(out, "</dl>\n");
}

static void append_loop_section(GString *out, const UbResult *result, GPtrArray *hot) {
    ub_begin_section(out, "loops", "Loops");
    if (hot->len == 0) {
        g_string_append(out, "<p class='note'>No sample fell in a loop.</p>\n");
    } else {
        append_loop_table(out, hot);
        append_colder_count(out, result, hot);
        append_verdict_advice(out, hot);
    }
    g_string_append(out, "</section>\n");
}

static void append_roofline_section(GString *out, const UbResult *result, const GPtrArray *hot) {
    g_autoptr(GArray) drawn = g_array_new(false, false, sizeof(UbRooflineLoop));
    g_autoptr(GString) others = g_string_new(NULL);
    for (guint i = 0; i < hot->len; i++) {
        const char *label = ub_loop_label(hot->pdata[i]);
        UbRooflineLoop entry = {hot->pdata[i], label, label};
        if (ub_fits_roofline(entry.loop))
            g_array_append_val(drawn, entry);
        else
            g_string_append_printf(others, "%s%s", others->len > 0 ? ", " : "", label);
    }
    ub_begin_section(out, "roofline", "Roofline");
    ub_append_roofline(out, result->machine, drawn);
    if (result->machine && drawn->len > 0 && others->len > 0)
        ub_append_element(
            out, "p class='note'",
            "Not drawn, for want of measured floating-point work on data in memory: %s.",
            others->str);
    g_string_append(out, "</section>\n");
}

static void append_members(GString *out, const UbLoopResult *pool) {
    if (pool->members->len == 0)
        return;
    g_string_append(out, "<h4>Largest members</h4>\n<dl class='terms'>\n");
    for (guint i = 0; i < pool->members->len; i++) {
        const UbMember *member = pool->members->pdata[i];
        g_autofree char *name = ub_format_member(member);
        ub_append_term(out, ub_seconds_figure(member->seconds).text, "%s", name);
    }
    g_string_append(out, "</dl>\n");
}

/* A browser opens the details around the target of a link, so the id is on what they hide. */
static void append_details(GString *out, const UbResult *result, const GPtrArray *shown,
                           const UbLoopResult *loop) {
    g_autofree char *anchor = ub_anchor_of_loop(shown, loop);
    bool is_open = loop == shown->pdata[0] || loop->time_share >= unfolded_share;
    g_string_append_printf(out, "<details class='card'%s><summary>", is_open ? " open=''" : "");
    ub_append_loop_title(out, loop, NULL);
    g_string_append_c(out, ' ');
    ub_append_verdict_badge(out, loop);
    g_string_append_printf(out, "</summary>\n<div id='%s'>\n", anchor);
    ub_append_diagnosis(out, loop, result->machine);
    ub_append_parallel_details(out, loop);
    ub_append_callers(out, loop);
    if (loop->kind == UB_ENTRY_POOL) {
        append_members(out, loop);
    } else {
        ub_append_source(out, loop);
        g_string_append(out, "<h4>Assembly</h4>\n");
        ub_append_assembly(out, loop);
    }
    g_string_append(out, "</div></details>\n");
}

static void append_detail_section(GString *out, const UbResult *result, const GPtrArray *shown,
                                  GPtrArray *hot) {
    guint colder = shown->len - hot->len;
    ub_begin_section(out, "details", "Each loop");
    for (guint i = 0; i < hot->len; i++)
        append_details(out, result, shown, hot->pdata[i]);
    if (colder > 0)
        g_string_append_printf(out, "<details><summary>%u colder loop%s</summary>\n", colder,
                               ub_plural(colder));
    for (guint i = 0; i < shown->len; i++)
        if (!g_ptr_array_find(hot, shown->pdata[i], NULL))
            append_details(out, result, shown, shown->pdata[i]);
    g_string_append(out, colder > 0 ? "</details></section>\n" : "</section>\n");
}

char *ub_result_to_html(const UbResult *result) {
    char **words = result->programs[UB_ORIGINAL].command;
    g_autofree char *command = words ? g_strjoinv(" ", words) : g_strdup("?");
    g_autoptr(GPtrArray) shown = ub_hot_loops(result, least_share);
    g_autoptr(GPtrArray) hot = ub_hot_loops(result, hot_share);
    g_ptr_array_sort(shown, by_falling_gain);
    g_ptr_array_sort(hot, by_falling_gain);

    GString *out = ub_begin_page("report on", command);
    ub_append_trial_table(out, result);
    ub_append_changes(out, result, shown);
    ub_append_result_summary(out, result);
    g_string_append(out, "</header>\n");
    ub_append_flame_section(out, result, shown);
    ub_append_timeline_section(out, result, shown);
    append_loop_section(out, result, shown);
    ub_append_page_fault_section(out, result, shown);
    ub_append_rank_section(out, result);
    ub_append_wait_section(out, result);
    if (hot->len > 0) {
        ub_append_array_section(out, hot);
        append_roofline_section(out, result, hot);
        append_detail_section(out, result, shown, hot);
    }
    ub_append_counter_section(out, result);
    return ub_end_page(out);
}
