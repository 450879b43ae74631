/* The passes that make a UbFunction. function.c runs them in order. */
#ifndef PATCHER_FLOW_FLOW_H
#define PATCHER_FLOW_FLOW_H

#include "ubound/function.h"
#include "ubound/target.h"

/* A jump table in terms of instructions, which outlast the blocks while the graph still grows. */
typedef struct {
    int jump;
    UbJumpTable table; /* its targets are instructions */
} UbFoundTable;

/* Appends UbInstruction. */
void ub_decode_range(UbImage *image, UbRange range, GArray *instructions);
void ub_decode_routine(UbFunction *function);

void ub_describe_call(UbImage *image, UbInstruction *call);

/* From now on it only reads those registers, and writes those that a call may. */
void ub_treat_call_as_operation(UbInstruction *call, unsigned traits, UbRegisters reads);

/* An empty array of UbFoundTable. */
GArray *ub_found_tables_new(void);

/* `tables` holds UbFoundTable. Builds blocks and edges, orders them and finds dominators. */
void ub_build_graph(UbFunction *function, const GArray *tables);
void ub_order_blocks(UbFunction *function);
void ub_free_graph(UbFunction *function);

void ub_find_loops(UbFunction *function);

/* Where one of the loop's blocks stands in their list. */
int ub_position_in_loop(const UbLoop *loop, int block);

void ub_compute_liveness(UbFunction *function);

/* Adds the tables that the values reveal. Returns whether there were any. */
bool ub_find_jump_tables(const UbFunction *function, GArray *tables);

/* An array that holds UB_NONE throughout. The caller frees it. */
int *ub_new_unset_indices(int count);

void ub_append_index(UbIndices *indices, int index);
bool ub_has_index(const UbIndices *indices, int index);

static inline bool ub_dominates(const UbFunction *function, int above, int below) {
    const UbBlock *a = &function->blocks[above], *b = &function->blocks[below];
    return a->dominator_enter <= b->dominator_enter && b->dominator_leave <= a->dominator_leave;
}

/* The registers that are live just after an instruction. */
UbRegisters ub_live_after(const UbFunction *function, int instruction);

static inline const UbInstruction *ub_last_instruction(const UbFunction *function, int block) {
    return &function->instructions[function->blocks[block].last];
}

static inline const UbLoop *ub_loop_of(const UbFunction *function, int instruction) {
    return function->blocks[function->block_of[instruction]].loop;
}

/* Whether the store writes floating-point data and the load is one for integers. A compiler may
 * still fetch a floating-point number that way, which only its later use shows. */
static inline bool ub_types_differ(const UbInstruction *load, const UbInstruction *store) {
    return ub_has_trait(store, UB_TRAIT_STORES_FLOAT) && load->vector_width == 0 &&
           !ub_has_trait(load, UB_TRAIT_FLOAT) && !(load->writes & ub_target->float_stack);
}

/* Whether control may go from the block's end to code outside the function. */
bool ub_leaves_function(const UbFunction *function, int block);

#endif
