/* All that the general passes know about a processor. patcher/x86 and patcher/aarch64 each fill
 * one UbTarget. */
#ifndef UBOUND_TARGET_H
#define UBOUND_TARGET_H

#include "ubound/code.h"
#include "ubound/conventions.h"
#include "ubound/source.h"

enum { UB_ARGUMENT_REGISTERS = 6, UB_BULK_PIECE = 4096 };

typedef struct {
    int operations;   /* floating-point, on single elements; a fused multiply-add is one */
    int element_size; /* of its sources; 0 where the instruction does not tell, as for a move */
} UbArithmetic;

typedef struct {
    UbAddress address;
    const UbInstruction *like; /* whose memory operand it is derived from, or NULL */
    bool is_written_back;      /* unchanged, which costs what any write-back does */
} UbPlace;

/* A frame of its own below the red zone, on a cache line. The stack pointer points into it. */
typedef struct {
    int size;  /* above the stack pointer */
    int link;  /* holds the old stack pointer */
    int flags; /* holds the old flags, if they are kept */
    bool keeps_flags;
} UbFrame;

typedef struct {
    int place; /* in the frame, on a cache line */
    bool has_stack;
    bool flushes_denormals;
} UbFloatState;

/* In the frame: a word, and two of UB_BULK_PIECE. */
typedef struct {
    int left, destination, source;
} UbBulkCells;

/* Expressions to write in the place of numbers; NULL keeps the number. */
typedef struct {
    const char *displacement, *immediate, *target;
} UbSymbolicOperands;

typedef struct {
    const char *name, *triple;
    const UbElfConventions *elf;
    const UbTextConventions *text;

    UbRegister stack_pointer, frame_pointer;
    UbRegister link_register; /* gets the return address of a call; or UB_NO_REGISTER */
    UbRegister
        counter_base; /* stands for a base address of each thread that programs leave unused */
    UbRegister thread_base; /* stands for that of thread-local data */
    UbRegister repeat_count, string_source, string_destination; /* of string instructions */
    UbRegisters general, vectors, masks, flags;
    UbRegisters reserved;    /* general ones that new code does not borrow */
    UbRegisters float_stack; /* saved only as a whole, with the floating-point state */
    UbRegisters arguments;   /* of a call, in general registers */
    UbRegister argument_order[UB_ARGUMENT_REGISTERS];
    UbRegister first_float_argument, result;
    UbRegisters call_clobbered; /* by the calling convention */
    unsigned vector_widths;     /* the sum of those that can be stored whole */
    int call_pushes;            /* bytes, which lie between the frames of caller and callee */
    int red_zone;               /* bytes below the stack pointer that signals leave alone */
    int line_size;              /* of the caches and of instruction fetch */
    int jump_block;             /* some processors slow a jump that reaches the end of one; or 0 */

    /* Builds now the tables that would be built on first use; for a moment with nothing else to do.
     */
    void (*prepare)(void);
    /* As ub_target_decode, but anew each time. */
    void (*decode)(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out);
    /* Of an access with UB_TRAIT_WRITES_BACK; NULL where there are none. */
    UbInstruction (*write_back_of)(const UbInstruction *access);
    /* Of that address. */
    UbInstruction (*call_instruction)(uint64_t target);
    /* Whether it and a conditional branch after it run as one. NULL without a `jump_block`. */
    bool (*fuses_with_branch)(const UbInstruction *instruction);
    /* The vector registers outside `used` that every vector instruction can name. */
    UbRegisters (*spare_vectors)(UbRegisters used);
    UbArithmetic (*arithmetic)(const UbInstruction *instruction);
    /* The general register that has this number in debug information, or UB_NO_REGISTER. */
    UbRegister (*debug_register)(unsigned number);
    /* How many table entries a branch on `compare` lets through on that side, if the two are the
     * range check of a switch; otherwise 0. */
    uint64_t (*range_check)(const UbInstruction *compare, const UbInstruction *branch,
                            bool is_taken);

    /* For people; addresses and branch targets are numbers. The caller frees it. */
    char *(*instruction_text)(const UbInstruction *instruction);
    /* Without indentation or line end. */
    void (*append_op_text)(GString *out, const UbOp *op, UbSyntax syntax,
                           const UbSymbolicOperands *symbolic);
    /* Whole lines, for that many bytes which do nothing. */
    void (*append_padding)(GString *out, int size, bool is_executed);
    /* Whether the field at that byte of the instruction is an immediate, or else a displacement. */
    bool (*field_is_immediate)(const UbInstruction *instruction, int offset);

    /* New code. None changes the flags, unless it says so or is a form of one that does. */

    /* For general, vector and mask registers. */
    void (*emit_load)(UbCode *code, UbRegister reg, int width, UbPlace from);
    void (*emit_store)(UbCode *code, UbPlace to, UbRegister reg, int width);
    void (*emit_constant)(UbCode *code, UbRegister reg, uint64_t value);
    void (*emit_broadcast)(UbCode *code, UbRegister vector, int width, UbPlace eight_bytes);
    void (*emit_zero_vector)(UbCode *code, UbRegister vector);
    void (*emit_copy_vector)(UbCode *code, UbRegister to, UbRegister from, int width);
    /* Gives a general or vector register a value that depends on nothing. */
    void (*emit_reset)(UbCode *code, UbRegister reg);
    void (*emit_prefetch)(UbCode *code, UbPlace place, bool to_store);
    /* to = from + offset, in that many bytes */
    void (*emit_offset)(UbCode *code, UbRegister to, UbRegister from, int32_t offset, int width);
    /* What the current origin refers to, from any distance. NULL where it has no limit. */
    void (*emit_far_address)(UbCode *code, UbRegister reg, uint64_t address);
    /* What follows starts only when all before it is done. */
    void (*emit_barrier)(UbCode *code);

    /* Both may change `scratch`, unless that is UB_NO_REGISTER. The first changes the flags. */
    void (*emit_open_frame)(UbCode *code, const UbFrame *frame, UbRegister scratch);
    void (*emit_close_frame)(UbCode *code, const UbFrame *frame, UbRegister scratch);
    /* Uses the word below the stack pointer. */
    void (*emit_restore_flags)(UbCode *code, const UbFrame *frame);
    int (*float_state_size)(const UbFloatState *state);
    /* Saves the floating-point state and masks every exception. Changes the flags and `scratch`. */
    void (*emit_quiet_float)(UbCode *code, const UbFloatState *state, UbRegister scratch);
    void (*emit_restore_float)(UbCode *code, const UbFloatState *state);

    void (*emit_jump)(UbCode *code, int label);
    /* Jumps when the branch would. */
    void (*emit_branch)(UbCode *code, const UbInstruction *branch, int label);
    /* Costs what a branch does, but after a comparison of slot values it is hardly ever taken. */
    void (*emit_idle_branch)(UbCode *code, int label);
    /* Lets a jump through a table land here. NULL where nothing is needed. */
    void (*emit_landing)(UbCode *code);
    /* The size of a jump over a distance from its own start; 0 if it cannot reach. */
    int (*jump_size)(const UbOp *jump, int64_t distance);

    void (*emit_call)(UbCode *code, int label);
    /* In the place of that return, or of the jump of a tail call. */
    void (*emit_return)(UbCode *code, const UbInstruction *written);
    /* With the stack aligned as the calling convention asks. */
    void (*emit_library_call)(UbCode *code, const UbInstruction *call);
    /* Calls memset or its kin on those pieces until it has done the real count. Changes the flags.
     */
    void (*emit_bulk_call)(UbCode *code, const UbInstruction *call, const UbBulkCells *cells);
    /* Leaves the address of errno in a register, and changes those that a call may. */
    UbRegister (*emit_errno_address)(UbCode *code);
    /* What does the same while the stack pointer stays `depth` bytes above where the instruction
     * expects it. That may be nothing. False if there is no such code. */
    bool (*emit_with_fixed_stack)(UbCode *code, const UbInstruction *instruction, int depth);

    void (*emit_unchanged)(UbCode *code, const UbInstruction *instruction);
    /* With another memory operand, and without its write-back. A gather takes its index from
     * `zeros`. */
    void (*emit_redirected)(UbCode *code, const UbInstruction *instruction, UbPlace place,
                            UbRegister zeros);
    /* Whether that takes only one instruction. NULL where it always does. */
    bool (*reaches)(const UbInstruction *instruction, UbPlace place);
    /* With a register for the stack pointer. False if the two cannot be encoded together. */
    bool (*emit_with_stand_in)(UbCode *code, const UbInstruction *instruction, UbRegister stand_in);
    /* The registers that could take the place of the instruction's memory operand. */
    UbRegisters (*register_form_takes)(const UbInstruction *instruction);
    void (*emit_register_form)(UbCode *code, const UbInstruction *instruction, UbRegister reg);
} UbTarget;

extern const UbTarget ub_x86_64, ub_aarch64;

/* Ends with NULL. */
extern const UbTarget *const ub_targets[];

/* The one that ubound itself runs on. */
extern const UbTarget *const ub_host;

/* The one whose code is being read. It is the host until a file of another is opened, and then
 * nothing of the earlier one may be used any more. */
extern const UbTarget *ub_target;

/* Bytes that are no instruction give the shortest possible, with UB_HAZARD_UNDECODED. */
void ub_target_decode(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out);

static inline UbPlace ub_place_at(UbRegister base, int64_t displacement) {
    return (UbPlace){{base, UB_NO_REGISTER, UB_NO_REGISTER, 1, displacement}, NULL};
}

static inline UbPlace ub_place_in_frame(int offset) {
    return ub_place_at(ub_target->stack_pointer, offset);
}

static inline UbPlace ub_place_of(const UbInstruction *instruction) {
    return (UbPlace){instruction->memory, instruction};
}

#endif
