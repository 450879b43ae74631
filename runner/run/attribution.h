/* Gives each sample's time and counts to its loops, its worker and its call of a run time. */
#ifndef UBOUND_ATTRIBUTION_H
#define UBOUND_ATTRIBUTION_H

#include "runner/run/director.h"
#include "runner/run/survey.h"

typedef struct {
    UbDirector *director;
    const UbEvent *event;
    UbSpace *space;
    UbWorker worker;
    UbRuntimeCall call;
    double period; /* of this thread's samples */
    double uncounted_seconds;
    int busy_threads;
    UbThreadState state; /* as it would be without hooks */
    UbRunningLoop loops[UB_MAX_RUNNING_LOOPS];
    UbLoopRecord *records[UB_MAX_RUNNING_LOOPS];
    int count;
    int owner;        /* the loop that got its time */
    bool is_in_frame; /* its innermost loop does little but start another, which got the time */
} UbTakenSample;

/* False if the thread has been killed. */
bool ub_attribute_sample(UbDirector *director, const UbEvent *event, UbDirectedThread *thread,
                         UbTakenSample *sample);

/* An experiment stops one thread, and others may come to wait for it. Left alone, that would pass
 * for imbalance, or for time in the next loop. */
void ub_attribute_glance(UbDirector *director, const UbEvent *event, UbDirectedThread *thread);

/* Whether the probe of that loop, which has a unit, is in the sample's process. */
bool ub_is_counted(const UbTakenSample *sample, int index);

/* The loop after which the owner's entry would be named, by this sample. */
UbLoopRecord *ub_namesake_of(const UbTakenSample *sample, int owner);

#endif
