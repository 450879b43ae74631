/* What the general passes know about one instruction, whatever the processor. */
#ifndef UBOUND_INSTRUCTION_H
#define UBOUND_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

/* The target numbers its registers below UB_REGISTER_COUNT. All widths of a register are one
 * register. */
typedef uint8_t UbRegister;
typedef unsigned __int128 UbRegisters __attribute__((aligned(8)));
enum { UB_REGISTER_COUNT = 82, UB_NO_REGISTER = 0xff };

static inline UbRegisters ub_register_bit(UbRegister reg) {
    return reg < UB_REGISTER_COUNT ? (UbRegisters)1 << reg : 0;
}

/* Removes the lowest register from a set that is not empty. */
static inline UbRegister ub_take_register(UbRegisters *set) {
    uint64_t low = (uint64_t)*set, high = (uint64_t)(*set >> 64);
    *set &= *set - 1;
    return (UbRegister)(low ? __builtin_ctzll(low) : 64 + __builtin_ctzll(high));
}

static inline int ub_count_registers(UbRegisters set) {
    return __builtin_popcountll((uint64_t)set) + __builtin_popcountll((uint64_t)(set >> 64));
}

typedef enum {
    UB_FLOW_NEXT,
    UB_FLOW_BRANCH, /* conditional */
    UB_FLOW_JUMP,
    UB_FLOW_INDIRECT_JUMP,
    UB_FLOW_CALL,
    UB_FLOW_RETURN,
    UB_FLOW_STOP /* a trap, undecodable bytes, or a call that never returns */
} UbFlow;

typedef enum {
    UB_TRAIT_LOADS = 1 << 0,
    UB_TRAIT_STORES = 1 << 1,
    UB_TRAIT_PREFETCHES = 1 << 2,
    UB_TRAIT_ATOMIC = 1 << 3,
    UB_TRAIT_GATHERS = 1 << 4, /* or scatters: the index is a vector */
    UB_TRAIT_NEEDS_ALIGNMENT = 1 << 5,
    UB_TRAIT_FLOAT = 1 << 6,         /* may raise a floating-point exception */
    UB_TRAIT_SCALES = 1 << 7,        /* a floating-point product or quotient */
    UB_TRAIT_FLOAT_DIVIDES = 1 << 8, /* or takes a root */
    UB_TRAIT_DIVIDES = 1 << 9,       /* integers, so it may trap */
    UB_TRAIT_NO_OPERATION = 1 << 10,
    UB_TRAIT_SHORT_REACH = 1 << 11,  /* a branch that has no long form */
    UB_TRAIT_CALLS = 1 << 12,        /* also set where the callee never returns */
    UB_TRAIT_MASKED = 1 << 13,       /* may touch only a part of its memory operand */
    UB_TRAIT_CLEARS_UPPER = 1 << 14, /* a vector result clears the rest of its register */
    UB_TRAIT_PC_RELATIVE = 1 << 15,  /* its address, which is given as an absolute one */
    UB_TRAIT_ROOT = 1 << 16,
    UB_TRAIT_MATH_CALL = 1 << 17,    /* which the analysis takes for arithmetic, not for a call */
    UB_TRAIT_TIME_VARIES = 1 << 18,  /* a maths call that branches on its arguments */
    UB_TRAIT_STORES_FLOAT = 1 << 19, /* by a move that compilers choose for floating-point data */
    UB_TRAIT_COMPARES_AND_SWAPS = 1 << 20,
    UB_TRAIT_BYPASSES_CACHE = 1 << 21, /* a non-temporal access, or a flush */
    UB_TRAIT_WRITES_BACK = 1 << 22,    /* in a function, that follows as an instruction of size 0 */
    UB_TRAIT_SCALABLE = 1 << 23, /* its widths are those of the longest vectors that there may be */
    UB_TRAIT_PREFIXES = 1 << 24, /* the next instruction, which cannot be changed without it */
    UB_TRAIT_LANDING = 1 << 25,  /* an indirect jump may land only on such */
    /* Only in a function with copies of its callees: */
    UB_TRAIT_ENTERS_CALLEE = 1 << 26, /* a jump that stands for a call */
    UB_TRAIT_LEAVES_CALLEE = 1 << 27, /* for a return */
    UB_TRAIT_BULK_CALL = 1 << 28 /* of memset or its kin, just after a store of its destination */
} UbTrait;

/* Why no copy of a loop may hold the instruction. */
typedef enum {
    UB_HAZARD_NONE,
    UB_HAZARD_SYSTEM_CALL,
    UB_HAZARD_STRING,
    UB_HAZARD_SPIN,
    UB_HAZARD_HIDDEN_ACCESS, /* reaches memory that no operand describes */
    UB_HAZARD_SIDE_EFFECT,
    UB_HAZARD_UNDECODED,
    UB_HAZARD_STACK /* of a callee, which cannot be followed */
} UbHazard;

typedef struct {
    UbRegister base, index;
    UbRegister segment; /* a register that stands for the thread's base address, or none */
    int16_t scale;
    int64_t displacement;
} UbAddress;

typedef enum {
    UB_OPERAND_NONE,
    UB_OPERAND_REGISTER,
    UB_OPERAND_CONSTANT,
    UB_OPERAND_MEMORY, /* what lies at the instruction's address */
    UB_OPERAND_ADDRESS /* that address itself */
} UbOperandKind;

typedef struct {
    UbOperandKind kind;
    UbRegister reg;
    int64_t constant;
} UbOperand;

/* The integer arithmetic from which addresses and trip counts are made. */
typedef enum {
    UB_OPERATION_OTHER,
    UB_OPERATION_COPY, /* extension of a 32-bit value included */
    UB_OPERATION_ADD,
    UB_OPERATION_SUBTRACT,
    UB_OPERATION_MULTIPLY,
    UB_OPERATION_SET_BITS, /* compilers add to a value with known zero bits this way */
    UB_OPERATION_COMPARE,
    UB_OPERATION_DIVIDE /* `left` is the dividend's high half, `right` the divisor */
} UbOperationKind;

typedef struct {
    UbOperationKind kind;
    uint8_t width;    /* of the narrowest operand, in bytes */
    bool is_unsigned; /* it extends that operand with zeros */
    UbOperand result, left, right;
    UbOperand addend; /* of a product */
} UbOperation;

typedef struct {
    uint64_t address;
    const uint8_t *bytes; /* borrowed from the image */
    uint8_t size;
    uint16_t access_width; /* 0 where it has no memory operand */
    uint8_t reach;         /* where it refers to less than 2^reach bytes away; else 0 */
    uint16_t vector_width; /* of its widest vector register */
    int16_t stack_change;  /* by a push or a pop */
    UbFlow flow;
    UbHazard hazard;
    unsigned traits;
    uint64_t target;          /* of a direct branch, jump or call */
    UbRegisters reads;        /* as values; those that only form the address are in `memory` */
    UbRegisters narrow_reads; /* those of `reads` of which only the lowest byte matters */
    UbRegisters writes;
    UbRegisters keeps; /* those of `writes` whose other bits stay, above the lowest byte */
    UbAddress memory;
    UbOperation operation;
} UbInstruction;

static inline bool ub_has_trait(const UbInstruction *instruction, unsigned traits) {
    return (instruction->traits & traits) != 0;
}

/* With the shortest vectors. */
static inline int ub_least_width(const UbInstruction *instruction) {
    enum { LONGEST_TO_SHORTEST = 16 };
    return instruction->access_width /
           (ub_has_trait(instruction, UB_TRAIT_SCALABLE) ? LONGEST_TO_SHORTEST : 1);
}

static inline UbRegisters ub_address_registers(const UbAddress *address) {
    return ub_register_bit(address->base) | ub_register_bit(address->index) |
           ub_register_bit(address->segment);
}

static inline UbRegisters ub_input_registers(const UbInstruction *instruction) {
    return instruction->reads | instruction->keeps | ub_address_registers(&instruction->memory);
}

static inline uint64_t ub_instruction_end(const UbInstruction *instruction) {
    return instruction->address + instruction->size;
}

#endif
