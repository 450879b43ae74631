/* The experiments behind `ubound try`: each change is timed against the unchanged program. */
#ifndef UBOUND_TRIALS_H
#define UBOUND_TRIALS_H

#include "ubound/error.h"
#include "ubound/result.h"

typedef struct {
    const char *const *command;
    off_t input_start;
    const char *const *only; /* see ub_list_candidates */
    double budget;           /* seconds */
    void (*show_progress)(const char *line);
} UbTrialSetup;

/* Gives a result with its diagnosis its `trials` and `together`. Fails only if the unchanged
 * program does. */
bool ub_try_changes(const UbTrialSetup *setup, UbResult *result, GError **error);

#endif
