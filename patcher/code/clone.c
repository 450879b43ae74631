#include "patcher/code/clone.h"

#include "patcher/flow/flow.h"
#include "ubound/nest.h"

typedef struct {
    UbClone *clone;
    UbCode *code;
    const UbFunction *function;
    const UbIndices *blocks;
    int first_label; /* of one for each block of each copy */
    int copy;
    int *end_labels; /* of each padded loop of this copy, by number within the nest */
} Cloner;

static int label_of(const Cloner *cloner, int block, int copy) {
    return cloner->first_label + copy * cloner->blocks->count +
           ub_position_in_loop(cloner->clone->loop, block);
}

static int edge_label(const Cloner *cloner, int from, int to) {
    const UbClone *clone = cloner->clone;
    if (!ub_loop_holds_block(cloner->function, clone->loop, to))
        return clone->exit_label(clone->context, from, to);
    const UbLoop *loop = cloner->function->blocks[to].loop;
    bool advances = loop->header == to && ub_loop_holds_block(cloner->function, loop, from) &&
                    ub_has_index(&clone->advancing_loops, loop->number);
    return label_of(cloner, to, (cloner->copy + advances) % clone->copies);
}

static UbOp *last_op(const Cloner *cloner) {
    return ub_code_op(cloner->code, ub_code_length(cloner->code) - 1);
}

void ub_lead_to_table(UbCode *code, int table, int first_op) {
    const UbJumpTable *original = g_array_index(code->tables, UbCodeTable, table).original;
    for (int i = first_op; i < ub_code_length(code); i++) {
        UbOp *op = ub_code_op(code, i);
        bool is_base = ub_is_narrow(original) && op->origin == original->base_source;
        if (op->has_origin_address && (op->origin == original->load || is_base)) {
            op->table = table;
            op->is_table_base = is_base;
            op->is_changed = true;
        }
    }
}

static void copy_table(Cloner *cloner, int b, int first_op) {
    const UbJumpTable *original = cloner->function->blocks[b].table;
    UbCodeTable table = {.original = original};
    for (int i = 0; i < original->targets.count; i++) {
        int to = original->targets.items[i];
        ub_append_index(&table.labels, to == UB_NONE ? label_of(cloner, b, cloner->copy)
                                                     : edge_label(cloner, b, to));
    }
    g_array_append_val(cloner->code->tables, table);
    ub_lead_to_table(cloner->code, (int)cloner->code->tables->len - 1, first_op);
}

static void emit_branch(Cloner *cloner, int b) {
    const UbBlock *block = &cloner->function->blocks[b];
    int label = edge_label(cloner, b, block->taken);
    const UbInstruction *branch = ub_last_instruction(cloner->function, b);
    bool leaves = !ub_loop_holds_block(cloner->function, cloner->clone->loop, block->taken);
    if (branch == cloner->clone->limit_branch)
        ub_emit_branch_on_equality(cloner->code, leaves, label);
    else
        ub_target->emit_branch(cloner->code, branch, label);
    last_op(cloner)->is_changed = leaves || label != label_of(cloner, block->taken, cloner->copy);
}

static void emit_fall_through(Cloner *cloner, int position, int to) {
    int label = edge_label(cloner, cloner->blocks->items[position], to);
    bool follows = position + 1 < cloner->blocks->count &&
                   label == label_of(cloner, cloner->blocks->items[position + 1], cloner->copy);
    if (follows)
        return;
    ub_target->emit_jump(cloner->code, label);
    last_op(cloner)->is_added = true;
}

static void end_block(Cloner *cloner, int position) {
    int b = cloner->blocks->items[position];
    const UbBlock *block = &cloner->function->blocks[b];
    UbFlow flow = ub_last_instruction(cloner->function, b)->flow;
    cloner->code->origin = block->last;
    if (ub_has_index(&cloner->clone->dropped_guards, b)) {
        if (ub_error_side(cloner->function, b) == block->taken) {
            ub_target->emit_idle_branch(cloner->code, edge_label(cloner, b, block->next));
            emit_fall_through(cloner, position, block->next);
        } else {
            ub_target->emit_jump(cloner->code, edge_label(cloner, b, block->taken));
        }
        return;
    }
    if (ub_has_trait(ub_last_instruction(cloner->function, b), UB_TRAIT_LEAVES_CALLEE)) {
        ub_target->emit_return(cloner->code, ub_written_instruction(cloner->function, block->last));
    } else if (ub_has_trait(ub_last_instruction(cloner->function, b), UB_TRAIT_ENTERS_CALLEE)) {
        ub_target->emit_call(cloner->code, edge_label(cloner, b, block->taken));
        emit_fall_through(cloner, position, b + 1);
    } else if (flow == UB_FLOW_BRANCH || flow == UB_FLOW_JUMP) {
        emit_branch(cloner, b);
    }
    if (flow == UB_FLOW_BRANCH || flow == UB_FLOW_NEXT)
        emit_fall_through(cloner, position, block->next);
}

static bool is_in_same_routine(const UbFunction *function, int block, int other) {
    return !function->sources || function->sources[function->blocks[block].first].routine ==
                                     function->sources[function->blocks[other].first].routine;
}

/* An innermost loop's blocks up to the first gap; what lies beyond is rarely run, or a callee. */
static int end_of_main_run(const UbFunction *function, const UbLoop *loop) {
    int last = 0;
    while (last + 1 < loop->blocks.count &&
           loop->blocks.items[last + 1] == loop->blocks.items[last] + 1 &&
           is_in_same_routine(function, loop->blocks.items[0], loop->blocks.items[last + 1]))
        last++;
    return loop->blocks.items[last];
}

static void add_padding(Cloner *cloner, const UbLoop *loop, bool is_executed) {
    const UbFunction *function = cloner->function;
    int first = loop->blocks.items[0];
    int end_label = ub_code_new_label(cloner->code);
    cloner->end_labels[loop->number - cloner->clone->loop->number] = end_label;
    UbOp *op = ub_code_add(cloner->code, UB_OP_PADDING);
    op->label = label_of(cloner, first, cloner->copy);
    op->padding.end_label = end_label;
    op->padding.is_executed = is_executed;
    op->padding.original =
        (UbRange){ub_written_instruction(function, function->blocks[first].first)->address,
                  ub_instruction_end(ub_written_instruction(
                      function, function->blocks[end_of_main_run(function, loop)].last))};
}

static const UbLoop *first_innermost(const Cloner *cloner) {
    for (int i = 0;; i++) {
        const UbLoop *loop = cloner->function->blocks[cloner->blocks->items[i]].loop;
        if (ub_loop_is_innermost(loop))
            return loop;
    }
}

static bool emit_instructions(Cloner *cloner, int b, GError **error) {
    const UbBlock *block = &cloner->function->blocks[b];
    bool keeps_padding =
        ub_loop_is_innermost(block->loop) || (cloner->clone->in_place && cloner->copy == 0);
    for (int i = block->first; i <= block->last; i++) {
        const UbInstruction *instruction = &cloner->function->instructions[i];
        if (instruction->flow == UB_FLOW_BRANCH || instruction->flow == UB_FLOW_JUMP ||
            (ub_has_trait(instruction, UB_TRAIT_NO_OPERATION) && !keeps_padding))
            continue;
        cloner->code->origin = i;
        if (!cloner->clone->emit_instruction(cloner->clone->context, i, cloner->copy, error))
            return false;
    }
    return true;
}

static bool emit_block(Cloner *cloner, int position, const UbLoop *leading, GError **error) {
    int b = cloner->blocks->items[position];
    const UbBlock *block = &cloner->function->blocks[b];
    bool is_innermost = ub_loop_is_innermost(block->loop);
    cloner->code->origin = block->first;
    if (is_innermost && block->loop != leading && b == block->loop->blocks.items[0])
        add_padding(cloner, block->loop, true);
    ub_code_place_label(cloner->code, label_of(cloner, b, cloner->copy));
    if (b == cloner->clone->loop->header && cloner->clone->start_iteration)
        cloner->clone->start_iteration(cloner->clone->context);
    if (!emit_instructions(cloner, b, error))
        return false;
    end_block(cloner, position);
    if (is_innermost && b == end_of_main_run(cloner->function, block->loop)) {
        /* A jump out is no part of the loop. */
        bool leaves = last_op(cloner)->is_added &&
                      !ub_loop_holds_block(cloner->function, block->loop, block->next);
        UbOp jump = *last_op(cloner);
        cloner->code->length -= leaves;
        ub_code_place_label(cloner->code,
                            cloner->end_labels[block->loop->number - cloner->clone->loop->number]);
        if (leaves)
            *ub_code_add(cloner->code, jump.kind) = jump;
    }
    return true;
}

static bool emit_copy(Cloner *cloner, GError **error) {
    int first_op = ub_code_length(cloner->code);
    const UbLoop *leading = first_innermost(cloner);
    add_padding(cloner, leading, false);
    for (int position = 0; position < cloner->blocks->count; position++)
        if (!emit_block(cloner, position, leading, error))
            return false;
    for (int position = 0; position < cloner->blocks->count; position++)
        if (cloner->function->blocks[cloner->blocks->items[position]].table)
            copy_table(cloner, cloner->blocks->items[position], first_op);
    cloner->code->origin = UB_NONE;
    return true;
}

bool ub_clone_nest(UbClone *clone, GError **error) {
    const UbLoop *loop = clone->loop;
    g_autofree int *end_labels = g_new(int, loop->last_descendant - loop->number + 1);
    Cloner cloner = {clone,
                     clone->code,
                     clone->code->function,
                     &loop->blocks,
                     (int)clone->code->labels->len,
                     .end_labels = end_labels};
    for (int i = 0; i < clone->copies * loop->blocks.count; i++)
        ub_code_new_label(clone->code);
    clone->header = label_of(&cloner, loop->header, 0);
    for (; cloner.copy < clone->copies; cloner.copy++) {
        if (!emit_copy(&cloner, error))
            return false;
        if (cloner.copy == 0)
            clone->first_copy_end = ub_code_length(clone->code);
    }
    return true;
}
