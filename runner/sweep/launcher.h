/* Starts work through a command such as srun. The launcher gets `ubound sweep --job FILE`, so the
 * folder, variables and input of a run need no support from it. */
#ifndef UBOUND_SWEEP_LAUNCHER_H
#define UBOUND_SWEEP_LAUNCHER_H

#include "runner/sweep/job.h"
#include "runner/sweep/pool.h"

/* Has the machine's figures cached, so that every result holds them. Its one task is any pointer.
 * With a launcher, this also shows that it works before any run depends on it. */
extern const UbTaskKind ub_calibrating;

/* Only for a supervisor. Leaves the job's ending file, unless the launcher fails. */
bool ub_launch_job(const UbSweepState *state, const UbJob *job, GError **error);

/* What the launcher starts. */
bool ub_serve_job(const char *path, GError **error);

#endif
