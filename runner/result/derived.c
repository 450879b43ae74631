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

double ub_working_seconds(const UbResult *result) {
    return result->programs[UB_ORIGINAL].cpu_seconds * (1 - result->time.waiting);
}

double ub_refault_seconds(const UbResult *result) {
    double seconds = 0;
    for (guint i = 0; i < result->loops->len; i++)
        seconds += fmax(((const UbLoopResult *)result->loops->pdata[i])->refault_seconds, 0);
    return seconds;
}

double ub_gain_of_saving(const UbResult *result, double seconds) {
    static const double most_saved = 0.99;
    return 1 / (1 - CLAMP(seconds / ub_working_seconds(result), 0, most_saved));
}

const UbCallFrame *ub_own_frame(const UbCaller *caller) {
    for (guint i = caller->path->len; i-- > 0;)
        if (((const UbCallFrame *)caller->path->pdata[i])->is_own)
            return caller->path->pdata[i];
    return NULL;
}

const UbCallFrame *ub_called_from(const UbLoopResult *entry) {
    for (guint i = 0; entry->is_in_library && i < entry->callers->len; i++)
        if (ub_own_frame(entry->callers->pdata[i]))
            return ub_own_frame(entry->callers->pdata[i]);
    return NULL;
}

double ub_mean_step(const GArray *timeline) {
    double sum = 0, weighed = 0;
    for (guint i = 0; i < timeline->len; i++) {
        sum += g_array_index(timeline, double, i);
        weighed += i * g_array_index(timeline, double, i);
    }
    return weighed / sum;
}

const UbTriedChange *ub_best_change(const UbResult *result) {
    const UbTriedChange *best = NULL;
    for (guint i = 0; i <= result->trials->len; i++) {
        const UbTriedChange *change =
            i < result->trials->len ? result->trials->pdata[i] : result->together;
        if (change && change->outcome == UB_OUTCOME_GAIN &&
            (!best || change->speedup.estimate > best->speedup.estimate))
            best = change;
    }
    return best;
}
