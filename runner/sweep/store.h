/* The folder that a sweep writes. Each file but results.csv and the logs appears in one step, so a
 * sweep may be killed at any moment. */
#ifndef UBOUND_SWEEP_STORE_H
#define UBOUND_SWEEP_STORE_H

#include <jansson.h>

#include "runner/sweep/plan.h"

/* Fails with UB_ERROR_INPUT if the sweep would overwrite what is not a sweep's. Writes nothing. */
bool ub_store_check(const char *folder, const UbPlan *plan, GError **error);

/* Makes the folder and takes its lock, which is held until the process ends. Fails with
 * UB_ERROR_INPUT if another sweep has it. */
bool ub_store_lock(const char *folder, GError **error);

bool ub_store_write_manifest(const char *folder, const UbPlan *plan, GError **error);

/* The caller owns each result. With "" for the folder, a path is relative to it. A build's own
 * folder has the name "". */
char *ub_run_path(const char *folder, const UbPlannedRun *run, const char *suffix);
char *ub_build_path(const char *folder, const UbPlannedBuild *build, const char *name);

/* What the manifest and the run's own file both say of it. */
json_t *ub_identify_run(const UbPlan *plan, const UbPlannedRun *run);

bool ub_append_file(const char *path, const char *bytes, size_t size, GError **error);

#endif
