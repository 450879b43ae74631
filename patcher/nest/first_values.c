/* Some slots need the value that the loop itself would load first. The twin's prologue gets it by
 * running just the instructions that lead to its address. */
#include "patcher/nest/passes.h"

bool ub_surely_runs(const UbNest *nest, int block) {
    const UbFunction *function = nest->function;
    if (function->blocks[block].loop != nest->loop)
        return false;
    for (int i = 0; i < nest->loop->blocks.count; i++) {
        int b = nest->loop->blocks.items[i];
        const UbIndices *successors = &function->blocks[b].successors;
        bool ends_iteration = ub_leaves_function(function, b);
        for (int s = 0; s < successors->count; s++)
            ends_iteration |= successors->items[s] == nest->loop->header ||
                              !ub_loop_holds_block(function, nest->loop, successors->items[s]);
        if (ends_iteration && !ub_dominates(function, block, b))
            return false;
    }
    return true;
}

/* The prologue skips stores, so a load after one might get a pointer that is out of date. */
static bool follows_a_store(const UbNest *nest, const UbReference *load) {
    for (const UbReference *earlier = nest->references; earlier < load; earlier++)
        if (ub_stores(nest, earlier) && !ub_reference_facts(nest, earlier)->is_in_frame)
            return true;
    return nest->traits & UB_TRAIT_BULK_CALL;
}

static bool can_run_ahead(const UbNest *nest, const UbNode *node) {
    const UbInstruction *instruction = ub_node_instruction(nest, node);
    const UbReference *reference = ub_node_reference(nest, node);
    if (ub_has_trait(instruction, UB_TRAIT_DIVIDES | UB_TRAIT_MASKED | UB_TRAIT_GATHERS |
                                      UB_TRAIT_FLOAT | UB_TRAIT_BULK_CALL) ||
        (instruction->reads & ~(ub_target->general | ub_target->vectors)))
        return false;
    if (!reference || ub_reference_facts(nest, reference)->is_in_frame)
        return !reference || !ub_stores(nest, reference) ||
               ub_is_private(nest, &nest->scalars[reference->scalar]);
    bool is_stored = reference->scalar != UB_NONE ? nest->scalars[reference->scalar].is_stored
                                                  : reference->feeder != UB_NONE;
    return !is_stored && !ub_stores(nest, reference) && !follows_a_store(nest, reference);
}

/* The header's phis are the state at the entry, so the search ends there. */
static bool list_steps(const UbNest *nest, int target, UbIndices *steps) {
    UbIndices pending = {0};
    ub_add_inputs(nest, target, UB_EDGE_ADDRESS, &pending);
    bool is_possible = true;
    while (is_possible && pending.count > 0) {
        int n = pending.items[--pending.count];
        const UbNode *node = &nest->graph->nodes[n];
        if (node->phi != UB_NONE) {
            is_possible = node->block == nest->loop->header;
        } else if (!ub_has_index(steps, n)) {
            is_possible =
                nest->function->blocks[node->block].loop == nest->loop && can_run_ahead(nest, node);
            ub_append_index(steps, n);
            ub_add_inputs(nest, n, UB_EDGE_DATA | UB_EDGE_ADDRESS, &pending);
        }
    }
    g_free(pending.items);
    return is_possible;
}

bool ub_plan_first_value(UbNest *nest, UbReference *reference) {
    int target = ub_node_of_instruction(nest, reference->instruction);
    const UbInstruction *instruction = ub_reference_instruction(nest, reference);
    UbIndices steps = {0};
    bool is_possible = ub_surely_runs(nest, nest->graph->nodes[target].block) &&
                       !ub_has_trait(instruction, UB_TRAIT_MASKED | UB_TRAIT_GATHERS) &&
                       (reference->scalar != UB_NONE || !follows_a_store(nest, reference)) &&
                       list_steps(nest, target, &steps);
    for (int i = 0; is_possible && i < steps.count; i++) {
        const UbNode *node = &nest->graph->nodes[steps.items[i]];
        if (ub_is_array_load(nest, ub_node_reference(nest, node)))
            ub_node_reference(nest, node)->is_sampled = true;
        if (!ub_has_index(&nest->prologue, node->instruction))
            ub_append_index(&nest->prologue, node->instruction);
    }
    reference->is_sampled |= is_possible;
    g_free(steps.items);
    return is_possible;
}
