/* Runs tasks, so many at a time, each in a supervisor of its own. */
#ifndef UBOUND_SWEEP_POOL_H
#define UBOUND_SWEEP_POOL_H

#include <jansson.h>

#include "runner/sweep/fingerprint.h"

/* What the tasks of a sweep share. */
typedef struct {
    UbPlan *plan;
    UbHasher *hasher;
    const char *folder; /* absolute */
    const char *self;   /* this executable */
    char **launcher;    /* NULL to run here */
    bool retries;       /* what has failed before */
    int stop_signal;    /* 0 until one comes */
} UbSweepState;

typedef struct {
    const char *activity;
    char *(*title)(const void *task);
    json_t *(*marks)(const UbSweepState *state, const void *task);
    /* In the supervisor. An error is the sweep's own, such as a full disk. */
    bool (*work)(const UbSweepState *state, const void *task, GError **error);
    /* Gets the marks of the files that the work left alone. Sets *problem if the task failed. May
     * be NULL. */
    bool (*finish)(const UbSweepState *state, const void *task, json_t *inputs, char **problem,
                   GError **error);
} UbTaskKind;

/* After a stop signal or an error it ends the tasks that are running, and starts no more. */
bool ub_run_tasks(UbSweepState *state, const UbTaskKind *kind, const GPtrArray *tasks, int at_once,
                  GError **error);

#endif
