/* A callee saves its caller's frame pointer, and unoptimised code passes every address through the
 * stack. The values show which loads give an address in the frame; knowing that shows more cells,
 * and so more values. */
#include "patcher/flow/values.h"

enum { MOST_ROUNDS = 12 };

UbFramePlace ub_frame_place_of_atom(const UbValues *values, int atom) {
    const UbValue *value = ub_value(values, atom);
    if (value->location != ub_target->stack_pointer)
        return (UbFramePlace){UB_NONE, 0};
    return value->kind == UB_VALUE_RESULT ? values->facts[value->instruction].stack
           : value->kind == UB_VALUE_PHI
               ? values->frames[value->block].registers[ub_target->stack_pointer]
               : (UbFramePlace){0, 0};
}

static UbFramePlace loaded_place(const UbValues *values, int index) {
    const UbOperation *operation = &values->function->instructions[index].operation;
    UbForm form = operation->kind == UB_OPERATION_COPY && operation->width == sizeof(uint64_t) &&
                          operation->left.kind == UB_OPERAND_MEMORY
                      ? ub_operand_form(values, index, &operation->left)
                      : ub_form_of_constant(0);
    UbFramePlace place = form.count == 1 && !form.too_long && form.factors[0] == 1
                             ? ub_frame_place_of_atom(values, form.atoms[0])
                             : (UbFramePlace){UB_NONE, 0};
    place.offset = place.base == UB_NONE ? 0 : place.offset + form.constant;
    return place;
}

bool ub_follow_spilled_addresses(UbFunction *function) {
    for (int i = 0; i < function->instruction_count; i++)
        function->sources[i].loaded_base = UB_NONE;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        ub_function_forget_values(function);
        function->values = ub_values_new(function);
        bool has_changed = false;
        for (int i = 0; i < function->instruction_count; i++) {
            UbInstructionSource *source = &function->sources[i];
            UbFramePlace place = loaded_place(function->values, i);
            has_changed |=
                place.base != source->loaded_base || place.offset != source->loaded_offset;
            source->loaded_base = place.base;
            source->loaded_offset = place.offset;
        }
        if (!has_changed)
            return true;
    }
    return false;
}
