#include "runner/html/summary.h"

#include <math.h>
#include <sys/wait.h>

#include "runner/html/bars.h"
#include "runner/html/markup.h"
#include "runner/html/table.h"
#include "runner/judge/judge.h"
#include "runner/report/fault_text.h"
#include "runner/report/result_text.h"
#include "ubound/backports.h"

static const double mega = 1e6;

typedef struct {
    double by_verdict[UB_VERDICT_COUNT];
} LoopShares;

static LoopShares sum_shares(const UbResult *result) {
    LoopShares shares = {0};
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        /* Its shared-access calls count as waiting. */
        double local = 1 - fmax(loop->access_seconds / loop->seconds, 0);
        double share = fmax(loop->time_share * local, 0);
        shares.by_verdict[loop->verdict] += share;
    }
    return shares;
}

static char *format_range(UbInterval headroom) {
    return g_strconcat(ub_figure(headroom.low, "×").text,
                       isfinite(headroom.high) ? " to " : " or more",
                       isfinite(headroom.high) ? ub_figure(headroom.high, "×").text : "", NULL);
}

static void append_answer(GString *out, const UbResult *result) {
    UbInterval headroom = result->headroom;
    if (isnan(headroom.estimate)) {
        g_string_append(out, "<h1>No loop could be judged</h1>\n");
        return;
    }
    UbFigure estimate = ub_figure(headroom.estimate, "×");
    g_autofree char *range = format_range(headroom);
    g_string_append(out, "<h1>Locality work can win ");
    if (isnan(headroom.low)) {
        g_string_append_printf(out, "about <strong>%s</strong> in what was measured</h1>\n",
                               estimate.text);
        ub_append_element(out, "p class='lead'", "The rest may hide more.");
    } else if (ub_is_mostly_unproven(result)) {
        g_string_append_printf(out, "<strong>%s</strong></h1>\n", range);
        ub_append_element(out, "p class='lead'", "%s of the time is not fully judged.",
                          ub_share_figure(ub_unproven_share(result)).text);
    } else if (ub_is_much_unproven(result)) {
        g_string_append_printf(out, "<strong>%s</strong></h1>\n", range);
        ub_append_element(
            out, "p class='lead'",
            "About %s if the %s of the time that is not fully judged is like the rest.",
            estimate.text, ub_share_figure(ub_unproven_share(result)).text);
    } else {
        g_string_append_printf(out, "about <strong>%s</strong> (%s)</h1>\n", estimate.text, range);
    }
}

/* Frees it. Accepts NULL. */
static void append_lead(GString *out, char *sentence) {
    if (sentence)
        ub_append_element(out, "p class='lead'", "%s", sentence);
    g_free(sentence);
}

static void append_cost(GString *out, const UbResult *result) {
    double share = result->overhead_seconds / result->programs[UB_ORIGINAL].wall_seconds;
    UbFigure seconds = ub_seconds_figure(result->overhead_seconds);
    if (isfinite(share))
        ub_append_term(out, "Measuring cost", "%s, %s of the wall time", seconds.text,
                       ub_share_figure(share).text);
    else if (isfinite(result->overhead_seconds))
        ub_append_term(out, "Measuring cost", "%s", seconds.text);
}

static void append_ending(GString *out, int status) {
    const char *signal = WIFEXITED(status) ? NULL : ub_signal_name(WTERMSIG(status));
    if (WIFEXITED(status))
        ub_append_term(out, "Exit status", "%d", WEXITSTATUS(status));
    else if (signal)
        ub_append_term(out, "Killed by", "SIG%s", signal);
    else
        ub_append_term(out, "Killed by", "signal %d", WTERMSIG(status));
}

static void append_facts(GString *out, const UbResult *result) {
    const UbProgramResult *program = &result->programs[UB_ORIGINAL];
    g_string_append(out, "<dl class='facts'>\n");
    ub_append_term(out, "CPU time", "%s", ub_seconds_figure(program->cpu_seconds).text);
    /* A job's headroom is that of its slowest rank, not of its CPU time. */
    if (isfinite(result->headroom.estimate) && result->ranks->len == 0)
        ub_append_term(out, "At the bound", "%s",
                       ub_seconds_figure(program->cpu_seconds / result->headroom.estimate).text);
    ub_append_term(out, "Time judged", "%s", ub_share_figure(result->time.judged).text);
    ub_append_term(out, "Threads", "%d", result->threads);
    if (result->ranks->len > 1)
        ub_append_term(out, "Ranks", "%u", result->ranks->len);
    if (result->runs > 1)
        ub_append_term(out, "Runs", "%d", result->runs);
    if (isfinite(result->data_bytes))
        ub_append_term(out, "Data", "%s", ub_bytes_figure(result->data_bytes).text);
    if (isfinite(result->page_faults))
        ub_append_term(out, "Page faults", "%s", ub_count_figure(result->page_faults).text);
    append_cost(out, result);
    if (result->has_ended)
        append_ending(out, result->wait_status);
    g_string_append(out, "</dl>\n");
}

void ub_append_result_summary(GString *out, const UbResult *result) {
    LoopShares shares = sum_shares(result);
    const UbBarPart account[] = {
        {"memory", "memory-bound", shares.by_verdict[UB_VERDICT_MEMORY]},
        {"mixed", "mixed", shares.by_verdict[UB_VERDICT_MIXED]},
        {"cpu", "CPU-bound", shares.by_verdict[UB_VERDICT_CPU]},
        {"unknown", "unknown", result->time.unknown},
        {"outside", "outside loops", result->time.outside_loops},
        {"kernel", "kernel", result->time.kernel},
        {"waiting", "waiting", result->time.waiting},
    };
    append_answer(out, result);
    append_lead(out, ub_describe_keeping_gain(result));
    append_lead(out, ub_describe_confinement(result));
    append_facts(out, result);
    ub_append_share_bar(out, account, G_N_ELEMENTS(account));
    ub_append_warnings(out, result->warnings);
}

static void append_counts(GString *out, const char *side, const UbProgramResult *program) {
    if (!program->command)
        return;
    ub_begin_entry(out);
    ub_append_element(out, "td", "%s", side);
    for (int counter = 0; counter < UB_COUNTER_COUNT; counter++)
        ub_append_number_cell(out, program->counts[counter],
                              ub_figure(program->counts[counter] / mega, " M"));
    ub_end_entry(out);
}

void ub_append_counter_section(GString *out, const UbResult *result) {
    static const UbColumn columns[1 + UB_COUNTER_COUNT + 1] = {
        {"For one run", UB_COLUMN_FIXED},
        [1 + UB_COUNTER_CYCLES] = {"Cycles", UB_COLUMN_NUMBER},
        [1 + UB_COUNTER_INSTRUCTIONS] = {"Instructions", UB_COLUMN_NUMBER},
        [1 + UB_COUNTER_L1_MISSES] = {"L1 misses", UB_COLUMN_NUMBER},
        [1 + UB_COUNTER_L2_MISSES] = {"L2 misses", UB_COLUMN_NUMBER},
        [1 + UB_COUNTER_L3_MISSES] = {"L3 misses", UB_COLUMN_NUMBER},
    };
    ub_begin_section(out, "counters", "Hardware counters");
    if (result->no_counters_reason) {
        ub_append_element(out, "p class='note'", "None (%s); the verdicts do not need them.",
                          result->no_counters_reason);
    } else {
        ub_begin_table(out, "counters");
        ub_append_headings(out, columns);
        ub_end_headings(out);
        append_counts(out, "original", &result->programs[UB_ORIGINAL]);
        append_counts(out, "patched", &result->programs[UB_PATCHED]);
        ub_end_table(out);
    }
    g_string_append(out, "</section>\n");
}
