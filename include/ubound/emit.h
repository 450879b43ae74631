/* The instructions that new code is made of. patcher/x86 implements them.
 * None changes the flags, unless it says so or is a form of one that does. */
#ifndef PATCHER_TWIN_EMIT_H
#define PATCHER_TWIN_EMIT_H

#include "ubound/code.h"
#include "ubound/target.h"

typedef struct {
    UbAddress address;
    const UbInstruction *like; /* whose memory operand it is derived from, or NULL */
} UbPlace;

static inline UbPlace ub_place_at(UbRegister base, int64_t displacement) {
    return (UbPlace){{base, UB_NO_REGISTER, UB_NO_REGISTER, 1, displacement}, NULL};
}

static inline UbPlace ub_place_in_frame(int offset) {
    return ub_place_at(ub_target.stack_pointer, offset);
}

static inline UbPlace ub_place_of_thread(int offset) {
    return (UbPlace){{UB_NO_REGISTER, UB_NO_REGISTER, ub_target.counter_base, 1, offset}, NULL};
}

static inline UbPlace ub_place_absolute(int address) {
    return ub_place_at(UB_NO_REGISTER, address);
}

static inline UbPlace ub_place_of(const UbInstruction *instruction) {
    return (UbPlace){instruction->memory, instruction};
}

/* For general, vector and mask registers. */
void ub_emit_load(UbCode *code, UbRegister reg, int width, UbPlace from);
void ub_emit_store(UbCode *code, UbPlace to, UbRegister reg, int width);

void ub_emit_constant(UbCode *code, UbRegister reg, uint64_t value);
void ub_emit_broadcast(UbCode *code, UbRegister vector, int width, UbPlace eight_bytes);
void ub_emit_zero_vector(UbCode *code, UbRegister vector);

void ub_emit_copy_vector(UbCode *code, UbRegister to, UbRegister from, int width);

/* Gives a general or vector register a value that depends on nothing. */
void ub_emit_reset(UbCode *code, UbRegister reg);

void ub_emit_prefetch(UbCode *code, UbPlace place, bool to_store);

void ub_emit_increment(UbCode *code, UbRegister reg);

/* to = from + offset, in that many bytes */
void ub_emit_offset(UbCode *code, UbRegister to, UbRegister from, int32_t offset, int width);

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

/* A frame of its own below the red zone, on a cache line. The stack pointer points into it. */
typedef struct {
    int size;  /* above the stack pointer */
    int link;  /* holds the old stack pointer */
    int flags; /* holds the old flags, if they are kept */
    bool keeps_flags;
} UbFrame;

/* Changes the flags, and `scratch` unless that is UB_NO_REGISTER. */
void ub_emit_open_frame(UbCode *code, const UbFrame *frame, UbRegister scratch);

/* Uses the word below the stack pointer. */
void ub_emit_restore_flags(UbCode *code, const UbFrame *frame);

typedef struct {
    int place; /* in the frame, on a cache line */
    bool has_stack;
    bool flushes_denormals;
} UbFloatState;

int ub_float_state_size(const UbFloatState *state);

/* Saves the floating-point state and masks every exception. Changes the flags and `scratch`. */
void ub_emit_quiet_float(UbCode *code, const UbFloatState *state, UbRegister scratch);
void ub_emit_restore_float(UbCode *code, const UbFloatState *state);

/* The value of a slot, 8 bytes at a time: near 1 in every floating-point format. */
uint64_t ub_slot_word(int access_width, int word, int variation);

/* What follows starts only when all before it is done. */
void ub_emit_barrier(UbCode *code);

void ub_emit_jump(UbCode *code, int label);
void ub_emit_jump_out(UbCode *code, uint64_t address);
void ub_emit_jump_through(UbCode *code, UbPlace pointer);

/* Costs what a branch does, but after a comparison of slot values it is hardly ever taken. */
void ub_emit_idle_branch(UbCode *code, int label);

/* After a comparison, or a sum that is held against 0. */
void ub_emit_branch_on_equality(UbCode *code, bool if_equal, int label);

/* Jumps when the branch would. */
void ub_emit_branch(UbCode *code, const UbInstruction *branch, int label);

/* Leaves the address of errno in a register, and changes those that a call may. */
UbRegister ub_emit_errno_address(UbCode *code);

/* Of that address. */
UbInstruction ub_call_instruction(uint64_t target);

void ub_emit_call(UbCode *code, int label);
void ub_emit_return(UbCode *code);

/* Keeps the code's `pushed` in step. */
void ub_emit_move_stack(UbCode *code, int bytes);

/* With the stack aligned as the calling convention asks. */
void ub_emit_library_call(UbCode *code, const UbInstruction *call);

enum { UB_BULK_PIECE = 4096 };

/* In the frame: a word, and two pieces. */
typedef struct {
    int left, destination, source;
} UbBulkCells;

/* Calls memset or its kin on those pieces until it has done the real count. Changes the flags. */
void ub_emit_bulk_call(UbCode *code, const UbInstruction *call, const UbBulkCells *cells);

/* What does the same while the stack pointer stays `depth` bytes above where the instruction
 * expects it. That may be nothing. False if there is no such code. */
bool ub_emit_with_fixed_stack(UbCode *code, const UbInstruction *instruction, int depth);

void ub_emit_unchanged(UbCode *code, const UbInstruction *instruction);

/* With another memory operand. A gather takes its index from `zeros`. */
void ub_emit_redirected(UbCode *code, const UbInstruction *instruction, UbPlace place,
                        UbRegister zeros);

/* With a register for the stack pointer. False if the two cannot be encoded together. */
bool ub_emit_with_stand_in(UbCode *code, const UbInstruction *instruction, UbRegister stand_in);

/* The registers that could take the place of the instruction's memory operand. */
UbRegisters ub_register_form_takes(const UbInstruction *instruction);
void ub_emit_register_form(UbCode *code, const UbInstruction *instruction, UbRegister reg);

/* The size of a jump over a distance from its own start; 0 if it cannot reach. */
int ub_jump_size(const UbOp *jump, int64_t distance);

/* `target` is what a jump, a call or a PC-relative operand reaches. False if it is too far. */
bool ub_encode_op(const UbOp *op, uint64_t address, uint64_t target, uint8_t *bytes);

#endif
