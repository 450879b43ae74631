/* Timings start at moments that are even in time, so they meet long iterations more often than
 * their number deserves. Harmonic means undo that. */
#include "runner/account/series.h"

#include <math.h>

enum { MOST_BLOCKS = 256, NEIGHBOURS = 3 };

UbSeries ub_series_new(void) {
    return (UbSeries){.closed = g_array_new(false, false, sizeof(UbStretch)), .per_block = 1};
}

void ub_series_clear(UbSeries *series) {
    g_array_unref(series->closed);
}

static UbStretch *stretch(const UbSeries *series, guint index) {
    return &g_array_index(series->closed, UbStretch, index);
}

static void add_work(UbStretch *sum, const UbStretch *more) {
    sum->original.seconds += more->original.seconds;
    sum->original.variance += more->original.variance;
    sum->original.samples += more->original.samples;
    sum->iterations += more->iterations;
    sum->uncounted_seconds += more->uncounted_seconds;
}

/* `sum` stands for `weight` times as many timings as `more`. */
static void merge(UbStretch *sum, const UbStretch *more, int weight) {
    add_work(sum, more);
    sum->bound.seconds = (weight + 1) / (weight / sum->bound.seconds + 1 / more->bound.seconds);
    sum->bound.intervals += more->bound.intervals;
    sum->follows_change |= more->follows_change;
}

static void halve(UbSeries *series) {
    for (guint i = 0; i < MOST_BLOCKS / 2; i++) {
        *stretch(series, i) = *stretch(series, 2 * i);
        merge(stretch(series, i), stretch(series, 2 * i + 1), 1);
    }
    g_array_set_size(series->closed, MOST_BLOCKS / 2);
    series->per_block *= 2;
}

void ub_series_add_timing(UbSeries *series, UbTiming timing) {
    /* Time without iterations was spent where the probe does not count. */
    UbStretch ended = series->open.iterations > 0 ? series->open : (UbStretch){0};
    ended.bound = timing;
    ended.follows_change = series->has_changed;
    series->has_changed = false;
    series->open = (UbStretch){0};
    if (series->in_last_block % series->per_block != 0) {
        merge(stretch(series, series->closed->len - 1), &ended, series->in_last_block++);
        return;
    }
    if (series->closed->len == MOST_BLOCKS)
        halve(series);
    g_array_append_val(series->closed, ended);
    series->in_last_block = 1;
}

double ub_series_recent_headroom(const UbSeries *series) {
    double original = 0, bound = 0;
    for (guint i = MAX(series->closed->len, NEIGHBOURS) - NEIGHBOURS; i < series->closed->len;
         i++) {
        original += stretch(series, i)->original.seconds;
        bound += stretch(series, i)->iterations * stretch(series, i)->bound.seconds;
    }
    return bound > 0 ? original / bound : NAN;
}

/* Below 1 however slow a timing is. One that was interrupted weighs no more in a harmonic mean. */
static double relative_difference(double one, double other) {
    return fabs(one - other) / fmax(one, other);
}

double ub_series_bound_error(const UbSeries *series) {
    double steps = 0, seconds = 0, squares = 0;
    for (guint i = 1; i < series->closed->len; i++) {
        const UbStretch *block = stretch(series, i);
        double own = block->original.seconds + block->uncounted_seconds;
        steps += pow(relative_difference(block->bound.seconds, block[-1].bound.seconds), 2);
        seconds += own;
        squares += own * own;
    }
    return sqrt(steps / (2 * (series->closed->len - 1.0)) * squares) / seconds;
}

/* A block lies between its own timing and the one before. */
static double smoothed_bound(const UbSeries *series, guint index) {
    guint first = index, end = index + 1;
    while (first > 0 && first + NEIGHBOURS > index && !stretch(series, first)->follows_change)
        first--;
    while (end < MIN(index + NEIGHBOURS, series->closed->len) &&
           !stretch(series, end)->follows_change)
        end++;
    double rates = 0;
    for (guint i = first; i < end; i++)
        rates += 1 / stretch(series, i)->bound.seconds;
    return (end - first) / rates;
}

static void scale_work(UbStretch *work, double factor) {
    work->original.seconds *= factor;
    work->original.variance *= factor * factor;
    work->iterations *= factor;
}

double ub_series_list_blocks(const UbSeries *series, GArray *blocks) {
    double iterations = 0;
    for (guint i = 0; i < series->closed->len; i++) {
        UbStretch work = *stretch(series, i);
        if (i + 1 == series->closed->len && series->open.iterations > 0)
            add_work(&work, &series->open);
        if (work.uncounted_seconds > 0 && work.original.seconds > 0)
            scale_work(&work, 1 + work.uncounted_seconds / work.original.seconds);
        double bound = smoothed_bound(series, i);
        UbTimeBlock block = {
            .times = {[UB_TIME_ORIGINAL] = work.original,
                      [UB_TIME_BOUND] = {work.iterations * bound,
                                         pow(work.iterations * bound *
                                                 relative_difference(work.bound.seconds, bound),
                                             2),
                                         work.bound.intervals}}};
        g_array_append_vals(blocks, &block, work.iterations > 0);
        iterations += work.iterations;
    }
    return iterations;
}
