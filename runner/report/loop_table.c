#include "runner/report/loop_table.h"

#include <math.h>

#include "runner/judge/judge.h"
#include "runner/report/loop_notes.h"
#include "runner/report/terminal.h"

enum { MOST_ROWS = 20, PERCENT = 100, MILLISECONDS = 1000 };

/* Colder loops are only counted. */
static const double smallest_share = 0.01, always_shown_share = 0.05;

#define NUMBERS_FORMAT "%7s  %5s  %7s  %7s  %-17s  "
enum { NUMBERS_COLUMNS = 53, VERDICT_COLUMNS = 9, GAP = 2 };
enum { LOOP_COLUMNS = UB_TERMINAL_COLUMNS - NUMBERS_COLUMNS - VERDICT_COLUMNS };

char *ub_format_share(double share) {
    return isfinite(share) ? g_strdup_printf("%.0f%%", share * PERCENT) : g_strdup("?");
}

char *ub_format_seconds(double seconds) {
    if (isnan(seconds))
        return g_strdup("?");
    if (seconds < 0.1)
        return g_strdup_printf("%.*f ms", seconds > 0 && seconds < 0.01, seconds * MILLISECONDS);
    return g_strdup_printf("%.*f s", (seconds < 10) + (seconds < 100), seconds);
}

static char *format_headroom(const UbLoopResult *loop) {
    UbInterval headroom = loop->headroom;
    if (isnan(headroom.estimate))
        return g_strdup("");
    if (loop->method == UB_METHOD_STATIC)
        return g_strdup_printf("%.2f", headroom.estimate);
    int digits = (headroom.high < 9.995) + (headroom.high < 99.95);
    g_autofree char *high =
        headroom.high < 1000 ? g_strdup_printf("%.*f", digits, headroom.high) : g_strdup("?");
    return g_strdup_printf("%.*f (%.*f-%s)", digits, headroom.estimate, digits, headroom.low, high);
}

static void append_numbers(GString *out, const UbLoopResult *loop) {
    g_autofree char *gain = ub_format_seconds(loop->gain_seconds);
    g_autofree char *share = g_strdup_printf("%.0f%%", loop->time_share * PERCENT);
    g_autofree char *seconds = ub_format_seconds(loop->seconds);
    g_autofree char *bound = ub_format_seconds(loop->bound_seconds);
    g_autofree char *headroom = format_headroom(loop);
    g_string_append_printf(out, NUMBERS_FORMAT, gain, share, seconds, bound, headroom);
}

static void append_verdict(GString *out, UbVerdict verdict, bool colour) {
    static const char *const colours[] = {[UB_VERDICT_UNKNOWN] = "\033[2m",
                                          [UB_VERDICT_CPU] = "\033[36m",
                                          [UB_VERDICT_MIXED] = "\033[33m",
                                          [UB_VERDICT_MEMORY] = "\033[1;35m"};
    g_string_append_printf(out, "%s%-*s%s", colour ? colours[verdict] : "", VERDICT_COLUMNS,
                           ub_verdict_names[verdict], colour ? "\033[0m" : "");
}

static char *format_place(const UbLoopResult *loop) {
    if (!loop->file)
        return loop->object ? g_path_get_basename(loop->object) : g_strdup("");
    g_autofree char *file = g_path_get_basename(loop->file);
    return loop->line > 0 ? g_strdup_printf("%s:%d", file, loop->line) : g_steal_pointer(&file);
}

static const char *label_of(const UbLoopResult *loop) {
    return ub_was_inlined(loop) ? loop->source_function : loop->id;
}

char *ub_name_entry(const UbLoopResult *loop) {
    g_autofree char *place = format_place(loop);
    return g_strconcat(label_of(loop), *place ? " at " : "", place, NULL);
}

/* What does not fit the column goes below it, so that no usual name is cut. */
static void append_name(GString *out, const UbLoopResult *loop) {
    enum { LONGEST_NAME = 3 * UB_TERMINAL_COLUMNS, INDENT = 16 };
    g_autofree char *whole_place = format_place(loop);
    g_autofree char *name = ub_fit_text(label_of(loop), LONGEST_NAME);
    g_autofree char *place = ub_fit_text(whole_place, LOOP_COLUMNS);
    g_autofree char *indent = g_strnfill(INDENT, ' ');
    if (ub_text_width(name) + GAP + ub_text_width(place) <= LOOP_COLUMNS ||
        (!*place && ub_text_width(name) <= LOOP_COLUMNS)) {
        g_string_append_printf(out, "%s%*s%s\n", name, *place ? GAP : 0, "", place);
    } else if (ub_text_width(name) <= LOOP_COLUMNS) {
        g_string_append_printf(out, "%s\n%*s%s\n", name, NUMBERS_COLUMNS + VERDICT_COLUMNS, "",
                               place);
    } else {
        g_string_append_printf(out, "%s\n", place);
        ub_append_wrapped(out, indent, name);
    }
}

/* The name and the place each get half of the room, and what the other leaves. */
char *ub_format_loop_name(const UbLoopResult *loop, int columns) {
    int room = columns - GAP;
    const char *name = label_of(loop);
    g_autofree char *whole_place = format_place(loop);
    g_autofree char *half_name = ub_fit_text(name, room / 2);
    g_autofree char *place = ub_fit_text(whole_place, room - ub_text_width(half_name));
    g_autofree char *fitted = ub_fit_text(name, room - ub_text_width(place));
    return g_strdup_printf("%s%*s%s", fitted, *place ? GAP : 0, "", place);
}

/* Loops without a verdict come last. The sort is stable, so ties stay hottest first. */
static int most_gain_first(const void *one, const void *other) {
    double a = fmax((*(UbLoopResult *const *)one)->gain_seconds, -1);
    double b = fmax((*(UbLoopResult *const *)other)->gain_seconds, -1);
    return (a < b) - (a > b);
}

bool ub_has_share(const UbResult *result, const UbLoopResult *loop, double least_share) {
    return loop->time_share >= least_share ||
           loop->kernel_seconds / result->programs[UB_ORIGINAL].cpu_seconds >= least_share;
}

static GPtrArray *choose_rows(const UbResult *result) {
    GPtrArray *rows = g_ptr_array_new();
    for (guint i = 0; i < result->loops->len; i++) {
        UbLoopResult *loop = result->loops->pdata[i];
        /* The order is by user time, so one with much kernel time may come late. */
        bool is_shown = i < MOST_ROWS ? ub_has_share(result, loop, smallest_share)
                                      : ub_has_share(result, loop, always_shown_share);
        if (i == 0 || is_shown)
            g_ptr_array_add(rows, loop);
    }
    g_ptr_array_sort(rows, most_gain_first);
    return rows;
}

static void append_colder_loops(GString *out, const UbResult *result, GPtrArray *rows) {
    double share = 0;
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        share += g_ptr_array_find(rows, loop, NULL) ? 0 : loop->time_share;
    }
    guint count = result->loops->len - rows->len;
    if (count > 0)
        g_string_append_printf(out, "%7s  %4.0f%%  in %u colder loop%s, which --json lists\n", "",
                               share * PERCENT, count, count == 1 ? "" : "s");
}

static void append_advice(GString *out, const GPtrArray *rows, bool colour) {
    bool is_given[UB_VERDICT_MEMORY + 1] = {[UB_VERDICT_UNKNOWN] = true};
    for (guint i = 0; i < rows->len; i++) {
        UbVerdict verdict = ((const UbLoopResult *)rows->pdata[i])->verdict;
        if (is_given[verdict])
            continue;
        is_given[verdict] = true;
        append_verdict(out, verdict, colour);
        g_string_append_printf(out, "%s\n", ub_verdict_advice(verdict));
    }
    if (!g_str_has_suffix(out->str, "\n\n"))
        g_string_append_c(out, '\n');
}

void ub_append_loop_table(GString *out, const UbResult *result, bool colour) {
    g_autoptr(GPtrArray) rows = choose_rows(result);
    if (rows->len == 0)
        return;
    g_string_append_printf(out, NUMBERS_FORMAT "%-*sLOOP\n", "GAIN", "SHARE", "TIME", "BOUND",
                           "HEADROOM (95%)", VERDICT_COLUMNS, "VERDICT");
    for (guint i = 0; i < rows->len; i++) {
        const UbLoopResult *loop = rows->pdata[i];
        append_numbers(out, loop);
        append_verdict(out, loop->verdict, colour);
        append_name(out, loop);
        ub_append_loop_notes(out, loop);
    }
    append_colder_loops(out, result, rows);
    g_string_append_c(out, '\n');
    append_advice(out, rows, colour);
}
