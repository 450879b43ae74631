/* Runs the passes that make a UbNest. */
#include "patcher/nest/passes.h"

/* Some passes compare every reference with every other. */
enum { MAX_INSTRUCTIONS = 10000, MAX_INNER_LOOPS = 200 };

/* These run for every nest, so that a refused one still shows its references. */
static void (*const analyses[])(UbNest *) = {
    ub_find_dependences,
    ub_link_nodes,
    ub_pin_steering_loads,
};

/* The first that fails gives the reason. */
static bool (*const checks[])(UbNest *, GError **) = {
    ub_check_shape,
    ub_check_references,
    ub_check_safety,
    ub_check_later_code,
};

static bool run_passes(UbNest *nest, GError **error) {
    ub_list_nodes(nest);
    ub_classify_references(nest);
    if (nest->loop->instruction_count > MAX_INSTRUCTIONS)
        return ub_fail(error, UB_ERROR_REFUSED, "has more than %d instructions", MAX_INSTRUCTIONS);
    if (nest->loop->last_descendant - nest->loop->number > MAX_INNER_LOOPS)
        return ub_fail(error, UB_ERROR_REFUSED, "holds more than %d loops", MAX_INNER_LOOPS);
    for (size_t i = 0; i < G_N_ELEMENTS(analyses); i++)
        analyses[i](nest);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (!checks[i](nest, error))
            return false;
    return true;
}

UbNest *ub_nest_analyze(const UbFunction *function, const UbLoop *loop, UbMode mode) {
    ub_function_recall_values(function);
    UbNest *nest = g_new0(UbNest, 1);
    nest->function = nest->own_function = function;
    nest->loop = nest->own_loop = loop;
    nest->mode = mode;
    g_autoptr(GError) error = NULL;
    if (!run_passes(nest, &error))
        nest->refusal = g_strdup(error->message);
    return nest;
}

void ub_nest_free(UbNest *nest) {
    if (!nest)
        return;
    g_free(nest->graph->edges);
    g_free(nest->graph->first_node);
    g_free(nest->graph->nodes);
    g_free(nest->graph);
    g_free(nest->prologue.items);
    g_free(nest->dropped_guards.items);
    g_free(nest->scalars);
    g_free(nest->references);
    g_free(nest->refusal);
    g_free(nest);
}

const UbReference *ub_nest_reference(const UbNest *nest, int instruction) {
    int node = ub_node_of_instruction(nest, instruction);
    return node == UB_NONE ? NULL : ub_node_reference(nest, &nest->graph->nodes[node]);
}

int ub_nest_count_role(const UbNest *nest, UbRole role) {
    int count = 0;
    for (int r = 0; r < nest->reference_count; r++)
        count += nest->references[r].role == role;
    return count;
}

bool ub_nest_has_arrays(const UbNest *nest) {
    return ub_nest_count_role(nest, UB_ROLE_ARRAY) > 0 || (nest->traits & UB_TRAIT_BULK_CALL);
}

const UbReference *ub_nest_first_pinned(const UbNest *nest) {
    for (int r = 0; r < nest->reference_count; r++)
        if (nest->references[r].role == UB_ROLE_PINNED && !nest->references[r].is_table)
            return &nest->references[r];
    return NULL;
}

bool ub_nest_cannot_miss(const UbNest *nest) {
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbInstruction *instruction = ub_node_instruction(nest, &nest->graph->nodes[n]);
        if (instruction &&
            (instruction->hazard ||
             ub_has_trait(instruction, UB_TRAIT_CALLS | UB_TRAIT_ATOMIC | UB_TRAIT_PREFETCHES)))
            return false;
    }
    for (int s = 0; s < nest->scalar_count; s++)
        if (!nest->scalars[s].is_in_frame && !nest->scalars[s].is_static)
            return false;
    return !ub_nest_has_arrays(nest) && !ub_nest_first_pinned(nest);
}

bool ub_nest_may_share(const UbNest *nest) {
    for (int s = 0; s < nest->scalar_count; s++) {
        const UbScalar *scalar = &nest->scalars[s];
        const UbFacts *use = ub_reference_facts(nest, &nest->references[scalar->lowest]);
        const UbSection *section =
            ub_image_section_at(nest->function->image, (uint64_t)use->address.constant);
        if (scalar->is_static && !(section && section->constant))
            return true;
    }
    return false;
}

const char *ub_role_name(UbRole role) {
    static const char *const names[] = {
        [UB_ROLE_ARRAY] = "array", [UB_ROLE_SCALAR] = "scalar", [UB_ROLE_PINNED] = "pinned"};
    return names[role];
}

const char *ub_pin_reason(UbPin pin) {
    static const char *const reasons[] = {
        [UB_PIN_JUMP] = "its value decides a jump",
        [UB_PIN_BRANCH] = "its value decides a branch",
        [UB_PIN_OWN_ADDRESS] = "its value feeds a chain of addresses",
        [UB_PIN_CALL] = "its value may reach a call or a count",
        [UB_PIN_ADDRESS] = "its value feeds an access that stays",
        [UB_PIN_DIVISION] = "its value reaches an integer division",
        [UB_PIN_LATER_CODE] = "its value steers code after the loop",
        [UB_PIN_NO_SPARE_VECTOR] = "no register is free to redirect the gather",
    };
    return reasons[pin];
}
