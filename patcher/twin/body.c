/* What each instruction of a nest becomes in its twin. */
#include "patcher/twin/builder.h"

/* The twin's stack pointer points into its own frame, so another register stands in for it. */
static bool emit_with_real_stack(UbBuilder *builder, int index, GError **error) {
    const UbInstruction *instruction = &builder->nest->function->instructions[index];
    UbRegister helper = ub_helper_register(builder, UB_HELPER_STACK_POINTER);
    if (helper != UB_NO_REGISTER &&
        ub_target->emit_with_stand_in(builder->code, instruction, helper))
        return true;
    UbScratch scratch = ub_take_scratch(builder, ub_dead_around(builder, index),
                                        ub_input_registers(instruction) | instruction->writes);
    ub_target->emit_load(builder->code, scratch.reg, UB_WORD,
                         ub_place_in_frame(builder->frame.link));
    if (instruction->flow != UB_FLOW_NEXT ||
        !ub_target->emit_with_stand_in(builder->code, instruction, scratch.reg))
        return ub_refuse_at(builder->nest, index, "leaves no register for its stack pointer",
                            error);
    ub_return_scratch(builder, scratch);
    return true;
}

/* On one slot, such an instruction would wait for its own last store in every iteration. */
static void emit_read_modify_write(UbBuilder *builder, const UbReference *reference, int load_slot,
                                   int store_slot) {
    const UbInstruction *instruction = ub_reference_instruction(builder->nest, reference);
    UbPlace from = ub_place_in_frame(load_slot), to = ub_place_in_frame(store_slot);
    UbRegister temporary = ub_target->register_form_takes(instruction) == ub_target->general
                               ? ub_temporary_for(builder, reference->instruction)
                               : UB_NO_REGISTER;
    if (temporary != UB_NO_REGISTER) {
        /* A narrower load would merge with the temporary's last value, and so wait for it. */
        ub_target->emit_load(builder->code, temporary,
                             reference->feeder == UB_NONE ? MAX(instruction->access_width, 4)
                                                          : instruction->access_width,
                             from);
        ub_target->emit_register_form(builder->code, instruction, temporary);
        ub_target->emit_store(builder->code, to, temporary, instruction->access_width);
        return;
    }
    ub_emit_access(builder, reference->instruction, from, UB_NO_REGISTER);
    if (reference->feeder == UB_NONE && !ub_has_trait(instruction, UB_TRAIT_ATOMIC))
        ub_target->emit_store(builder->code, from, ub_target->stack_pointer,
                              instruction->access_width);
}

static bool try_register(UbBuilder *builder, const UbReference *reference) {
    const UbNest *nest = builder->nest;
    const UbInstruction *instruction = ub_reference_instruction(nest, reference);
    bool needs_memory = reference->feeder != UB_NONE || reference->is_sampled ||
                        builder->slots[reference - nest->references].ring_step;
    UbRegisters takes = needs_memory ? 0 : ub_target->register_form_takes(instruction);
    if (!takes)
        return false;
    bool stores = ub_stores(nest, reference);
    UbRegister reg;
    if (takes == ub_target->general)
        reg = stores ? ub_temporary_for(builder, reference->instruction)
                     : ub_helper_register(builder, UB_HELPER_GENERAL_SOURCE);
    else
        reg = ub_helper_register(builder, stores ? UB_HELPER_VECTOR_SINK : UB_HELPER_VECTOR_SOURCE);
    if (reg != UB_NO_REGISTER)
        ub_target->emit_register_form(builder->code, instruction, reg);
    return reg != UB_NO_REGISTER;
}

static void emit_array_access(UbBuilder *builder, const UbReference *reference, int copy) {
    const UbNest *nest = builder->nest;
    bool loads = ub_loads(nest, reference), stores = ub_stores(nest, reference);
    if (builder->options->variant->prefers_registers && try_register(builder, reference)) {
        builder->slots[reference - nest->references].is_in_register = true;
        return;
    }
    if (loads && stores) {
        emit_read_modify_write(builder, reference, ub_load_slot(builder, reference, copy),
                               ub_store_slot(builder, reference, copy));
        return;
    }
    int slot =
        stores ? ub_store_slot(builder, reference, copy) : ub_load_slot(builder, reference, copy);
    ub_emit_access(builder, reference->instruction, ub_place_in_frame(slot),
                   builder->helpers[UB_HELPER_ZEROS]);
}

static UbPlace place_of_scalar_access(const UbBuilder *builder, const UbReference *reference) {
    const UbNest *nest = builder->nest;
    if (reference->scalar == UB_NONE || !ub_is_private(nest, &nest->scalars[reference->scalar]))
        return ub_place_of(ub_reference_instruction(nest, reference));
    return ub_place_in_frame(builder->cells[reference->scalar] +
                             ub_offset_in_scalar(nest, reference));
}

/* An access that stays as it is makes its own write-back. */
static void emit_unchanged(UbBuilder *builder, int index) {
    const UbInstruction *instruction = &builder->nest->function->instructions[index];
    bool is_done =
        instruction->size == 0 && (builder->written_back == index ||
                                   builder->is_idle[ub_node_of_instruction(builder->nest, index)]);
    if (!is_done)
        ub_target->emit_unchanged(builder->code, instruction);
    builder->written_back = ub_has_trait(instruction, UB_TRAIT_WRITES_BACK) ? index + 1 : UB_NONE;
}

static bool emit_kept(UbBuilder *builder, int index, int copy, GError **error) {
    const UbNest *nest = builder->nest;
    const UbInstruction *instruction = &nest->function->instructions[index];
    const UbReference *reference = ub_nest_reference(nest, index);
    UbRegisters stack_pointer = ub_register_bit(ub_target->stack_pointer);
    bool is_private = reference && reference->scalar != UB_NONE &&
                      ub_is_private(nest, &nest->scalars[reference->scalar]);
    bool is_array = reference && reference->role == UB_ROLE_ARRAY;
    if ((is_private || is_array) && (instruction->reads & stack_pointer))
        return ub_refuse_at(nest, index, "keeps its stack pointer in memory", error);
    if (ub_has_trait(instruction, UB_TRAIT_BULK_CALL))
        ub_target->emit_bulk_call(builder->code, instruction, &builder->bulk);
    else if (ub_has_trait(instruction, UB_TRAIT_MATH_CALL))
        ub_target->emit_library_call(builder->code, instruction);
    else if (is_array)
        emit_array_access(builder, reference, copy);
    else if (is_private)
        ub_emit_access(builder, index, place_of_scalar_access(builder, reference), UB_NO_REGISTER);
    else if (ub_input_registers(instruction) & stack_pointer)
        return emit_with_real_stack(builder, index, error);
    else if (ub_is_out_of_reach(builder, index))
        return ub_emit_from_afar(builder, index, error);
    else
        emit_unchanged(builder, index);
    return true;
}

/* False for an array on the stack, if no register is free to stand for the stack pointer. */
static bool find_real_place(UbBuilder *builder, const UbInstruction *instruction, UbPlace *place) {
    *place = ub_place_of(instruction);
    if (place->address.base != ub_target->stack_pointer)
        return true;
    place->address.base = ub_helper_register(builder, UB_HELPER_STACK_POINTER);
    return place->address.base != UB_NO_REGISTER;
}

/* The result must still be written, or its readers would wait for an earlier iteration's value. */
static void emit_without_operation(UbBuilder *builder, const UbInstruction *instruction,
                                   const UbPlace *operand) {
    bool is_vector = instruction->vector_width > 0;
    UbRegisters results =
        instruction->writes & (is_vector ? ub_target->vectors : ub_target->general);
    UbRegisters sources = instruction->reads & ub_target->vectors;
    if (!results || ub_has_trait(instruction, UB_TRAIT_MATH_CALL))
        return;
    UbRegister result = ub_take_register(&results);
    if (operand && (!is_vector || instruction->access_width >= sizeof(float)))
        ub_target->emit_load(builder->code, result, instruction->access_width, *operand);
    else if (is_vector && sources && !(sources & ub_register_bit(result)))
        ub_target->emit_copy_vector(builder->code, result, ub_take_register(&sources),
                                    instruction->vector_width);
}

static bool emit_treated_access(UbBuilder *builder, const UbReference *reference,
                                UbTreatment treatment, int copy, GError **error) {
    const UbNest *nest = builder->nest;
    const UbInstruction *instruction = ub_reference_instruction(nest, reference);
    UbPlace place = ub_place_in_frame(builder->unchained_load);
    if (treatment.target != UB_TARGET_UNCHAINED && treatment.target != UB_TARGET_USUAL &&
        !find_real_place(builder, instruction, &place))
        treatment.target = UB_TARGET_USUAL;
    if (treatment.target == UB_TARGET_PREFETCH) {
        builder->code->spare =
            ub_target->reaches ? ub_temporary_for(builder, reference->instruction) : UB_NO_REGISTER;
        ub_target->emit_prefetch(builder->code, place, ub_stores(nest, reference));
        builder->code->spare = UB_NO_REGISTER;
        if (!ub_loads(nest, reference))
            return true;
        treatment.target = UB_TARGET_USUAL;
    }
    if (treatment.target == UB_TARGET_USUAL && treatment.action == UB_KEEP)
        return emit_kept(builder, reference->instruction, copy, error);
    if (treatment.target == UB_TARGET_USUAL)
        place = reference->role == UB_ROLE_ARRAY
                    ? ub_place_in_frame(ub_load_slot(builder, reference, copy))
                    : place_of_scalar_access(builder, reference);
    if (treatment.action == UB_DROP_OPERATION)
        emit_without_operation(builder, instruction, &place);
    else if (ub_stores(nest, reference))
        emit_read_modify_write(builder, reference, builder->unchained_load,
                               builder->unchained_store);
    else
        ub_emit_access(builder, reference->instruction, place, UB_NO_REGISTER);
    return true;
}

static bool is_changed(UbTreatment treatment) {
    return treatment.action != UB_KEEP || treatment.reset;
}

bool ub_emit_twin_instruction(UbBuilder *builder, int index, int copy, GError **error) {
    const UbReference *reference = ub_nest_reference(builder->nest, index);
    int node = ub_node_of_instruction(builder->nest, index);
    UbTreatment treatment = node == UB_NONE ? (UbTreatment){0} : builder->treatments[node];
    const UbInstruction *instruction = &builder->nest->function->instructions[index];
    if (instruction->size > 0)
        builder->written_back = UB_NONE;
    if (treatment.action == UB_DROP && !ub_has_trait(instruction, UB_TRAIT_LANDING))
        return true;
    if (ub_has_trait(instruction, UB_TRAIT_PREFIXES) && node != UB_NONE &&
        index < builder->nest->function->blocks[builder->nest->function->block_of[index]].last &&
        is_changed(builder->treatments[node + 1]))
        treatment.action = UB_DROP_OPERATION;
    while (treatment.reset)
        ub_target->emit_reset(builder->code, ub_take_register(&treatment.reset));
    if (reference)
        return emit_treated_access(builder, reference, treatment, copy, error);
    if (treatment.action != UB_DROP_OPERATION)
        return emit_kept(builder, index, copy, error);
    emit_without_operation(builder, instruction, NULL);
    return true;
}
