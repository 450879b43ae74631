/* New machine code, before it has an address. It becomes assembly text or bytes. */
#ifndef UBOUND_CODE_H
#define UBOUND_CODE_H

#include "ubound/function.h"

enum { UB_LONGEST_INSTRUCTION = 15, UB_HOOK_SIZE = 5, UB_LONGEST_HOOK = 7 };

typedef enum {
    UB_OP_INSTRUCTION,
    UB_OP_JUMP, /* to `label`, or else to `address`; it may have a condition */
    UB_OP_LABEL,
    UB_OP_PADDING /* gives the loop that starts at `label` its place in the cache lines */
} UbOpKind;

/* How far code that counts iterations has got, before an op. */
typedef struct {
    bool is_open;      /* a register holds a part of the count */
    bool has_borrowed; /* the program's value of that register is in memory */
} UbCountState;

typedef struct {
    UbOpKind kind;
    int origin; /* the function's instruction that it comes from, or UB_NONE */
    int label;
    int table;          /* the UbCodeTable that it loads from, or UB_NONE */
    uint64_t address;   /* in the image: a jump's target, or a PC-relative operand */
    const char *callee; /* a function of the C library that it calls, or NULL */
    int address_change; /* against the origin's memory operand */
    bool has_origin_address, is_pc_relative;
    bool is_changed;    /* it does not do just what its origin does */
    bool is_added;      /* a jump where its origin falls through */
    bool is_extra;      /* where another target would need none */
    bool is_table_base; /* it stands for what the entries of its table count from */
    bool is_conditional, is_call;
    int pushed; /* see UbCode */
    bool calls_address;
    UbCountState count_state;
    bool may_leave_frame; /* a store that is meant to */
    bool is_referenced;   /* a label that a jump or a table leads to; set by ub_code_lay_out */
    int offset, size;     /* final after ub_code_lay_out */
    uint8_t bytes[UB_LONGEST_INSTRUCTION];
    struct {
        int end_label;
        UbRange original;
        bool is_executed;
    } padding;
} UbOp;

/* A jump table's copy, which leads to new code. */
typedef struct {
    const UbJumpTable *original;
    UbIndices labels;
    int lowest_label; /* set by ub_code_lay_out */
    int offset;
} UbCodeTable;

typedef struct {
    const UbFunction *function;
    UbOp *ops;
    int length;
    GArray *tables;           /* UbCodeTable */
    GArray *labels;           /* int: the op that places each */
    int origin;               /* given to the ops that are added */
    UbCountState count_state; /* likewise */
    int pushed; /* bytes by which calls have lowered the stack pointer; places in the frame allow
                   for it */
    bool clears_upper; /* moves of vectors take the encoding with UB_TRAIT_CLEARS_UPPER */
    UbRegister spare;  /* may be changed to work out an address; or UB_NO_REGISTER */
    bool is_model; /* it will only be decoded, and a displacement may be left in `address_change` */
    int size;
} UbCode;

UbCode *ub_code_new(const UbFunction *function);
void ub_code_free(UbCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbCode, ub_code_free)

/* Valid until the next is added. */
UbOp *ub_code_add(UbCode *code, UbOpKind kind);

int ub_code_new_label(UbCode *code);
void ub_code_place_label(UbCode *code, int label);

/* The same, but takes the place of a jump to the label that was added just before. */
void ub_code_fall_into_label(UbCode *code, int label);

/* Byte for byte, with what it refers to. */
void ub_emit_copy(UbCode *code, const UbInstruction *instruction);

/* To an address of the image. */
void ub_emit_jump_out(UbCode *code, uint64_t address);

/* Keeps the code's `pushed` in step. */
void ub_emit_move_stack(UbCode *code, int bytes);

static inline UbOp *ub_code_op(const UbCode *code, int index) {
    return &code->ops[index];
}

static inline int ub_code_length(const UbCode *code) {
    return code->length;
}

static inline UbOp *ub_code_label(const UbCode *code, int label) {
    return ub_code_op(code, g_array_index(code->labels, int, label));
}

/* Sizes jumps and padding, for code that starts on a cache line. */
bool ub_code_lay_out(UbCode *code, GError **error);

/* Writes its `size` bytes, for an image that is loaded `bias` above its own addresses. It must have
 * no tables. False if something is out of reach from that address. */
bool ub_code_link(const UbCode *code, uint64_t address, uint64_t bias, uint8_t *bytes);

/* The next op that does something, for a thread at that offset in the code; NULL outside it. */
const UbOp *ub_code_op_at(const UbCode *code, uint64_t offset);

/* The jump that leads from a program's code to new code. */
void ub_encode_hook(uint64_t address, uint64_t target, uint8_t *bytes);

/* The same after that many prefixes, which do nothing but move its last bytes onto others. */
void ub_encode_padded_hook(uint64_t address, uint64_t target, unsigned padding, uint8_t *bytes);

/* What a hook can reach that replaces only the instruction of that size, whose bytes and the next
 * are given. Beyond a short instruction the hook's own bytes must be those that are there. */
UbRange ub_hook_targets(uint64_t address, unsigned size, const uint8_t *bytes);

#endif
