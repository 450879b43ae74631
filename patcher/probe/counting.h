/* The instructions that count. Each marks the ops after it with what it has done, so that a thread
 * can be taken out of the code between any two. */
#ifndef PATCHER_PROBE_COUNTING_H
#define PATCHER_PROBE_COUNTING_H

#include "ubound/counting.h"
#include "ubound/emit.h"

static inline UbPlace ub_counting_cell(const UbCounting *counting, int offset) {
    return counting->is_in_program ? ub_place_absolute(counting->cells + offset)
                                   : ub_place_of_thread(counting->cells + offset);
}

#define CELL(counting, field) ub_counting_cell(counting, (int)offsetof(UbCountCells, field))

/* Whether one of the registers is an induction variable that could count, which it then does. */
bool ub_find_induction(const UbFunction *function, const UbLoop *loop, UbRegisters registers,
                       UbCounting *counting);

/* A general register that the loop does not use, or UB_NO_REGISTER. */
UbRegister ub_spare_register(const UbFunction *function, const UbLoop *loop);

/* These change the flags, which must be dead at the header. */
void ub_emit_count_entry(UbCode *code, const UbCounting *counting);

/* Counts down and leaves for `stop_label`, unless that is UB_NONE. */
void ub_emit_count_iteration(UbCode *code, const UbCounting *counting, int stop_label);

/* Before a repeated string instruction. */
void ub_emit_count_elements(UbCode *code, const UbCounting *counting);

void ub_emit_count_exit(UbCode *code, const UbCounting *counting, int from_block);

/* Marks the ops that follow as lying inside the loop. */
void ub_mark_counting(UbCode *code, const UbCounting *counting);

#endif
