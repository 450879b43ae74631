/* The loop forest. A loop is a block that an edge leads back to, with all the blocks that lie on
 * a path from it to such an edge. Inner loops are found first and then count as one block. */
#include "patcher/flow/flow.h"

typedef struct {
    const UbFunction *function;
    int *enclosing; /* for each block, the header of the innermost loop that it does not head */
    int *outermost; /* union-find: the header of the largest loop found so far */
    bool *is_header, *has_side_entry;
    int *reached_from; /* the header from which the block was last seen to be reachable */
} Forest;

static int outermost(Forest *forest, int block) {
    while (forest->outermost[block] != block)
        block = forest->outermost[block] = forest->outermost[forest->outermost[block]];
    return block;
}

static bool is_back_edge(const UbFunction *function, int from, int to) {
    return function->blocks[from].order >= function->blocks[to].order;
}

/* Dominance settles what a header reaches, except in a loop with several entries. */
static void mark_reachable(Forest *forest, int header, int last_order) {
    const UbFunction *function = forest->function;
    forest->reached_from[header] = header;
    for (int i = function->blocks[header].order; i <= last_order; i++) {
        int b = function->order.items[i];
        const UbIndices *successors = &function->blocks[b].successors;
        for (int s = 0; forest->reached_from[b] == header && s < successors->count; s++)
            if (!is_back_edge(function, b, successors->items[s]))
                forest->reached_from[successors->items[s]] = header;
    }
}

static void collect_body(Forest *forest, int header, UbIndices *pending) {
    const UbFunction *function = forest->function;
    bool is_natural = true;
    const UbIndices *entries = &function->blocks[header].predecessors;
    for (int p = 0; p < entries->count; p++)
        if (is_back_edge(function, entries->items[p], header)) {
            ub_append_index(pending, entries->items[p]);
            is_natural &= ub_dominates(function, header, entries->items[p]);
        }
    forest->is_header[header] = pending->count > 0;
    forest->has_side_entry[header] = !is_natural;
    if (!is_natural)
        mark_reachable(forest, header, function->order.count - 1);
    while (pending->count > 0) {
        int b = pending->items[--pending->count];
        bool is_inside = is_natural || forest->reached_from[b] == header;
        int unit = outermost(forest, b);
        if (!is_inside || unit == header)
            continue;
        forest->enclosing[unit] = forest->outermost[unit] = header;
        const UbIndices *from = &function->blocks[unit].predecessors;
        for (int p = 0; p < from->count; p++)
            ub_append_index(pending, from->items[p]);
    }
}

static void number_loops(UbFunction *function, const Forest *forest) {
    /* Children in order of address, as lists; index block_count stands for the function. */
    int count = function->block_count;
    g_autofree int *first_child = ub_new_unset_indices(count + 1);
    g_autofree int *sibling = ub_new_unset_indices(count);
    for (int b = count - 1; b >= 0; b--)
        if (forest->is_header[b]) {
            int parent = forest->enclosing[b] == UB_NONE ? count : forest->enclosing[b];
            sibling[b] = first_child[parent];
            first_child[parent] = b;
            function->loop_count++;
        }
    function->loops = g_new0(UbLoop, function->loop_count);
    UbLoop *open = NULL;
    for (int made = 0; made < function->loop_count || open;) {
        int *next = &first_child[open ? open->header : count];
        if (*next == UB_NONE) {
            g_assert(open);
            open->last_descendant = made;
            open = (UbLoop *)open->parent;
            continue;
        }
        UbLoop *loop = &function->loops[made++];
        *loop = (UbLoop){.number = made,
                         .depth = open ? open->depth + 1 : 1,
                         .parent = open,
                         .header = *next,
                         .has_side_entry = forest->has_side_entry[*next]};
        function->blocks[*next].loop = open = loop;
        *next = sibling[*next];
    }
}

static void add_to_loops(UbFunction *function, int b) {
    const UbBlock *block = &function->blocks[b];
    int count = 0;
    for (int i = block->first; i <= block->last; i++)
        count += function->instructions[i].size > 0 &&
                 !ub_has_trait(&function->instructions[i], UB_TRAIT_NO_OPERATION);
    for (UbLoop *loop = (UbLoop *)block->loop; loop; loop = (UbLoop *)loop->parent) {
        ub_append_index(&loop->blocks, b);
        loop->instruction_count += count;
        if (ub_has_index(&block->successors, loop->header))
            ub_append_index(&loop->latches, b);
        for (int p = 0; b != loop->header && p < block->predecessors.count; p++)
            loop->has_side_entry |=
                !ub_loop_holds_block(function, loop, block->predecessors.items[p]);
    }
}

void ub_find_loops(UbFunction *function) {
    int count = function->block_count;
    g_autofree int *indices = ub_new_unset_indices(3 * count);
    g_autofree bool *marks = g_new0(bool, 2 * (size_t)count);
    Forest forest = {function, indices,       indices + count,
                     marks,    marks + count, indices + 2 * (size_t)count};
    for (int b = 0; b < count; b++)
        forest.outermost[b] = b;
    UbIndices pending = {0};
    for (int i = function->order.count - 1; i >= 0; i--)
        collect_body(&forest, function->order.items[i], &pending);
    g_free(pending.items);

    number_loops(function, &forest);
    for (int b = 0; b < count; b++)
        if (!forest.is_header[b] && forest.enclosing[b] != UB_NONE)
            function->blocks[b].loop = function->blocks[forest.enclosing[b]].loop;
    for (int b = 0; b < count; b++)
        add_to_loops(function, b);
}

int ub_position_in_loop(const UbLoop *loop, int block) {
    int low = 0, high = loop->blocks.count, without_gaps = block - loop->blocks.items[0];
    if (without_gaps >= 0 && without_gaps < high && loop->blocks.items[without_gaps] == block)
        return without_gaps;
    while (high - low > 1) {
        int middle = low + (high - low) / 2;
        *(loop->blocks.items[middle] <= block ? &low : &high) = middle;
    }
    return low;
}
