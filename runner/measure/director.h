/* Deals with each sample: gives it to its loop, and makes the experiment that is due. */
#ifndef UBOUND_DIRECTOR_H
#define UBOUND_DIRECTOR_H

#include "runner/measure/processes.h"
#include "runner/measure/records.h"

typedef struct {
    UbRecords *records;
    UbCodeMap *map;
    UbProcesses *processes;
    const UbSessionSetup *setup;
    double period;       /* of the samples */
    double stop_seconds; /* of CPU time that a sample costs its thread, at least */
    double changes; /* the share of recent samples that had another owner than the one before */
    double seconds; /* of all samples so far */
    double survey_seconds; /* spent on first looks at loops, while a thread stood still */
} UbDirector;

/* What the director keeps for each thread. It starts zeroed. */
typedef struct {
    UbSampledTime *previous; /* that had its last sample */
    int signals;             /* since then; the caller counts them */
} UbDirectedThread;

void ub_direct_sample(UbDirector *director, const UbEvent *event, UbDirectedThread *thread);

#endif
