/* A loop's id changes between builds, and the measured unit of a nest with its trip counts. So
 * loops are followed by function and line, and where time moves between the lines of a function
 * from run to run, they count as one. */
#include "runner/fit/track.h"

#include <math.h>

#include "runner/fit/axes.h"
#include "runner/judge/judge.h"
#include "ubound/backports.h"

const char *const ub_series_names[] = {"original", "bound"};

enum { FEWEST_SAMPLES = 3 };
static const double hot_share = 0.05;
/* A sum over loops is known if it is known for this much of their time. */
static const double known_share = 0.9;
/* Time has moved if a line has this much of its function in one run, and a tenth in another. */
static const double major_share = 0.2, collapse = 0.1;
static const double least_error = 0.02, z_95 = 1.96;
/* Resident memory comes in pages, and the stack's vary. */
static const double byte_noise = 4096;

typedef struct {
    const UbLoopResult *hottest;
    double seconds, elapsed, share, samples, footprint;
    double judged, bounds[3]; /* the last with the estimate, low and high of each headroom */
    double counted, iterations;
    bool touches_arrays, has_several_loops;
} Sum;

/* The loops under one key: a sum for each run. */
typedef struct {
    char *key;
    Sum *sums;
    GPtrArray *lines; /* of a function: a Tally for each */
} Tally;

static void free_tally(void *record) {
    Tally *tally = record;
    g_free(tally->key);
    g_free(tally->sums);
    g_ptr_array_unref(tally->lines);
    g_free(tally);
}

static Tally *find_tally(GPtrArray *tallies, const char *key, guint runs) {
    for (guint i = 0; i < tallies->len; i++)
        if (g_str_equal(((Tally *)tallies->pdata[i])->key, key))
            return tallies->pdata[i];
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){g_strdup(key), g_new0(Sum, runs), g_ptr_array_new_with_free_func(free_tally)};
    g_ptr_array_add(tallies, tally);
    return tally;
}

static const char *name_of(const UbLoopResult *loop) {
    const char *name = loop->source_function ? loop->source_function : loop->function;
    return name ? name : "?";
}

/* Without what marks a compiler's copy of it, such as .constprop.0. */
static char *function_key(const UbLoopResult *loop) {
    const char *name = name_of(loop), *clone = strstr(name, " [clone ");
    return g_strndup(name, clone ? (size_t)(clone - name) : strcspn(name, "."));
}

static char *line_key(const UbLoopResult *loop) {
    return loop->line ? g_strdup_printf("%d", loop->line) : g_strdup(loop->id ? loop->id : "");
}

static double footprint_of(const UbLoopResult *loop) {
    double bytes = 0;
    for (guint i = 0; loop->diagnosis && i < loop->diagnosis->arrays->len; i++)
        bytes += ((UbArrayResult *)loop->diagnosis->arrays->pdata[i])->footprint;
    return bytes;
}

static void add_loop(Sum *sum, const UbLoopResult *loop) {
    sum->has_several_loops |= sum->hottest && g_strcmp0(sum->hottest->id, loop->id) != 0;
    if (!sum->hottest || loop->seconds > sum->hottest->seconds) {
        sum->hottest = loop;
        sum->footprint = footprint_of(loop);
    }
    sum->seconds += loop->seconds;
    sum->elapsed += loop->elapsed_seconds > 0 ? loop->elapsed_seconds : loop->seconds;
    sum->share += loop->time_share;
    sum->samples += loop->samples;
    sum->touches_arrays |= loop->method != UB_METHOD_STATIC;
    if (loop->verdict != UB_VERDICT_UNKNOWN && loop->headroom.estimate > 0) {
        sum->judged += loop->seconds;
        sum->bounds[0] += loop->seconds / loop->headroom.estimate;
        sum->bounds[1] += loop->seconds / loop->headroom.low;
        sum->bounds[2] += loop->seconds / loop->headroom.high;
    }
    if (loop->iteration_seconds > 0) {
        sum->counted += loop->seconds;
        sum->iterations += loop->seconds / loop->iteration_seconds;
    }
}

static GPtrArray *tally_functions(const GPtrArray *runs) {
    GPtrArray *functions = g_ptr_array_new_with_free_func(free_tally);
    for (guint run = 0; run < runs->len; run++) {
        const UbResult *result = ub_whole_result(runs->pdata[run]);
        for (guint i = 0; result && i < result->loops->len; i++) {
            const UbLoopResult *loop = result->loops->pdata[i];
            /* A pool holds other pieces at each size, so no formula describes it. */
            if (loop->is_waiting || loop->kind == UB_ENTRY_POOL || !(loop->seconds > 0))
                continue;
            g_autofree char *name = function_key(loop), *line = line_key(loop);
            Tally *function = find_tally(functions, name, runs->len);
            add_loop(&function->sums[run], loop);
            add_loop(&find_tally(function->lines, line, runs->len)->sums[run], loop);
        }
    }
    return functions;
}

static bool keeps_its_time(const Tally *line, const Tally *function, guint runs) {
    double least = 1, most = 0;
    for (guint run = 0; run < runs; run++) {
        const Sum *whole = &function->sums[run];
        /* With fewer samples, a major line may get none by chance. */
        if (whole->samples * major_share < FEWEST_SAMPLES)
            continue;
        least = fmin(least, line->sums[run].seconds / whole->seconds);
        most = fmax(most, line->sums[run].seconds / whole->seconds);
    }
    return most < major_share || least > collapse * most;
}

static bool has_steady_lines(const Tally *function, guint runs) {
    for (guint i = 0; i < function->lines->len; i++)
        if (!keeps_its_time(function->lines->pdata[i], function, runs))
            return false;
    return true;
}

/* A few samples make any loop of a short run look hot. */
static bool is_hot(const Tally *tally, guint runs) {
    for (guint run = 0; run < runs; run++) {
        const Sum *sum = &tally->sums[run];
        if (sum->samples >= FEWEST_SAMPLES &&
            sum->share * (1 - 1 / sqrt(sum->samples)) >= hot_share)
            return true;
    }
    return false;
}

/* Besides the error of its share, a run's first and last samples are each uncertain. */
static double sampling_error(const Sum *sum) {
    return sqrt(pow(least_error, 2) + fmax(1 - sum->share, 0) / sum->samples +
                2 / pow(sum->samples, 2));
}

/* One loop may have entries for stretches in which it was measured in different ways. Then the
 * longest speaks for all. */
static double iteration_seconds(const Sum *sum) {
    if (!sum->has_several_loops)
        return sum->hottest->iteration_seconds;
    return sum->counted >= known_share * sum->seconds ? sum->counted / sum->iterations : NAN;
}

static UbTrackPoint make_point(const Sum *sum, const UbSweepRun *run) {
    double needed = sum->has_several_loops ? known_share * sum->seconds : sum->hottest->seconds;
    double judged = sum->judged >= needed ? sum->judged : NAN, each = iteration_seconds(sum);
    UbInterval headroom = {judged / sum->bounds[0], judged / sum->bounds[1],
                           judged / sum->bounds[2]};
    UbTrackPoint point = {
        .at = g_new(double, run->values->len),
        .measures = {[UB_MEASURE_ORIGINAL] = sum->elapsed,
                     [UB_MEASURE_BOUND] = sum->elapsed / headroom.estimate,
                     [UB_MEASURE_ITERATIONS] = sum->elapsed / each,
                     [UB_MEASURE_ITERATION_SECONDS] = each,
                     [UB_MEASURE_HEADROOM] = headroom.estimate,
                     [UB_MEASURE_BYTES] = run->result->data_bytes},
        .error = sampling_error(sum),
        .headroom = headroom,
        .verdict = ub_headroom_verdict(headroom.estimate),
        .reason = ub_entry_reason(sum->hottest),
        .footprint = sum->footprint,
        .busy_threads = sum->seconds / sum->elapsed,
        .threads = run->result->threads,
        .touches_no_array = !sum->touches_arrays,
    };
    for (guint axis = 0; axis < run->values->len; axis++)
        point.at[axis] = ub_axis_number(run->values->pdata[axis]);
    return point;
}

static void prefer_footprints(const UbTrack *track) {
    for (guint i = 0; i < track->points->len; i++)
        if (!(ub_track_point(track, i)->footprint > 0))
            return;
    for (guint i = 0; i < track->points->len; i++)
        ub_track_point(track, i)->measures[UB_MEASURE_BYTES] = ub_track_point(track, i)->footprint;
}

static void clear_point(void *point) {
    g_free(((UbTrackPoint *)point)->at);
    g_free(((UbTrackPoint *)point)->reason);
}

static UbTrack *make_track(const Tally *tally, const GPtrArray *runs, GArray *variables) {
    UbTrack *track = g_new(UbTrack, 1);
    *track = (UbTrack){runs->pdata[0], g_array_ref(variables), (int)runs->len,
                       .is_whole_function = tally->lines->len > 1,
                       .points = g_array_new(false, false, sizeof(UbTrackPoint))};
    g_array_set_clear_func(track->points, clear_point);
    for (guint i = 0; i < runs->len; i++) {
        const UbSweepRun *run = runs->pdata[i];
        const Sum *sum = &tally->sums[i];
        track->failed_runs += !ub_whole_result(run);
        if (!ub_whole_result(run) || sum->samples < FEWEST_SAMPLES)
            continue;
        UbTrackPoint point = make_point(sum, run);
        g_array_append_val(track->points, point);
        if (!track->loop || sum->hottest->seconds > track->loop->seconds)
            track->loop = sum->hottest;
        if (run->result->machine)
            track->machine = run->result->machine;
    }
    prefer_footprints(track);
    return track;
}

static int hottest_first(const void *one, const void *other) {
    double a = (*(UbTrack *const *)one)->loop->seconds;
    double b = (*(UbTrack *const *)other)->loop->seconds;
    return (a < b) - (a > b);
}

static void add_tracks(GPtrArray *tracks, const GPtrArray *runs, GArray *variables) {
    g_autoptr(GPtrArray) functions = tally_functions(runs);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (guint i = 0; i < functions->len; i++) {
        const Tally *function = functions->pdata[i];
        bool is_split = has_steady_lines(function, runs->len);
        for (guint j = 0; j < (is_split ? function->lines->len : 1); j++) {
            const Tally *tally = is_split ? function->lines->pdata[j] : function;
            if (is_hot(tally, runs->len))
                g_ptr_array_add(found, make_track(tally, runs, variables));
        }
    }
    g_ptr_array_sort(found, hottest_first);
    ub_ptr_array_extend(tracks, found);
}

GPtrArray *ub_find_tracks(const GPtrArray *runs, GArray *variables) {
    GPtrArray *tracks = g_ptr_array_new_with_free_func((GDestroyNotify)ub_track_free);
    g_autoptr(GPtrArray) groups = ub_group_runs(runs, variables);
    for (guint i = 0; i < groups->len; i++)
        add_tracks(tracks, groups->pdata[i], variables);
    return tracks;
}

void ub_track_free(UbTrack *track) {
    if (!track)
        return;
    g_array_unref(track->variables);
    g_array_unref(track->points);
    g_free(track);
}

const char *ub_track_name(const UbTrack *track) {
    return name_of(track->loop);
}

static double error_of(const UbTrackPoint *point, UbMeasure measure) {
    double spread = log(point->headroom.high / point->headroom.low) / (2 * z_95);
    double of_headroom = isfinite(spread) ? spread : point->error;
    switch (measure) {
    case UB_MEASURE_BOUND:
        return fmax(point->error, of_headroom);
    case UB_MEASURE_HEADROOM:
        return hypot(least_error, of_headroom);
    case UB_MEASURE_BYTES:
        return hypot(least_error / 2, byte_noise / point->measures[measure]);
    default:
        return point->error;
    }
}

GArray *ub_track_data(const UbTrack *track, UbMeasure measure) {
    GArray *data = g_array_sized_new(false, false, sizeof(UbDatum), track->points->len);
    for (guint i = 0; i < track->points->len; i++) {
        const UbTrackPoint *point = ub_track_point(track, i);
        UbDatum datum = {point->at, point->size, point->measures[measure],
                         error_of(point, measure)};
        if (datum.value > 0 && isfinite(datum.value))
            g_array_append_val(data, datum);
    }
    return data;
}

UbInterval ub_track_span(const UbTrack *track, guint axis) {
    UbInterval span = {NAN, INFINITY, -INFINITY};
    for (guint i = 0; i < track->points->len; i++) {
        span.low = fmin(span.low, ub_track_point(track, i)->at[axis]);
        span.high = fmax(span.high, ub_track_point(track, i)->at[axis]);
    }
    return span;
}
