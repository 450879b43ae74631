/* Times the loop's real code on its real data, once that is in the L1 cache.
 *
 * The recording was the scout: it ran ahead at other addresses, so the branch predictor has not
 * learnt its path. For each window, the lines that it touched are loaded, and then the real code
 * runs those iterations between two readings of the clock. */
#include <gsl/gsl_statistics_double.h>

#include "runner/bound/bound.h"

enum { WANTED_WINDOWS = 64, MOST_PASSES = 9 };

/* The first windows bring the code into the processor's caches. */
enum { WARM_UP_FRACTION = 8 };

/* A window that takes this many times longer than is usual was interrupted. */
static const double interrupted = 4;

static const double rare_path = 0.01;

/* From here on, the mispredicted end of an instance is too small a part to need timing. */
enum { LONG_INSTANCE = 400 /* iterations */ };

struct UbScout {
    UbProbe *stopper;
    uint64_t limited_entry; /* where it was placed last */
    double overhead_sum;    /* cycles that timing a window costs, from every experiment so far */
    int overhead_count;
};

UbScout *ub_scout_new(UbLoopPlace place, bool prefers_copy, GError **error) {
    UbProbeOptions options = {GUEST_COUNT, prefers_copy, .stop_cell = GUEST_STOP};
    UbProbe *stopper = ub_probe_build(place.function, place.loop, &options, error);
    return stopper ? g_memdup2(&(UbScout){.stopper = stopper}, sizeof(UbScout)) : NULL;
}

void ub_scout_free(UbScout *scout) {
    if (scout)
        ub_probe_free(scout->stopper);
    g_free(scout);
}

bool ub_scout_is_exact(const UbScout *scout, const UbCourse *course) {
    return scout->stopper->limit_step != 0 && course->iterations >= LONG_INSTANCE * course->entries;
}

UbWindowPlan *ub_scout_plan(const UbScout *scout, const UbLab *lab, const UbCourse *course,
                            GError **error) {
    return ub_plan_windows(course, ub_sandbox_memory(lab->sandbox),
                           ub_scout_is_exact(scout, course), error);
}

static bool install_stopper(UbScout *scout, const UbLab *lab, uint64_t header, uint64_t bias,
                            GError **error) {
    const UbCode *code = scout->stopper->code;
    UbPlacedCode placed;
    if (!ub_place_code(code, &(UbPlacementNeeds){bias, header, scout->stopper->entry, 0},
                       ub_sandbox_mappings(lab->sandbox), &placed, error))
        return false;
    uint8_t jump[UB_LONGEST_INSTRUCTION];
    ub_encode_hook(header,
                   placed.address + (uint64_t)ub_code_label(code, scout->stopper->entry)->offset,
                   jump);
    scout->limited_entry =
        placed.address + (uint64_t)ub_code_label(code, scout->stopper->limited_entry)->offset;
    ub_sandbox_install(lab->sandbox, &placed);
    ub_sandbox_write(lab->sandbox, header, jump, ub_hook_size);
    g_bytes_unref(placed.bytes);
    return true;
}

/* Only the translations have run so far, so the real code's pages are not there yet. */
static void fetch_code(const UbLab *lab) {
    g_autoptr(GHashTable) pages = g_hash_table_new(NULL, NULL);
    uint64_t last = 0;
    for (int i = 0; i < (int)lab->recording->steps->len; i++) {
        uint64_t page = (ub_step(lab->recording, i)->piece->range.end - 1) & -(uint64_t)UB_PAGE;
        if (page != last && g_hash_table_add(pages, GSIZE_TO_POINTER(page)))
            ub_sandbox_touch(lab->sandbox, &page, 1);
        last = page;
    }
}

static uint64_t header_of(const UbCourse *course) {
    return ub_step(course->recording, ub_arrival(course, 0)->step)->piece->range.start;
}

bool ub_scout_prepare(UbScout *scout, const UbLab *lab, const UbCourse *course, uint64_t bias,
                      GError **error) {
    fetch_code(lab);
    return install_stopper(scout, lab, header_of(course), bias, error);
}

const UbGuestCommand *ub_scout_run(const UbScout *scout, const UbLab *lab, const UbCourse *course,
                                   const UbWindow *window) {
    if (window->kind == UB_WINDOW_UNTIMED || window->iterations == 0 ||
        !ub_scout_is_exact(scout, course))
        return ub_sandbox_run(lab->sandbox, header_of(course), (uint64_t)window->iterations,
                              GUEST_STOPPED);
    return ub_sandbox_run(lab->sandbox, scout->limited_entry,
                          (uint64_t)(window->iterations * scout->stopper->limit_step),
                          GUEST_STOPPED);
}

double ub_scout_overhead_cycles(const UbScout *scout) {
    return scout->overhead_sum / scout->overhead_count;
}

bool ub_has_one_path(const UbCourse *course) {
    int changes = 0;
    for (int i = 1; i < course->iterations; i++)
        changes += ub_arrival(course, i)->path != ub_arrival(course, i - 1)->path;
    return changes <= rare_path * course->iterations;
}

typedef struct {
    const UbWindow *window;
    const UbGuestCommand *step;
} Trial;

static void script_pass(const UbScout *scout, const UbLab *lab, const UbCourse *course,
                        const UbWindowPlan *plan, guint warm_up, GArray *trials) {
    ub_recorder_seek(lab->recorder, ub_arrival(course, 0)->step);
    for (guint w = 0; w < plan->windows->len; w++) {
        const UbWindow *window = &g_array_index(plan->windows, UbWindow, w);
        if (!ub_sandbox_has_room(lab->sandbox, 2, (size_t)window->line_count * sizeof(uint64_t)))
            return;
        if (window->line_count > 0)
            ub_sandbox_touch(lab->sandbox,
                             &g_array_index(plan->lines, uint64_t, window->first_line),
                             window->line_count);
        Trial trial = {window, ub_scout_run(scout, lab, course, window)};
        g_array_append_vals(trials, &trial, window->kind != UB_WINDOW_UNTIMED && w >= warm_up);
    }
}

static GArray *script_passes(const UbScout *scout, const UbLab *lab, const UbCourse *course,
                             const UbWindowPlan *plan) {
    GArray *trials = g_array_new(false, false, sizeof(Trial));
    guint count = plan->windows->len;
    /* Running one path again teaches the predictor nothing that the program's does not know. */
    bool repeats = ub_has_one_path(course) && count < WANTED_WINDOWS;
    script_pass(scout, lab, course, plan, repeats ? count : (count / WARM_UP_FRACTION + 1) & ~1U,
                trials);
    for (int pass = 1; repeats && pass < MOST_PASSES && trials->len < WANTED_WINDOWS &&
                       ub_sandbox_has_room(lab->sandbox, GUEST_POOL_PAGES, 0);
         pass++)
        script_pass(scout, lab, course, plan, 0, trials);
    return trials;
}

typedef struct {
    double cycles, instructions;
    int count;
} Sum;

static bool followed_recording(const UbCourse *course, const Trial *trial) {
    const UbArrival *end = ub_arrival(course, trial->window->first + trial->window->iterations);
    return trial->step->run.stack_pointer == ub_step(course->recording, end->step)->stack_pointer &&
           trial->step->run.new_pages == 0;
}

/* Even an empty window takes about as long as this many instructions. */
static double cycles_per_instruction(const Trial *trial) {
    enum { OVERHEAD = 200 };
    return (double)trial->step->run.cycles / (trial->window->instructions + OVERHEAD);
}

static Sum sum_trials(const UbCourse *course, const GArray *trials, UbWindowKind kind) {
    g_autofree double *rates = g_new(double, trials->len + 1);
    size_t count = 0;
    for (guint i = 0; i < trials->len; i++)
        if (g_array_index(trials, Trial, i).window->kind == kind)
            rates[count++] = cycles_per_instruction(&g_array_index(trials, Trial, i));
    double usual = gsl_stats_median(rates, 1, count);
    Sum sum = {0};
    for (guint i = 0; i < trials->len; i++) {
        const Trial *trial = &g_array_index(trials, Trial, i);
        if (trial->window->kind == kind && followed_recording(course, trial) &&
            cycles_per_instruction(trial) <= interrupted * usual)
            sum = (Sum){sum.cycles + (double)trial->step->run.cycles,
                        sum.instructions + trial->window->instructions, sum.count + 1};
    }
    return sum;
}

/* A window's time is an overhead plus a rate times its length; two lengths tell them apart. */
static void learn_overhead(UbScout *scout, Sum longs, Sum shorts) {
    if (longs.count == 0 || shorts.count == 0)
        return;
    double long_length = longs.instructions / longs.count,
           short_length = shorts.instructions / shorts.count;
    if (long_length < 2 * short_length)
        return;
    double rate =
        (longs.cycles / longs.count - shorts.cycles / shorts.count) / (long_length - short_length);
    scout->overhead_sum += shorts.cycles - rate * shorts.instructions;
    scout->overhead_count += shorts.count;
}

bool ub_time_scout(UbScout *scout, const UbLab *lab, const UbCourse *course, uint64_t bias,
                   UbTiming *timing, GError **error) {
    g_autoptr(UbWindowPlan) plan = ub_scout_plan(scout, lab, course, error);
    if (!plan || !ub_scout_prepare(scout, lab, course, bias, error))
        return false;
    g_autoptr(GArray) trials = script_passes(scout, lab, course, plan);
    if (!ub_sandbox_execute(lab->sandbox, error))
        return false;
    Sum longs = sum_trials(course, trials, UB_WINDOW_LONG);
    learn_overhead(scout, longs, sum_trials(course, trials, UB_WINDOW_SHORT));
    double cycles = longs.cycles - longs.count * ub_scout_overhead_cycles(scout);
    if (!(cycles > 0))
        return ub_fail(error, UB_ERROR_REFUSED, "ends before a scout can time it");
    *timing = (UbTiming){cycles / longs.instructions * plan->instructions_per_iteration *
                             ub_sandbox_seconds_per_cycle(lab->sandbox),
                         longs.count, plan->is_partial};
    return true;
}
