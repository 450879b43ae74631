/* Variables are replaced by their first values, so that what a compiler added and took off again,
 * as in a + (b - a), cancels. A pointer is never scaled, so it is a term with a factor of one. */
#include "patcher/flow/bases.h"

enum { MOST_TERMS = 64, MOST_DISGUISES = 2 };

/* An index can move an address a little below its array; a[i - 1] does. */
enum { INDEX_SLACK = 64 };

typedef struct {
    int atoms[MOST_TERMS];
    uint64_t factors[MOST_TERMS], constant;
    int count;
} Sum;

static void add_form(Sum *sum, const UbForm *form, uint64_t factor) {
    sum->constant += factor * (uint64_t)form->constant;
    for (int i = 0; i < form->count; i++) {
        int t = 0;
        while (t < sum->count && (sum->atoms[t] != form->atoms[i] || !sum->factors[t]))
            t++;
        if (t == MOST_TERMS)
            return;
        sum->count = MAX(sum->count, t + 1);
        sum->atoms[t] = form->atoms[i];
        sum->factors[t] += factor * (uint64_t)form->factors[i];
    }
}

/* Of the values that come from before it, one that is not a null pointer. */
static const UbForm *first_value(const UbValues *values, const UbValue *phi) {
    const UbBlock *blocks = values->function->blocks, *block = &blocks[phi->block];
    const UbForm *first = NULL;
    for (int i = 0; i < phi->inputs.count; i++) {
        bool is_back_edge = i < block->predecessors.count &&
                            blocks[block->predecessors.items[i]].order >= block->order;
        if (!is_back_edge && (!first || (first->count == 0 && first->constant == 0)))
            first = &ub_value(values, phi->inputs.items[i])->form;
    }
    return first;
}

/* Forms do not follow the stack pointer through a push or a pop. */
static bool find_earlier_form(const UbValues *values, const UbValue *value, UbForm *form) {
    const UbForm *first = value->kind == UB_VALUE_PHI ? first_value(values, value) : NULL;
    if (first) {
        *form = *first;
        return true;
    }
    if (value->kind != UB_VALUE_RESULT || value->location != ub_target->stack_pointer)
        return false;
    int change = values->function->instructions[value->instruction].stack_change;
    int before = ub_value_read(values, value->instruction, value->location);
    if (change == 0 || before == UB_NONE)
        return false;
    UbForm moved = ub_form_of_constant(change);
    *form = ub_value(values, before)->form;
    ub_form_add(form, &moved, 1);
    return true;
}

static Sum first_sum(const UbValues *values, const UbForm *address) {
    Sum sum = {0};
    add_form(&sum, address, 1);
    for (int t = 0; t < sum.count; t++) {
        UbForm earlier;
        uint64_t factor = sum.factors[t];
        if (factor && find_earlier_form(values, ub_value(values, sum.atoms[t]), &earlier)) {
            sum.factors[t] = 0;
            add_form(&sum, &earlier, factor);
        }
    }
    return sum;
}

int ub_loader_of(const UbValues *values, int atom) {
    const UbValue *value = ub_value(values, atom);
    if (value->kind != UB_VALUE_LOADED && value->kind != UB_VALUE_RESULT)
        return UB_NONE;
    const UbInstruction *instruction = &values->function->instructions[value->instruction];
    bool loads = ub_has_trait(instruction, UB_TRAIT_LOADS) && instruction->flow == UB_FLOW_NEXT;
    return loads && !values->facts[value->instruction].is_in_frame ? value->instruction : UB_NONE;
}

static bool is_source_of_pointers(const UbValues *values, int atom) {
    const UbValue *value = ub_value(values, atom);
    const UbInstruction *instructions = values->function->instructions;
    int loader = ub_loader_of(values, atom);
    if (loader != UB_NONE)
        return instructions[loader].access_width >= sizeof(uint64_t);
    return value->kind == UB_VALUE_ENTRY || value->location == ub_target->stack_pointer ||
           (value->kind == UB_VALUE_RESULT &&
            ub_has_trait(&instructions[value->instruction], UB_TRAIT_CALLS));
}

static UbBases bases_of(const UbValues *values, const UbForm *address, int disguises);

/* A pointer may have been rounded, chosen from two, or added to more terms than a form holds. */
static void look_behind(const UbValues *values, int atom, int disguises, UbBases *bases) {
    const UbValue *value = ub_value(values, atom);
    if (value->kind != UB_VALUE_RESULT || ub_loader_of(values, atom) != UB_NONE)
        return;
    for (int i = 0; i < values->facts[value->instruction].use_count; i++) {
        const UbValue *input = ub_value(values, ub_use(values, value->instruction, i)->value);
        UbBases behind = bases_of(values, &input->form, disguises + 1);
        for (int b = 0; b < behind.count && bases->count < UB_MOST_BASES; b++)
            bases->atoms[bases->count++] = behind.atoms[b];
    }
}

static UbBases bases_of(const UbValues *values, const UbForm *address, int disguises) {
    Sum sum = first_sum(values, address);
    UbBases bases = {.offset = (int64_t)sum.constant};
    for (int t = 0; t < sum.count; t++) {
        if (sum.factors[t] == 1 && bases.count < UB_MOST_BASES &&
            is_source_of_pointers(values, sum.atoms[t]))
            bases.atoms[bases.count++] = sum.atoms[t];
        else
            bases.has_index |= sum.factors[t] != 0;
        if ((int64_t)sum.factors[t] < 0)
            bases.subtracted += (guint)sum.atoms[t] * (guint)sum.factors[t];
    }
    if (bases.count > 0 || ub_global_of(values->function->image, &bases))
        return bases;
    for (int t = 0; t < sum.count && disguises < MOST_DISGUISES; t++)
        if (sum.factors[t] == 1)
            look_behind(values, sum.atoms[t], disguises, &bases);
    return bases;
}

UbBases ub_find_bases(const UbValues *values, const UbForm *address) {
    return bases_of(values, address, 0);
}

const UbSymbol *ub_global_of(UbImage *image, const UbBases *bases) {
    uint64_t address = (uint64_t)bases->offset;
    const UbSymbol *object = ub_image_object_at(image, address);
    if (!bases->has_index)
        return object;
    if (!object)
        return ub_image_object_at(image, address + INDEX_SLACK);
    /* a[i - 1][j] starts a whole row below its array, at the end of the one before. */
    uint64_t end = object->address + object->size;
    const UbSymbol *next = ub_image_object_at(image, end + INDEX_SLACK);
    bool is_near_end = object->size > INDEX_SLACK && end - address < object->size / 4;
    return next && is_near_end ? next : object;
}
