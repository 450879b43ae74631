/* When in the run a time was spent. */
#ifndef UBOUND_TIMELINE_H
#define UBOUND_TIMELINE_H

#include "runner/account/account.h"

/* The elapsed time of the last sample in any run. */
double ub_length_of_run(const UbLog *log);

/* Adds the time of those UbSampleShare that are in the kernel, or else of the others, for one run.
 * Makes the timeline if it is NULL. */
void ub_add_to_timeline(GArray **timeline, const UbLog *log, const GArray *samples, bool of_kernel,
                        double length, int runs);

/* Gives the entry its user time in each repeat. */
void ub_add_run_seconds(UbLoopResult *entry, const UbLog *log, const GArray *samples, int runs);

#endif
