/* A run of a few milliseconds ends before a loop can be found, timed and counted. But its repeats
 * are alike. So one is counted from its start to its end, with the anchors that the earlier ones
 * have found, and the next few are taken to do the same work. They give the time, since the first
 * use of a counter costs as much as a short loop. Each run gets a single sample at a random moment,
 * which stands for all of its time. */
#ifndef UBOUND_BRIEF_RUNS_H
#define UBOUND_BRIEF_RUNS_H

#include "runner/run/live.h"

/* The time within which the next run is sampled, from the earlier runs' mean; 0 if it is not brief.
 */
double ub_brief_seconds(double cpu_seconds, double wall_seconds, int threads);

/* At UB_EVENT_LOADED, with the process's UbModule. Lets the thread go on. */
void ub_begin_brief_run(UbLive *live, const UbEvent *event, const GArray *modules);

/* At UB_EVENT_THREAD_EXIT. */
void ub_end_brief_run(UbLive *live, const UbEvent *event);

#endif
