/* A complexity formula, such as c0 + c1*n*log(n)/p. Its variables are a sweep's axes. */
#ifndef UBOUND_FORMULA_H
#define UBOUND_FORMULA_H

#include "ubound/error.h"

enum { UB_FORMULA_LENGTH = 1000, UB_FORMULA_DEPTH = 32, UB_MOST_CONSTANTS = 8 };

/* A bit for each constant, in the order of their first use. */
typedef unsigned UbConstantSet;

typedef struct UbFormula UbFormula;

/* `axes` holds the names that are variables. Fails with UB_ERROR_INPUT. */
UbFormula *ub_formula_parse(const char *text, const GPtrArray *axes, GError **error);
void ub_formula_free(UbFormula *formula);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbFormula, ub_formula_free)

const char *ub_formula_text(const UbFormula *formula);
int ub_formula_constant_count(const UbFormula *formula); /* at least 1 */
const char *ub_formula_constant_name(const UbFormula *formula, int constant);
bool ub_formula_uses(const UbFormula *formula, guint axis);

/* Constants in which the formula is linear while the others stay: c0 and c1 of c0 + c1*n^c2. */
UbConstantSet ub_formula_linear_constants(const UbFormula *formula);

/* `at` has a value for each axis. The slope is the derivative by one constant. */
double ub_formula_value(const UbFormula *formula, const double *at, const double *constants);
double ub_formula_slope(const UbFormula *formula, const double *at, const double *constants,
                        int constant);

static inline bool ub_has_constant(UbConstantSet set, int constant) {
    return set >> constant & 1;
}

#endif
