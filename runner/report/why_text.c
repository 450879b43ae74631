#include "runner/report/why_text.h"

#include <math.h>

#include "runner/judge/advice.h"
#include "runner/judge/explain.h"
#include "runner/judge/misses.h"
#include "runner/judge/toolchain.h"
#include "runner/report/loop_table.h"
#include "runner/report/terminal.h"
#include "runner/result/derived.h"
#include "runner/result/names.h"

enum { MOST_SECTIONS = 5, MOST_ARRAYS = 8, PERCENT = 100, KIBIBYTE = 1024 };
enum { NAME_COLUMNS = 20, CAUSE_COLUMNS = 24 };
static const double giga = 1e9;

/* Colder loops are left to the result file. */
static const double smallest_share = 0.05, smallest_gain = 0.02;

#define ROW_FORMAT "%*s  %7s  %5s  %10s  %9s  %8s  %s\n"

const char *const ub_limit_meanings[] = {
    [UB_LIMIT_BANDWIDTH] = "its streams come no faster",
    [UB_LIMIT_LATENCY] = "it waits for lines that nothing fetches ahead",
    [UB_LIMIT_STRIDE] = "each step lands on another line",
    [UB_LIMIT_CONFLICT] = "its lines evict each other from a few cache sets",
    [UB_LIMIT_SHARING] = "other threads take its cache lines away",
    [UB_LIMIT_DEPENDENCE] = "each iteration waits for a result of the last",
    [UB_LIMIT_DIVIDER] = "it waits for divisions or square roots",
    [UB_LIMIT_BRANCHES] = "its branches are mispredicted",
    [UB_LIMIT_FORWARDING] = "loads wait for stores that hold only a part of their bytes",
    [UB_LIMIT_DENORMALS] = "its arithmetic is slow on denormal numbers",
    [UB_LIMIT_THROUGHPUT] = "nothing stands out but the number of instructions",
};

static G_GNUC_PRINTF(3, 4) void append_fact(GString *out, const char *label, const char *format,
                                            ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *lead = g_strdup_printf("  %-10s ", label);
    ub_append_wrapped(out, lead, text);
}

static void append_heading(GString *out, const UbLoopResult *loop) {
    g_autofree char *file = loop->file ? g_path_get_basename(loop->file) : NULL;
    g_autofree char *heading =
        file ? g_strdup_printf("%s  %s:%d", loop->id, file, loop->line) : g_strdup(loop->id);
    ub_append_wrapped(out, "Why ", heading);
}

static void append_limit(GString *out, const UbDiagnosis *diagnosis) {
    if (diagnosis->limit == UB_LIMIT_UNKNOWN)
        append_fact(out, "Limit", "unknown");
    else
        append_fact(out, "Limit", "%s (%s): %s", ub_limit_names[diagnosis->limit],
                    diagnosis->limit_is_timed ? "timed" : "inferred",
                    ub_limit_meanings[diagnosis->limit]);
}

static void add_time(GString *times, const char *name, double seconds) {
    double time = seconds * giga;
    if (isfinite(time) && time >= 0)
        g_string_append_printf(times, "%s%s %.*f", times->len > 0 ? ", " : "", name,
                               (time < 10) + (time < 100), time);
}

static void append_times(GString *out, const UbLoopResult *loop) {
    static const char *const variants[UB_TRIAL_COUNT] = {
        [UB_TRIAL_REGISTERS_ONLY] = "registers only",
        [UB_TRIAL_ACCESSES_ONLY] = "accesses only",
        [UB_TRIAL_NO_DIVISIONS] = "no divisions",
        [UB_TRIAL_NO_REDUCTIONS] = "no reductions",
        [UB_TRIAL_CONTROL_ONLY] = "control only",
        [UB_TRIAL_LEARNT_BRANCHES] = "learnt branches",
        [UB_TRIAL_FLUSHED_DENORMALS] = "flushed denormals",
    };
    const double *trials = loop->diagnosis->trials;
    double bound = loop->iteration_seconds / loop->headroom.estimate;
    g_autoptr(GString) times = g_string_new(NULL);
    add_time(times, "as it is", loop->iteration_seconds);
    add_time(times, "with data in L3", bound * trials[UB_TRIAL_IN_L3]);
    add_time(times, "with data in L2", bound * trials[UB_TRIAL_IN_L2]);
    add_time(times, "with data in L1", bound);
    if (times->len > 0)
        append_fact(out, "Iteration", "%s ns", times->str);
    g_string_truncate(times, 0);
    for (int trial = 0; trial < UB_TRIAL_COUNT; trial++)
        if (variants[trial])
            add_time(times, variants[trial], bound * trials[trial]);
    if (times->len > 0)
        append_fact(out, "Variants", "%s ns", times->str);
}

static void append_rates(GString *out, const UbLoopResult *loop, const UbMachine *machine) {
    double share = ub_bandwidth_share(loop, machine), balance = loop->diagnosis->balance;
    double ceiling = machine->levels[UB_LEVEL_MEMORY].bytes_per_second / giga;
    if (isfinite(share))
        append_fact(out, "Bandwidth",
                    "%.1f GB/s of new lines, %.0f%% of one core's %.1f GB/s "
                    "from memory",
                    share * ceiling, share * PERCENT, ceiling);
    if (isfinite(balance) && isfinite(machine->balance))
        append_fact(out, "Balance",
                    "%.2f elements for each floating-point operation; the "
                    "machine's is %.2f",
                    balance, machine->balance);
    else if (isfinite(balance))
        append_fact(out, "Balance", "%.2f elements for each floating-point operation", balance);
    if (isfinite(ub_slower_clock_cost(loop)))
        append_fact(out, "Clock", "a %.0f%% lower clock would cost about %.0f%% in time (model)",
                    (1 - UB_SLOWER_CLOCK) * PERCENT, ub_slower_clock_cost(loop) * PERCENT);
}

char *ub_format_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    if (!isfinite(bytes))
        return g_strdup("?");
    size_t unit = 0;
    for (; fabs(bytes) >= KIBIBYTE && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes /= KIBIBYTE;
    return g_strdup_printf("%.*f %s", unit > 0 && fabs(bytes) < 100, bytes, units[unit]);
}

static char *format_cause(const UbArrayResult *array) {
    if (array->cause == UB_CAUSE_SHARING)
        return g_strconcat(array->sharing == UB_SHARING_FALSE ? "false" : "true", " sharing",
                           array->is_atomic ? ", atomic" : NULL, NULL);
    const char *name = ub_cause_name(array);
    bool has_rival = array->cause == UB_CAUSE_CONFLICT && array->shares_sets_with;
    g_autofree char *whole =
        g_strconcat(name ? name : "?", has_rival ? " with " : NULL, array->shares_sets_with, NULL);
    return ub_fit_text(whole, CAUSE_COLUMNS);
}

char *ub_describe_origin(const UbArrayResult *array) {
    if (!array->allocated_at)
        return NULL;
    g_autofree char *place = ub_format_frame_place(array->allocated_at);
    bool is_renamed = array->allocated_as && g_strcmp0(array->allocated_as, array->name) != 0;
    return g_strdup_printf("allocated %s%s%sat %s", is_renamed ? "as " : "",
                           is_renamed ? array->allocated_as : "", is_renamed ? " " : "", place);
}

char *ub_describe_scalar(const UbLoopResult *loop) {
    for (guint i = 0; i < loop->diagnosis->advice->len; i++)
        if (g_strcmp0(((const UbAdvice *)loop->diagnosis->advice->pdata[i])->kind, "vectorise") ==
            0)
            return NULL;
    return ub_is_scalar(loop) && !loop->is_in_library ? ub_explain_scalar(loop) : NULL;
}

static void append_array(GString *out, const UbLoopResult *loop, const UbArrayResult *array) {
    g_autofree char *name = ub_fit_text(ub_array_label(array), NAME_COLUMNS);
    g_autofree char *time = ub_format_seconds(array->stall_share * loop->gain_seconds);
    g_autofree char *share = ub_format_share(array->stall_share);
    g_autofree char *stride = isfinite(array->stride) ? ub_format_bytes(array->stride)
                                                      : g_strdup(ub_pattern_names[array->pattern]);
    g_autofree char *footprint = ub_format_bytes(array->footprint);
    g_autofree char *use = ub_format_share(array->line_use);
    g_autofree char *cause = format_cause(array);
    g_string_append_printf(out, "  %s" ROW_FORMAT, name, NAME_COLUMNS - ub_text_width(name), "",
                           time, share, stride, footprint, use, cause);
    g_autofree char *origin = ub_describe_origin(array);
    if (origin)
        ub_append_wrapped(out, "    ", origin);
}

static void append_arrays(GString *out, const UbLoopResult *loop) {
    const GPtrArray *arrays = loop->diagnosis->arrays;
    if (arrays->len == 0)
        return;
    g_string_append_printf(out, "\n  " ROW_FORMAT, -NAME_COLUMNS, "ARRAY", "TIME", "SHARE",
                           "STRIDE", "FOOTPRINT", "LINE USE", "CAUSE (inferred)");
    guint timed = 0;
    for (guint i = 0; i < arrays->len && i < MOST_ARRAYS; i++) {
        append_array(out, loop, arrays->pdata[i]);
        timed += isfinite(((const UbArrayResult *)arrays->pdata[i])->stall_share);
    }
    if (arrays->len > MOST_ARRAYS)
        g_string_append_printf(out, "  and %u more, which --json lists\n",
                               arrays->len - MOST_ARRAYS);
    if (timed > 1)
        g_string_append(out, "  Each array is timed alone; misses overlap, so the costs need not "
                             "add up.\n");
}

static void append_sharing(GString *out, const UbLoopResult *loop) {
    const GPtrArray *arrays = loop->diagnosis->arrays;
    g_autoptr(GString) data = g_string_new(NULL);
    double seconds = NAN;
    for (guint i = 0; i < arrays->len; i++) {
        const UbArrayResult *array = arrays->pdata[i];
        if (!array->sharing)
            continue;
        g_string_append_printf(data, "%s%s (%s)", data->len > 0 ? ", " : "", ub_array_label(array),
                               ub_sharing_names[array->sharing]);
        seconds = loop->seconds * array->sharing_seconds / loop->iteration_seconds;
    }
    g_autofree char *cost = ub_format_seconds(seconds);
    if (data->len > 0 && isnan(seconds))
        append_fact(out, "Sharing", "%s", data->str);
    else if (data->len > 0)
        append_fact(out, "Sharing", "%s; the loop loses %s against private copies", data->str,
                    cost);
}

static void append_advice(GString *out, const GPtrArray *advice, guint most) {
    for (guint i = 0; i < MIN(advice->len, most); i++) {
        g_autofree char *lead = g_strdup_printf("  %u. ", i + 1);
        ub_append_wrapped(out, lead, ((const UbAdvice *)advice->pdata[i])->text);
    }
}

void ub_append_first_changes(GString *out, const UbResult *result) {
    if (result->advice->len == 0)
        return;
    g_string_append(out, "What to do\n");
    append_advice(out, result->advice, UB_FIRST_CHANGES);
    g_string_append_c(out, '\n');
}

/* What locality can win counts also where no advice is known for it. */
static double gain_of(const UbLoopResult *loop) {
    return fmax(ub_seconds_to_save(loop), loop->verdict == UB_VERDICT_CPU ? 0 : loop->gain_seconds);
}

static int most_gain_first(const void *one, const void *other) {
    double a = gain_of(*(UbLoopResult *const *)one), b = gain_of(*(UbLoopResult *const *)other);
    return (a < b) - (a > b);
}

static void append_section(GString *out, const UbResult *result, const UbLoopResult *loop) {
    append_heading(out, loop);
    append_limit(out, loop->diagnosis);
    append_times(out, loop);
    if (result->machine)
        append_rates(out, loop, result->machine);
    g_autofree char *scalar = ub_describe_scalar(loop);
    if (scalar)
        append_fact(out, "Scalar", "%s", scalar);
    append_sharing(out, loop);
    append_arrays(out, loop);
    g_string_append(out, loop->diagnosis->advice->len > 0 ? "\n" : "");
    append_advice(out, loop->diagnosis->advice, G_MAXUINT);
    g_string_append_c(out, '\n');
}

void ub_append_diagnoses(GString *out, const UbResult *result) {
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < result->loops->len; i++) {
        UbLoopResult *loop = result->loops->pdata[i];
        bool matters = loop->time_share >= smallest_share ||
                       gain_of(loop) >= smallest_gain * ub_working_seconds(result);
        if (loop->diagnosis && (shown->len == 0 || matters))
            g_ptr_array_add(shown, loop);
    }
    g_ptr_array_sort(shown, most_gain_first);
    for (guint i = 0; i < MIN(shown->len, MOST_SECTIONS); i++)
        append_section(out, result, shown->pdata[i]);
}
