/* Evaluates a formula. Each value carries its derivative, so that a fit needs no finite
 * differences, which fail where constants of 1 and of 1e-12 stand side by side. */
#include <math.h>

#include "runner/fit/formula_steps.h"

typedef struct {
    double value, slope;
} Dual;

typedef struct {
    const double *at, *constants;
    int varied; /* the constant by which to differentiate, or -1 */
} Inputs;

static double log_slope(double x) {
    return 1 / x;
}

static double log2_slope(double x) {
    return 1 / (x * G_LN2);
}

static double log10_slope(double x) {
    return 1 / (x * G_LN10);
}

static double sqrt_slope(double x) {
    return 1 / (2 * sqrt(x));
}

static double cbrt_slope(double x) {
    return cbrt(x) / (3 * x);
}

static double no_slope(G_GNUC_UNUSED double x) {
    return 0;
}

const UbFormulaFunction ub_formula_functions[] = {
    {"log", UB_TERM_CALL, log, log_slope},    {"ln", UB_TERM_CALL, log, log_slope},
    {"log2", UB_TERM_CALL, log2, log2_slope}, {"log10", UB_TERM_CALL, log10, log10_slope},
    {"sqrt", UB_TERM_CALL, sqrt, sqrt_slope}, {"cbrt", UB_TERM_CALL, cbrt, cbrt_slope},
    {"exp", UB_TERM_CALL, exp, exp},          {"ceil", UB_TERM_CALL, ceil, no_slope},
    {"floor", UB_TERM_CALL, floor, no_slope}, {"pow", UB_TERM_POWER, NULL, NULL},
    {"min", UB_TERM_MIN, NULL, NULL},         {"max", UB_TERM_MAX, NULL, NULL},
    {NULL, UB_TERM_CALL, NULL, NULL},
};

void ub_formula_free(UbFormula *formula) {
    if (!formula)
        return;
    g_free(formula->text);
    g_array_unref(formula->steps);
    g_ptr_array_unref(formula->constants);
    g_free(formula);
}

const char *ub_formula_text(const UbFormula *formula) {
    return formula->text;
}

int ub_formula_constant_count(const UbFormula *formula) {
    return (int)formula->constants->len;
}

const char *ub_formula_constant_name(const UbFormula *formula, int constant) {
    return formula->constants->pdata[constant];
}

static const UbFormulaStep *last_step(const UbFormula *formula) {
    return &g_array_index(formula->steps, UbFormulaStep, formula->steps->len - 1);
}

static const UbFormulaStep *left_of(const UbFormula *formula, const UbFormulaStep *step) {
    return &g_array_index(formula->steps, UbFormulaStep, step->left);
}

bool ub_formula_uses(const UbFormula *formula, guint axis) {
    for (guint i = 0; i < formula->steps->len; i++) {
        const UbFormulaStep *step = &g_array_index(formula->steps, UbFormulaStep, i);
        if (step->kind == UB_TERM_VARIABLE && step->index == (int)axis)
            return true;
    }
    return false;
}

enum { NONLINEAR = 2 };

/* As of a polynomial in the constants of the set; NONLINEAR or more for anything else. */
static int degree(const UbFormula *formula, const UbFormulaStep *step, UbConstantSet set) {
    if (step->kind <= UB_TERM_CONSTANT)
        return step->kind == UB_TERM_CONSTANT && ub_has_constant(set, step->index);
    int right = degree(formula, step - 1, set);
    if (step->kind <= UB_TERM_CALL)
        return step->kind == UB_TERM_CALL && right ? NONLINEAR : right;
    int left = degree(formula, left_of(formula, step), set);
    switch (step->kind) {
    case UB_TERM_ADD:
    case UB_TERM_SUBTRACT:
        return MAX(left, right);
    case UB_TERM_MULTIPLY:
        return left + right;
    case UB_TERM_DIVIDE:
        return right ? NONLINEAR : left;
    default:
        return left || right ? NONLINEAR : 0;
    }
}

UbConstantSet ub_formula_linear_constants(const UbFormula *formula) {
    UbConstantSet set = 0;
    for (int i = 0; i < ub_formula_constant_count(formula); i++)
        if (degree(formula, last_step(formula), set | 1U << i) < NONLINEAR)
            set |= 1U << i;
    return set;
}

/* An operand that does not vary adds nothing, even where the factor is infinite. */
static double chain(double slope, double factor) {
    return slope == 0 ? 0 : slope * factor;
}

static Dual power(Dual base, Dual exponent) {
    double value = pow(base.value, exponent.value);
    if (base.slope == 0 && exponent.slope == 0)
        return (Dual){value, 0};
    return (Dual){value, chain(base.slope, exponent.value * pow(base.value, exponent.value - 1)) +
                             chain(exponent.slope, value * log(base.value))};
}

static Dual combine(UbTermKind kind, Dual a, Dual b) {
    switch (kind) {
    case UB_TERM_ADD:
        return (Dual){a.value + b.value, a.slope + b.slope};
    case UB_TERM_SUBTRACT:
        return (Dual){a.value - b.value, a.slope - b.slope};
    case UB_TERM_MULTIPLY:
        return (Dual){a.value * b.value, chain(a.slope, b.value) + chain(b.slope, a.value)};
    case UB_TERM_DIVIDE:
        return (Dual){a.value / b.value,
                      chain(a.slope, 1 / b.value) - chain(b.slope, a.value / b.value / b.value)};
    case UB_TERM_MIN:
        return a.value < b.value ? a : b;
    case UB_TERM_MAX:
        return a.value > b.value ? a : b;
    default:
        return power(a, b);
    }
}

static Dual call(const UbFormulaFunction *function, Dual operand) {
    return (Dual){function->value(operand.value),
                  chain(operand.slope, function->slope(operand.value))};
}

static Dual evaluate(const UbFormula *formula, const UbFormulaStep *step, const Inputs *inputs) {
    switch (step->kind) {
    case UB_TERM_NUMBER:
        return (Dual){step->number, 0};
    case UB_TERM_VARIABLE:
        return (Dual){inputs->at[step->index], 0};
    case UB_TERM_CONSTANT:
        return (Dual){inputs->constants[step->index], step->index == inputs->varied};
    case UB_TERM_NEGATE:
        return combine(UB_TERM_SUBTRACT, (Dual){0, 0}, evaluate(formula, step - 1, inputs));
    case UB_TERM_CALL:
        return call(&ub_formula_functions[step->index], evaluate(formula, step - 1, inputs));
    default:
        return combine(step->kind, evaluate(formula, left_of(formula, step), inputs),
                       evaluate(formula, step - 1, inputs));
    }
}

double ub_formula_value(const UbFormula *formula, const double *at, const double *constants) {
    return evaluate(formula, last_step(formula), &(Inputs){at, constants, -1}).value;
}

double ub_formula_slope(const UbFormula *formula, const double *at, const double *constants,
                        int constant) {
    return evaluate(formula, last_step(formula), &(Inputs){at, constants, constant}).slope;
}
