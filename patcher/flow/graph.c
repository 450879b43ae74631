/* Cuts the instructions into blocks and joins them by edges. */
#include "patcher/flow/flow.h"

#include "ubound/backports.h"
#include "ubound/growing.h"

int *ub_new_unset_indices(int count) {
    int *indices = g_new(int, count);
    for (int i = 0; i < count; i++)
        indices[i] = UB_NONE;
    return indices;
}

void ub_append_index(UbIndices *indices, int index) {
    indices->items = ub_with_room(indices->items, indices->count, sizeof(int), 8);
    indices->items[indices->count++] = index;
}

bool ub_has_index(const UbIndices *indices, int index) {
    for (int i = 0; i < indices->count; i++)
        if (indices->items[i] == index)
            return true;
    return false;
}

static int branch_target(UbFunction *function, UbInstruction *branch) {
    if (branch->flow != UB_FLOW_BRANCH && branch->flow != UB_FLOW_JUMP)
        return UB_NONE;
    int target = ub_function_instruction_at(function, branch->target);
    if (target != UB_NONE && function->instructions[target].address != branch->target)
        branch->hazard = UB_HAZARD_UNDECODED; /* into the middle of an instruction */
    return target;
}

static bool *find_block_starts(UbFunction *function, const GArray *tables) {
    bool *starts = g_new0(bool, function->instruction_count + 1);
    for (int i = 0; i < function->part_starts.count; i++)
        starts[function->part_starts.items[i]] = true;
    bool is_padding = false;
    for (int i = 0; i < function->instruction_count; i++) {
        UbInstruction *at = &function->instructions[i];
        /* Code after the padding after a jump is a block, though no known edge may reach it. */
        if (is_padding && !ub_has_trait(at, UB_TRAIT_NO_OPERATION)) {
            starts[i] = true;
            is_padding = false;
        }
        if (at->flow != UB_FLOW_NEXT && at->flow != UB_FLOW_CALL) {
            starts[i + 1] = true;
            is_padding = at->flow != UB_FLOW_BRANCH;
        }
        int target = branch_target(function, at);
        if (target != UB_NONE)
            starts[target] = true;
    }
    for (guint t = 0; t < tables->len; t++) {
        const UbIndices *targets = &g_array_index(tables, UbFoundTable, t).table.targets;
        for (int i = 0; i < targets->count; i++)
            if (targets->items[i] != UB_NONE)
                starts[targets->items[i]] = true;
    }
    return starts;
}

static void add_successor(UbBlock *block, int successor) {
    if (successor != UB_NONE && !ub_has_index(&block->successors, successor))
        ub_append_index(&block->successors, successor);
}

static void link_block(UbFunction *function, UbBlock *block) {
    UbInstruction *last = &function->instructions[block->last];
    bool goes_on =
        last->flow == UB_FLOW_NEXT || last->flow == UB_FLOW_BRANCH || last->flow == UB_FLOW_CALL;
    bool has_next = block->last + 1 < function->instruction_count &&
                    last[1].address == ub_instruction_end(last);
    if (last->flow == UB_FLOW_CALL && !has_next)
        last->flow = UB_FLOW_STOP;
    if (goes_on && has_next)
        block->next = function->block_of[block->last + 1];
    int target = branch_target(function, last);
    if (target != UB_NONE)
        block->taken = function->block_of[target];
    add_successor(block, block->next);
    add_successor(block, block->taken);
}

static void link_table(UbFunction *function, const UbFoundTable *found) {
    UbBlock *block = &function->blocks[function->block_of[found->jump]];
    block->table = ub_memdup(&found->table, sizeof found->table);
    block->table->targets = (UbIndices){0};
    for (int i = 0; i < found->table.targets.count; i++) {
        int instruction = found->table.targets.items[i];
        int target = instruction == UB_NONE ? UB_NONE : function->block_of[instruction];
        ub_append_index(&block->table->targets, target);
        add_successor(block, target);
    }
}

bool ub_leaves_function(const UbFunction *function, int index) {
    const UbBlock *block = &function->blocks[index];
    switch (function->instructions[block->last].flow) {
    case UB_FLOW_STOP:
        return false;
    case UB_FLOW_RETURN:
        return true;
    case UB_FLOW_INDIRECT_JUMP:
        return block->table == NULL;
    case UB_FLOW_JUMP:
        return block->taken == UB_NONE;
    case UB_FLOW_BRANCH:
        return block->taken == UB_NONE || block->next == UB_NONE;
    default:
        return block->next == UB_NONE;
    }
}

/* A block in a cycle is never marked: an endless loop is not an error path. */
static void mark_error_paths(UbFunction *function) {
    for (int i = function->order.count - 1; i >= 0; i--) {
        UbBlock *block = &function->blocks[function->order.items[i]];
        bool never_returns = !ub_leaves_function(function, function->order.items[i]);
        for (int s = 0; s < block->successors.count; s++)
            never_returns &= function->blocks[block->successors.items[s]].never_returns;
        block->never_returns = never_returns;
    }
}

void ub_build_graph(UbFunction *function, const GArray *tables) {
    g_autofree bool *starts = find_block_starts(function, tables);
    function->block_of = g_new(int, function->instruction_count);
    for (int i = 0; i < function->instruction_count; i++) {
        function->block_count += starts[i];
        function->block_of[i] = function->block_count - 1;
    }
    function->blocks = g_new0(UbBlock, function->block_count);
    for (int i = 0; i < function->instruction_count; i++) {
        UbBlock *block = &function->blocks[function->block_of[i]];
        if (starts[i])
            *block = (UbBlock){.first = i,
                               .next = UB_NONE,
                               .taken = UB_NONE,
                               .order = UB_NONE,
                               .dominator = UB_NONE};
        block->last = i;
    }
    for (int b = 0; b < function->block_count; b++)
        link_block(function, &function->blocks[b]);
    for (guint t = 0; t < tables->len; t++)
        link_table(function, &g_array_index(tables, UbFoundTable, t));
    ub_order_blocks(function);
    mark_error_paths(function);
}

void ub_free_graph(UbFunction *function) {
    for (int b = 0; b < function->block_count; b++) {
        UbBlock *block = &function->blocks[b];
        g_free(block->successors.items);
        g_free(block->predecessors.items);
        if (block->table)
            g_free(block->table->targets.items);
        g_free(block->table);
    }
    for (int i = 0; i < function->loop_count; i++) {
        g_free(function->loops[i].blocks.items);
        g_free(function->loops[i].latches.items);
    }
    g_clear_pointer(&function->blocks, g_free);
    g_clear_pointer(&function->block_of, g_free);
    g_clear_pointer(&function->loops, g_free);
    g_clear_pointer(&function->order.items, g_free);
    function->block_count = function->loop_count = function->order.count = 0;
}
