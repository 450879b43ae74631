#include "runner/judge/explain.h"

#include <math.h>

#include "runner/judge/advice.h"
#include "runner/judge/core_limits.h"
#include "runner/judge/misses.h"
#include "runner/result/derived.h"

/* A mixed loop goes by its core where that has this many times as much to give as its misses. */
static const double much_more = 2;

static UbLimit limit_of_array(const UbArrayResult *array, bool is_near_bandwidth) {
    if (array->cause == UB_CAUSE_SHARING)
        return UB_LIMIT_SHARING;
    bool conflicts = array->cause == UB_CAUSE_CONFLICT;
    if (array->pattern == UB_PATTERN_SEQUENTIAL)
        return conflicts && !is_near_bandwidth ? UB_LIMIT_CONFLICT : UB_LIMIT_BANDWIDTH;
    if (array->pattern == UB_PATTERN_STRIDED)
        return conflicts ? UB_LIMIT_CONFLICT : UB_LIMIT_STRIDE;
    return UB_LIMIT_LATENCY;
}

/* A thin stream that costs nothing when it is timed does not explain the loss. */
static bool is_cleared(const UbLoopResult *loop, const UbArrayResult *array,
                       const UbMachine *machine) {
    static const double thin_stream = 0.05;
    return array->pattern == UB_PATTERN_SEQUENTIAL && isfinite(array->stall_share) &&
           !ub_is_costly(array) && ub_bandwidth_share(loop, machine) < thin_stream;
}

static void blame_memory(const UbLoopResult *loop, const UbMachine *machine) {
    const UbArrayResult *array = ub_costliest_array(loop->diagnosis);
    if (!array || is_cleared(loop, array, machine))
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
    }
    for (guint i = 0; result->machine && i < result->loops->len; i++)
        if (((const UbLoopResult *)result->loops->pdata[i])->diagnosis)
            ub_advise(result, result->loops->pdata[i]);
    ub_advise_on_program(result);
}
