/* One set of constants for a formula, by weighted least squares. */
#ifndef UBOUND_SOLVE_H
#define UBOUND_SOLVE_H

#include "runner/fit/data.h"
#include "runner/fit/formula.h"

typedef struct {
    double constants[UB_MOST_CONSTANTS];
    UbConstantSet varied; /* the others were held */
    /* As if the data's stated errors were all that there is; 0 for a constant that was held. */
    double covariance[UB_MOST_CONSTANTS][UB_MOST_CONSTANTS];
    double squares; /* of the residuals, each over its stated error */
    int freedom;
    /* The same for each point against a fit of the others, and the sum of 1 / error^2 of those. */
    double held_out_squares, held_out_weight;
} UbSolution;

/* Fits the constants in `varied`, starting from their values. Fails where the data do not determine
 * them, or the formula has no finite value. */
bool ub_solve(const UbFormula *formula, UbData data, UbSolution *solution);

/* Needs no start. Holds any constant that the data cannot tell from the others. */
bool ub_solve_afresh(const UbFormula *formula, UbData data, UbSolution *solution);

/* The linear constant whose term is largest at the last point. */
int ub_leading_constant(const UbFormula *formula, UbData data, const UbSolution *solution);

/* Root mean square, relative; NAN where no point could be held out. */
double ub_held_out_error(const UbSolution *solution);

/* Of the formula's value at a point, on the scale of `covariance`. */
double ub_solution_variance(const UbFormula *formula, const UbSolution *solution, const double *at);

#endif
