#include "patcher/flow/form.h"

static int64_t add_multiple(int64_t sum, int64_t value, int64_t factor) {
    return (int64_t)((uint64_t)sum + (uint64_t)value * (uint64_t)factor);
}

/* It writes only the terms in use; clearing and copying whole forms took most of its time. */
void ub_form_add(UbForm *sum, const UbForm *other, int64_t factor) {
    int64_t factors[2 * UB_FORM_TERMS];
    int atoms[2 * UB_FORM_TERMS], count = 0;
    sum->constant = add_multiple(sum->constant, other->constant, factor);
    sum->too_long |= other->too_long;
    if (other->count == 0)
        return;
    for (int i = 0, j = 0; i < sum->count || j < other->count; count += factors[count] != 0) {
        bool from_sum = j == other->count || (i < sum->count && sum->atoms[i] <= other->atoms[j]);
        atoms[count] = from_sum ? sum->atoms[i] : other->atoms[j];
        factors[count] = from_sum ? sum->factors[i++] : 0;
        if (j < other->count && other->atoms[j] == atoms[count])
            factors[count] = add_multiple(factors[count], other->factors[j++], factor);
    }
    sum->too_long |= count > UB_FORM_TERMS;
    for (sum->count = 0; sum->count < MIN(count, UB_FORM_TERMS); sum->count++) {
        sum->atoms[sum->count] = atoms[sum->count];
        sum->factors[sum->count] = factors[sum->count];
    }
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
