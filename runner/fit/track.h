/* A track is one hot loop, followed through runs that differ only in some numeric axes. */
#ifndef UBOUND_FIT_TRACK_H
#define UBOUND_FIT_TRACK_H

#include "runner/fit/data.h"
#include "ubound/sweep.h"

typedef enum {
    UB_MEASURE_ORIGINAL, /* seconds on the busiest thread */
    UB_MEASURE_BOUND,
    UB_MEASURE_ITERATIONS,
    UB_MEASURE_ITERATION_SECONDS,
    UB_MEASURE_HEADROOM,
    UB_MEASURE_BYTES, /* of its arrays where all points have those; else of the program's data */
    UB_MEASURE_COUNT
} UbMeasure;

/* The first two measures are the series that get constants. */
enum { UB_SERIES_COUNT = 2 };
extern const char *const ub_series_names[UB_SERIES_COUNT];

typedef struct {
    double *at;  /* a number for each axis; NAN where it has none */
    double size; /* for the track's owner to set */
    double measures[UB_MEASURE_COUNT];
    double error; /* of its time, from sampling, as a share */
    UbInterval headroom;
    UbVerdict verdict;
    char *reason; /* why that is unknown; may be NULL */
    double footprint;
    double busy_threads; /* its CPU time over its time on the busiest thread */
    int threads;         /* of the program */
    bool touches_no_array;
} UbTrackPoint;

/* Borrows from the sweep. */
typedef struct {
    const UbSweepRun *run;    /* the first of its group */
    GArray *variables;        /* guint: the axes along which it runs */
    int runs, failed_runs;    /* in its group */
    const UbLoopResult *loop; /* where it took the most time */
    bool is_whole_function;   /* it is all the loops of a function */
    const UbMachine *machine; /* may be NULL */
    GArray *points;           /* UbTrackPoint, for the runs in which it has some samples */
} UbTrack;

/* For each group of ub_group_runs, a track for each loop that is hot in some of its runs, hottest
 * first. The array owns them. */
GPtrArray *ub_find_tracks(const GPtrArray *runs, GArray *variables);
void ub_track_free(UbTrack *track);

static inline UbTrackPoint *ub_track_point(const UbTrack *track, guint index) {
    return &g_array_index(track->points, UbTrackPoint, index);
}

/* The name that the user gave it, where that is known. */
const char *ub_track_name(const UbTrack *track);

/* UbDatum, for the points that have the measure. */
GArray *ub_track_data(const UbTrack *track, UbMeasure measure);

/* The least and the greatest value of an axis, as `low` and `high`. */
UbInterval ub_track_span(const UbTrack *track, guint axis);

#endif
