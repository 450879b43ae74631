#include "runner/bound/slices.h"

#include <math.h>

#include "runner/bound/cache_load.h"

/* A core takes hundreds of instructions to reach its pace, so slices are as long as the cache
 * allows. A long window still gets several, of which an interrupt spoils only one. */
enum { SHORT_FRACTION = 8, LONG_ENOUGH = 6000 /* instructions */ };

/* Code between two instances is timed with them if it is this small a part. Otherwise their last
 * iterations go untimed, and with them the mispredicted exit: so they must not be short. */
static const double negligible_outside = 0.15;
enum { SHORTEST_LONE_INSTANCE = 400 };

/* An iteration that does not fit is timed alone, with a part of its data in L2. */
static const double most_untimed = 0.25, most_overfull = 0.25;

typedef struct {
    const UbLoopTrace *trace;
    UbSlicePlan *plan;
    UbCacheLoad *load;
    bool skips_exits;
    int overfull_instructions, untimed_instructions;
} Planner;

/* Leaves the plan's lines as they were if that is beyond `most`. */
static UbLoadState add_iteration(Planner *planner, int iteration, UbLoadState most) {
    guint lines_before = planner->plan->lines->len;
    UbLoadState state = UB_LOAD_FITS;
    for (int step = ub_arrival(planner->trace, iteration)->step;
         step < ub_arrival(planner->trace, iteration + 1)->step && state <= most; step++)
        state = ub_cache_load_add(planner->load, step);
    if (state > most)
        g_array_set_size(planner->plan->lines, lines_before);
    return state;
}

static bool times_gaps(const UbLoopTrace *trace) {
    return trace->outside <= negligible_outside * (trace->inside + trace->outside);
}

static bool ends_slice(const Planner *planner, int iteration) {
    return planner->skips_exits && ub_arrival(planner->trace, iteration)->outside > 0;
}

static UbSlice fill_slice(Planner *planner, UbSliceKind kind, int first, int most_iterations) {
    const UbLoopTrace *trace = planner->trace;
    ub_cache_load_empty(planner->load);
    UbSlice slice = {kind, first, .first_line = (int)planner->plan->lines->len};
    for (int i = first;
         i < trace->iterations && i - first < most_iterations && slice.instructions < LONG_ENOUGH;
         i++) {
        const UbArrival *arrival = ub_arrival(trace, i);
        UbLoadState most = i == first && kind == UB_SLICE_LONG ? UB_LOAD_OVERFLOWS : UB_LOAD_FITS;
        UbLoadState state =
            ends_slice(planner, i) ? UB_LOAD_IS_TOO_LARGE : add_iteration(planner, i, most);
        if (state > most)
            break;
        slice.iterations++;
        slice.instructions += arrival->inside + arrival->outside;
        if (state == UB_LOAD_OVERFLOWS) {
            planner->overfull_instructions += arrival->inside;
            break;
        }
    }
    slice.line_count = (int)planner->plan->lines->len - slice.first_line;
    return slice;
}

static int add_slice(Planner *planner, UbSlice slice) {
    g_array_append_val(planner->plan->slices, slice);
    planner->plan->longest = MAX(planner->plan->longest, slice.instructions);
    if (slice.kind == UB_SLICE_UNTIMED)
        planner->untimed_instructions += ub_arrival(planner->trace, slice.first)->inside;
    return slice.first + slice.iterations;
}

/* A short slice follows each long one. It is empty where the long one has few iterations, and then
 * misses the time in which the last instructions end. So a small rest goes untimed. */
static void cut_slices(Planner *planner) {
    int end = planner->trace->iterations;
    for (int next = 0, longest = 0; end - next > longest / 2;) {
        UbSlice slice = fill_slice(planner, UB_SLICE_LONG, next, end - end / SHORT_FRACTION);
        longest = MAX(longest, slice.iterations);
        if (slice.iterations > 0)
            next = add_slice(planner, slice);
        if (slice.iterations == 0 || (next < end && ends_slice(planner, next)))
            next = add_slice(planner, (UbSlice){UB_SLICE_UNTIMED, next, .iterations = 1});
        if (slice.iterations == 0)
            continue;
        int wanted = slice.iterations < 3 ? 0 : MAX(slice.iterations / SHORT_FRACTION, 1);
        slice = fill_slice(planner, UB_SLICE_SHORT, next, wanted);
        if (slice.iterations == wanted)
            next = add_slice(planner, slice);
    }
}

UbSlicePlan *ub_plan_slices(const UbLoopTrace *trace, const UbSandbox *sandbox, bool skips_exits) {
    if (trace->iterations == 0 ||
        (!times_gaps(trace) && ub_instance_length(trace) < SHORTEST_LONE_INSTANCE))
        return NULL;
    g_autoptr(UbSlicePlan) plan = g_new(UbSlicePlan, 1);
    *plan = (UbSlicePlan){g_array_new(false, false, sizeof(UbSlice)),
                          g_array_new(false, false, sizeof(uint64_t)),
                          .instructions_per_iteration = (double)trace->inside / trace->iterations};
    g_autoptr(UbCacheLoad) load = ub_cache_load_new(trace->recording, sandbox, plan->lines);
    Planner planner = {trace, plan, load, .skips_exits = skips_exits || !times_gaps(trace)};
    cut_slices(&planner);
    plan->is_partial = planner.overfull_instructions > most_overfull * trace->inside;
    return planner.untimed_instructions <= most_untimed * trace->inside ? g_steal_pointer(&plan)
                                                                        : NULL;
}

UbSlice ub_take_from_slice(UbSlice *slice, const UbLoopTrace *trace, int instructions) {
    UbSlice taken = {slice->kind, slice->first, .first_line = slice->first_line};
    while (taken.instructions < instructions && taken.iterations + 1 < slice->iterations) {
        const UbArrival *arrival = ub_arrival(trace, taken.first + taken.iterations++);
        taken.instructions += arrival->inside + arrival->outside;
    }
    slice->first += taken.iterations;
    slice->iterations -= taken.iterations;
    slice->instructions -= taken.instructions;
    return taken;
}

double ub_slice_overhead(double earlier, UbSliceTimes longs, UbSliceTimes shorts) {
    double long_length = longs.instructions / longs.count,
           short_length = shorts.instructions / shorts.count;
    double rate =
        (longs.cycles / longs.count - shorts.cycles / shorts.count) / (long_length - short_length);
    /* Without a rate, a kind is missing or a short slice was interrupted. */
    if (!(rate > 0) || long_length < 2 * short_length)
        return earlier;
    double overhead = fmax((shorts.cycles - rate * shorts.instructions) / shorts.count, 0);
    return isnan(earlier) ? overhead : (earlier + shorts.count * overhead) / (1 + shorts.count);
}

void ub_slice_plan_free(UbSlicePlan *plan) {
    if (!plan)
        return;
    g_array_unref(plan->slices);
    g_array_unref(plan->lines);
    g_free(plan);
}
