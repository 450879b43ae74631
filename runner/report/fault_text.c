#include "runner/report/fault_text.h"

#include <math.h>

#include "runner/judge/advice.h"
#include "runner/report/loop_table.h"
#include "runner/report/terminal.h"
#include "runner/result/derived.h"

enum { MOST_ROWS = 8 };

static const double notable_share = 0.05, share_for_row = 0.005;

char *ub_describe_keeping_gain(const UbResult *result) {
    double seconds = ub_refault_seconds(result), gain = ub_gain_of_saving(result, seconds);
    g_autofree char *share = ub_format_share(fmin(seconds / ub_working_seconds(result), 1));
    return gain >= UB_LEAST_GAIN
               ? g_strdup_printf("Keeping freed memory can win about %.2fx; returning it and "
                                 "faulting it in take %s of the time.",
                                 gain, share)
               : NULL;
}

static int costliest_first(const void *one, const void *other) {
    double a = ((const UbFaultRow *)one)->source->seconds,
           b = ((const UbFaultRow *)other)->source->seconds;
    return (a < b) - (a > b);
}

GArray *ub_list_fault_rows(const UbResult *result) {
    GArray *rows = g_array_new(false, false, sizeof(UbFaultRow));
    double all = 0, total = ub_working_seconds(result);
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        for (guint s = 0; s < loop->fault_sources->len; s++) {
            UbFaultRow row = {loop, loop->fault_sources->pdata[s]};
            all += row.source->seconds;
            g_array_append_vals(rows, &row, row.source->seconds >= share_for_row * total);
        }
    }
    g_array_sort(rows, costliest_first);
    return g_array_set_size(rows, all >= notable_share * total ? MIN(rows->len, MOST_ROWS) : 0);
}

char *ub_describe_fault_source(const UbFaultSource *source) {
    if (!source->allocated_at)
        return g_strdup("static data or small blocks");
    g_autofree char *place = ub_format_frame_place(source->allocated_at);
    return g_strdup_printf("%s from %s", source->name ? source->name : "an array", place);
}

static void append_row(GString *out, UbFaultRow row) {
    g_autofree char *seconds = ub_format_seconds(row.source->seconds);
    g_autofree char *again = ub_format_share(row.source->refault_seconds / row.source->seconds);
    g_autofree char *lead = g_strdup_printf("  %7.20s  %5.20s  ", seconds, again);
    g_autofree char *memory = ub_describe_fault_source(row.source);
    const UbCallFrame *call = row.loop->callee ? ub_called_from(row.loop) : NULL;
    g_autofree char *place = call ? ub_format_frame_place(call) : NULL;
    g_autofree char *loop =
        call ? g_strdup_printf("%s at %s", row.loop->callee, place) : ub_name_entry(row.loop);
    g_autofree char *text = g_strdup_printf("%s, in %s", memory, loop);
    ub_append_wrapped(out, lead, text);
}

void ub_append_fault_section(GString *out, const UbResult *result) {
    g_autoptr(GArray) rows = ub_list_fault_rows(result);
    if (rows->len == 0)
        return;
    g_string_append_printf(out, "Page faults\n  %7s  %5s  MEMORY, AND WHERE IT IS FIRST TOUCHED\n",
                           "TIME", "AGAIN");
    for (guint i = 0; i < rows->len; i++)
        append_row(out, g_array_index(rows, UbFaultRow, i));
    g_string_append_c(out, '\n');
}
