/* A scope's run is cut into stretches, so that each phase is priced by its own windows, and drift
 * in the machine's speed cancels. */
#include "runner/account/estimate.h"

#include <float.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "runner/account/uncertainty.h"

/* For a stretch. Code that is no loop differs more from window to window. */
enum { FEWEST_LOOP_WINDOWS = 6, FEWEST_OTHER_WINDOWS = 24, FEWEST_SAMPLES = 30 };

/* Assumed of one more window, so that a few which agree by chance do not pass for certainty. */
static const double assumed_loop_scatter = 0.12, assumed_nest_scatter = 0.4,
                    assumed_other_scatter = 0.6, scatter_of_unseen_code = 3;

/* How much the time that was not counted may differ from that which was. */
static const double assumed_difference = 0.04;

/* Windows start evenly in time, so slow work is met more often than it occurs. Each weighs by the
 * reverse of its real length: its price, and a stall for each line. That stall is not known, so
 * several are tried. It moves only the weights. */
static const double shortest_stall = 2e-9, longest_stall = 200e-9;
enum { STALLS = 9 };

typedef struct {
    const UbSortedLog *sorted;
    int scope, rank;
    const UbScopeRecords *records;
    guint first_window, end_window, first_sample, end_sample; /* in the records */
    int first, end;                                           /* the same samples, in the log */
} Stretch;

typedef struct {
    int number;
    double weight, seconds, lines;
} Weighed;

static int index_at(const GArray *indices, guint position) {
    return g_array_index(indices, int, position);
}

static GArray *weigh_windows(const Stretch *stretch, double stall) {
    GArray *list = g_array_new(false, false, sizeof(Weighed));
    for (guint i = stretch->first_window; i < stretch->end_window; i++) {
        int number = index_at(stretch->records->windows, i);
        const UbSortedWindow *window = &stretch->sorted->windows[number];
        double seconds = window->price * window->instructions;
        double lines = ub_log_window(stretch->sorted->log, number)->lines;
        Weighed weighed = {number, window->seconds_sampled / (seconds + lines * stall), seconds,
                           lines};
        g_array_append_vals(list, &weighed, seconds > 0);
    }
    return list;
}

static double runs_in_window(const UbSortedLog *sorted, const Weighed *window, int anchor) {
    const GArray *hits = sorted->windows[window->number].hits;
    for (guint i = 0; i < hits->len; i++)
        if (g_array_index(hits, UbHits, i).anchor == anchor)
            return g_array_index(hits, UbHits, i).runs;
    return 0;
}

static bool counts_own_iterations(const Stretch *stretch, int number) {
    const UbAnchor *anchor = ub_log_anchor(stretch->sorted->log, number);
    return anchor->counts_iterations && anchor->scope == stretch->scope;
}

static bool is_judged_by(const Stretch *stretch, int anchor, const Weighed *window) {
    return counts_own_iterations(stretch, anchor) ||
           window->number >= ub_log_anchor(stretch->sorted->log, anchor)->first_window;
}

typedef struct {
    double rate; /* the worth of its runs in a second without misses; NAN if no window can tell */
    double window_seconds; /* weighed, that show this */
    double real_seconds;   /* for which it was in */
} Rate;

static Rate rate_of(const Stretch *stretch, const GArray *windows, int anchor) {
    double runs = 0, seconds = 0;
    for (guint i = 0; i < windows->len; i++) {
        const Weighed *window = &g_array_index(windows, Weighed, i);
        if (!is_judged_by(stretch, anchor, window))
            continue;
        runs += window->weight * runs_in_window(stretch->sorted, window, anchor);
        seconds += window->weight * window->seconds;
    }
    return (Rate){stretch->sorted->worths[anchor] * runs / seconds, seconds, 0};
}

static bool is_of_rank(const Stretch *stretch, int rank) {
    return stretch->rank == UB_ALL_RANKS || rank == stretch->rank;
}

static double runs_in_span(const UbSpan *span, int anchor) {
    return anchor < span->anchor_count ? span->runs[anchor] : NAN;
}

typedef struct {
    double seconds, variance;
    int samples;
} Time;

/* Returns the scope's time in each span that starts in the stretch. */
static Time *tally_spans(const Stretch *stretch) {
    const UbLog *log = stretch->sorted->log;
    Time *times = g_new0(Time, log->spans->len + 1);
    for (guint i = stretch->first_sample; i < stretch->records->samples->len; i++) {
        int number = index_at(stretch->records->samples, i);
        const UbLogSample *sample = ub_log_sample(log, number);
        if (sample->use != UB_USE_OWN || sample->span == UB_NONE)
            continue;
        Time *time = &times[sample->span];
        *time = (Time){time->seconds + fmax(sample->seconds - log->stop_seconds, 0),
                       time->variance + stretch->sorted->variances[number], time->samples + 1};
    }
    return times;
}

/* The iterations of a nest may differ in length, as in a triangular one. */
static double assumed_scatter(const UbScope *scope) {
    if (scope->kind != UB_SCOPE_LOOP)
        return assumed_other_scatter;
    const UbLoop *loop = scope->place.loop;
    return loop && !loop->string && !ub_loop_is_innermost(loop) ? assumed_nest_scatter
                                                                : assumed_loop_scatter;
}

/* Of the ratio, from how far each window's runs are from those that its price would suggest. */
static double window_variance(const Stretch *stretch, const GArray *windows, const Rate *rates) {
    const GArray *anchors = stretch->records->anchors;
    double squares = 0, expected_sum = 0;
    int count = 0;
    for (guint i = 0; i < windows->len; i++) {
        const Weighed *window = &g_array_index(windows, Weighed, i);
        double worth = 0, expected = 0;
        for (guint a = 0; a < anchors->len; a++) {
            int anchor = index_at(anchors, a);
            if (isnan(rates[a].rate) || !is_judged_by(stretch, anchor, window))
                continue;
            /* A loop may have had no sample while it was counted. */
            double weight =
                window->weight * fmax(rates[a].real_seconds, DBL_EPSILON) / rates[a].window_seconds;
            worth += weight * stretch->sorted->worths[anchor] *
                     runs_in_window(stretch->sorted, window, anchor);
            expected += weight * rates[a].rate * window->seconds;
        }
        squares += pow(worth - expected, 2);
        expected_sum += expected;
        count += expected > 0;
    }
    double assumed = assumed_scatter(ub_log_scope(stretch->sorted->log, stretch->scope)) +
                     scatter_of_unseen_code * stretch->records->unseen_share;
    return squares / pow(expected_sum, 2) + pow(assumed / count, 2);
}

/* In one span. */
typedef struct {
    double worth, expected;
} Counted;

static double scatter_of(const GArray *spans, double ratio) {
    double squares = 0;
    for (guint i = 0; i < spans->len; i++)
        squares += pow(g_array_index(spans, Counted, i).worth -
                           ratio * g_array_index(spans, Counted, i).expected,
                       2);
    return squares * spans->len / MAX(spans->len - 1.0, 1);
}

/* An anchor weighs by its rate, and for as long as it was in. */
static UbEstimate estimate_by(const Stretch *stretch, const GArray *windows, const Time *times) {
    const UbLog *log = stretch->sorted->log;
    const GArray *anchors = stretch->records->anchors;
    g_autofree Rate *rates = g_new(Rate, anchors->len + 1);
    for (guint a = 0; a < anchors->len; a++)
        rates[a] = rate_of(stretch, windows, index_at(anchors, a));
    UbEstimate estimate = {.windows = (int)windows->len};
    double worth = 0, expected = 0, variance = 0;
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(Counted));
    for (guint s = 0; s < log->spans->len; s++) {
        const UbSpan *span = ub_log_span(log, s);
        if (span->first_sample < stretch->first || span->first_sample >= stretch->end ||
            !is_of_rank(stretch, span->rank))
            continue;
        double rate = 0, worth_before = worth;
        for (guint a = 0; a < anchors->len; a++) {
            double runs = runs_in_span(span, index_at(anchors, a));
            if (isnan(runs) || isnan(rates[a].rate))
                continue;
            rate += rates[a].rate;
            rates[a].real_seconds += times[s].seconds;
            worth += runs * stretch->sorted->worths[index_at(anchors, a)];
            estimate.loop_runs += counts_own_iterations(stretch, index_at(anchors, a)) ? runs : 0;
        }
        expected += rate * times[s].seconds;
        g_array_append_vals(spans, &(Counted){worth - worth_before, rate * times[s].seconds},
                            rate > 0);
        variance += rate * rate * times[s].variance;
        estimate.counted_seconds += rate > 0 ? times[s].seconds : 0;
        estimate.counted_samples += rate > 0 ? times[s].samples : 0;
        /* A loop that had no sample in its spans has run all the same. */
        estimate.bound_seconds = fmax(estimate.bound_seconds, rate);
    }
    estimate.ratio = worth / expected;
    estimate.bound_seconds =
        expected > 0 ? estimate.ratio * estimate.counted_seconds : worth / estimate.bound_seconds;
    estimate.price_variance = window_variance(stretch, windows, rates);
    estimate.variance = variance / (expected * expected) + estimate.price_variance;
    estimate.span_variance = fmax(
        scatter_of(spans, estimate.ratio) / (worth * worth) - variance / (expected * expected), 0);
    return estimate;
}

/* With the right stall, the windows' own ratios of bound to real length average to the counted one.
 * Returns the square of how many deviations they are off, at their widest possible scatter. */
static double misfit_of(const GArray *windows, double stall, double counted) {
    static const double least_deviation = 0.1;
    double weights = 0, squares = 0, sum = 0, lowest = 1, highest = 0;
    for (guint i = 0; i < windows->len; i++) {
        const Weighed *window = &g_array_index(windows, Weighed, i);
        double length = window->seconds + window->lines * stall, weight = window->weight * length;
        weights += weight;
        squares += weight * weight;
        sum += window->weight * window->seconds;
        lowest = fmin(lowest, window->seconds / length);
        highest = fmax(highest, window->seconds / length);
    }
    double scatter = fmax((counted - lowest) * (highest - counted), 0);
    return pow(sum / weights - counted, 2) /
           (scatter * squares / (weights * weights) + pow(least_deviation * counted, 2));
}

/* Solving for the stall that fits exactly would follow the chance of which work the windows met. So
 * each counts by its likelihood, and their disagreement adds to the variance. */
static UbEstimate estimate_stretch(const Stretch *stretch) {
    g_autofree Time *times = tally_spans(stretch);
    double stalls[STALLS], ratios[STALLS], weights[STALLS], least = INFINITY;
    for (int i = 0; i < STALLS; i++) {
        double stall = shortest_stall * pow(longest_stall / shortest_stall, i / (STALLS - 1.0));
        g_autoptr(GArray) windows = weigh_windows(stretch, stall);
        UbEstimate estimate = estimate_by(stretch, windows, times);
        if (!(estimate.ratio > 0) || !isfinite(estimate.ratio))
            return estimate;
        stalls[i] = log(stall);
        ratios[i] = log(estimate.ratio);
        weights[i] = misfit_of(windows, stall, fmin(estimate.ratio, 1));
        least = fmin(least, weights[i]);
    }
    for (int i = 0; i < STALLS; i++)
        weights[i] = exp((least - weights[i]) / 2);
    g_autoptr(GArray) windows =
        weigh_windows(stretch, exp(gsl_stats_wmean(weights, 1, stalls, 1, STALLS)));
    UbEstimate estimate = estimate_by(stretch, windows, times);
    estimate.variance +=
        gsl_stats_wvariance_with_fixed_mean(weights, 1, ratios, 1, STALLS, log(estimate.ratio));
    return estimate;
}

static double own_seconds(const Stretch *stretch, int *counted) {
    double seconds = 0;
    *counted = 0;
    for (guint i = stretch->first_sample; i < stretch->end_sample; i++) {
        const UbLogSample *sample =
            ub_log_sample(stretch->sorted->log, index_at(stretch->records->samples, i));
        bool counts = sample->use == UB_USE_OWN && is_of_rank(stretch, sample->rank);
        seconds += counts ? sample->seconds : 0;
        *counted += counts && sample->span != UB_NONE;
    }
    return seconds;
}

/* Up to the sample of the window after the last. */
static void end_stretch(Stretch *stretch, guint end_window) {
    const UbScopeRecords *records = stretch->records;
    stretch->end_window = end_window;
    stretch->end =
        end_window < records->windows->len
            ? ub_log_window(stretch->sorted->log, index_at(records->windows, end_window))->sample
            : G_MAXINT;
    while (stretch->end_sample < records->samples->len &&
           index_at(records->samples, stretch->end_sample) < stretch->end)
        stretch->end_sample++;
}

/* It grows until it has enough, and takes the rest if that would have too little. */
static UbEstimate next_stretch(Stretch *stretch, guint fewest_windows) {
    guint all = stretch->records->windows->len;
    stretch->first_window = stretch->end_window;
    stretch->first_sample = stretch->end_sample;
    stretch->first = stretch->end;
    for (guint length = fewest_windows;; length += length / 2) {
        guint end = stretch->first_window + length;
        end_stretch(stretch, end + fewest_windows > all ? all : end);
        UbEstimate estimate = estimate_stretch(stretch);
        int counted = 0;
        estimate.seconds = own_seconds(stretch, &counted);
        estimate.variance +=
            estimate.span_variance * fmax(1 - estimate.counted_seconds / estimate.seconds, 0);
        if (stretch->end_window == all || estimate.counted_samples >= FEWEST_SAMPLES)
            return estimate;
    }
}

/* Where the work differs from each window to the next, a short stretch may lack a whole kind. */
static guint windows_for_stretch(Stretch whole, int fewest) {
    static const double doubling_variance = 0.25;
    whole.end_window = whole.records->windows->len;
    g_autoptr(GArray) windows = weigh_windows(&whole, 0);
    double squares = 0, last = 0;
    for (guint i = 0; i < windows->len; i++) {
        const Weighed *window = &g_array_index(windows, Weighed, i);
        const GArray *hits = whole.sorted->windows[window->number].hits;
        double runs = 1;
        for (guint h = 0; h < hits->len; h++)
            runs += g_array_index(hits, UbHits, h).runs;
        squares += i > 0 ? pow(log(runs / window->seconds) - last, 2) : 0;
        last = log(runs / window->seconds);
    }
    return (guint)(fewest * (1 + squares / MAX(windows->len, 1) / doubling_variance));
}

static double weight_of_doubt(const UbSortedWindow *window) {
    return isnan(window->price) ? 0 : window->share * window->seconds_sampled;
}

static double instructions_of_strangers(const UbSortedLog *sorted, int number, int scope,
                                        const bool *is_fellow) {
    const GArray *parts = ub_log_window(sorted->log, number)->parts;
    double instructions = 0;
    for (guint i = 0; parts && i < parts->len; i++) {
        const UbPart *part = &g_array_index(parts, UbPart, i);
        int owner = sorted->owners[part->frame];
        instructions += owner == scope || (is_fellow && is_fellow[owner]) ? 0 : part->instructions;
    }
    return instructions;
}

/* However fast the instructions before a turn are, a mispredicted exit and a probe's way out take
 * their time. */
double ub_doubt_of_turns(const UbSortedLog *sorted, int scope, const bool *is_fellow) {
    enum { INSTRUCTIONS_UNDER_WAY = 100 };
    static const double seconds_of_exit = 25e-9;
    const GArray *windows = sorted->records[scope].windows;
    double sum = 0, weights = 0;
    for (guint i = 0; i < windows->len; i++) {
        int number = index_at(windows, i);
        const UbSortedWindow *window = &sorted->windows[number];
        if (weight_of_doubt(window) == 0)
            continue;
        double others = instructions_of_strangers(sorted, number, scope, NULL);
        double each = fmax(INSTRUCTIONS_UNDER_WAY, seconds_of_exit / window->price);
        double taken = fmin(each * ub_log_window(sorted->log, number)->turns / fmax(others, 1), 1) *
                       instructions_of_strangers(sorted, number, scope, is_fellow);
        sum += weight_of_doubt(window) * log1p(taken / window->instructions);
        weights += weight_of_doubt(window);
    }
    return weights > 0 ? sum / weights : 0;
}

static void add_doubts(const Stretch *whole, UbEstimate *estimate) {
    UbDoubt sum = {0};
    double weights = 0;
    for (guint i = 0; i < whole->records->windows->len; i++) {
        int number = index_at(whole->records->windows, i);
        const UbSortedWindow *window = &whole->sorted->windows[number];
        double weight = weight_of_doubt(window);
        if (weight == 0)
            continue;
        sum = ub_add_doubt(sum, window->doubt, weight);
        weights += weight;
        estimate->partial_windows += ub_log_window(whole->sorted->log, number)->price.is_partial;
    }
    estimate->doubt = ub_add_doubt((UbDoubt){0}, sum, weights > 0 ? 1 / weights : 0);
    estimate->doubt.above += ub_doubt_of_turns(whole->sorted, whole->scope, NULL);
}

UbEstimate ub_estimate_scope(const UbSortedLog *sorted, int scope, int rank) {
    const UbScopeRecords *records = &sorted->records[scope];
    Stretch stretch = {sorted, scope, rank, .records = records};
    bool is_loop = ub_log_scope(sorted->log, scope)->kind == UB_SCOPE_LOOP;
    UbEstimate sum = {.witnesses = records->witnesses};
    guint fewest =
        windows_for_stretch(stretch, is_loop ? FEWEST_LOOP_WINDOWS : FEWEST_OTHER_WINDOWS);
    double priced_seconds = 0, bound = 0, variance = 0;
    do {
        UbEstimate part = next_stretch(&stretch, fewest);
        sum.seconds += part.seconds;
        sum.windows += part.windows;
        /* A last stretch with too little goes by the others. */
        if (!isfinite(part.bound_seconds) ||
            (priced_seconds > 0 && part.counted_samples < FEWEST_SAMPLES / 2))
            continue;
        sum.counted_seconds += part.counted_seconds;
        sum.counted_samples += part.counted_samples;
        sum.bound_seconds += part.bound_seconds;
        sum.price_variance +=
            part.bound_seconds > 0 ? part.price_variance * pow(part.bound_seconds, 2) : 0;
        sum.loop_runs += part.loop_runs;
        if (!isfinite(part.ratio) || part.ratio <= 0)
            continue;
        priced_seconds += part.seconds;
        bound += part.ratio * part.seconds;
        variance += part.variance * pow(part.ratio * part.seconds, 2);
    } while (stretch.end_window < records->windows->len);
    sum.ratio = bound / priced_seconds;
    sum.price_variance /= pow(sum.bound_seconds, 2);
    sum.variance = variance / (bound * bound) +
                   pow(assumed_difference * (1 - fmin(sum.counted_seconds / sum.seconds, 1)), 2);
    add_doubts(&stretch, &sum);
    return sum;
}

/* Code cannot be slower without misses than with them. So one window that was far too slow must not
 * give a member more than the longest time that its samples allow. */
static double credible_bound(const UbEstimate *member, const UbEstimate *pool) {
    enum { DEVIATIONS = 3 };
    double sample = pool->counted_seconds / pool->counted_samples;
    return fmin(member->bound_seconds,
                sample * pow(sqrt(member->counted_seconds / sample + 1) + DEVIATIONS / 2.0, 2));
}

UbEstimate ub_estimate_pool(const UbEstimate *members, int count) {
    UbEstimate pool = {0};
    int measured = 0;
    for (int i = 0; i < count; i++) {
        pool.seconds += members[i].seconds;
        if (members[i].bound_seconds <= 0)
            continue;
        measured++;
        pool.counted_seconds += members[i].counted_seconds;
        pool.counted_samples += members[i].counted_samples;
        pool.windows += members[i].windows;
        pool.partial_windows += members[i].partial_windows;
    }
    for (int i = 0; i < count; i++) {
        double bound = credible_bound(&members[i], &pool);
        if (members[i].bound_seconds <= 0)
            continue;
        pool.bound_seconds += bound;
        pool.price_variance += members[i].price_variance * bound * bound;
        pool.doubt = ub_add_doubt(pool.doubt, members[i].doubt, bound);
    }
    pool.ratio = measured > 1 ? pool.bound_seconds / pool.counted_seconds : NAN;
    pool.doubt = ub_add_doubt((UbDoubt){0}, pool.doubt, 1 / pool.bound_seconds);
    for (int i = 0; i < count; i++)
        if (members[i].bound_seconds > 0)
            pool.variance += pow(
                credible_bound(&members[i], &pool) - pool.ratio * members[i].counted_seconds, 2);
    pool.price_variance /= pow(pool.bound_seconds, 2);
    double differences = pool.variance * measured / (measured - 1.0) / pow(pool.bound_seconds, 2);
    double noise = pool.price_variance + 1.0 / pool.counted_samples;
    pool.variance =
        noise + fmax(differences - noise, 0) * (1 - fmin(pool.counted_seconds / pool.seconds, 1));
    return pool;
}

UbInterval ub_headroom_of(const UbEstimate *estimate) {
    enum { ASSUMED_FREEDOM = 8 };
    static const double one_sided_error = 1.645 / 1.96;
    double chance =
        ub_error_of_deviation(sqrt(estimate->variance), estimate->windows + ASSUMED_FREEDOM);
    double error = hypot(chance, UB_METHOD_ERROR);
    double down = hypot(error, estimate->doubt.above) + estimate->doubt.of_mixture;
    double up = hypot(error, estimate->doubt.below);
    double most = -log(estimate->ratio);
    /* A replay that mispredicts and is far slower than the program leaves the one that has learnt.
     */
    if (exp(most) < UB_UNFAITHFUL_BELOW && most + up < 0)
        up = fmax(up, estimate->doubt.of_prediction + error);
    /* Cold code cannot take longer without misses than it did with them. That end of its range is
     * the real time, to which the errors of the price do not add. */
    double half = CLAMP(most, 0, estimate->doubt.of_coldness) / 2;
    double least = fmax(most - half - hypot(down, half), fmin(most - down, 0));
    /* Where no chance is left below the interval, all of the 5% lies above it. */
    double one_sided = half > up / 3 && least == 0 ? one_sided_error : 1;
    return ub_interval_around(exp(most - half), most - half - least, one_sided * hypot(up, half));
}
