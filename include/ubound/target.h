/* The processor, as far as the analysis needs it. patcher/x86 implements it. */
#ifndef UBOUND_TARGET_H
#define UBOUND_TARGET_H

#include <stddef.h>

#include "ubound/instruction.h"

enum { UB_ARGUMENT_REGISTERS = 6 };

typedef struct {
    UbRegister stack_pointer, frame_pointer;
    UbRegister
        counter_base; /* stands for a base address of each thread that programs leave unused */
    UbRegister thread_base; /* stands for that of thread-local data */
    UbRegister repeat_count, string_source, string_destination; /* of string instructions */
    UbRegisters general, vectors, masks, flags;
    UbRegisters float_stack; /* saved only as a whole, with the floating-point state */
    UbRegisters arguments;   /* of a call, in general registers */
    UbRegister argument_order[UB_ARGUMENT_REGISTERS];
    UbRegister first_float_argument, result;
    UbRegisters call_clobbered; /* by the calling convention */
    int call_pushes;            /* bytes, which lie between the frames of caller and callee */
    int red_zone;               /* bytes below the stack pointer that signals leave alone */
    int line_size;              /* of the caches and of instruction fetch */
    int jump_block;             /* some processors slow a jump that reaches the end of one */
} UbTarget;

extern const UbTarget ub_target;

/* Builds now the tables that would be built on first use; for a moment with nothing else to do. */
void ub_target_prepare(void);

/* Bytes that are no instruction give one of size 1 with UB_HAZARD_UNDECODED. */
void ub_target_decode(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out);

/* Whether it sets every arithmetic flag, whatever they were. */
bool ub_target_sets_all_flags(const UbInstruction *instruction);

/* Of a comparison's left operand to its right. The last two may include equality. */
typedef enum { UB_UNRELATED, UB_EQUAL, UB_UNEQUAL, UB_BELOW, UB_ABOVE } UbRelation;

/* On which a conditional branch is taken. */
UbRelation ub_target_relation(const UbInstruction *branch);

/* Whether it and a conditional branch after it run as one. */
bool ub_target_fuses_with_branch(const UbInstruction *instruction);

/* The vector registers outside `used` that every vector instruction can name. */
UbRegisters ub_target_spare_vectors(UbRegisters used);

typedef struct {
    int operations;   /* floating-point, on single elements; a fused multiply-add is one */
    int element_size; /* of its sources; 0 where the instruction does not tell, as for a move */
} UbArithmetic;

UbArithmetic ub_target_arithmetic(const UbInstruction *instruction);

/* The general register that has this number in debug information, or UB_NO_REGISTER. */
UbRegister ub_target_debug_register(unsigned number);

/* For people; addresses and branch targets are numbers. The caller frees it. */
char *ub_target_instruction_text(const UbInstruction *instruction);

/* How many table entries a branch on `compare` lets through when it is not taken, if the two
 * are the range check of a switch; otherwise 0. */
uint64_t ub_target_range_check(const UbInstruction *compare, const UbInstruction *branch);

#endif
