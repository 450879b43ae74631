#include "patcher/probe/look_ahead.h"

#include "patcher/probe/copy.h"
#include "ubound/array_names.h"
#include "ubound/backports.h"

enum { MOST_INSTRUCTIONS = 2000 };

static bool refuse(GError **error, const char *cause) {
    return ub_fail(error, UB_ERROR_REFUSED, "%s", cause);
}

static bool can_repeat(const UbInstruction *instruction) {
    UbRegisters stack = ub_register_bit(ub_target->stack_pointer);
    bool takes_stack_address =
        ((instruction->reads | instruction->writes) & stack) ||
        (!instruction->access_width && (ub_input_registers(instruction) & stack));
    return ub_can_move(instruction) && !instruction->hazard && !instruction->stack_change &&
           !takes_stack_address &&
           !ub_has_trait(instruction, UB_TRAIT_STORES | UB_TRAIT_ATOMIC | UB_TRAIT_GATHERS);
}

static bool add_instruction(UbLookAhead *plan, int index, GError **error);

/* Marks `*is_stale` if the value may be. */
static bool add_value(UbLookAhead *plan, UbUse use, bool *is_stale, GError **error) {
    const UbValue *value = ub_value(plan->values, use.value);
    if (ub_is_fixed_in(plan->values, plan->loop, use.value))
        return true;
    if (use.location >= UB_REGISTER_COUNT)
        return refuse(error, "keeps a part of the address in memory, as unoptimised code does");
    if (value->kind == UB_VALUE_RESULT) {
        bool is_added = add_instruction(plan, value->instruction, error);
        *is_stale |= plan->uses[value->instruction] == UB_AHEAD_STALE;
        return is_added;
    }
    if (value->block != plan->loop->header)
        return refuse(error, "has an address that depends on a branch");
    plan->variables |= ub_register_bit((UbRegister)use.location);
    if (!ub_find_step(plan->values, plan->loop, use.value, &plan->steps[use.location]))
        return refuse(error, "has an address that depends on the iteration before");
    plan->reads |= ub_register_bit(plan->steps[use.location].stride);
    return true;
}

static bool add_inputs(UbLookAhead *plan, int index, UbRegisters registers, bool with_cells,
                       bool *is_stale, GError **error) {
    plan->reads |= registers;
    for (int u = 0; u < plan->values->facts[index].use_count; u++) {
        UbUse use = *ub_use(plan->values, index, u);
        bool is_wanted = use.location < UB_REGISTER_COUNT
                             ? (registers & ub_register_bit((UbRegister)use.location)) != 0
                             : with_cells;
        if (is_wanted && !add_value(plan, use, is_stale, error))
            return false;
    }
    return true;
}

/* With a high half of 0, it traps only for a divisor that the loop would trap on too. */
static bool divides_any_value(const UbLookAhead *plan, int index) {
    const UbOperation *operation = &plan->values->function->instructions[index].operation;
    UbForm high = ub_operand_form(plan->values, index, &operation->left);
    int divisor = ub_operand_value(plan->values, index, &operation->right);
    return ub_form_is_constant(&high) && high.constant == 0 && divisor != UB_NONE &&
           ub_is_fixed_in(plan->values, plan->loop, divisor);
}

static bool add_instruction(UbLookAhead *plan, int index, GError **error) {
    const UbFunction *function = plan->values->function;
    const UbInstruction *instruction = &function->instructions[index];
    if (plan->uses[index] != UB_AHEAD_UNUSED)
        return true;
    if (!ub_runs_in_each_iteration(function, plan->loop, function->block_of[index]))
        return refuse(error, "works out the address only in some iterations");
    if (!can_repeat(instruction))
        return refuse(error, "works out the address by an instruction that cannot be run early");
    bool loads = ub_has_trait(instruction, UB_TRAIT_LOADS);
    bool traps = ub_has_trait(instruction, UB_TRAIT_DIVIDES | UB_TRAIT_FLOAT);
    bool has_stale_address = false, is_stale = false;
    if (!add_inputs(plan, index, ub_address_registers(&instruction->memory), false,
                    &has_stale_address, error) ||
        !add_inputs(plan, index, instruction->reads | instruction->keeps, true, &is_stale, error))
        return false;
    is_stale |= has_stale_address || (loads && ub_may_overwrite(plan->values, plan->loop, index));
    if ((loads && has_stale_address) ||
        (traps && is_stale &&
         !(ub_has_trait(instruction, UB_TRAIT_DIVIDES) && divides_any_value(plan, index))))
        return refuse(
            error, "stores to memory that the address may come from, so reading ahead might fault");
    plan->can_fault |= traps || (loads && !plan->values->facts[index].is_in_frame);
    plan->writes |= instruction->writes;
    plan->uses[index] = is_stale ? UB_AHEAD_STALE : UB_AHEAD_EXACT;
    return true;
}

static bool add_target(UbLookAhead *plan, int index, GError **error) {
    const UbInstruction *instruction = &plan->values->function->instructions[index];
    bool is_stale = false;
    if (ub_has_trait(instruction, UB_TRAIT_GATHERS))
        return refuse(error, "gathers the array with a vector instruction");
    plan->is_target[index] = add_inputs(plan, index, ub_address_registers(&instruction->memory),
                                        false, &is_stale, error);
    return plan->is_target[index];
}

static bool has_line_of(const UbLookAhead *plan, const UbIndices *targets, int index) {
    const UbForm *own = &plan->values->facts[index].address;
    for (int i = 0; i < targets->count; i++) {
        const UbForm *other = &plan->values->facts[targets->items[i]].address;
        if (ub_forms_differ_by_constant(own, other) &&
            ABS(ub_wrapping_difference(own->constant, other->constant)) < ub_target->line_size)
            return true;
    }
    return false;
}

/* An unrolled loop has the access several times. One that cannot be prefetched leaves the plan as
 * it was. */
static void add_like_targets(UbLookAhead *plan, int target) {
    const UbFunction *function = plan->values->function;
    UbSourcePlace place = ub_image_place(function->image, function->instructions[target].address);
    UbIndices targets = {0};
    ub_append_index(&targets, target);
    for (int i = 0; i < function->instruction_count; i++) {
        if (ub_loop_of(function, i) != plan->loop || !function->instructions[i].access_width ||
            ub_array_number(function, i) != ub_array_number(function, target) ||
            has_line_of(plan, &targets, i))
            continue;
        UbLookAhead before = *plan;
        g_autofree UbAheadUse *uses =
            ub_memdup(plan->uses, (size_t)function->instruction_count * sizeof *uses);
        if (!add_target(plan, i, NULL)) {
            *plan = before;
            memcpy(plan->uses, uses, (size_t)function->instruction_count * sizeof *uses);
            continue;
        }
        ub_append_index(&targets, i);
        plan->unrolling +=
            plan->can_fault &&
            ub_image_place(function->image, function->instructions[i].address).line == place.line;
    }
    g_free(targets.items);
}

bool ub_plan_look_ahead(const UbFunction *function, int target, UbLookAhead *plan, GError **error) {
    ub_function_recall_values(function);
    *plan = (UbLookAhead){function->values, ub_loop_of(function, target),
                          g_new0(UbAheadUse, function->instruction_count),
                          g_new0(bool, function->instruction_count), .unrolling = 1};
    if (!plan->loop)
        return refuse(error, "accesses the array in a function that it calls");
    if (plan->loop->has_side_entry || function->has_unknown_jump ||
        plan->loop->instruction_count > MOST_INSTRUCTIONS)
        return refuse(error, "has a shape that ubound cannot follow");
    if (!add_target(plan, target, error))
        return false;
    if (!plan->variables)
        return refuse(error, "does not move the address");
    add_like_targets(plan, target);
    return true;
}

void ub_look_ahead_clear(UbLookAhead *plan) {
    g_free(plan->uses);
    g_free(plan->is_target);
}
