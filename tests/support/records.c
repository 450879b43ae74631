#include "tests/support/records.h"

#include <math.h>

#include "runner/account/blocks.h"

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
    loop->samples = BLOCKS * (int)lround(seconds * SAMPLES_PER_SECOND);
    ub_set_reason_sentence(loop, refusal);
    return loop;
}

static UbSampledTime sampled(double seconds) {
    return (UbSampledTime){.seconds = seconds,
                           .samples = (int)lround(seconds * SAMPLES_PER_SECOND)};
}

void ub_test_remeasure(UbLoopResult *loop, double headroom, double scatter) {
    g_autoptr(GArray) blocks = g_array_new(false, true, sizeof(UbTimeBlock));
    for (int i = 0; i < BLOCKS; i++) {
        UbTimeBlock block = {{[UB_TIME_ORIGINAL] = sampled(loop->seconds * (1 + (i - 1) * scatter)),
                              [UB_TIME_BOUND] = sampled(loop->seconds / headroom)}};
        block.times[UB_TIME_OWN] = block.times[UB_TIME_ORIGINAL];
        g_array_append_val(blocks, block);
    }
    ub_measure_by_blocks(loop, blocks);
}

UbLoopResult *ub_test_add_loop(UbResult *result, const char *function, double seconds,
                               double headroom) {
    UbLoopResult *loop = ub_test_add_refused_loop(result, function, seconds, NULL);
    loop->method = UB_METHOD_TWIN;
    loop->variant = g_strdup("l1");
    ub_test_remeasure(loop, headroom, 0);
    return loop;
}
