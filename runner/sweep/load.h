/* Reads the folder of a sweep, whose files docs/sweep.md describes. */
#ifndef UBOUND_SWEEP_LOAD_H
#define UBOUND_SWEEP_LOAD_H

#include "ubound/error.h"
#include "ubound/sweep.h"

#define UB_SWEEP_MANIFEST "sweep.manifest"
enum { UB_SWEEP_FORMAT = 1 };

/* The runs of the latest suite that have ended, in its order; a warning counts the others. Fails
 * with UB_ERROR_INPUT if the folder is no sweep. The caller owns the result. */
UbSweep *ub_sweep_load(const char *folder, GError **error);

/* The paths of the manifest and of each run's result file. The caller frees the list. */
GStrv ub_sweep_files(const char *folder, const UbSweep *sweep);

#endif
