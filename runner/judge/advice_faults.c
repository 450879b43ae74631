/* Advice on memory that the program gives back to the kernel and then faults in again. */
#include <math.h>

#include "runner/judge/advice.h"
#include "runner/result/derived.h"

static const double gibibyte = 1 << 30;

static const UbFaultSource *find_worst(const GPtrArray *sources) {
    const UbFaultSource *worst = NULL;
    for (guint i = 0; i < sources->len; i++) {
        const UbFaultSource *source = sources->pdata[i];
        if (source->allocated_at && source->refault_seconds > (worst ? worst->refault_seconds : 0))
            worst = source;
    }
    return worst;
}

const UbCallFrame *ub_place_of_keeping(const GPtrArray *sources) {
    const UbFaultSource *worst = find_worst(sources);
    return worst ? worst->allocated_at : NULL;
}

static bool is_mostly_of_malloc(const GPtrArray *sources) {
    double lead = 0;
    for (guint i = 0; i < sources->len; i++) {
        const UbFaultSource *source = sources->pdata[i];
        lead += source->allocator == UB_ALLOCATOR_MALLOC ? source->refault_seconds
                                                         : -source->refault_seconds;
    }
    return lead > 0;
}

double ub_bytes_to_keep(const UbResult *result) {
    return ceil(fmax(result->data_bytes / gibibyte, 1)) * gibibyte;
}

static bool has_like(const GPtrArray *sources, const UbFaultSource *worst) {
    static const double notable_share = 0.2;
    double others = 0;
    for (guint i = 0; i < sources->len; i++) {
        const UbFaultSource *source = sources->pdata[i];
        others += ub_are_same_frames(source->allocated_at, worst->allocated_at)
                      ? 0
                      : source->refault_seconds;
    }
    return others > notable_share * worst->refault_seconds;
}

char *ub_describe_keeping(const UbResult *result, const GPtrArray *sources) {
    const UbFaultSource *worst = find_worst(sources);
    const char *name = worst && worst->name ? worst->name
                       : worst              ? "this array"
                                            : "the work arrays";
    if (!is_mostly_of_malloc(sources))
        return g_strdup_printf("map %s once, and use that memory again: it goes back to the kernel "
                               "each time, and every page then faults anew.",
                               name);
    double limit = ub_bytes_to_keep(result);
    return g_strdup_printf(
        "run with MALLOC_TRIM_THRESHOLD_=%.0f MALLOC_MMAP_THRESHOLD_=%.0f in the environment, or "
        "allocate %s%s once: malloc gives freed memory back to the kernel, and every page then "
        "faults anew.",
        limit, limit, name, worst && has_like(sources, worst) ? " and its like" : "");
}

void ub_advise_on_faults(const UbResult *result, const UbLoopResult *loop) {
    if (loop->fault_sources->len == 0 ||
        !(ub_gain_of_saving(result, ub_refault_seconds(result)) >= UB_LEAST_GAIN))
        return;
    double all = loop->seconds + loop->kernel_seconds;
    g_autofree char *change = ub_describe_keeping(result, loop->fault_sources);
    UbGain gain = {all / (all - loop->refault_seconds), false};
    ub_place_advice(ub_add_advice(loop, NULL, UB_KEEP_MEMORY, gain, "%s", change),
                    ub_place_of_keeping(loop->fault_sources));
}
