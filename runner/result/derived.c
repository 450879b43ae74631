#include "runner/result/derived.h"

#include <math.h>

double ub_bandwidth_share(const UbLoopResult *loop, const UbMachine *machine) {
    const GPtrArray *arrays = loop->diagnosis->arrays;
    double lines = 0;
    for (guint i = 0; i < arrays->len; i++) {
        const UbArrayResult *array = arrays->pdata[i];
        if (array->cause != UB_CAUSE_NONE && array->cause != UB_CAUSE_SHARING)
            lines += array->new_lines;
    }
    double rate = lines > 0 ? lines * machine->line_bytes / loop->iteration_seconds : NAN;
    return rate / machine->levels[UB_LEVEL_MEMORY].bytes_per_second;
}

/* The bound scales with the clock, and the wait for memory does not. */
double ub_slower_clock_cost(const UbLoopResult *loop) {
    if (loop->verdict != UB_VERDICT_MEMORY)
        return NAN;
    return (1 / UB_SLOWER_CLOCK - 1) / loop->headroom.estimate;
}
