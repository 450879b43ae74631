/* Deals with each sample: gives it to its loop, and makes the experiment that is due. */
#ifndef UBOUND_DIRECTOR_H
#define UBOUND_DIRECTOR_H

#include "runner/run/processes.h"
#include "runner/run/records.h"

/* Below this value of `changes`, the program stays in one loop. */
#define UB_FEW_CHANGES 0.03

typedef struct {
    UbRecords *records;
    UbCodeMap *map;
    UbProcesses *processes;
    UbWorkers *workers;
    UbFootprints *footprints;
    UbTracer *tracer;
    const UbSessionSetup *setup;
    int live_threads;
    double held_seconds; /* for which the last experiment kept its thread standing */
    double stop_seconds; /* of CPU time that a sample costs its thread, at least */
    double changes; /* the share of recent samples that had another owner than the one before */
    double seconds; /* of all samples so far */
    double working_seconds; /* of those that did not wait */
    double survey_seconds;  /* spent on first looks at loops, while a thread stood still */
} UbDirector;

/* What the director keeps for each thread. It starts zeroed. */
typedef struct {
    UbSampledTime *previous;  /* that had its last sample */
    bool was_waiting;         /* then, if it is a rank's */
    double excused_seconds;   /* since then, that it has waited only because of an experiment */
    double uncounted_seconds; /* of its next sample's time, without iterations to go with it */
    int signals;              /* since then; the caller counts them */
} UbDirectedThread;

/* Returns what the time was spent on. A shared-access call outside loops counts as waiting. */
UbCallKind ub_direct_sample(UbDirector *director, const UbEvent *event, UbDirectedThread *thread);

#endif
