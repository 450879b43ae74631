#include "runner/judge/misses.h"

#include <math.h>

/* The TLB is not measured; second-level ones hold 1,536 pages or a few more. */
enum { PAGE_BYTES = 4096, TLB_PAGES = 1536 };

static const double noise_share = 0.05;
static const double few_sets = 0.25, most_steps = 0.5, about_once = 1.5;

static double lost_seconds(const UbLoopResult *loop) {
    return loop->iteration_seconds * (1 - 1 / loop->headroom.estimate);
}

static double cost_of(const UbArrayResult *array) {
    return isnan(array->sharing_seconds) ? array->stall_seconds
                                         : array->sharing_seconds + fmax(array->stall_seconds, 0);
}

static double stall_share(const UbLoopResult *loop, const UbArrayResult *array) {
    if (loop->verdict != UB_VERDICT_MIXED && loop->verdict != UB_VERDICT_MEMORY)
        return NAN;
    double share = cost_of(array) / lost_seconds(loop);
    return isfinite(share) ? CLAMP(share, 0, 1) : NAN;
}

/* A stream needs only its current line. A column needs all of its lines for the next column. */
static bool conflicts(const UbLoopResult *loop, const UbArrayResult *array,
                      const UbMachine *machine) {
    int ways = machine->levels[UB_LEVEL_L1].ways;
    bool is_outnumbered = ways > 0 && array->set_sharers > ways;
    if (array->pattern == UB_PATTERN_SEQUENTIAL)
        return is_outnumbered;
    double room = fmax(machine->levels[UB_LEVEL_L1].bytes, machine->levels[UB_LEVEL_L2].bytes);
    bool would_fit = loop->trip_count * machine->line_bytes <= room;
    return would_fit && (is_outnumbered || array->set_share <= few_sets);
}

static bool outruns_tlb(const UbLoopResult *loop, const UbArrayResult *array) {
    double pages = array->footprint / PAGE_BYTES, pages_a_step = array->new_pages;
    if (array->pattern == UB_PATTERN_STRIDED) {
        pages_a_step = fmin(fabs(array->stride) / PAGE_BYTES, 1);
        pages = fmin(pages, loop->trip_count * pages_a_step);
    }
    return pages_a_step >= most_steps && pages > TLB_PAGES;
}

double ub_count_passes(const UbLoopResult *loop, const UbArrayResult *array,
                       const UbMachine *machine) {
    double iterations = loop->diagnosis->iterations / MAX(loop->threads, 1);
    return iterations * array->new_lines * machine->line_bytes / array->footprint;
}

static UbMissCause infer_cause(const UbLoopResult *loop, const UbArrayResult *array,
                               const UbMachine *machine) {
    if (array->sharing && !(array->sharing_seconds < array->stall_seconds))
        return UB_CAUSE_SHARING;
    if (isnan(array->footprint) || array->footprint <= machine->levels[UB_LEVEL_L1].bytes)
        return UB_CAUSE_NONE;
    if (conflicts(loop, array, machine))
        return UB_CAUSE_CONFLICT;
    if (outruns_tlb(loop, array))
        return UB_CAUSE_TLB;
    return ub_count_passes(loop, array, machine) <= about_once ? UB_CAUSE_FIRST_USE
                                                               : UB_CAUSE_CAPACITY;
}

bool ub_is_costly(const UbArrayResult *array) {
    return array->stall_share >= noise_share;
}

/* By seconds, since several shares may have been cut to 1. */
static int costliest_first(const void *one, const void *other) {
    const UbArrayResult *a = *(UbArrayResult *const *)one, *b = *(UbArrayResult *const *)other;
    double of_a = ub_is_costly(a) ? cost_of(a) : 0;
    double of_b = ub_is_costly(b) ? cost_of(b) : 0;
    if (of_a == of_b) {
        of_a = fmax(a->new_lines, 0);
        of_b = fmax(b->new_lines, 0);
    }
    return (of_a < of_b) - (of_a > of_b);
}

/* The bound and the arrays are timed on private copies. So what the real loop loses beyond those
 * is the price of sharing, which all shared data bears together. */
static double sharing_cost(const UbLoopResult *loop, const UbMachine *machine) {
    const GPtrArray *arrays = loop->diagnosis->arrays;
    double left = lost_seconds(loop);
    for (guint i = 0; i < arrays->len; i++) {
        const UbArrayResult *array = arrays->pdata[i];
        bool may_miss = array->footprint > machine->levels[UB_LEVEL_L2].bytes;
        left -= may_miss ? array->stall_seconds : fmax(array->stall_seconds, 0);
    }
    return loop->verdict == UB_VERDICT_UNKNOWN ? NAN : MAX(0, left);
}

void ub_explain_arrays(const UbLoopResult *loop, const UbMachine *machine) {
    GPtrArray *arrays = loop->diagnosis->arrays;
    double of_sharing = sharing_cost(loop, machine);
    for (guint i = 0; i < arrays->len; i++) {
        UbArrayResult *array = arrays->pdata[i];
        array->sharing_seconds = array->sharing ? of_sharing : NAN;
        array->stall_share = stall_share(loop, array);
        array->cause = infer_cause(loop, array, machine);
    }
    g_ptr_array_sort(arrays, costliest_first);
}

const UbArrayResult *ub_costliest_array(const UbDiagnosis *diagnosis) {
    for (guint i = 0; i < diagnosis->arrays->len; i++) {
        const UbArrayResult *array = diagnosis->arrays->pdata[i];
        if (ub_is_costly(array) || (array->cause != UB_CAUSE_NONE && !array->sharing))
            return array;
    }
    return NULL;
}
