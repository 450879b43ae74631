/* Decides what a variant makes of each instruction. What steers the twin is left alone, so every
 * variant takes the path that the plain twin takes. */
#include "patcher/twin/builder.h"
#include "ubound/balance.h"

enum {
    REAL_FLOW = UB_EDGE_DATA | UB_EDGE_ADDRESS | UB_EDGE_SCALAR,
    CHAIN_FLOW = UB_EDGE_DATA | UB_EDGE_SCALAR | UB_EDGE_ARRAY
};

static UbInstructionClass class_of(const UbInstruction *instruction) {
    if (ub_has_trait(instruction, UB_TRAIT_DIVIDES))
        return UB_CLASS_INTEGER_DIVISION;
    if (ub_has_trait(instruction, UB_TRAIT_FLOAT_DIVIDES | UB_TRAIT_ROOT))
        return UB_CLASS_FLOAT_DIVISION;
    return ub_has_trait(instruction, UB_TRAIT_MATH_CALL) || ub_float_operations(instruction) > 0
               ? UB_CLASS_FLOAT
               : UB_CLASS_OTHER;
}

/* For each node, whether the twin's path, its count or its prologue depends on it. */
static bool *find_needed(const UbBuilder *builder) {
    const UbNest *nest = builder->nest;
    const UbCounting *counting = builder->options->counting;
    UbRegisters counter =
        counting && counting->kind != UB_COUNT_IN_MEMORY ? ub_register_bit(counting->reg) : 0;
    UbIndices nodes = {0};
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbNode *node = &nest->graph->nodes[n];
        const UbInstruction *instruction = ub_node_instruction(nest, node);
        if (node->steers || (instruction && (instruction->writes & counter)))
            ub_append_index(&nodes, n);
    }
    ub_add_sources(nest, &nodes, REAL_FLOW);
    for (int i = 0; i < nest->prologue.count; i++)
        ub_append_index(&nodes, ub_node_of_instruction(nest, nest->prologue.items[i]));
    bool *is_needed = g_new0(bool, nest->graph->node_count);
    for (int i = 0; i < nodes.count; i++)
        is_needed[nodes.items[i]] = true;
    g_free(nodes.items);
    return is_needed;
}

static bool may_be_overwritten(const UbNest *nest, const UbReference *load) {
    for (int r = 0; r < nest->reference_count; r++) {
        const UbReference *store = &nest->references[r];
        bool is_hidden = store->scalar != UB_NONE && !nest->scalars[store->scalar].is_exposed;
        if (ub_stores(nest, store) && !is_hidden &&
            !ub_types_differ(ub_reference_instruction(nest, load),
                             ub_reference_instruction(nest, store)))
            return true;
    }
    return false;
}

/* Whether the node gives in the twin what it gives in the loop, provided that its inputs do. */
static bool is_faithful(const UbNest *nest, const UbNode *node) {
    if (node->phi != UB_NONE) {
        bool is_header = nest->function->blocks[node->block].loop->header == node->block;
        return !ub_phi_form(nest->function->values, node->phi, is_header).too_long;
    }
    const UbInstruction *instruction = ub_node_instruction(nest, node);
    const UbReference *reference = ub_node_reference(nest, node);
    if (class_of(instruction) != UB_CLASS_OTHER || ub_has_trait(instruction, UB_TRAIT_FLOAT))
        return false;
    if (!reference || reference->scalar == UB_NONE)
        return !reference;
    return !nest->scalars[reference->scalar].is_exposed || !may_be_overwritten(nest, reference);
}

/* Whether the loop itself makes every access that the twin would make here. */
static bool is_safe_to_load(const UbNest *nest, int n) {
    const UbNode *node = &nest->graph->nodes[n];
    const UbInstruction *instruction = ub_node_instruction(nest, node);
    if (nest->dropped_guards.count > 0 || nest->assumes_fixed_bounds ||
        !ub_is_steady(nest, node->block) || ub_has_trait(instruction, UB_TRAIT_MASKED) ||
        (instruction->reads & ub_register_bit(ub_target->stack_pointer)))
        return false;
    UbIndices sources = {0};
    ub_add_inputs(nest, n, UB_EDGE_ADDRESS, &sources);
    ub_add_sources(nest, &sources, REAL_FLOW);
    bool is_safe = true;
    for (int i = 0; i < sources.count && is_safe; i++)
        is_safe = is_faithful(nest, &nest->graph->nodes[sources.items[i]]);
    g_free(sources.items);
    return is_safe;
}

static UbAccessTarget target_that_misses(const UbNest *nest, int n) {
    const UbReference *reference = ub_node_reference(nest, &nest->graph->nodes[n]);
    if (!reference || reference->role != UB_ROLE_ARRAY ||
        (reference->stride_kind != UB_STRIDE_CONSTANT && reference->stride_kind != UB_STRIDE_FIXED))
        return UB_TARGET_USUAL;
    return !ub_stores(nest, reference) && is_safe_to_load(nest, n) ? UB_TARGET_REAL
                                                                   : UB_TARGET_PREFETCH;
}

static bool feeds_itself(const UbNest *nest, int n) {
    UbIndices sources = {0};
    ub_add_inputs(nest, n, CHAIN_FLOW, &sources);
    ub_add_sources(nest, &sources, CHAIN_FLOW);
    bool feeds = ub_has_index(&sources, n);
    g_free(sources.items);
    return feeds;
}

/* Whether the value comes from the iteration before, and is no induction variable. */
static bool is_carried(const UbNest *nest, int value, const bool *is_needed) {
    UbValues *values = nest->function->values;
    int n = ub_node_of_value(nest, value);
    if (n == UB_NONE || nest->graph->nodes[n].phi != value || is_needed[n])
        return false;
    int block = nest->graph->nodes[n].block;
    const UbLoop *loop = nest->function->blocks[block].loop;
    UbForm form = ub_value(values, value)->form;
    return loop->header == block && ub_form_step(values, &form, loop).too_long;
}

static void break_chain(UbBuilder *builder, int n, const bool *is_needed) {
    const UbNest *nest = builder->nest;
    const UbValues *values = nest->function->values;
    const UbNode *node = &nest->graph->nodes[n];
    const UbReference *reference = ub_node_reference(nest, node);
    const UbScalar *scalar =
        reference && reference->scalar != UB_NONE ? &nest->scalars[reference->scalar] : NULL;
    bool through_memory =
        scalar ? scalar->is_stored && !scalar->is_in_frame
               : reference && reference->feeder != UB_NONE && reference->distance > 0;
    UbRegisters carried = 0;
    for (int i = 0; i < values->facts[node->instruction].use_count; i++) {
        UbUse use = *ub_use(values, node->instruction, i);
        if (!is_carried(nest, use.value, is_needed))
            continue;
        if (use.location < UB_REGISTER_COUNT)
            carried |= ub_register_bit((UbRegister)use.location);
        else
            through_memory = true;
    }
    const UbInstruction *instruction = ub_node_instruction(nest, node);
    carried &= instruction->reads & (ub_target->general | ub_target->vectors);
    through_memory &= ub_has_trait(instruction, UB_TRAIT_LOADS);
    if ((!carried && !through_memory) || !feeds_itself(nest, n))
        return;
    builder->treatments[n].reset = carried;
    builder->treatments[n].target = through_memory ? UB_TARGET_UNCHAINED : UB_TARGET_USUAL;
    builder->has_unchained_cells |= through_memory;
}

bool ub_plan_treatments(UbBuilder *builder, GError **error) {
    const UbNest *nest = builder->nest;
    const UbVariant *variant = builder->options->variant;
    if (variant->is_bound)
        return true;
    if ((nest->reads | nest->writes) & ub_target->float_stack)
        return ub_fail(error, UB_ERROR_REFUSED,
                       "uses the floating-point stack, which variant %s would upset",
                       variant->name);
    g_autofree bool *is_needed = find_needed(builder);
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbInstruction *instruction = ub_node_instruction(nest, &nest->graph->nodes[n]);
        if (!instruction || is_needed[n])
            continue;
        builder->treatments[n].action = variant->action[class_of(instruction)];
        if (variant->keeps_misses && nest->mode != UB_MODE_APART)
            builder->treatments[n].target = target_that_misses(nest, n);
        if (variant->breaks_chains)
            break_chain(builder, n, is_needed);
    }
    return true;
}
