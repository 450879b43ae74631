/* A scout's slices again, with some of the data further away, the branches learnt or denormal
 * numbers flushed. */
#ifndef UBOUND_REPLAYS_H
#define UBOUND_REPLAYS_H

#include "runner/bound/bound.h"
#include "runner/why/arrays.h"

/* A loop at one moment, with the means to time it. */
typedef struct {
    const UbSnapshot *snapshot;
    const UbLoopTrace *trace;
    UbTwinTimer *twin;    /* NULL if it has no faithful one */
    UbScout *scout;       /* may be NULL */
    double scout_seconds; /* of an iteration, as the scout has just timed it */
    bool mispredicts;     /* its branches follow no pattern that a predictor learns */
    double trip_count;    /* so far; may be NAN */
} UbSubject;

typedef struct {
    const UbArray *array; /* NULL for all */
    UbLevel level;        /* where its lines are at the start; the others' are in L1 */
    double seconds;       /* the result, for an iteration; NAN if it could not be timed */
} UbReplay;

/* Times them one after the other. The scout must have been timed on this trace. */
void ub_time_replays(const UbSubject *subject, const UbArrays *arrays, const UbMachine *machine,
                     UbReplay *replays, int count);

/* For an iteration, once the predictor has seen the same few thousand instructions many times. */
double ub_time_learnt_path(const UbSubject *subject);

/* The time with denormal numbers flushed to zero, over the time with them. */
double ub_time_flushed_denormals(const UbSubject *subject);

#endif
