#include "runner/html/why.h"

#include <math.h>

#include "runner/html/bars.h"
#include "runner/html/markup.h"
#include "runner/html/table.h"
#include "runner/judge/misses.h"
#include "runner/report/why_text.h"
#include "runner/result/derived.h"
#include "runner/result/names.h"

static const double giga = 1e9;

static void append_limit(GString *out, const UbDiagnosis *diagnosis) {
    g_string_append(out, "<h4>Limit</h4>\n");
    if (diagnosis->limit == UB_LIMIT_UNKNOWN) {
        g_string_append(out, "<p>Not known.</p>\n");
        return;
    }
    g_string_append_printf(out, "<p><b>%s</b>: %s <small>(%s)</small></p>\n",
                           ub_limit_names[diagnosis->limit], ub_limit_meanings[diagnosis->limit],
                           diagnosis->limit_is_timed ? "timed" : "inferred");
}

static void append_advice(GString *out, const GPtrArray *advice) {
    if (advice->len == 0)
        return;
    g_string_append(out, "<h4>What to try</h4>\n<ol>\n");
    for (guint i = 0; i < advice->len; i++)
        ub_append_element(out, "li", "%s",
                          ub_text_or(((const UbAdvice *)advice->pdata[i])->text, "?"));
    g_string_append(out, "</ol>\n");
}

static void append_rates(GString *out, const UbLoopResult *loop, const UbMachine *machine) {
    double bandwidth = machine->levels[UB_LEVEL_MEMORY].bytes_per_second / giga;
    double used = ub_bandwidth_share(loop, machine), clock_cost = ub_slower_clock_cost(loop);
    g_string_append(out, "<dl class='terms'>\n");
    if (isfinite(used))
        ub_append_term(out, "Bandwidth", "%s of new lines, %s of what one core reads from memory",
                       ub_figure(used * bandwidth, " GB/s").text, ub_share_figure(used).text);
    if (isfinite(loop->diagnosis->balance))
        ub_append_term(
            out, "Balance", "%s elements for each floating-point operation; the machine’s is %s",
            ub_figure(loop->diagnosis->balance, "").text, ub_figure(machine->balance, "").text);
    if (isfinite(clock_cost))
        ub_append_term(out, "Clock", "a %s lower clock would cost about %s in time (model)",
                       ub_share_figure(1 - UB_SLOWER_CLOCK).text, ub_share_figure(clock_cost).text);
    g_autofree char *scalar = ub_describe_scalar(loop);
    if (scalar)
        ub_append_term(out, "Scalar", "%s", scalar);
    g_string_append(out, "</dl>\n");
}

static UbFigure format_nanoseconds(double seconds) {
    return ub_figure(seconds * giga, " ns");
}

static void append_timings(GString *out, const UbLoopResult *loop) {
    const double *trials = loop->diagnosis->trials;
    const char *tone = ub_verdict_names[loop->verdict];
    double bound = loop->iteration_seconds / loop->headroom.estimate;
    if (!isfinite(bound))
        return;
    const UbBarPart timings[] = {
        {tone, "as it is", loop->iteration_seconds},
        {tone, "with data in L3", bound * trials[UB_TRIAL_IN_L3]},
        {tone, "with data in L2", bound * trials[UB_TRIAL_IN_L2]},
        {tone, "with data in L1: the bound", bound},
        {"outside", "bound, registers only", bound * trials[UB_TRIAL_REGISTERS_ONLY]},
        {"outside", "bound, accesses only", bound * trials[UB_TRIAL_ACCESSES_ONLY]},
        {"outside", "bound, no divisions", bound * trials[UB_TRIAL_NO_DIVISIONS]},
        {"outside", "bound, no reductions", bound * trials[UB_TRIAL_NO_REDUCTIONS]},
        {"outside", "bound, control only", bound * trials[UB_TRIAL_CONTROL_ONLY]},
        {"outside", "bound, learnt branches", bound * trials[UB_TRIAL_LEARNT_BRANCHES]},
        {"outside", "bound, flushed denormals", bound * trials[UB_TRIAL_FLUSHED_DENORMALS]},
    };
    g_string_append(out, "<h4>One iteration</h4>\n");
    ub_append_bar_list(out, timings, G_N_ELEMENTS(timings), format_nanoseconds);
}

static void append_array(GString *out, const UbLoopResult *loop, const UbArrayResult *array) {
    static const char *const accesses[2][2] = {{"?", "store"}, {"load", "load and store"}};
    const char *rival = array->cause == UB_CAUSE_CONFLICT ? array->shares_sets_with : NULL;
    const char *cause = ub_cause_name(array);
    ub_begin_entry(out);
    g_autofree char *origin = ub_describe_origin(array);
    g_string_append(out, "<td class='loop'>");
    ub_append_element(out, "span class='name'", "%s", ub_array_label(array));
    if (origin)
        ub_append_element(out, "div class='place'", "%s", origin);
    g_string_append(out, "</td>");
    ub_append_seconds_cell(out, ub_array_seconds(loop, array));
    ub_append_share_cell(out, array->stall_share);
    ub_append_element(out, "td", "%s", accesses[array->is_loaded][array->is_stored]);
    ub_append_element(out, "td", "%s", ub_pattern_names[array->pattern]);
    ub_append_number_cell(out, array->stride, ub_bytes_figure(array->stride));
    ub_append_number_cell(out, array->footprint, ub_bytes_figure(array->footprint));
    ub_append_share_cell(out, array->line_use);
    ub_append_element(out, "td", "%s%s%s", ub_text_or(cause, "?"), rival ? " with " : "",
                      ub_text_or(rival, ""));
    ub_end_entry(out);
}

static void append_arrays(GString *out, const UbLoopResult *loop) {
    static const UbColumn columns[] = {
        {"Array", UB_COLUMN_TEXT},
        {"Misses cost", UB_COLUMN_NUMBER},
        {"Of the gain", UB_COLUMN_NUMBER},
        {"Access", UB_COLUMN_TEXT},
        {"Pattern", UB_COLUMN_TEXT},
        {"Stride", UB_COLUMN_NUMBER},
        {"Footprint", UB_COLUMN_NUMBER},
        {"Line use", UB_COLUMN_NUMBER},
        {"Cause (inferred)", UB_COLUMN_TEXT},
        {NULL, UB_COLUMN_FIXED},
    };
    const GPtrArray *arrays = loop->diagnosis->arrays;
    if (arrays->len == 0)
        return;
    ub_begin_table(out, "arrays");
    ub_append_headings(out, columns);
    ub_end_headings(out);
    for (guint i = 0; i < arrays->len; i++)
        append_array(out, loop, arrays->pdata[i]);
    ub_end_table(out);
}

void ub_append_diagnosis(GString *out, const UbLoopResult *loop, const UbMachine *machine) {
    if (!loop->diagnosis)
        return;
    g_string_append(out, "<div class='columns'><div>\n");
    append_limit(out, loop->diagnosis);
    append_advice(out, loop->diagnosis->advice);
    if (machine)
        append_rates(out, loop, machine);
    g_string_append(out, "</div><div>\n");
    append_timings(out, loop);
    g_string_append(out, "</div></div>\n");
    append_arrays(out, loop);
}
