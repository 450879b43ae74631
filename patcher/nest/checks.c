/* Refuses the nests of which no twin can be made, whatever their data. */
#include "patcher/flow/steering.h"
#include "patcher/nest/passes.h"

static const char *const hazard_reasons[] = {
    [UB_HAZARD_SYSTEM_CALL] = "makes system calls",
    [UB_HAZARD_STRING] = "holds a string instruction",
    [UB_HAZARD_SPIN] = "waits for another thread",
    [UB_HAZARD_HIDDEN_ACCESS] = "holds an access that cannot be redirected",
    [UB_HAZARD_SIDE_EFFECT] = "holds an instruction with side effects",
    [UB_HAZARD_UNDECODED] = "holds bytes that cannot be decoded",
    [UB_HAZARD_STACK] = "uses the stack in a way that cannot be followed",
};

bool ub_refuse_at(const UbNest *nest, int instruction, const char *reason, GError **error) {
    g_autofree char *text = ub_target->instruction_text(&nest->function->instructions[instruction]);
    return ub_fail(error, UB_ERROR_REFUSED, "%s (%s)", reason, text);
}

static bool refuse_call(const UbNest *nest, const UbInstruction *call, GError **error) {
    const char *name = ub_callee_name(nest->function->image, call);
    g_autofree char *readable = name ? ub_demangle(name) : g_strdup("a function through a pointer");
    return ub_fail(error, UB_ERROR_REFUSED, "calls %s", readable);
}

static bool check_instruction(const UbNest *nest, int index, GError **error) {
    const UbInstruction *instruction = &nest->function->instructions[index];
    const UbBlock *block = &nest->function->blocks[nest->function->block_of[index]];
    if (instruction->hazard)
        return ub_refuse_at(nest, index, hazard_reasons[instruction->hazard], error);
    if (instruction->writes & ub_register_bit(ub_target->stack_pointer))
        return ub_refuse_at(nest, index, "moves the stack pointer", error);
    if (nest->mode == UB_MODE_REPLACE && index == block->last &&
        ub_leaves_function(nest->function, nest->function->block_of[index]))
        return block->next == UB_NONE && instruction->flow != UB_FLOW_JUMP &&
                       instruction->flow != UB_FLOW_INDIRECT_JUMP
                   ? ub_fail(error, UB_ERROR_REFUSED, "has no code after it; add a line with 'ret'")
                   : ub_refuse_at(nest, index, "may end in a tail call", error);
    if (instruction->flow == UB_FLOW_INDIRECT_JUMP &&
        (!block->table || ub_node_of_instruction(nest, block->table->load) == UB_NONE))
        return ub_refuse_at(nest, index, "jumps to an address chosen before the loop", error);
    return true;
}

/* A twin that runs apart is started again and again, and has no library to call. */
static bool check_can_restart(const UbNest *nest, GError **error) {
    if (nest->traits & UB_TRAIT_MATH_CALL)
        return ub_fail(error, UB_ERROR_REFUSED, "calls the maths library");
    if (((nest->reads | nest->writes) & ub_target->float_stack) ||
        (nest->function->blocks[nest->loop->header].live_in & ub_target->flags))
        return ub_fail(error, UB_ERROR_REFUSED, "carries state that its twin cannot set again");
    for (int r = 0; r < nest->reference_count; r++) {
        const UbReference *reference = &nest->references[r];
        const UbScalar *scalar =
            reference->scalar == UB_NONE ? NULL : &nest->scalars[reference->scalar];
        if (reference->is_table)
            return ub_fail(error, UB_ERROR_REFUSED, "jumps through a table");
        if (scalar && scalar->steers && scalar->is_stored && !scalar->is_in_frame &&
            !scalar->is_global)
            return ub_fail(error, UB_ERROR_REFUSED,
                           "is steered by a variable that it changes through a pointer");
    }
    return true;
}

bool ub_check_shape(UbNest *nest, GError **error) {
    const UbFunction *function = nest->function;
    for (int n = 0; n < nest->graph->node_count; n++) {
        int at = nest->graph->nodes[n].instruction;
        if (at != UB_NONE && function->instructions[at].flow == UB_FLOW_CALL)
            return refuse_call(nest, &function->instructions[at], error);
    }
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbNode *node = &nest->graph->nodes[n];
        if (node->phi == UB_NONE && !check_instruction(nest, node->instruction, error))
            return false;
        if (nest->mode == UB_MODE_REPLACE && node->block != nest->loop->header &&
            function->blocks[node->block].has_unseen_entry)
            return ub_fail(error, UB_ERROR_REFUSED, "may be entered by an exception handler");
    }
    if (nest->mode == UB_MODE_APART && !check_can_restart(nest, error))
        return false;
    if (nest->loop->has_side_entry)
        return ub_fail(error, UB_ERROR_REFUSED, "is entered at more than one place");
    if (nest->mode == UB_MODE_REPLACE && function->has_unknown_jump)
        return ub_fail(error, UB_ERROR_REFUSED,
                       "its function jumps to computed addresses; patch it without --replace");
    return true;
}

/* A private copy of a scalar that steers must start with the real value. */
static bool plan_scalar_copy(UbNest *nest, int index) {
    for (int r = 0; r < nest->reference_count; r++) {
        UbReference *reference = &nest->references[r];
        if (reference->scalar != index)
            continue;
        /* Only the first access comes before every store to the copy. */
        return ub_reference_instruction(nest, reference)->access_width ==
                   nest->scalars[index].size &&
               ub_plan_first_value(nest, reference);
    }
    return false;
}

static bool check_reference(UbNest *nest, const UbReference *reference, GError **error) {
    const UbInstruction *instruction = ub_reference_instruction(nest, reference);
    bool steers = nest->graph->nodes[ub_node_of_instruction(nest, reference->instruction)].steers ||
                  (reference->scalar != UB_NONE && nest->scalars[reference->scalar].steers);
    if (ub_has_trait(instruction, UB_TRAIT_ATOMIC) && steers)
        return ub_refuse_at(nest, reference->instruction, "synchronises with other threads", error);
    if (reference->role == UB_ROLE_PINNED && ub_stores(nest, reference))
        return ub_refuse_at(nest, reference->instruction,
                            "is steered by an element that it updates in place", error);
    if (ub_has_trait(instruction, UB_TRAIT_GATHERS) && reference->role == UB_ROLE_ARRAY &&
        !ub_target->spare_vectors(nest->reads | nest->writes))
        return ub_refuse_at(nest, reference->instruction,
                            "leaves no register free to redirect its scatter", error);
    return true;
}

bool ub_check_references(UbNest *nest, GError **error) {
    for (int r = 0; r < nest->reference_count; r++)
        if (!check_reference(nest, &nest->references[r], error))
            return false;
    for (int s = 0; s < nest->scalar_count; s++) {
        const UbScalar *scalar = &nest->scalars[s];
        int instruction = nest->references[scalar->lowest].instruction;
        if (scalar->is_in_frame || scalar->is_global || !ub_is_private(nest, scalar))
            continue;
        if (nest->mode == UB_MODE_REPLACE)
            return ub_refuse_at(nest, instruction, "reaches its frame at a computed place", error);
        if ((scalar->steers || scalar->uses_stack_pointer) && !plan_scalar_copy(nest, s))
            return ub_refuse_at(nest, instruction,
                                "is steered by a variable that cannot be copied beforehand", error);
    }
    return true;
}

static int later_call_into_file(const UbNest *nest) {
    const UbFunction *function = nest->function;
    for (int i = 0; i < function->instruction_count; i++) {
        const UbInstruction *at = &function->instructions[i];
        bool may_call =
            at->flow == UB_FLOW_CALL ||
            (at->flow == UB_FLOW_JUMP && function->blocks[function->block_of[i]].taken == UB_NONE);
        if (may_call && ub_may_follow(function, nest->loop, i) &&
            ub_image_routine_at(function->image, at->target))
            return i;
    }
    return UB_NONE;
}

bool ub_check_later_code(UbNest *nest, GError **error) {
    if (nest->mode != UB_MODE_REPLACE)
        return true;
    const UbSteering *steering = ub_steering(nest->function->values);
    bool stores_integers = false;
    for (int r = 0; r < nest->reference_count; r++) {
        const UbReference *store = &nest->references[r];
        if (store->role != UB_ROLE_ARRAY || !ub_stores(nest, store))
            continue;
        int reader = ub_steering_reader(steering, store->instruction, nest->loop);
        if (reader != UB_NONE)
            return ub_refuse_at(nest, reader, "later code is steered by what it stores", error);
        stores_integers |= !(nest->traits & UB_TRAIT_FLOAT) ||
                           !ub_reference_instruction(nest, store)->vector_width;
    }
    int call = stores_integers ? later_call_into_file(nest) : UB_NONE;
    if (call == UB_NONE)
        return true;
    g_autofree char *callee = ub_demangle(
        ub_image_routine_at(nest->function->image, nest->function->instructions[call].target)
            ->name);
    return ub_fail(error, UB_ERROR_REFUSED, "the later call of %s may be steered by what it stores",
                   callee);
}
