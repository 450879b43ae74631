/* Orders the blocks and finds their dominators (Cooper, Harvey and Kennedy, 2001).
 *
 * Code that no known edge reaches, such as an exception's landing pad, starts a tree of its own.
 * Its edges into earlier trees count as no predecessors, so that they cannot break up the loops
 * there; the blocks that they enter are marked instead. */
#include "patcher/flow/flow.h"

typedef struct {
    int block, next_edge;
} Visit;

static bool is_padding(const UbFunction *function, const UbBlock *block) {
    for (int i = block->first; i <= block->last; i++)
        if (!ub_has_trait(&function->instructions[i], UB_TRAIT_NO_OPERATION))
            return false;
    return true;
}

static void order_tree(UbFunction *function, int root, int *tree_of, Visit *stack) {
    int first = function->order.count, depth = 0;
    stack[depth++] = (Visit){root, 0};
    tree_of[root] = root;
    while (depth > 0) {
        Visit *top = &stack[depth - 1];
        const UbIndices *successors = &function->blocks[top->block].successors;
        if (top->next_edge == successors->count) {
            ub_append_index(&function->order, stack[--depth].block);
            continue;
        }
        int successor = successors->items[top->next_edge++];
        if (tree_of[successor] == UB_NONE) {
            tree_of[successor] = root;
            stack[depth++] = (Visit){successor, 0};
        }
        if (tree_of[successor] == root)
            ub_append_index(&function->blocks[successor].predecessors, top->block);
        else
            function->blocks[successor].has_unseen_entry = true;
    }
    int *order = function->order.items;
    for (int low = first, high = function->order.count - 1; low < high; low++, high--) {
        int swapped = order[low];
        order[low] = order[high];
        order[high] = swapped;
    }
    function->blocks[root].is_root = true;
}

static int common_dominator(const UbBlock *blocks, int a, int b) {
    while (a != b)
        if (blocks[a].order > blocks[b].order)
            a = blocks[a].dominator;
        else
            b = blocks[b].dominator;
    return a;
}

static void find_dominators(UbFunction *function) {
    UbBlock *blocks = function->blocks;
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < function->order.count; i++) {
            UbBlock *block = &blocks[function->order.items[i]];
            int dominator = UB_NONE;
            for (int p = 0; !block->is_root && p < block->predecessors.count; p++) {
                int from = block->predecessors.items[p];
                if (blocks[from].is_root || blocks[from].dominator != UB_NONE)
                    dominator =
                        dominator == UB_NONE ? from : common_dominator(blocks, from, dominator);
            }
            changed |= dominator != block->dominator;
            block->dominator = dominator;
        }
    }
}

/* Gives each block an interval that holds those of the blocks it dominates. */
static void number_dominator_tree(UbFunction *function) {
    g_autofree int *size = g_new0(int, function->block_count);
    g_autofree int *next_free = g_new0(int, function->block_count);
    for (int i = function->order.count - 1; i >= 0; i--) {
        int b = function->order.items[i];
        size[b]++;
        if (!function->blocks[b].is_root)
            size[function->blocks[b].dominator] += size[b];
    }
    int next_root = 0;
    for (int i = 0; i < function->order.count; i++) {
        int b = function->order.items[i];
        UbBlock *block = &function->blocks[b];
        int *next = block->is_root ? &next_root : &next_free[block->dominator];
        block->dominator_enter = *next;
        block->dominator_leave = *next += size[b];
        next_free[b] = block->dominator_enter + 1;
    }
}

void ub_order_blocks(UbFunction *function) {
    g_autofree int *tree_of = ub_new_unset_indices(function->block_count);
    g_autofree Visit *stack = g_new(Visit, function->block_count);
    for (int b = 0; b < function->block_count; b++)
        if (tree_of[b] == UB_NONE && (b == 0 || !is_padding(function, &function->blocks[b])))
            order_tree(function, b, tree_of, stack);
    for (int i = 0; i < function->order.count; i++)
        function->blocks[function->order.items[i]].order = i;
    find_dominators(function);
    number_dominator_tree(function);
}
