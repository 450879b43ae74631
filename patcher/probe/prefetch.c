#include "ubound/prefetch.h"

#include "patcher/probe/copy.h"
#include "patcher/probe/look_ahead.h"
#include "ubound/backports.h"
#include "ubound/stopper.h"

enum { WORD = 8 };

typedef struct {
    UbCode *code;
    const UbLookAhead *plan;
    const UbLoopEnd *end; /* NULL where the look-ahead cannot fault */
    int distance;
    UbRegisters dead;
    UbRegister scratch, limit;
    UbRegisters saved;
    int frame_bytes;
} Builder;

/* A caller may keep a value in any register that the function does not write. */
static UbRegisters find_dead_registers(const UbFunction *function, const UbLoop *loop) {
    const UbBlock *header = &function->blocks[loop->header];
    UbRegisters written = 0;
    for (int i = header->first; i <= header->last && ub_can_move(&function->instructions[i]); i++)
        written |= function->instructions[i].writes;
    return (written | ub_target->flags) & ~header->live_in;
}

static UbRegister take_scratch(const Builder *builder, UbRegisters *taken) {
    UbRegisters usable = ub_target->general & ~*taken;
    usable = usable & builder->dead ? usable & builder->dead : usable;
    UbRegister reg = usable ? ub_take_register(&usable) : UB_NO_REGISTER;
    *taken |= ub_register_bit(reg);
    return reg;
}

static bool has_fixed_stride(const UbLookAhead *plan) {
    for (UbRegisters left = plan->variables; left;)
        if (plan->steps[ub_take_register(&left)].stride != UB_NO_REGISTER)
            return true;
    return false;
}

static bool choose_registers(Builder *builder) {
    const UbLoopEnd *end = builder->end;
    UbRegisters changed = builder->plan->writes | builder->plan->variables | ub_target->flags;
    UbRegisters taken =
        (builder->plan->reads & ~builder->dead) | ub_register_bit(ub_target->stack_pointer);
    if (end)
        taken |=
            ub_register_bit(end->variable.reg) | ub_register_bit(end->limit.reg) |
            (end->limit.kind == UB_OPERAND_MEMORY ? ub_address_registers(&end->limit_load->memory)
                                                  : 0);
    if (end || has_fixed_stride(builder->plan)) {
        builder->scratch = take_scratch(builder, &taken);
        changed |= ub_register_bit(builder->scratch);
    }
    if (end && end->limit.kind != UB_OPERAND_REGISTER) {
        builder->limit = take_scratch(builder, &taken);
        changed |= ub_register_bit(builder->limit);
    }
    builder->saved = changed & ~builder->dead;
    builder->frame_bytes =
        builder->saved ? ub_target->red_zone + WORD * ub_count_registers(builder->saved) : 0;
    return builder->scratch != UB_NO_REGISTER && builder->limit != UB_NO_REGISTER &&
           !(builder->saved & ~ub_target->general);
}

static void move_stack(const Builder *builder, int bytes) {
    if (bytes != 0)
        ub_target->emit_offset(builder->code, ub_target->stack_pointer, ub_target->stack_pointer,
                               bytes, WORD);
}

static void move_saved(const Builder *builder, bool restores) {
    int offset = 0;
    for (UbRegisters left = builder->saved; left; offset += WORD) {
        UbRegister reg = ub_take_register(&left);
        if (restores)
            ub_target->emit_load(builder->code, reg, WORD, ub_place_in_frame(offset));
        else
            ub_target->emit_store(builder->code, ub_place_in_frame(offset), reg, WORD);
    }
}

static UbPlace place_of(const Builder *builder, const UbInstruction *instruction) {
    UbPlace place = ub_place_of(instruction);
    place.address.displacement +=
        place.address.base == ub_target->stack_pointer ? builder->frame_bytes : 0;
    return place;
}

/* Leaves unless the loop's test will pass in this iteration and in the next `distance`. */
static void emit_guard(const Builder *builder, int skip) {
    UbCode *code = builder->code;
    const UbLoopEnd *end = builder->end;
    int width = end->variable.width;
    UbRegister variable = builder->scratch;
    UbRegister limit = end->limit.kind == UB_OPERAND_REGISTER ? end->limit.reg : builder->limit;
    if (end->limit.kind == UB_OPERAND_MEMORY)
        ub_target->emit_load(code, limit, width, place_of(builder, end->limit_load));
    else if (end->limit.kind == UB_OPERAND_CONSTANT)
        ub_target->emit_constant(code, limit, (uint64_t)end->limit.constant);
    ub_target->emit_offset(code, variable, end->variable.reg, (int32_t)end->variable.constant,
                           width);
    if (end->is_ordered) {
        int stays = ub_code_new_label(code);
        ub_emit_compare(code, end->has_variable_left ? variable : limit,
                        end->has_variable_left ? limit : variable, width);
        ub_target->emit_branch(code, end->branch, end->stays_if_taken ? stays : skip);
        if (end->stays_if_taken)
            ub_target->emit_jump(code, skip);
        ub_code_place_label(code, stays);
    }
    ub_emit_branch_if_near(code, variable, limit, (int32_t)(end->step * builder->distance), width,
                           skip);
}

static void advance_variables(const Builder *builder) {
    for (UbRegisters left = builder->plan->variables; left;) {
        const UbOffset *step = &builder->plan->steps[ub_take_register(&left)];
        if (step->constant != 0)
            ub_target->emit_offset(builder->code, step->reg, step->reg,
                                   (int32_t)(step->constant * builder->distance), step->width);
        if (step->stride != UB_NO_REGISTER)
            ub_emit_add_multiple(builder->code, step->reg, step->stride,
                                 step->stride_sign * builder->distance, builder->scratch,
                                 step->width);
    }
}

static void emit_look_ahead(const Builder *builder) {
    const UbFunction *function = builder->code->function;
    for (int b = 0; b < function->order.count; b++) {
        const UbBlock *block = &function->blocks[function->order.items[b]];
        for (int i = block->first; i <= block->last; i++) {
            const UbInstruction *instruction = &function->instructions[i];
            if (builder->plan->is_target[i])
                ub_target->emit_prefetch(builder->code, place_of(builder, instruction), false);
            if (builder->plan->uses[i] == UB_AHEAD_UNUSED)
                continue;
            if (instruction->memory.base == ub_target->stack_pointer)
                ub_target->emit_redirected(builder->code, instruction,
                                           place_of(builder, instruction), UB_NO_REGISTER);
            else
                ub_target->emit_unchanged(builder->code, instruction);
        }
    }
}

static void emit_detour(const Builder *builder, int first, int count) {
    int skip = ub_code_new_label(builder->code);
    move_stack(builder, -builder->frame_bytes);
    move_saved(builder, false);
    if (builder->end)
        emit_guard(builder, skip);
    advance_variables(builder);
    emit_look_ahead(builder);
    ub_code_place_label(builder->code, skip);
    move_saved(builder, true);
    move_stack(builder, builder->frame_bytes);
    ub_emit_moved(builder->code, builder->code->function->instructions, first, first + count - 1);
}

UbPrefetch *ub_prefetch_new(const UbFunction *function, int instruction, int distance,
                            GError **error) {
    enum { FARTHEST = 127 }; /* so that a step times it has 32 bits */
    g_auto(UbLookAhead) plan;
    UbLoopEnd end;
    g_assert(distance > 0 && distance <= FARTHEST);
    if (!ub_plan_look_ahead(function, instruction, &plan, error) ||
        (plan.can_fault && !ub_find_loop_end(plan.values, plan.loop, &end, error)))
        return NULL;
    g_autoptr(UbCode) code = ub_code_new(function);
    Builder builder = {code, &plan, plan.can_fault ? &end : NULL, distance,
                       .dead = find_dead_registers(function, plan.loop)};
    const UbBlock *header = &function->blocks[plan.loop->header];
    const UbInstruction *first = &function->instructions[header->first];
    int count = ub_count_covered(first, header->last - header->first + 1);
    if (count == 0 || !choose_registers(&builder)) {
        ub_fail(error, UB_ERROR_REFUSED, "has no %s for a detour",
                count == 0 ? "room" : "registers");
        return NULL;
    }
    emit_detour(&builder, header->first, count);
    if (!ub_code_lay_out(code, error))
        return NULL;
    UbPrefetch prefetch = {g_steal_pointer(&code),
                           {first->address, ub_instruction_end(first + count - 1)},
                           plan.unrolling};
    return ub_memdup(&prefetch, sizeof prefetch);
}

void ub_prefetch_free(UbPrefetch *prefetch) {
    if (prefetch)
        ub_code_free(prefetch->code);
    g_free(prefetch);
}
