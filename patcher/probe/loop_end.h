/* What a loop's own instructions prove about its next iterations. Linear forms would not do: they
 * overlook that 32-bit values wrap. */
#ifndef UBOUND_LOOP_END_H
#define UBOUND_LOOP_END_H

#include "patcher/flow/values.h"
#include "ubound/error.h"

/* A general register at the loop's header, plus a constant and perhaps a fixed register. */
typedef struct {
    UbRegister reg;
    int64_t constant;
    UbRegister stride; /* or UB_NO_REGISTER */
    int stride_sign;
    int width; /* in which the sum holds */
    bool mixes_widths;
} UbOffset;

/* Whether its location holds it at the header, in every iteration. */
bool ub_is_fixed_in(const UbValues *values, const UbLoop *loop, int value);

bool ub_runs_in_each_iteration(const UbFunction *function, const UbLoop *loop, int block);

/* Whether one of the loop's stores or calls may change what the instruction loads. */
bool ub_may_overwrite(const UbValues *values, const UbLoop *loop, int load);

/* What each iteration adds to a phi of the header. */
bool ub_find_step(const UbValues *values, const UbLoop *loop, int phi, UbOffset *step);

/* The only way out of a loop: a variable that steps evenly reaches a fixed limit. */
typedef struct {
    const UbInstruction *branch;
    bool stays_if_taken;
    bool is_ordered; /* otherwise it ends on equality */
    bool has_variable_left;
    UbOffset variable; /* as it is compared */
    int64_t step;
    UbOperand limit;
    const UbInstruction *limit_load; /* for a limit in memory */
} UbLoopEnd;

/* Fails with UB_ERROR_REFUSED. */
bool ub_find_loop_end(const UbValues *values, const UbLoop *loop, UbLoopEnd *end, GError **error);

#endif
