/* The code that counts, prefetches and hooks in a running program, which only x86-64 has.
 * None changes the flags, unless it says so. */
#ifndef UBOUND_EMIT_H
#define UBOUND_EMIT_H

#include "ubound/target.h"

static inline UbPlace ub_place_of_thread(int offset) {
    return (UbPlace){{UB_NO_REGISTER, UB_NO_REGISTER, ub_target->counter_base, 1, offset}, NULL};
}

static inline UbPlace ub_place_absolute(int address) {
    return ub_place_at(UB_NO_REGISTER, address);
}

/* Whether it sets every arithmetic flag, whatever they were. */
bool ub_sets_all_flags(const UbInstruction *instruction);

/* Of a comparison's left operand to its right. The last two may include equality. */
typedef enum { UB_UNRELATED, UB_EQUAL, UB_UNEQUAL, UB_BELOW, UB_ABOVE } UbRelation;

/* On which a conditional branch is taken. */
UbRelation ub_branch_relation(const UbInstruction *branch);

void ub_emit_increment(UbCode *code, UbRegister reg);

/* These change the flags. */
void ub_emit_add_multiple(UbCode *code, UbRegister sum, UbRegister term, int32_t factor,
                          UbRegister scratch, int width);
void ub_emit_add(UbCode *code, UbPlace sum, UbRegister reg);
void ub_emit_add_constant(UbCode *code, UbPlace sum, int32_t value);
void ub_emit_subtract(UbCode *code, UbPlace difference, UbRegister reg);
void ub_emit_compare(UbCode *code, UbRegister left, UbRegister right, int width);

/* Jumps if `reg` would meet `limit` on its way over that distance, which may be negative. Changes
 * the register and the flags. */
void ub_emit_branch_if_near(UbCode *code, UbRegister reg, UbRegister limit, int32_t distance,
                            int width, int label);

/* Takes 1 from the register, or from the place for UB_NO_REGISTER, and jumps if that was 0. */
void ub_emit_count_down(UbCode *code, UbRegister reg, UbPlace place, int label);

/* The same for a place, but leaves the flags alone. It uses the word at `scratch`. */
void ub_emit_quiet_count_down(UbCode *code, UbPlace place, UbPlace scratch, UbPlace stop_pointer);

/* Jumps unless the register lies between the two words at the place. Changes the flags. */
void ub_emit_branch_unless_within(UbCode *code, UbRegister reg, UbPlace ends, int label);

void ub_emit_jump_through(UbCode *code, UbPlace pointer);

/* After a comparison, or a sum that is held against 0. */
void ub_emit_branch_on_equality(UbCode *code, bool if_equal, int label);

/* `target` is what a jump, a call or a PC-relative operand reaches. False if it is too far. */
bool ub_encode_op(const UbOp *op, uint64_t address, uint64_t target, uint8_t *bytes);

#endif
