/* The inside of a formula, which its parser makes and its evaluator runs: steps in postfix order.
 */
#ifndef UBOUND_FORMULA_STEPS_H
#define UBOUND_FORMULA_STEPS_H

#include "runner/fit/formula.h"

typedef enum {
    UB_TERM_NUMBER,
    UB_TERM_VARIABLE,
    UB_TERM_CONSTANT,
    UB_TERM_NEGATE,
    UB_TERM_CALL,
    UB_TERM_ADD,
    UB_TERM_SUBTRACT,
    UB_TERM_MULTIPLY,
    UB_TERM_DIVIDE,
    UB_TERM_POWER,
    UB_TERM_MIN,
    UB_TERM_MAX
} UbTermKind;

typedef struct {
    const char *name;
    UbTermKind kind;
    double (*value)(double), (*slope)(double); /* for UB_TERM_CALL; the others take two operands */
} UbFormulaFunction;

/* Ends with a NULL name. */
extern const UbFormulaFunction ub_formula_functions[];

typedef struct {
    UbTermKind kind;
    int index; /* of the axis, the constant or the function */
    double number;
    int left; /* of two operands, the step that gives the first; the other ends just before this */
} UbFormulaStep;

struct UbFormula {
    char *text;
    GArray *steps;        /* UbFormulaStep */
    GPtrArray *constants; /* their names */
};

#endif
