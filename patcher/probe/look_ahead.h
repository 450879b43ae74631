/* The instructions of an iteration that lead to the addresses of an array, if they can be run
 * early. */
#ifndef UBOUND_LOOK_AHEAD_H
#define UBOUND_LOOK_AHEAD_H

#include "patcher/probe/loop_end.h"

typedef enum {
    UB_AHEAD_UNUSED,
    UB_AHEAD_EXACT,
    UB_AHEAD_STALE /* a store may yet change its result */
} UbAheadUse;

typedef struct {
    const UbValues *values;
    const UbLoop *loop;
    UbAheadUse *uses; /* by instruction */
    bool *is_target;  /* likewise */
    int unrolling;
    UbRegisters variables, reads, writes;
    UbOffset steps[UB_REGISTER_COUNT]; /* of the variables */
    bool can_fault;
} UbLookAhead;

/* Fails with UB_ERROR_REFUSED. It must be cleared either way. */
bool ub_plan_look_ahead(const UbFunction *function, int target, UbLookAhead *plan, GError **error);

void ub_look_ahead_clear(UbLookAhead *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UbLookAhead, ub_look_ahead_clear)

#endif
