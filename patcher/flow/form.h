/* Linear forms: a constant plus multiples of values that the analysis does not look into.
 * Arithmetic wraps, and extending a 32-bit value is taken to leave it the same. */
#ifndef PATCHER_FLOW_FORM_H
#define PATCHER_FLOW_FORM_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { UB_FORM_TERMS = 6 };

typedef struct {
    int64_t constant;
    int64_t factors[UB_FORM_TERMS];
    int atoms[UB_FORM_TERMS]; /* values, ascending */
    int count;
    bool too_long; /* stands for nothing, and equals no form */
} UbForm;

static inline UbForm ub_form_of_constant(int64_t constant) {
    return (UbForm){.constant = constant};
}

static inline UbForm ub_form_of_atom(int atom) {
    return (UbForm){.factors = {1}, .atoms = {atom}, .count = 1};
}

/* sum += factor * other */
void ub_form_add(UbForm *sum, const UbForm *other, int64_t factor);

bool ub_forms_differ_by_constant(const UbForm *a, const UbForm *b);
bool ub_forms_equal(const UbForm *a, const UbForm *b);

/* Leaves the constant out. */
guint ub_form_hash(const UbForm *form);

static inline bool ub_form_is_constant(const UbForm *form) {
    return form->count == 0 && !form->too_long;
}

static inline int64_t ub_wrapping_product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static inline int64_t ub_wrapping_difference(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

/* Whether two accesses, `distance` bytes from the first to the second, share a byte. */
static inline bool ub_accesses_overlap(int64_t distance, int first_width, int second_width) {
    return distance > -second_width && distance < first_width;
}

#endif
