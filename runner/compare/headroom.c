/* Errors are relative, so intervals are symmetric on a logarithmic scale. */
#include "runner/compare/headroom.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

static const double upper_quantile = 0.975;

/* One block cannot show how much the machine's speed drifts, so this much is assumed. */
static const double assumed_drift = 0.1;

static double relative_deviation(UbSampledTime time) {
    return sqrt(time.variance) / time.seconds;
}

/* The deviations add in full, because a sample that one time gains is often one that the other
 * loses. */
static double sampling_error(UbSampledTime numerator, UbSampledTime denominator) {
    return gsl_cdf_ugaussian_Pinv(upper_quantile) *
           (relative_deviation(numerator) + relative_deviation(denominator));
}

/* From how far each block departs from the common ratio. */
static double scatter_error(const UbLoopResult *loop, UbTimeKind numerator, UbTimeKind denominator,
                            double ratio) {
    double count = loop->blocks->len, squares = 0;
    if (count < 2)
        return assumed_drift;
    for (guint i = 0; i < loop->blocks->len; i++) {
        const UbSampledTime *times = g_array_index(loop->blocks, UbTimeBlock, i).times;
        squares += pow(times[numerator].seconds - ratio * times[denominator].seconds, 2);
    }
    return gsl_cdf_tdist_Pinv(upper_quantile, count - 1) * sqrt(squares * count / (count - 1)) /
           ub_loop_total(loop, numerator).seconds;
}

UbInterval ub_estimate_ratio(const UbLoopResult *loop, UbTimeKind numerator,
                             UbTimeKind denominator) {
    UbSampledTime above = ub_loop_total(loop, numerator), below = ub_loop_total(loop, denominator);
    double ratio = above.seconds / below.seconds;
    /* The scatter includes the sampling error, but a few blocks can agree by chance. */
    double error =
        fmax(sampling_error(above, below), scatter_error(loop, numerator, denominator, ratio));
    return (UbInterval){.estimate = ratio, .low = ratio / exp(error), .high = ratio * exp(error)};
}

/* One block cannot tell a disturbance from drift. */
static bool is_disturbed_by_twin(const UbLoopResult *loop) {
    UbInterval slowdown = ub_estimate_ratio(loop, UB_TIME_BESIDE, UB_TIME_ORIGINAL);
    return loop->blocks->len > 1 && (slowdown.low > 1 || slowdown.high < 1);
}

/* Where the loop ran right after its twin, drift in the machine's speed cancels in their ratio. But
 * the twin may have changed the loop's time, as by loading the data that stayed in it. So that
 * ratio is used only while the undisturbed loop does not contradict it, and its interval is widened
 * to hold the undisturbed estimate. */
UbInterval ub_estimate_headroom(const UbLoopResult *loop) {
    UbInterval undisturbed = ub_estimate_ratio(loop, UB_TIME_ORIGINAL, UB_TIME_BOUND);
    if (loop->partial || ub_loop_total(loop, UB_TIME_BESIDE).seconds <= 0 ||
        is_disturbed_by_twin(loop))
        return undisturbed;
    UbInterval headroom = ub_estimate_ratio(loop, UB_TIME_BESIDE, UB_TIME_BOUND);
    headroom.low = fmin(headroom.low, undisturbed.estimate);
    headroom.high = fmax(headroom.high, undisturbed.estimate);
    return headroom;
}
