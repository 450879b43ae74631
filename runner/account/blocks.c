/* Errors are relative, so intervals are symmetric on a logarithmic scale. */
#include "runner/account/blocks.h"

#include <math.h>

#include "runner/account/pairs.h"
#include "runner/account/uncertainty.h"
#include "runner/result/names.h"

/* One block cannot show how much the machine's speed drifts, so this much is assumed. */
static const double assumed_drift = 0.1;

enum { FEWEST_LOOP_SAMPLES = 20, FEWEST_BOUND_SAMPLES = 5 };

UbSampledTime ub_blocks_total(const GArray *blocks, UbTimeKind kind) {
    UbSampledTime total = {0};
    for (guint i = 0; i < blocks->len; i++) {
        UbSampledTime time = g_array_index(blocks, UbTimeBlock, i).times[kind];
        total.seconds += time.seconds;
        total.variance += time.variance;
        total.samples += time.samples;
    }
    return total;
}

static double relative_deviation(UbSampledTime time) {
    return sqrt(time.variance) / time.seconds;
}

/* The deviations add in full, because a sample that one time gains is often one that the other
 * loses. */
static double sampling_error(UbSampledTime numerator, UbSampledTime denominator) {
    return ub_error_of_deviation(relative_deviation(numerator) + relative_deviation(denominator),
                                 INFINITY);
}

static GArray *list_seconds(const GArray *blocks, UbTimeKind kind) {
    GArray *seconds = g_array_new(false, false, sizeof(double));
    for (guint i = 0; i < blocks->len; i++)
        g_array_append_val(seconds, g_array_index(blocks, UbTimeBlock, i).times[kind].seconds);
    return seconds;
}

static double scatter_error(const GArray *blocks, UbTimeKind numerator, UbTimeKind denominator) {
    static const double risk = 0.05;
    g_autoptr(GArray) above = list_seconds(blocks, numerator),
                      below = list_seconds(blocks, denominator);
    return blocks->len < 2 ? assumed_drift : ub_scatter_of_pairs(above, below, risk);
}

static UbInterval estimate_ratio(const GArray *blocks, UbTimeKind numerator,
                                 UbTimeKind denominator) {
    UbSampledTime above = ub_blocks_total(blocks, numerator),
                  below = ub_blocks_total(blocks, denominator);
    double ratio = above.seconds / below.seconds;
    double scatter = scatter_error(blocks, numerator, denominator);
    /* The scatter includes the sampling error, but a few blocks can agree by chance. */
    double error = fmax(sampling_error(above, below), scatter);
    return ub_interval_around(ratio, error, error);
}

/* One block cannot tell a disturbance from drift. */
static bool is_disturbed_by_twin(const GArray *blocks) {
    UbInterval slowdown = estimate_ratio(blocks, UB_TIME_BESIDE, UB_TIME_ORIGINAL);
    return blocks->len > 1 && (slowdown.low > 1 || slowdown.high < 1);
}

/* Where the loop ran right after its twin, drift in the machine's speed cancels in their ratio. But
 * the twin may have changed the loop's time, as by loading the data that stayed in it. So that
 * ratio is used only while the undisturbed loop does not contradict it, and its interval is widened
 * to hold the undisturbed estimate. */
static UbInterval estimate_headroom(const GArray *blocks, bool is_partial) {
    UbInterval undisturbed = estimate_ratio(blocks, UB_TIME_ORIGINAL, UB_TIME_BOUND);
    if (is_partial || ub_blocks_total(blocks, UB_TIME_BESIDE).seconds <= 0 ||
        is_disturbed_by_twin(blocks))
        return undisturbed;
    UbInterval headroom = estimate_ratio(blocks, UB_TIME_BESIDE, UB_TIME_BOUND);
    headroom.low = fmin(headroom.low, undisturbed.estimate);
    headroom.high = fmax(headroom.high, undisturbed.estimate);
    return headroom;
}

void ub_measure_by_blocks(UbLoopResult *entry, const GArray *blocks) {
    UbSampledTime original = ub_blocks_total(blocks, UB_TIME_ORIGINAL);
    UbSampledTime bound = ub_blocks_total(blocks, UB_TIME_BOUND);
    entry->samples = ub_blocks_total(blocks, UB_TIME_OWN).samples;
    if (entry->method != UB_METHOD_TWIN && entry->method != UB_METHOD_SCOUT)
        return;
    if (original.samples >= FEWEST_LOOP_SAMPLES && bound.samples >= FEWEST_BOUND_SAMPLES &&
        original.seconds > 0 && bound.seconds > 0) {
        entry->measured = estimate_headroom(blocks, entry->partial);
        ub_set_reason(entry, UB_REASON_NONE, NULL);
        return;
    }
    g_autofree char *counts = g_strdup_printf("%d in the loop, %d in its %s", original.samples,
                                              bound.samples, ub_method_names[entry->method]);
    entry->measured = (UbInterval){NAN, NAN, NAN};
    ub_set_reason(entry, UB_REASON_TOO_FEW_SAMPLES, counts);
}
