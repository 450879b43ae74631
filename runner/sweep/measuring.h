/* The task of measuring a UbPlannedRun, which ends with its JSON file and its rows in results.csv.
 */
#ifndef UBOUND_SWEEP_MEASURING_H
#define UBOUND_SWEEP_MEASURING_H

#include "runner/sweep/pool.h"

extern const UbTaskKind ub_measuring;

/* In the place of that task, for a run whose build has failed. */
bool ub_record_failed_build(const UbSweepState *state, const UbPlannedRun *run, const json_t *stamp,
                            GError **error);

/* Whether its file is whole, and nothing has changed that could give another outcome. */
bool ub_is_measured(const UbSweepState *state, const UbPlannedRun *run);

#endif
