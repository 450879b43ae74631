#include "runner/compare/explain.h"

#include <math.h>

#include "runner/compare/advice.h"
#include "runner/compare/core_limits.h"
#include "runner/compare/misses.h"

/* A mixed loop goes by its core where that has this many times as much to give as its misses. */
static const double much_more = 2;

static UbLimit limit_of_array(const UbArrayResult *array, bool is_near_bandwidth) {
    bool conflicts = array->cause == UB_CAUSE_CONFLICT;
    if (array->pattern == UB_PATTERN_SEQUENTIAL)
        return conflicts && !is_near_bandwidth ? UB_LIMIT_CONFLICT : UB_LIMIT_BANDWIDTH;
    if (array->pattern == UB_PATTERN_STRIDED)
        return conflicts ? UB_LIMIT_CONFLICT : UB_LIMIT_STRIDE;
    return UB_LIMIT_LATENCY;
}

static void blame_memory(const UbLoopResult *loop, const UbMachine *machine) {
    const UbArrayResult *array = ub_costliest_array(loop->diagnosis);
    if (!array)
        return;
    bool is_near_bandwidth = ub_bandwidth_share(loop, machine) >= UB_NEAR_BANDWIDTH;
    loop->diagnosis->limit = limit_of_array(array, is_near_bandwidth);
    loop->diagnosis->limit_is_timed = ub_is_costly(array);
}

static void find_limit(const UbLoopResult *loop, const UbMachine *machine) {
    UbDiagnosis *diagnosis = loop->diagnosis;
    diagnosis->limit = UB_LIMIT_UNKNOWN;
    diagnosis->limit_is_timed = false;
    if (loop->verdict == UB_VERDICT_UNKNOWN)
        return;
    UbCoreLimit core = ub_find_core_limit(loop, machine);
    bool gives_much_more = 1 / core.remaining - 1 > much_more * (loop->headroom.estimate - 1);
    if (loop->verdict == UB_VERDICT_CPU || (loop->verdict == UB_VERDICT_MIXED && gives_much_more)) {
        diagnosis->limit = core.limit;
        diagnosis->limit_is_timed = core.is_timed;
    } else {
        blame_memory(loop, machine);
    }
}

void ub_explain(UbResult *result) {
    for (guint i = 0; result->machine && i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        if (!loop->diagnosis)
            continue;
        ub_explain_arrays(loop, result->machine);
        find_limit(loop, result->machine);
        ub_advise(loop, result->machine);
    }
}

const char *ub_limit_name(UbLimit limit) {
    static const char *const names[] = {
        [UB_LIMIT_BANDWIDTH] = "bandwidth",   [UB_LIMIT_LATENCY] = "latency",
        [UB_LIMIT_STRIDE] = "stride",         [UB_LIMIT_CONFLICT] = "conflict",
        [UB_LIMIT_DEPENDENCE] = "dependence", [UB_LIMIT_DIVIDER] = "divider",
        [UB_LIMIT_BRANCHES] = "branches",     [UB_LIMIT_THROUGHPUT] = "throughput",
    };
    return names[limit];
}

const char *ub_pattern_name(UbPattern pattern) {
    static const char *const names[] = {[UB_PATTERN_SEQUENTIAL] = "sequential",
                                        [UB_PATTERN_STRIDED] = "strided",
                                        [UB_PATTERN_SCATTERED] = "scattered",
                                        [UB_PATTERN_CHAINED] = "chained"};
    return names[pattern];
}

const char *ub_trial_name(UbTrial trial) {
    static const char *const names[UB_TRIAL_COUNT] = {
        [UB_TRIAL_IN_L2] = "in_l2",
        [UB_TRIAL_IN_L3] = "in_l3",
        [UB_TRIAL_REGISTERS_ONLY] = "registers_only",
        [UB_TRIAL_ACCESSES_ONLY] = "accesses_only",
        [UB_TRIAL_NO_DIVISIONS] = "no_divisions",
        [UB_TRIAL_NO_REDUCTIONS] = "no_reductions",
        [UB_TRIAL_CONTROL_ONLY] = "control_only",
        [UB_TRIAL_LEARNT_BRANCHES] = "learnt_branches",
    };
    return names[trial];
}

const char *ub_cause_name(const UbArrayResult *array) {
    static const char *const names[] = {[UB_CAUSE_NONE] = "none",
                                        [UB_CAUSE_FIRST_USE] = "first-use",
                                        [UB_CAUSE_CAPACITY] = "capacity",
                                        [UB_CAUSE_CONFLICT] = "conflict",
                                        [UB_CAUSE_TLB] = "tlb"};
    return isnan(array->footprint) ? NULL : names[array->cause];
}
