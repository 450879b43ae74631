#include "tests/support/records.h"

#include <math.h>

enum { SAMPLES_PER_SECOND = 1000, BLOCKS = 3 };

UbResult *ub_test_result(double cpu_seconds) {
    UbResult *result = ub_result_new();
    result->programs[UB_ORIGINAL].command = g_strsplit("./solver 400", " ", -1);
    result->programs[UB_ORIGINAL].cpu_seconds = cpu_seconds;
    result->no_counters_reason = g_strdup("PAPI finds none");
    result->runs = BLOCKS;
    result->samples = (int)(cpu_seconds * BLOCKS * SAMPLES_PER_SECOND);
    result->threads = 1;
    return result;
}

UbLoopResult *ub_test_add_refused_loop(UbResult *result, const char *function, double seconds,
                                       const char *refusal) {
    UbLoopResult *loop = ub_result_add_loop(result);
    loop->id = g_strconcat(function, ":1", NULL);
    loop->function = g_strdup(function);
    loop->source_function = g_strdup(function);
    loop->file = g_strdup("/home/user/solver.c");
    loop->line = 10 * (int)result->loops->len;
    loop->seconds = seconds;
    loop->refusal = g_strdup(refusal);
    UB_TEST_SET_TIMES(loop, UB_TIME_ORIGINAL, seconds, seconds, seconds);
    return loop;
}

UbLoopResult *ub_test_add_loop(UbResult *result, const char *function, double seconds,
                               double headroom) {
    UbLoopResult *loop = ub_test_add_refused_loop(result, function, seconds, NULL);
    double bound = seconds / headroom;
    loop->method = UB_METHOD_TWIN;
    loop->variant = g_strdup("l1");
    UB_TEST_SET_TIMES(loop, UB_TIME_BOUND, bound, bound, bound);
    return loop;
}

void ub_test_set_times(UbLoopResult *loop, UbTimeKind kind, const double *seconds, guint count) {
    g_array_set_size(loop->blocks, count);
    for (guint i = 0; i < count; i++)
        g_array_index(loop->blocks, UbTimeBlock, i).times[kind] = (UbSampledTime){
            .seconds = seconds[i], .samples = (int)lround(seconds[i] * SAMPLES_PER_SECOND)};
}
