#include "runner/report/sweep_text.h"

#include <math.h>

#include "runner/report/loop_table.h"
#include "runner/report/terminal.h"
#include "runner/result/derived.h"
#include "runner/result/names.h"

enum { WIDEST_LABEL = 28, NARROWEST_LOOP = 24, GAP = 2, PERCENT = 100 };

#define NUMBERS_FORMAT "%7s  %-15s  %5s  %8s  "
enum { NUMBERS_COLUMNS = 43, VERDICT_COLUMNS = 9 };

/* Column 0 is the benchmark, and the axes follow. A NULL run is the head. */
static char *label_of(const UbSweep *sweep, const UbSweepRun *run, guint column) {
    if (!run) {
        g_autofree char *name =
            g_ascii_strup(column ? sweep->axes->pdata[column - 1] : "benchmark", -1);
        return ub_fit_text(name, WIDEST_LABEL);
    }
    const char *text = column ? run->values->pdata[column - 1] : run->benchmark;
    return ub_fit_text(text ? text : "", WIDEST_LABEL);
}

static int *measure_labels(const UbSweep *sweep) {
    int *widths = g_new0(int, sweep->axes->len + 1);
    for (guint column = 0; column <= sweep->axes->len; column++)
        for (guint i = 0; i <= sweep->runs->len; i++) {
            g_autofree char *label = label_of(sweep, i ? sweep->runs->pdata[i - 1] : NULL, column);
            widths[column] = MAX(widths[column], ub_text_width(label));
        }
    return widths;
}

/* Returns the columns that they take. */
static int append_labels(GString *out, const UbSweep *sweep, const UbSweepRun *run,
                         const int *widths) {
    int total = 0;
    for (guint column = 0; column <= sweep->axes->len; column++) {
        g_autofree char *label = label_of(sweep, run, column);
        g_string_append_printf(out, "%s%*s", label, widths[column] + GAP - ub_text_width(label),
                               "");
        total += widths[column] + GAP;
    }
    return total;
}

static char *format_headroom(double headroom) {
    return isnan(headroom) ? g_strdup("?") : g_strdup_printf("%.*f", 1 + (headroom < 10), headroom);
}

static char *format_overall(UbInterval headroom) {
    g_autofree char *estimate = format_headroom(headroom.estimate);
    if (isnan(headroom.low))
        return g_steal_pointer(&estimate);
    g_autofree char *high =
        headroom.high < 100 ? g_strdup_printf("%.1f", headroom.high) : g_strdup("?");
    return g_strdup_printf("%s (%.1f-%s)", estimate, headroom.low, high);
}

static void append_result(GString *out, const UbResult *result, int room, bool colour) {
    const UbLoopResult *loop = result->loops->len > 0 ? result->loops->pdata[0] : NULL;
    g_autofree char *seconds = ub_format_seconds(result->programs[UB_ORIGINAL].cpu_seconds);
    if (!loop) {
        g_string_append_printf(out, "%7s  no loop was sampled\n", seconds);
        return;
    }
    g_autofree char *overall = format_overall(result->headroom);
    g_autofree char *share = g_strdup_printf("%.0f%%", loop->time_share * PERCENT);
    g_autofree char *headroom = format_headroom(loop->headroom.estimate);
    g_autofree char *name = ub_format_loop_name(loop, MAX(room, NARROWEST_LOOP));
    bool stands_out = colour && loop->verdict == UB_VERDICT_MEMORY;
    g_string_append_printf(out, NUMBERS_FORMAT "%s%-*s%s%s\n", seconds, overall, share, headroom,
                           stands_out ? "\033[1;35m" : "", VERDICT_COLUMNS,
                           ub_verdict_names[loop->verdict], stands_out ? "\033[0m" : "", name);
}

static void append_failure(GString *out, const UbSweepRun *run, bool colour) {
    g_autofree char *problem = ub_printable(run->problem ? run->problem : "");
    g_autofree char *log = ub_printable(run->log ? run->log : "");
    g_string_append_printf(out, "%s%s%s: %s\n", colour ? "\033[31m" : "",
                           ub_status_names[run->status], colour ? "\033[0m" : "", problem);
    if (*log)
        g_string_append_printf(out, "    see %s\n", log);
}

static void append_table(GString *out, const UbSweep *sweep, bool colour) {
    g_autofree int *widths = measure_labels(sweep);
    int room = UB_TERMINAL_COLUMNS - NUMBERS_COLUMNS - VERDICT_COLUMNS -
               append_labels(out, sweep, NULL, widths);
    g_string_append_printf(out, NUMBERS_FORMAT "%-*sHOTTEST LOOP\n", "TIME", "OVERALL", "SHARE",
                           "HEADROOM", VERDICT_COLUMNS, "VERDICT");
    for (guint i = 0; i < sweep->runs->len; i++) {
        const UbSweepRun *run = sweep->runs->pdata[i];
        append_labels(out, sweep, run, widths);
        if (run->status != UB_STATUS_OK)
            append_failure(out, run, colour);
        if (run->status != UB_STATUS_OK && run->result)
            append_labels(out, sweep, run, widths);
        if (run->result)
            append_result(out, run->result, room, colour);
        const UbTriedChange *best = run->result ? ub_best_change(run->result) : NULL;
        g_autofree char *gain =
            best ? g_strdup_printf("%s gains %.2fx", best->kind, best->speedup.estimate) : NULL;
        if (gain)
            ub_append_wrapped(out, "    ", gain);
    }
    g_string_append_c(out, '\n');
}

static void append_counts(GString *out, const UbSweep *sweep) {
    guint counts[UB_STATUS_COUNT] = {0};
    for (guint i = 0; i < sweep->runs->len; i++)
        counts[((const UbSweepRun *)sweep->runs->pdata[i])->status]++;
    g_autofree char *name = ub_printable(sweep->name);
    g_string_append_printf(out, "%s: %u run%s", name, sweep->runs->len,
                           sweep->runs->len == 1 ? "" : "s");
    for (int status = 0; status < UB_STATUS_COUNT; status++)
        if (counts[status] > 0)
            g_string_append_printf(out, ", %u %s", counts[status], ub_status_names[status]);
    g_string_append_c(out, '\n');
}

char *ub_sweep_to_text(const UbSweep *sweep, bool colour) {
    GString *out = g_string_new(NULL);
    if (sweep->runs->len > 0)
        append_table(out, sweep, colour);
    for (guint i = 0; i < sweep->warnings->len; i++)
        ub_append_wrapped(out, "warning: ", sweep->warnings->pdata[i]);
    append_counts(out, sweep);
    return g_string_free(out, false);
}
