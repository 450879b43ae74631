/* The task of measuring a UbPlannedRun, which ends with its JSON file and its rows in results.csv.
 */
#ifndef UBOUND_SWEEP_MEASURING_H
#define UBOUND_SWEEP_MEASURING_H

#include "runner/sweep/pool.h"

extern const UbTaskKind ub_measuring;

/* In the place of that task, for a run whose build has failed. */
bool ub_record_failed_build(const UbSweepState *state, const UbPlannedRun *run, const json_t *stamp,
                            GError **error);

typedef enum {
    UB_RUN_DONE,
    UB_RUN_NEW,
    UB_RUN_CHANGED,
    UB_RUN_INPUT_CHANGED,
    UB_RUN_RETRIED,
    UB_RUN_DAMAGED,
    UB_RUN_STANDINGS
} UbRunStanding;

/* Whether the run is still to do, and why. */
UbRunStanding ub_standing_of(const UbSweepState *state, const UbPlannedRun *run);

/* Takes its file out of the results. One that is ok is kept until the run is ok again. */
void ub_set_aside(const UbSweepState *state, const UbPlannedRun *run);

#endif
