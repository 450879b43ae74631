/* Induction variables: how a form starts, and what each iteration adds to it. */
#include "patcher/flow/values.h"

enum { MAX_PRODUCT_DEPTH = 3, MAX_LAG = 2 };

static const UbForm no_form = {.too_long = true};

typedef enum { STEP, START } Aspect;

static UbForm aspect_of_form(UbValues *values, UbForm form, const UbLoop *loop, Aspect aspect,
                             int lag);

/* A variable that takes over another's value from the iteration before has that one's step, if it
 * also starts one step behind. `lag` counts such handovers, which may form a cycle. */
static UbForm step_of_phi(UbValues *values, int phi, const UbLoop *loop, int lag) {
    UbForm self = ub_form_of_atom(phi), next = ub_phi_form(values, phi, true), step = next;
    ub_form_add(&step, &self, -1);
    if (!ub_form_varies(values, &step, loop))
        return step;
    step = lag < MAX_LAG ? aspect_of_form(values, next, loop, STEP, lag + 1) : no_form;
    if (step.too_long)
        return no_form;
    UbForm second = aspect_of_form(values, next, loop, START, lag + 1);
    UbForm expected = ub_phi_form(values, phi, false);
    ub_form_add(&expected, &step, 1);
    return ub_forms_equal(&second, &expected) ? step : no_form;
}

static UbForm aspect_of_atom(UbValues *values, int atom, const UbLoop *loop, Aspect aspect,
                             int lag) {
    /* A product is regular where just one of its atoms varies; walk down to that one. */
    UbForm invariant_part = ub_form_of_constant(1);
    for (int depth = 0; ub_value(values, atom)->kind == UB_VALUE_PRODUCT; depth++) {
        const int *inputs = ub_value(values, atom)->inputs.items;
        UbForm factors[] = {ub_form_of_atom(inputs[0]), ub_form_of_atom(inputs[1])};
        bool second_varies = ub_form_varies(values, &factors[1], loop);
        if (depth == MAX_PRODUCT_DEPTH ||
            (second_varies && ub_form_varies(values, &factors[0], loop)))
            return no_form;
        atom = inputs[second_varies];
        invariant_part = ub_multiply_forms(values, &invariant_part, &factors[!second_varies]);
    }
    const UbValue *phi = ub_value(values, atom);
    if (phi->kind != UB_VALUE_PHI || phi->block != loop->header || loop->has_side_entry)
        return no_form;
    UbForm step = step_of_phi(values, atom, loop, lag);
    if (step.too_long)
        return no_form;
    UbForm wanted = aspect == STEP ? step : ub_phi_form(values, atom, false);
    return ub_multiply_forms(values, &invariant_part, &wanted);
}

static UbForm aspect_of_form(UbValues *values, UbForm form, const UbLoop *loop, Aspect aspect,
                             int lag) {
    UbForm sum = {.constant = aspect == START ? form.constant : 0, .too_long = form.too_long};
    for (int i = 0; i < form.count && !sum.too_long; i++) {
        UbForm term = ub_form_of_atom(form.atoms[i]);
        if (ub_form_varies(values, &term, loop))
            term = aspect_of_atom(values, form.atoms[i], loop, aspect, lag);
        else if (aspect == STEP)
            continue;
        ub_form_add(&sum, &term, form.factors[i]);
    }
    return sum;
}

UbForm ub_form_step(UbValues *values, const UbForm *form, const UbLoop *loop) {
    return aspect_of_form(values, *form, loop, STEP, 0);
}

UbForm ub_form_start(UbValues *values, const UbForm *form, const UbLoop *loop) {
    return aspect_of_form(values, *form, loop, START, 0);
}
