/* The task of making a UbPlannedBuild. */
#ifndef UBOUND_SWEEP_BUILDING_H
#define UBOUND_SWEEP_BUILDING_H

#include "runner/sweep/pool.h"

#define UB_BUILD_LOG "build.log"

extern const UbTaskKind ub_building;

/* What ub_job_run returned, with "fingerprint", "inputs", "binaries", "layout" and "left_out". NULL
 * for a build that has not ended. The caller owns it. */
json_t *ub_read_build_stamp(const UbSweepState *state, const UbPlannedBuild *build);

bool ub_is_built(const UbSweepState *state, const UbPlannedBuild *build);

/* Adds a warning to the plan if a tree lacks a file. */
void ub_warn_of_left_out(const UbSweepState *state);

/* Adds a warning to the plan for each set of a benchmark's builds that made the same code. */
void ub_warn_of_same_binaries(const UbSweepState *state);

#endif
