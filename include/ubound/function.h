/* One function's instructions, control-flow graph and loop forest.
 * Instructions and blocks are named by their index; UB_NONE is no index. */
#ifndef UBOUND_FUNCTION_H
#define UBOUND_FUNCTION_H

#include "ubound/image.h"
#include "ubound/instruction.h"

enum { UB_NONE = -1, UB_DEEPEST_CALL = 32 };

typedef struct {
    int *items;
    int count;
} UbIndices;

typedef struct UbLoop UbLoop;

struct UbLoop {
    int number;          /* from 1, outer loops first, then by address; the id is FUNCTION:NUMBER */
    int depth;           /* 1 for an outermost loop */
    int last_descendant; /* the loops inside it are those numbered up to this */
    const UbLoop *parent;
    int header;
    UbIndices blocks; /* by address, with those of inner loops */
    UbIndices latches;
    bool has_side_entry;         /* can be entered elsewhere than at its header */
    int instruction_count;       /* without no-operations */
    const UbInstruction *string; /* see ub_string_loop */
};

typedef struct {
    uint64_t address;
    uint64_t base; /* that the entries are relative to, or 0 */
    int entry_size, scale;
    bool is_unsigned;
    int base_source;   /* the instruction that gives the base, or UB_NONE */
    int load;          /* the instruction that reads the entry */
    UbIndices targets; /* a block for each entry; UB_NONE for one that cannot be reached */
} UbJumpTable;

static inline bool ub_is_narrow(const UbJumpTable *table) {
    return table->entry_size < (int)sizeof(int32_t);
}

typedef struct {
    int first, last; /* instructions */
    int next, taken; /* successors; UB_NONE where control stops or leaves the function */
    UbJumpTable *table;
    UbIndices successors, predecessors;
    int order;                            /* in reverse postorder; UB_NONE for padding */
    int dominator;                        /* immediate */
    int dominator_enter, dominator_leave; /* times of a walk over the dominator tree */
    bool is_root;          /* the function's entry, or code that no known edge reaches */
    bool has_unseen_entry; /* from code that no known edge reaches, such as a landing pad */
    bool never_returns;    /* every path from here ends in UB_FLOW_STOP */
    const UbLoop *loop;    /* innermost */
    UbRegisters live_in;
} UbBlock;

typedef struct UbValues UbValues;

/* Where an instruction comes from, in a function with copies of its callees. */
typedef struct {
    UbInstruction written;
    const UbRoutine *routine;
    int calls;                    /* in progress */
    int stack_depth, entry_depth; /* how far the real stack pointer is, and was at the entry, below
                                     the one that stands still */
    int loaded_base; /* with the offset, the address in the frame that it loads; or UB_NONE */
    int64_t loaded_offset;
} UbInstructionSource;

typedef struct {
    UbImage *image;
    const UbRoutine *routine;
    UbInstruction *instructions;
    int *block_of; /* for each instruction */
    int instruction_count;
    UbRegisters writes;
    int vector_width;      /* of its widest vector register */
    UbIndices part_starts; /* the first instruction of the body and of each cold part */
    UbBlock *blocks;
    int block_count;
    UbIndices order; /* blocks in reverse postorder */
    UbLoop *loops;   /* by number */
    int loop_count;
    bool has_unknown_jump;        /* an indirect jump that is neither a table nor a tail call */
    UbValues *values;             /* NULL without loops, until they are recalled */
    UbInstructionSource *sources; /* for each instruction; NULL unless it has copies of callees */
    GStringChunk *made_bytes;
} UbFunction;

/* As it stands in the image. */
static inline const UbInstruction *ub_written_instruction(const UbFunction *function, int index) {
    return function->sources ? &function->sources[index].written : &function->instructions[index];
}

/* Likewise, but the access for a write-back. */
static inline const UbInstruction *ub_whole_instruction(const UbFunction *function, int index) {
    return ub_written_instruction(function, index - (function->instructions[index].size == 0));
}

/* Never fails: what cannot be decoded becomes an instruction with a hazard. The image must
 * outlive the result. */
UbFunction *ub_function_analyze(UbImage *image, const UbRoutine *routine);

/* The same, but without values unless it needs them to find a jump table. */
UbFunction *ub_function_outline(UbImage *image, const UbRoutine *routine);
void ub_function_free(UbFunction *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbFunction, ub_function_free)

/* Values take most of a function's memory. They are worked out again when a nest needs them. */
void ub_function_forget_values(UbFunction *function);
void ub_function_recall_values(const UbFunction *function);

/* The instruction that holds the address, or UB_NONE. */
int ub_function_instruction_at(const UbFunction *function, uint64_t address);

/* The innermost loop that holds the address, or NULL. */
const UbLoop *ub_function_loop_at(const UbFunction *function, uint64_t address);

/* The linkage name of what a call reaches, or NULL. */
const char *ub_callee_name(UbImage *image, const UbInstruction *call);

/* A loop contains itself. `inner` may be NULL. */
static inline bool ub_loop_contains(const UbLoop *outer, const UbLoop *inner) {
    return inner && outer->number <= inner->number && inner->number <= outer->last_descendant;
}

static inline bool ub_loop_holds_block(const UbFunction *function, const UbLoop *loop, int block) {
    return block != UB_NONE && ub_loop_contains(loop, function->blocks[block].loop);
}

static inline bool ub_loop_is_innermost(const UbLoop *loop) {
    return loop->last_descendant == loop->number;
}

/* A repeated string instruction as a loop of its own, which is not in the forest. It has the number
 * of the loop around it, or 0, and no blocks. The caller frees it. */
UbLoop *ub_string_loop(const UbFunction *function, int instruction);

/* Such as "kernel:1", demangled. The caller frees it. */
char *ub_loop_id(const UbFunction *function, const UbLoop *loop);

/* Whether the compiler made it from an OpenMP construct in another function. */
bool ub_is_outlined(const UbRoutine *routine);

/* The name of that function, or NULL. */
const char *ub_parent_of_region(UbImage *image, const UbRoutine *routine);

/* As ub_image_place, but in such a routine it names the function with the construct. */
UbSourcePlace ub_written_place(UbImage *image, uint64_t address);

/* Of the instruction that stands for the loop in the debug information. */
uint64_t ub_loop_address(const UbFunction *function, const UbLoop *loop);

/* Where the loop statement was written. The line alone is cheaper. */
UbSourcePlace ub_loop_line(const UbFunction *function, const UbLoop *loop);
UbSourcePlace ub_loop_place(const UbFunction *function, const UbLoop *loop);

#endif
