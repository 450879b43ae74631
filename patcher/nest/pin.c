/* Pins the array loads whose real values the twin cannot do without. */
#include "patcher/flow/steering.h"
#include "patcher/nest/passes.h"

enum {
    REAL_FLOW = UB_EDGE_DATA | UB_EDGE_ADDRESS | UB_EDGE_SCALAR,
    SLOT_FLOW = UB_EDGE_DATA | UB_EDGE_SCALAR | UB_EDGE_ARRAY
};

/* Makes the nodes, and all that feeds them, work on real values. Empties the list. */
static void pin_sources(UbNest *nest, UbIndices *nodes, UbPin pin) {
    ub_add_sources(nest, nodes, REAL_FLOW);
    for (int i = 0; i < nodes->count; i++) {
        UbNode *node = &nest->graph->nodes[nodes->items[i]];
        UbReference *reference = ub_node_reference(nest, node);
        node->steers = true;
        if (ub_is_array_load(nest, reference)) {
            reference->role = UB_ROLE_PINNED;
            reference->pin = pin;
        } else if (reference && reference->scalar != UB_NONE && ub_loads(nest, reference)) {
            nest->scalars[reference->scalar].steers = true;
        }
    }
    g_clear_pointer(&nodes->items, g_free);
    nodes->count = 0;
}

/* For each node, whether a value from a slot would reach it. */
static uint8_t *find_slot_values(const UbNest *nest, unsigned kinds) {
    uint8_t *levels = g_new(uint8_t, nest->graph->node_count);
    for (int n = 0; n < nest->graph->node_count; n++)
        levels[n] = ub_is_array_load(nest, ub_node_reference(nest, &nest->graph->nodes[n]));
    ub_spread_levels(nest, levels, kinds);
    return levels;
}

static bool has_ordinary_exit(const UbFunction *function, const UbLoop *loop) {
    for (int i = 0; i < loop->blocks.count; i++) {
        int b = loop->blocks.items[i];
        const UbIndices *successors = &function->blocks[b].successors;
        if (ub_leaves_function(function, b))
            return true;
        for (int s = 0; s < successors->count; s++)
            if (!ub_loop_holds_block(function, loop, successors->items[s]) &&
                !function->blocks[successors->items[s]].never_returns)
                return true;
    }
    return false;
}

static bool takes_root(const UbFunction *function, int b, bool by_call) {
    for (int i = function->blocks[b].first; i <= function->blocks[b].last; i++)
        if (ub_has_trait(&function->instructions[i], UB_TRAIT_ROOT) &&
            ub_has_trait(&function->instructions[i], UB_TRAIT_MATH_CALL) == by_call)
            return true;
    return false;
}

int ub_error_side(const UbFunction *function, int b) {
    const UbBlock *block = &function->blocks[b];
    if (ub_last_instruction(function, b)->flow != UB_FLOW_BRANCH || block->successors.count != 2)
        return UB_NONE;
    for (int s = 0; s < 2; s++) {
        int side = block->successors.items[s], other = block->successors.items[!s];
        /* Where the program ends after the loop, every exit looks like an error path. */
        if (function->blocks[side].never_returns && has_ordinary_exit(function, block->loop))
            return side;
        /* Compilers take a root by an instruction, and call sqrt only to set errno. */
        if (takes_root(function, side, true) &&
            (takes_root(function, other, false) || takes_root(function, b, false)))
            return side;
    }
    return UB_NONE;
}

bool ub_is_guard(const UbNest *nest, int b) {
    return ub_error_side(nest->function, b) != UB_NONE;
}

static UbPin pin_of_sink(const UbNest *nest, const UbNode *node) {
    const UbInstruction *instruction = ub_node_instruction(nest, node);
    if (!instruction)
        return UB_PIN_NONE;
    if (instruction->flow == UB_FLOW_INDIRECT_JUMP ||
        (ub_has_trait(instruction, UB_TRAIT_LEAVES_CALLEE) && instruction->reads))
        return UB_PIN_JUMP;
    if (instruction->flow == UB_FLOW_BRANCH && !ub_is_guard(nest, node->block))
        return UB_PIN_BRANCH;
    return instruction->flow == UB_FLOW_CALL || instruction->hazard == UB_HAZARD_STRING ||
                   ub_has_trait(instruction, UB_TRAIT_TIME_VARIES | UB_TRAIT_BULK_CALL)
               ? UB_PIN_CALL
               : UB_PIN_NONE;
}

static void pin_control(UbNest *nest) {
    static const UbPin pins[] = {UB_PIN_JUMP, UB_PIN_BRANCH, UB_PIN_CALL};
    UbIndices sinks[G_N_ELEMENTS(pins)] = {0};
    for (int n = 0; n < nest->graph->node_count; n++) {
        UbPin pin = pin_of_sink(nest, &nest->graph->nodes[n]);
        for (size_t i = 0; pin != UB_PIN_NONE && i < G_N_ELEMENTS(pins); i++)
            if (pin == pins[i])
                ub_append_index(&sinks[i], n);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(pins); i++)
        pin_sources(nest, &sinks[i], pins[i]);
}

/* A slot would cut the chain from such a load to its next address. */
static void pin_address_chains(UbNest *nest) {
    g_autofree uint8_t *from_array = NULL;
    for (int n = 0; n < nest->graph->node_count; n++) {
        UbReference *reference = ub_node_reference(nest, &nest->graph->nodes[n]);
        if (!reference || reference->stride_kind < UB_STRIDE_INDIRECT)
            continue;
        if (!from_array)
            from_array = find_slot_values(nest, SLOT_FLOW | UB_EDGE_ADDRESS);
        UbIndices sources = {0};
        ub_add_inputs(nest, n, UB_EDGE_ADDRESS, &sources);
        bool is_indirect = false;
        for (int i = 0; i < sources.count; i++)
            is_indirect |= from_array[sources.items[i]];
        reference->stride_kind = is_indirect ? UB_STRIDE_INDIRECT : reference->stride_kind;
        bool may_chain = is_indirect && ub_is_array_load(nest, reference);
        if (may_chain)
            ub_add_sources(nest, &sources, SLOT_FLOW | UB_EDGE_ADDRESS);
        if (may_chain && ub_has_index(&sources, n))
            pin_sources(nest, &sources, UB_PIN_OWN_ADDRESS);
        g_free(sources.items);
    }
}

static void pin_scalar_addresses(UbNest *nest) {
    UbIndices sinks = {0};
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbReference *reference = ub_node_reference(nest, &nest->graph->nodes[n]);
        if (!reference || reference->scalar == UB_NONE ||
            ub_is_private(nest, &nest->scalars[reference->scalar]))
            continue;
        /* A mask decides which bytes are touched, so it is a part of the address. */
        bool is_masked = ub_has_trait(ub_reference_instruction(nest, reference), UB_TRAIT_MASKED);
        ub_add_inputs(nest, n, UB_EDGE_ADDRESS | (is_masked ? UB_EDGE_DATA : 0), &sinks);
    }
    pin_sources(nest, &sinks, UB_PIN_ADDRESS);
}

static void pin_what_later_code_needs(UbNest *nest) {
    UbValues *values = nest->function->values;
    const UbSteering *steering = ub_steering(values);
    UbIndices sinks = {0};
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbNode *node = &nest->graph->nodes[n];
        const UbReference *reference = ub_node_reference(nest, node);
        bool is_needed = node->phi != UB_NONE && ub_steers_outside(steering, node->phi, nest->loop);
        for (int i = 0; node->phi == UB_NONE && i < values->facts[node->instruction].result_count;
             i++)
            is_needed |= ub_steers_outside(
                steering, values->facts[node->instruction].first_result + i, nest->loop);
        if (reference && reference->scalar != UB_NONE && ub_stores(nest, reference) &&
            nest->scalars[reference->scalar].is_exposed)
            is_needed |= ub_steering_reader(steering, node->instruction, nest->loop) != UB_NONE;
        nest->graph->nodes[n].is_needed_later = is_needed;
        if (is_needed)
            ub_append_index(&sinks, n);
    }
    pin_sources(nest, &sinks, UB_PIN_LATER_CODE);
}

/* The high half of a dividend cannot overflow the quotient if it only extends the low half. */
static bool only_extends(const UbValues *values, int division, int high_half) {
    if (high_half == UB_NONE)
        return true;
    const UbValue *value = ub_value(values, high_half);
    if (ub_form_is_constant(&value->form))
        return true;
    if (value->kind != UB_VALUE_RESULT || values->facts[value->instruction].use_count != 1)
        return false;
    const UbInstruction *producer = &values->function->instructions[value->instruction];
    int low_half = ub_use(values, value->instruction, 0)->location;
    return !producer->access_width && low_half != value->location &&
           ub_value_read(values, division, low_half) != UB_NONE &&
           producer->operation.kind == UB_OPERATION_OTHER;
}

/* With real first values, a divisor made of nothing else is the first iteration's own. */
static bool divisor_repeats_first_iteration(UbNest *nest, int n, const uint8_t *from_array) {
    const UbValues *values = nest->function->values;
    const UbNode *division = &nest->graph->nodes[n];
    const UbOperation *operation = &ub_node_instruction(nest, division)->operation;
    int inputs[] = {ub_operand_value(values, division->instruction, &operation->right),
                    ub_operand_value(values, division->instruction, &operation->left)};
    const UbReference *operand = ub_node_reference(nest, division);
    if (operand && operand->scalar != UB_NONE && nest->scalars[operand->scalar].is_stored &&
        inputs[0] == UB_NONE)
        return false;
    UbIndices sources = {0};
    bool sees_slot = false, repeats = ub_surely_runs(nest, division->block);
    for (int i = 0; i < (only_extends(values, division->instruction, inputs[1]) ? 1 : 2); i++) {
        int source = inputs[i] == UB_NONE ? UB_NONE : ub_node_of_value(nest, inputs[i]);
        if (source != UB_NONE) {
            ub_append_index(&sources, source);
            sees_slot |= from_array[source];
        }
    }
    sees_slot |= ub_is_array_load(nest, operand);
    ub_add_sources(nest, &sources, SLOT_FLOW);
    for (int i = 0; i < sources.count; i++) {
        const UbNode *node = &nest->graph->nodes[sources.items[i]];
        const UbReference *reference = ub_node_reference(nest, node);
        repeats &= node->phi == UB_NONE &&
                   (!reference || reference->role == UB_ROLE_ARRAY ||
                    (reference->scalar != UB_NONE && !nest->scalars[reference->scalar].is_stored));
    }
    if (!sees_slot)
        pin_sources(nest, &sources, UB_PIN_DIVISION);
    g_free(sources.items);
    return repeats || !sees_slot;
}

/* A division traps on some values, and its time depends on them; so it gets real ones. */
static void provide_for_division(UbNest *nest, int n) {
    g_autofree uint8_t *from_array = find_slot_values(nest, SLOT_FLOW);
    UbIndices sources = {0};
    ub_append_index(&sources, n);
    bool can_sample = divisor_repeats_first_iteration(nest, n, from_array);
    ub_add_sources(nest, &sources, SLOT_FLOW);
    for (int i = 0; i < sources.count && can_sample; i++) {
        UbReference *reference = ub_node_reference(nest, &nest->graph->nodes[sources.items[i]]);
        if (ub_is_array_load(nest, reference))
            can_sample = reference->feeder == UB_NONE && ub_plan_first_value(nest, reference);
    }
    if (!can_sample) {
        sources.count = 1;
        pin_sources(nest, &sources, UB_PIN_DIVISION);
    }
    g_free(sources.items);
}

/* Slot values could fail a check, so the twin does not act on one that sees them. But loads that
 * stay may rely on the check, and then it needs real values. */
static void settle_guards(UbNest *nest) {
    g_autofree uint8_t *from_array = NULL;
    bool may_be_relied_on = ub_nest_count_role(nest, UB_ROLE_PINNED) > 0 ||
                            (nest->traits & (UB_TRAIT_DIVIDES | UB_TRAIT_BULK_CALL));
    UbIndices kept = {0};
    for (int i = 0; i < nest->loop->blocks.count; i++) {
        int b = nest->loop->blocks.items[i];
        if (!ub_is_guard(nest, b))
            continue;
        if (!from_array)
            from_array = find_slot_values(nest, SLOT_FLOW);
        int node = ub_node_of_instruction(nest, nest->function->blocks[b].last);
        bool goes_on = !nest->function->blocks[ub_error_side(nest->function, b)].never_returns;
        if (from_array[node] && (goes_on || !may_be_relied_on))
            ub_append_index(&nest->dropped_guards, b);
        else
            ub_append_index(&kept, node);
    }
    pin_sources(nest, &kept, UB_PIN_BRANCH);
}

static void pin_gathers_without_spare_vector(UbNest *nest) {
    if (ub_target->spare_vectors(nest->reads | nest->writes))
        return;
    UbIndices gathers = {0};
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbReference *reference = ub_node_reference(nest, &nest->graph->nodes[n]);
        if (ub_is_array_load(nest, reference) &&
            ub_has_trait(ub_reference_instruction(nest, reference), UB_TRAIT_GATHERS))
            ub_append_index(&gathers, n);
    }
    pin_sources(nest, &gathers, UB_PIN_NO_SPARE_VECTOR);
}

/* Repeated products of slot values may sink into denormals, which are slow. */
static void survey_floating_point(UbNest *nest) {
    const UbValues *values = nest->function->values;
    g_autofree uint8_t *is_carried = g_new0(uint8_t, nest->graph->node_count);
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbNode *node = &nest->graph->nodes[n];
        const UbReference *reference = ub_node_reference(nest, node);
        if (node->phi != UB_NONE)
            is_carried[n] = ub_value(values, node->phi)->location >= UB_REGISTER_COUNT ||
                            !(ub_register_bit((UbRegister)ub_value(values, node->phi)->location) &
                              ub_target->general);
        else if (reference)
            is_carried[n] =
                reference->feeder != UB_NONE ||
                (reference->scalar != UB_NONE && nest->scalars[reference->scalar].is_stored);
    }
    if (nest->traits & UB_TRAIT_SCALES)
        ub_spread_levels(nest, is_carried, SLOT_FLOW);
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbInstruction *instruction = ub_node_instruction(nest, &nest->graph->nodes[n]);
        nest->float_steers |= instruction && nest->graph->nodes[n].steers &&
                              ub_has_trait(instruction, UB_TRAIT_FLOAT);
        nest->may_drift |=
            instruction && is_carried[n] && ub_has_trait(instruction, UB_TRAIT_SCALES);
    }
}

void ub_pin_steering_loads(UbNest *nest) {
    pin_address_chains(nest);
    pin_control(nest);
    pin_scalar_addresses(nest);
    if (nest->traits & UB_TRAIT_GATHERS)
        pin_gathers_without_spare_vector(nest);
    if (nest->mode == UB_MODE_REPLACE)
        pin_what_later_code_needs(nest);
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbInstruction *instruction = ub_node_instruction(nest, &nest->graph->nodes[n]);
        if (instruction && ub_has_trait(instruction, UB_TRAIT_DIVIDES))
            provide_for_division(nest, n);
    }
    settle_guards(nest);
    survey_floating_point(nest);
}
