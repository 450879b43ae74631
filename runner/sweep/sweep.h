/* Carries out a plan: all builds, then all measurements, leaving out what an earlier sweep did. */
#ifndef UBOUND_RUNNER_SWEEP_H
#define UBOUND_RUNNER_SWEEP_H

#include <stdio.h>

#include "runner/sweep/plan.h"
#include "ubound/sweep.h"

typedef struct {
    char *folder; /* may be NULL for a dry run */
    char **launcher;
    int jobs, build_jobs;
    bool retries;
} UbSweepOptions;

/* Returns all that the folder then holds, for the caller to write the final results.csv and
 * index.html. Where a signal cut the sweep short, sets *stop_signal,
 * and leaves it blocked. */
UbSweep *ub_sweep_run(UbPlan *plan, const UbSweepOptions *options, int *stop_signal,
                      GError **error);

/* Prints the commands that ub_sweep_run would run, and writes nothing. */
bool ub_sweep_dry_run(UbPlan *plan, const UbSweepOptions *options, FILE *stream, GError **error);

#endif
