/* The time comes from the formula. The headroom comes from the nearest measurements instead, since
 * it does not grow with the work, and the ratio of two extrapolations would only add their errors.
 */
#include "runner/fit/predict.h"

#include <math.h>

#include "runner/fit/reach.h"
#include "runner/judge/judge.h"

static const UbInterval no_interval = {NAN, NAN, NAN};
/* What a headroom may drift, as a share, when a variable changes by a factor of e. */
static const double drift = 0.05;
static const double z_95 = 1.96;

static double distance(const UbTrack *track, const double *one, const double *other) {
    double sum = 0;
    for (guint i = 0; i < track->variables->len; i++) {
        guint axis = g_array_index(track->variables, guint, i);
        double ratio = one[axis] / other[axis];
        sum += ratio > 0 && isfinite(ratio) ? fabs(log(ratio)) : one[axis] != other[axis];
    }
    return sum;
}

static UbInterval headroom_near(const UbModel *model, guint range, const double *at) {
    g_autoptr(GArray) headrooms = ub_track_data(model->track, UB_MEASURE_HEADROOM);
    UbData data = ub_data_of(headrooms);
    double nearest = INFINITY, weights = 0, sum = 0, squares = 0;
    for (int i = 0; i < data.count; i++)
        if (ub_model_range_at(model, data.items[i].size) == range)
            nearest = fmin(nearest, distance(model->track, at, data.items[i].at));
    for (int i = 0; i < data.count; i++) {
        const UbDatum *datum = &data.items[i];
        if (ub_model_range_at(model, datum->size) != range)
            continue;
        double farther = distance(model->track, at, datum->at) - nearest;
        double weight = 1 / (pow(datum->error, 2) + pow(drift * farther, 2));
        weights += weight;
        sum += weight * log(datum->value);
        squares += weight * (pow(log(datum->value), 2) + pow(datum->error, 2));
    }
    double mean = sum / weights, margin = z_95 * sqrt(squares / weights - mean * mean);
    return (UbInterval){exp(mean), exp(mean - margin), exp(mean + margin)};
}

static void widen(UbInterval *interval, UbInterval other) {
    if (isnan(interval->low))
        return;
    interval->low = fmin(interval->low, other.low);
    interval->high = fmax(interval->high, other.high);
}

static void withhold_verdict(UbPrediction *prediction, const char *reason) {
    if (!prediction->reason)
        prediction->reason = g_strdup(reason);
}

static void explain_no_headroom(UbPrediction *prediction, const UbModel *model, const double *at) {
    const UbTrackPoint *nearest = ub_track_point(model->track, 0);
    for (guint i = 1; i < model->track->points->len; i++) {
        const UbTrackPoint *point = ub_track_point(model->track, i);
        if (distance(model->track, at, point->at) < distance(model->track, at, nearest->at))
            nearest = point;
    }
    if (nearest->verdict == UB_VERDICT_UNKNOWN || isnan(prediction->headroom.estimate))
        prediction->reason = g_strconcat("the nearest run has no verdict",
                                         nearest->reason ? ": " : NULL, nearest->reason, NULL);
}

/* The constants change somewhere between two measured sizes, so there either range may apply. */
static void allow_for_boundary(UbPrediction *prediction, const UbModel *model, guint index,
                               const double *at) {
    const UbBoundary *boundary = ub_model_boundary(model, index);
    double size = ub_size_at(&model->growth, at);
    if (!(size > boundary->below && size < boundary->above))
        return;
    guint other = prediction->range == index ? index + 1 : index;
    for (int i = 0; i < UB_SERIES_COUNT; i++)
        widen(&prediction->seconds[i],
              ub_series_predict(&model->series[i], other, model->formula, at));
    UbInterval headroom = headroom_near(model, other, at);
    char *caveat = g_strdup_printf("the constants change between %.6g and %.6g, and no run shows "
                                   "where",
                                   boundary->below, boundary->above);
    g_ptr_array_add(prediction->caveats, caveat);
    if (ub_headroom_verdict(headroom.estimate) !=
        ub_headroom_verdict(prediction->headroom.estimate))
        withhold_verdict(prediction, caveat);
    widen(&prediction->headroom, headroom);
}

/* More misses cannot make a memory-bound loop CPU-bound, nor fewer the reverse. */
static void allow_for_reach(UbPrediction *prediction, UbReach reach) {
    if (!reach.text)
        return;
    g_ptr_array_add(prediction->caveats, reach.text);
    if ((reach.may_miss_more && !(prediction->headroom.low > UB_MEMORY_LIMIT)) ||
        (reach.may_miss_less && !(prediction->headroom.high < UB_CPU_LIMIT)))
        withhold_verdict(prediction, reach.text);
    /* Nothing bounds the side on which the unknown lies. */
    UbInterval *seconds = &prediction->seconds[UB_MEASURE_ORIGINAL];
    if (reach.may_miss_more)
        seconds->high = prediction->headroom.high = NAN;
    if (reach.may_miss_less)
        seconds->low = prediction->headroom.low = NAN;
}

/* A formula cannot know what an axis does if all runs had the same value on it. */
static void refuse_unvaried(UbPrediction *prediction, const UbModel *model, const GPtrArray *axes,
                            const double *at) {
    for (guint i = 0; i < model->track->variables->len; i++) {
        guint axis = g_array_index(model->track->variables, guint, i);
        UbInterval span = ub_track_span(model->track, axis);
        if (span.low == span.high && at[axis] != span.low && !prediction->reason)
            prediction->reason = g_strdup_printf("the loop was measured only at %s=%g",
                                                 (char *)axes->pdata[axis], span.low);
    }
}

static void conclude(UbPrediction *prediction) {
    UbInterval headroom = prediction->headroom;
    if (headroom.low < UB_CPU_LIMIT && headroom.high > UB_MEMORY_LIMIT)
        withhold_verdict(prediction, "the headrooms of the nearest runs allow every verdict");
    if (prediction->reason) {
        prediction->headroom = no_interval;
        return;
    }
    prediction->verdict = ub_headroom_verdict(headroom.estimate);
    prediction->borderline = ub_headroom_verdict(fmin(headroom.low, headroom.estimate)) !=
                             ub_headroom_verdict(fmax(headroom.high, headroom.estimate));
}

static void predict(UbPrediction *prediction, const UbModel *model, const GPtrArray *axes,
                    const double *at) {
    prediction->range = ub_model_range_at(model, ub_size_at(&model->growth, at));
    for (int i = 0; i < UB_SERIES_COUNT; i++)
        prediction->seconds[i] =
            ub_series_predict(&model->series[i], prediction->range, model->formula, at);
    if (isnan(prediction->seconds[UB_MEASURE_ORIGINAL].estimate))
        g_ptr_array_add(prediction->caveats, g_strdup("the formula gives no positive time there"));
    else if (model->quality == UB_FIT_WRONG)
        g_ptr_array_add(prediction->caveats,
                        g_strdup("the time comes from a formula that does not fit"));
    prediction->headroom = headroom_near(model, prediction->range, at);
    explain_no_headroom(prediction, model, at);
    for (guint i = 0; i < model->boundaries->len; i++)
        allow_for_boundary(prediction, model, i, at);
    allow_for_reach(prediction, ub_reach_in_data(&model->growth, at));
    allow_for_reach(prediction, ub_reach_in_threads(&model->growth, axes, at));
}

UbPrediction *ub_predict(const UbModel *model, const GPtrArray *axes, const char *point,
                         const double *at) {
    UbPrediction *prediction = g_new(UbPrediction, 1);
    *prediction = (UbPrediction){.point = g_strdup(point),
                                 .seconds = {no_interval, no_interval},
                                 .headroom = no_interval,
                                 .bytes = ub_bytes_at(&model->growth, at),
                                 .caveats = g_ptr_array_new_with_free_func(g_free),
                                 .reason = g_strdup(model->problem)};
    refuse_unvaried(prediction, model, axes, at);
    if (!prediction->reason)
        predict(prediction, model, axes, at);
    conclude(prediction);
    return prediction;
}

void ub_prediction_free(UbPrediction *prediction) {
    if (!prediction)
        return;
    g_free(prediction->point);
    g_ptr_array_unref(prediction->caveats);
    g_free(prediction->reason);
    g_free(prediction);
}
