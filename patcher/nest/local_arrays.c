/* Which variables a store into an array on the stack, or a call of memcpy, may give a value. */
#include "patcher/nest/passes.h"

enum { MOST_ATOMS = 64 };

/* A pointer is never scaled. */
static void add_pointers(const UbForm *form, UbIndices *atoms) {
    for (int i = 0; i < form->count; i++)
        if (form->factors[i] == 1 && !ub_has_index(atoms, form->atoms[i]))
            ub_append_index(atoms, form->atoms[i]);
}

bool ub_may_point_into_frame(const UbValues *values, const UbForm *form) {
    UbIndices atoms = {0};
    add_pointers(form, &atoms);
    bool may = false;
    for (int i = 0; i < atoms.count && !may; i++) {
        const UbValue *value = ub_value(values, atoms.items[i]);
        may = i == MOST_ATOMS || ub_frame_place_of_atom(values, atoms.items[i]).base != UB_NONE;
        for (int p = 0; value->kind == UB_VALUE_PHI && p < value->inputs.count; p++)
            add_pointers(&ub_value(values, value->inputs.items[p])->form, &atoms);
        bool is_computed = value->kind == UB_VALUE_RESULT &&
                           !values->function->instructions[value->instruction].access_width &&
                           values->function->instructions[value->instruction].flow == UB_FLOW_NEXT;
        for (int u = 0; is_computed && u < values->facts[value->instruction].use_count; u++)
            add_pointers(&ub_value(values, ub_use(values, value->instruction, u)->value)->form,
                         &atoms);
    }
    g_free(atoms.items);
    return may;
}

static bool have_common_base(const UbNest *nest, const UbForm *one, const UbForm *other) {
    for (int i = 0; i < one->count; i++)
        for (int j = 0; j < other->count; j++)
            if (one->atoms[i] == other->atoms[j])
                return true;
    const UbSymbol *object = ub_image_object_at(nest->function->image, (uint64_t)one->constant);
    return one->too_long || (object && object == ub_image_object_at(nest->function->image,
                                                                    (uint64_t)other->constant));
}

bool ub_may_be_copied_over(const UbNest *nest, const UbReference *load) {
    const UbValues *values = nest->function->values;
    const UbFacts *facts = ub_reference_facts(nest, load);
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbNode *node = &nest->graph->nodes[n];
        if (node->phi != UB_NONE ||
            !ub_has_trait(ub_node_instruction(nest, node), UB_TRAIT_BULK_CALL))
            continue;
        int destination =
            ub_value_read(values, node->instruction - 1, ub_target->argument_order[0]);
        const UbForm *start = &ub_value(values, destination)->form;
        if (have_common_base(nest, start, &facts->address) ||
            (facts->is_in_frame && ub_may_point_into_frame(values, start)))
            return true;
    }
    return false;
}
