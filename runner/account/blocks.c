/* Errors are relative, so intervals are symmetric on a logarithmic scale. */
#include "runner/account/blocks.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

#include "runner/result/names.h"

static const double upper_quantile = 0.975;

/* One block cannot show how much the machine's speed drifts, so this much is assumed. */
static const double assumed_drift = 0.1;

/* Stretches start from that assumption, with the weight of this many degrees of freedom. */
static const double assumed_freedom = 3;

/* Neighbouring differences share a block, so each is worth less than one degree of freedom. */
static const double freedom_per_difference = 2.0 / 3;

/* A step of this many standard deviations is a change of phase. */
static const double phase_step = 3;
enum { FEWEST_DIFFERENCES_BESIDE_STEP = 2 };

enum { FEWEST_LOOP_SAMPLES = 20, FEWEST_BOUND_SAMPLES = 5, FEWEST_BOUND_TIMINGS = 3 };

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
    return gsl_cdf_ugaussian_Pinv(upper_quantile) *
           (relative_deviation(numerator) + relative_deviation(denominator));
}

/* From how far each block departs from the common ratio. */
static double scatter_error(const GArray *blocks, UbTimeKind numerator, UbTimeKind denominator,
                            double ratio) {
    double count = blocks->len, squares = 0;
    if (count < 2)
        return assumed_drift;
    for (guint i = 0; i < blocks->len; i++) {
        const UbSampledTime *times = g_array_index(blocks, UbTimeBlock, i).times;
        squares += pow(times[numerator].seconds - ratio * times[denominator].seconds, 2);
    }
    return gsl_cdf_tdist_Pinv(upper_quantile, count - 1) * sqrt(squares * count / (count - 1)) /
           ub_blocks_total(blocks, numerator).seconds;
}

/* How far two neighbours depart from their common ratio, as a part of the total time on the side
 * where that weighs more. */
static double neighbour_difference(const UbTimeBlock pair[2], double original_total,
                                   double bound_total) {
    double original = pair[0].times[UB_TIME_ORIGINAL].seconds;
    double bound = pair[0].times[UB_TIME_BOUND].seconds;
    double both_original = original + pair[1].times[UB_TIME_ORIGINAL].seconds;
    double both_bound = bound + pair[1].times[UB_TIME_BOUND].seconds;
    if (both_original <= 0 || both_bound <= 0)
        return 0;
    return (original / both_original - bound / both_bound) *
           fmax(both_original / original_total, both_bound / bound_total);
}

typedef struct {
    double squares;
    int count;
} Scatter;

/* A change of phase is one large step, or two in the same direction where it falls inside a block.
 * A stray block steps away and back, so it still counts. */
static Scatter scatter_within_phases(const double *differences, int count) {
    int first = 0;
    for (int i = 0; i < count; i++)
        if (fabs(differences[i]) > fabs(differences[first]))
            first = i;
    double step = differences[first];
    double before = first > 0 ? differences[first - 1] * step : 0;
    double after = first + 1 < count ? differences[first + 1] * step : 0;
    int last = first + (after > 0 && after >= before);
    first -= before > 0 && before > after;

    Scatter all = {0}, rest = {0};
    for (int i = 0; i < count; i++) {
        double square = differences[i] * differences[i];
        all = (Scatter){all.squares + square, all.count + 1};
        if (i < first || i > last)
            rest = (Scatter){rest.squares + square, rest.count + 1};
    }
    bool is_phase = rest.count >= FEWEST_DIFFERENCES_BESIDE_STEP &&
                    fabs(step) > phase_step * sqrt(rest.squares / rest.count);
    return is_phase ? rest : all;
}

/* Stretches differ by design where the program has phases, so only neighbours are compared. */
static double neighbour_error(const GArray *blocks, double original_total, double bound_total) {
    int count = (int)blocks->len;
    if (count < 2)
        return assumed_drift;
    g_autofree double *differences = g_new0(double, count - 1);
    for (int i = 0; i < count - 1; i++)
        differences[i] = neighbour_difference(&g_array_index(blocks, UbTimeBlock, i),
                                              original_total, bound_total);
    Scatter scatter = scatter_within_phases(differences, count - 1);
    double seen = 2 * scatter.squares / scatter.count * count;
    double assumed = pow(assumed_drift / gsl_cdf_ugaussian_Pinv(upper_quantile), 2) / count;
    double seen_freedom = freedom_per_difference * scatter.count;
    double freedom = seen_freedom + assumed_freedom;
    return gsl_cdf_tdist_Pinv(upper_quantile, freedom) *
           sqrt((seen * seen_freedom + assumed * assumed_freedom) / freedom);
}

static UbInterval estimate_ratio(const GArray *blocks, UbBlockKind kind, UbTimeKind numerator,
                                 UbTimeKind denominator) {
    UbSampledTime above = ub_blocks_total(blocks, numerator),
                  below = ub_blocks_total(blocks, denominator);
    double ratio = above.seconds / below.seconds;
    double scatter = kind == UB_BLOCKS_OF_STRETCHES
                         ? neighbour_error(blocks, above.seconds, below.seconds)
                         : scatter_error(blocks, numerator, denominator, ratio);
    /* The scatter includes the sampling error, but a few blocks can agree by chance. */
    double error = fmax(sampling_error(above, below), scatter);
    return (UbInterval){.estimate = ratio, .low = ratio / exp(error), .high = ratio * exp(error)};
}

/* One block cannot tell a disturbance from drift. */
static bool is_disturbed_by_twin(const GArray *blocks, UbBlockKind kind) {
    UbInterval slowdown = estimate_ratio(blocks, kind, UB_TIME_BESIDE, UB_TIME_ORIGINAL);
    return blocks->len > 1 && (slowdown.low > 1 || slowdown.high < 1);
}

/* Where the loop ran right after its twin, drift in the machine's speed cancels in their ratio. But
 * the twin may have changed the loop's time, as by loading the data that stayed in it. So that
 * ratio is used only while the undisturbed loop does not contradict it, and its interval is widened
 * to hold the undisturbed estimate. */
static UbInterval estimate_headroom(const GArray *blocks, UbBlockKind kind, bool is_partial) {
    UbInterval undisturbed = estimate_ratio(blocks, kind, UB_TIME_ORIGINAL, UB_TIME_BOUND);
    if (is_partial || ub_blocks_total(blocks, UB_TIME_BESIDE).seconds <= 0 ||
        is_disturbed_by_twin(blocks, kind))
        return undisturbed;
    UbInterval headroom = estimate_ratio(blocks, kind, UB_TIME_BESIDE, UB_TIME_BOUND);
    headroom.low = fmin(headroom.low, undisturbed.estimate);
    headroom.high = fmax(headroom.high, undisturbed.estimate);
    return headroom;
}

void ub_measure_by_blocks(UbLoopResult *entry, const GArray *blocks, UbBlockKind kind) {
    UbSampledTime original = ub_blocks_total(blocks, UB_TIME_ORIGINAL);
    UbSampledTime bound = ub_blocks_total(blocks, UB_TIME_BOUND);
    entry->samples = original.samples;
    if (entry->method != UB_METHOD_TWIN && entry->method != UB_METHOD_SCOUT)
        return;
    int fewest = kind == UB_BLOCKS_OF_STRETCHES ? FEWEST_BOUND_TIMINGS : FEWEST_BOUND_SAMPLES;
    if (original.samples >= FEWEST_LOOP_SAMPLES && bound.samples >= fewest &&
        original.seconds > 0 && bound.seconds > 0) {
        entry->measured = estimate_headroom(blocks, kind, entry->partial);
        ub_set_reason(entry, UB_REASON_NONE, NULL);
        return;
    }
    g_autofree char *counts = g_strdup_printf("%d in the loop, %d in its %s", original.samples,
                                              bound.samples, ub_method_names[entry->method]);
    entry->measured = (UbInterval){NAN, NAN, NAN};
    ub_set_reason(entry, UB_REASON_TOO_FEW_SAMPLES, counts);
}
