#include "patcher/flow/form.h"

UbForm ub_form_of_constant(int64_t constant) {
    return (UbForm){.constant = constant};
}

UbForm ub_form_of_atom(int atom) {
    return (UbForm){.factors = {1}, .atoms = {atom}, .count = 1};
}

static int64_t add_multiple(int64_t sum, int64_t value, int64_t factor) {
    return (int64_t)((uint64_t)sum + (uint64_t)value * (uint64_t)factor);
}

void ub_form_add(UbForm *sum, const UbForm *other, int64_t factor) {
    if (other->count == 0) {
        sum->constant = add_multiple(sum->constant, other->constant, factor);
        sum->too_long |= other->too_long;
        return;
    }
    UbForm merged = {.constant = add_multiple(sum->constant, other->constant, factor),
                     .too_long = sum->too_long || other->too_long};
    for (int i = 0, j = 0; i < sum->count || j < other->count;) {
        bool from_sum = j == other->count || (i < sum->count && sum->atoms[i] <= other->atoms[j]);
        int atom = from_sum ? sum->atoms[i] : other->atoms[j];
        int64_t total = from_sum ? sum->factors[i++] : 0;
        if (j < other->count && other->atoms[j] == atom)
            total = add_multiple(total, other->factors[j++], factor);
        if (total == 0)
            continue;
        if (merged.count == UB_FORM_TERMS) {
            merged.too_long = true;
            break;
        }
        merged.atoms[merged.count] = atom;
        merged.factors[merged.count++] = total;
    }
    *sum = merged;
}

bool ub_forms_differ_by_constant(const UbForm *a, const UbForm *b) {
    if (a->too_long || b->too_long || a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (a->atoms[i] != b->atoms[i] || a->factors[i] != b->factors[i])
            return false;
    return true;
}

bool ub_forms_equal(const UbForm *a, const UbForm *b) {
    return a->constant == b->constant && ub_forms_differ_by_constant(a, b);
}

guint ub_form_hash(const UbForm *form) {
    guint hash = 0;
    for (int i = 0; i < form->count; i++)
        hash = (hash * 31 + (guint)form->atoms[i]) * 31 + (guint)form->factors[i];
    return hash;
}
