/* The program's own instructions, moved to new code. */
#ifndef PATCHER_PROBE_COPY_H
#define PATCHER_PROBE_COPY_H

#include "patcher/probe/counting.h"

/* Whether it does the same at another address. A call does not, as it leaves that address. */
bool ub_can_move(const UbInstruction *instruction);

bool ub_has_live_flags(const UbFunction *function, int instruction);

/* The instructions from `first` to `last`, and a jump to the one after them. */
void ub_emit_moved(UbCode *code, const UbInstruction *instructions, int first, int last);

typedef struct {
    const UbLoop *loop;
    const UbCounting *counting; /* may be NULL */
    int stop_label;             /* see ub_emit_count_iteration */
    int marked;                 /* an instruction, or UB_NONE */

    /* Results: labels. */
    int header, mark;
} UbNestCopy;

/* Its exits lead back to the program. */
void ub_emit_nest_copy(UbCode *code, UbNestCopy *copy);

#endif
