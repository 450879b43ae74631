/* Deals with each sample: gives it to its loop, and makes the experiment that is due. */
#ifndef UBOUND_DIRECTOR_H
#define UBOUND_DIRECTOR_H

#include "runner/measure/processes.h"
#include "runner/measure/records.h"

typedef struct {
    UbRecords *records;
    UbCodeMap *map;
    UbProcesses *processes;
    UbMethodChoice choice;
    double period;       /* of the samples */
    double stop_seconds; /* of CPU time that a sample costs its thread, at least */
    double changes; /* the share of recent samples that had another owner than the one before */
    double seconds; /* of all samples so far */
    double survey_seconds; /* spent on first looks at loops, while a thread stood still */
} UbDirector;

/* `previous` is the thread's own, and says who had its last sample; it starts as NULL. */
void ub_direct_sample(UbDirector *director, const UbEvent *sample, UbSampledTime **previous);

#endif
