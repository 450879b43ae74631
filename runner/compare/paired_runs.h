/* Runs two things in turn, in a balanced order, until they are told apart or the time is up. */
#ifndef UBOUND_PAIRED_RUNS_H
#define UBOUND_PAIRED_RUNS_H

#include "ubound/error.h"

typedef struct {
    const char *title;                                    /* for the progress line */
    double budget;                                        /* seconds. One pair is always run. */
    bool (*run)(void *context, int side, GError **error); /* 0 or 1 */
    /* Takes the pair that has just been run, and says in `*is_settled` whether that will do. */
    bool (*conclude)(void *context, bool *is_settled, GError **error);
    void (*show_progress)(const char *line); /* may be NULL */
    void *context;
    bool starts_with_first; /* so that a failure of both is laid to side 0 */
} UbPairedRuns;

bool ub_run_in_pairs(const UbPairedRuns *runs, GError **error);

#endif
