#include "runner/judge/callers.h"

#include <math.h>

#include "runner/judge/judge.h"

/* A caller with this share of an entry's time is as the entry is. */
static const double nearly_all = 0.95;

static UbInterval headroom_of(const UbLoopResult *entry, const UbCaller *caller) {
    const UbInterval none = {NAN, NAN, NAN}, own = caller->headroom;
    if (entry->verdict == UB_VERDICT_UNKNOWN)
        return none;
    if (caller->seconds >= nearly_all * entry->seconds || entry->method == UB_METHOD_STATIC ||
        entry->stays_in_l1)
        return entry->headroom;
    bool fits_any_verdict = own.low < UB_CPU_LIMIT && own.high > UB_MEMORY_LIMIT;
    bool proves_nothing = entry->partial && !(own.estimate > UB_MEMORY_LIMIT);
    bool is_unfaithful = own.estimate < UB_UNFAITHFUL_BELOW;
    return fits_any_verdict || proves_nothing || is_unfaithful || entry->access_seconds > 0 ? none
                                                                                            : own;
}

static int largest_first(const void *one, const void *other) {
    double a = (*(UbCaller *const *)one)->seconds, b = (*(UbCaller *const *)other)->seconds;
    return (a < b) - (a > b);
}

void ub_judge_callers(UbLoopResult *entry, double total_seconds) {
    for (guint i = 0; i < entry->callers->len; i++) {
        UbCaller *caller = entry->callers->pdata[i];
        caller->time_share = caller->seconds > 0 ? fmin(caller->seconds / total_seconds, 1) : 0;
        caller->headroom = headroom_of(entry, caller);
        caller->verdict = ub_headroom_verdict(caller->headroom.estimate);
    }
    g_ptr_array_sort(entry->callers, largest_first);
}
