/* Commands that run one after the other, here or, by way of a file, wherever a launcher starts
 * them. The timeout is kept where they run, so that waiting in a queue does not count. */
#ifndef UBOUND_SWEEP_JOB_H
#define UBOUND_SWEEP_JOB_H

#include <jansson.h>

#include "ubound/error.h"

/* Owns its members. Paths are absolute. */
typedef struct {
    GPtrArray *commands; /* GStrv */
    char *folder;
    GStrv environment; /* NAME=VALUE, besides what is inherited */
    char *input;
    char *output; /* of the first command; NULL to have it in the log */
    char *log;    /* which is appended to */
    char *ending; /* the file for what ub_job_run returns */
    double timeout;
} UbJob;

/* With no commands, variables or input. */
UbJob *ub_job_new(void);
void ub_job_free(UbJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbJob, ub_job_free)

bool ub_job_save(const UbJob *job, const char *path, GError **error);
UbJob *ub_job_load(const char *path, GError **error);

/* Only for a supervisor. Returns an object with "host", and unless all commands succeeded, with
 * "problem" and perhaps "timed_out", "flooded" or "exit_status". */
json_t *ub_job_run(const UbJob *job);

/* Such as "exited with status 3". The caller frees it. */
char *ub_describe_ending(int wait_status);

#endif
