#include "runner/fit/reach.h"

#include <math.h>

#include "runner/report/why_text.h"

/* Data starts to leave a cache at this share of its size. Others use the last level too. */
static const double leaves_from[UB_LEVEL_MEMORY] = {0.5, 0.5, 0.25};
static const double has_left_at = 1.5;
/* So little beyond the runs is as good as among them. */
static const double margin = 1.1;
static const double more_threads = 1.4;

static bool touches_arrays(const UbTrack *track) {
    for (guint i = 0; i < track->points->len; i++)
        if (!ub_track_point(track, i)->touches_no_array)
            return true;
    return false;
}

/* Threads each bring the private caches of a core. */
static double gone_at(const UbGrowth *growth, UbLevel level) {
    double threads = 1;
    for (guint i = 0; level < UB_LEVEL_L3 && i < growth->track->points->len; i++)
        threads = fmax(threads, ub_track_point(growth->track, i)->busy_threads);
    return has_left_at * threads * ub_cache_bytes(growth, level);
}

/* The largest cache whose loss may fall between two amounts of data; else UB_LEVEL_MEMORY. */
static UbLevel cache_between(const UbGrowth *growth, double less, double more) {
    UbLevel found = UB_LEVEL_MEMORY;
    for (UbLevel level = UB_LEVEL_L1; more > margin * less && level < UB_LEVEL_MEMORY; level++)
        if (less < gone_at(growth, level) &&
            more > leaves_from[level] * ub_cache_bytes(growth, level))
            found = level;
    return found;
}

static UbReach describe_crossing(const UbGrowth *growth, UbLevel level, double bytes,
                                 double measured) {
    g_autofree char *there = ub_format_bytes(bytes), *seen = ub_format_bytes(measured);
    g_autofree char *cache = ub_format_bytes(ub_cache_bytes(growth, level));
    bool is_more = bytes > measured;
    return (UbReach){g_strdup_printf("its %s of data may %s the %s cache (%s), a boundary that no "
                                     "run crossed: they had %s %s",
                                     there, is_more ? "leave" : "fit into", ub_cache_name(level),
                                     cache, is_more ? "at most" : "at least", seen),
                     is_more, !is_more};
}

/* With only the sizes to go by, larger is taken to mean more data. */
static UbReach reach_in_sizes(const UbGrowth *growth, const double *at) {
    const UbTrack *track = growth->track;
    double size = ub_size_at(growth, at);
    bool is_more = size > margin * ub_track_point(track, track->points->len - 1)->size;
    bool is_less = size * margin < ub_track_point(track, 0)->size;
    bool stays_small = growth->most_bytes < ub_cache_bytes(growth, UB_LEVEL_L2) && growth->is_flat;
    if ((!is_more && !is_less) || stays_small)
        return (UbReach){0};
    return (UbReach){g_strconcat("a cache boundary may lie between it and the runs: ",
                                 track->machine ? "they do not show how the loop's data grows"
                                                : "their results lack the sizes of the caches",
                                 NULL),
                     is_more, is_less};
}

UbReach ub_reach_in_data(const UbGrowth *growth, const double *at) {
    double bytes = ub_bytes_at(growth, at), least = INFINITY, most = 0;
    if (!touches_arrays(growth->track))
        return (UbReach){0};
    if (isnan(bytes) || !growth->track->machine)
        return reach_in_sizes(growth, at);
    for (guint i = 0; i < growth->track->points->len; i++) {
        double measured = ub_bytes_at(growth, ub_track_point(growth->track, i)->at);
        least = fmin(least, measured);
        most = fmax(most, measured);
    }
    UbLevel level =
        bytes > most ? cache_between(growth, most, bytes) : cache_between(growth, bytes, least);
    if (level == UB_LEVEL_MEMORY)
        return (UbReach){0};
    return describe_crossing(growth, level, bytes, bytes > most ? most : least);
}

static int most_threads_at(const UbTrack *track, guint axis, double value) {
    int most = 0;
    for (guint i = 0; i < track->points->len; i++)
        if (ub_track_point(track, i)->at[axis] == value)
            most = MAX(most, ub_track_point(track, i)->threads);
    return most;
}

/* More threads compete for bandwidth, but bring caches too, which help unless the data dwarfs them.
 */
UbReach ub_reach_in_threads(const UbGrowth *growth, const GPtrArray *axes, const double *at) {
    const UbTrack *track = growth->track;
    for (guint i = 0; touches_arrays(track) && i < track->variables->len; i++) {
        guint axis = g_array_index(track->variables, guint, i);
        UbInterval span = ub_track_span(track, axis);
        if ((at[axis] >= span.low && at[axis] <= span.high) ||
            most_threads_at(track, axis, span.high) <=
                more_threads * most_threads_at(track, axis, span.low))
            continue;
        bool is_more = at[axis] > span.high;
        bool dwarfs_caches =
            ub_bytes_at(growth, at) > gone_at(growth, UB_LEVEL_L3) * fmax(at[axis] / span.high, 1);
        return (UbReach){g_strdup_printf("no run had %s %s %g, and threads change the bandwidth "
                                         "and the caches that each one gets",
                                         (char *)axes->pdata[axis], is_more ? "above" : "below",
                                         is_more ? span.high : span.low),
                         true, !is_more || !dwarfs_caches};
    }
    return (UbReach){0};
}
