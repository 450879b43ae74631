/* The linear constants are solved for directly. GSL's nonlinear search moves only the others, such
 * as exponents, and solves for the linear ones at each step, so those need no starting values. */
#include "runner/fit/solve.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_multifit.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <math.h>

enum { MOST_ITERATIONS = 100, START_ROUNDS = 2 };
static const double rank_tolerance = 1e-10, step_tolerance = 1e-8;
/* Beyond this, GSL's sums of squares overflow. */
static const double largest_number = 1e120;
/* A point with more leverage has no others to predict it from. */
static const double most_leverage = 1 - 1e-7;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_matrix, gsl_matrix_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_vector, gsl_vector_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_multifit_linear_workspace, gsl_multifit_linear_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_multifit_nlinear_workspace, gsl_multifit_nlinear_free)

typedef struct {
    const UbFormula *formula;
    UbData data;
    UbSolution *solution;
} Problem;

typedef struct {
    int items[UB_MOST_CONSTANTS];
    int count;
} Members;

static Members members_of(UbConstantSet set) {
    Members members = {0};
    for (int i = 0; i < UB_MOST_CONSTANTS; i++)
        if (ub_has_constant(set, i))
            members.items[members.count++] = i;
    return members;
}

static bool is_usable(double number) {
    return fabs(number) < largest_number;
}

static double residual(const Problem *problem, const UbDatum *datum) {
    double value = ub_formula_value(problem->formula, datum->at, problem->solution->constants);
    return (datum->value - value) / (datum->error * datum->value);
}

static double sum_squares(const Problem *problem) {
    double sum = 0;
    for (int i = 0; i < problem->data.count; i++)
        sum += pow(residual(problem, &problem->data.items[i]), 2);
    return isfinite(sum) ? sum : INFINITY;
}

static bool fill_system(const Problem *problem, Members members, gsl_matrix *slopes,
                        gsl_vector *residuals) {
    for (int i = 0; i < problem->data.count; i++) {
        const UbDatum *datum = &problem->data.items[i];
        gsl_vector_set(residuals, i, residual(problem, datum));
        if (!is_usable(gsl_vector_get(residuals, i)))
            return false;
        for (int j = 0; j < members.count; j++) {
            double slope = ub_formula_slope(problem->formula, datum->at,
                                            problem->solution->constants, members.items[j]) /
                           (datum->error * datum->value);
            if (!is_usable(slope))
                return false;
            gsl_matrix_set(slopes, i, j, slope);
        }
    }
    return true;
}

/* Treats the formula as linear in the set, around the present constants. Sets the covariance and
 * the best step for each constant. Returns the rank, or -1. */
static int linearise(const Problem *problem, UbConstantSet set, double steps[UB_MOST_CONSTANTS]) {
    Members members = members_of(set);
    size_t rows = problem->data.count, columns = members.count, rank = 0;
    if (columns == 0 || rows < columns)
        return columns == 0 ? 0 : -1;
    g_autoptr(gsl_matrix) slopes = gsl_matrix_alloc(rows, columns);
    g_autoptr(gsl_matrix) covariance = gsl_matrix_alloc(columns, columns);
    g_autoptr(gsl_vector) residuals = gsl_vector_alloc(rows), ones = gsl_vector_alloc(rows);
    g_autoptr(gsl_vector) step = gsl_vector_alloc(columns);
    g_autoptr(gsl_multifit_linear_workspace) space = gsl_multifit_linear_alloc(rows, columns);
    double squares;
    /* Only the weighted form leaves the covariance unscaled. */
    gsl_vector_set_all(ones, 1);
    if (!fill_system(problem, members, slopes, residuals) ||
        gsl_multifit_wlinear_tsvd(slopes, ones, residuals, rank_tolerance, step, covariance,
                                  &squares, &rank, space) != GSL_SUCCESS)
        return -1;
    memset(problem->solution->covariance, 0, sizeof problem->solution->covariance);
    for (size_t i = 0; i < columns; i++) {
        steps[members.items[i]] = gsl_vector_get(step, i);
        for (size_t j = 0; j < columns; j++)
            problem->solution->covariance[members.items[i]][members.items[j]] =
                gsl_matrix_get(covariance, i, j);
    }
    return (int)rank;
}

static UbConstantSet varied_linear(const Problem *problem) {
    return problem->solution->varied & ub_formula_linear_constants(problem->formula);
}

static int solve_linear(const Problem *problem) {
    UbConstantSet set = varied_linear(problem);
    double *constants = problem->solution->constants;
    for (int i = 0; i < UB_MOST_CONSTANTS; i++)
        constants[i] = ub_has_constant(set, i) ? 0 : constants[i];
    return linearise(problem, set, constants);
}

static Members varied_nonlinear(const Problem *problem) {
    return members_of(problem->solution->varied & ~varied_linear(problem));
}

static int move_to(const Problem *problem, const gsl_vector *position) {
    Members members = varied_nonlinear(problem);
    for (int i = 0; i < members.count; i++)
        problem->solution->constants[members.items[i]] = gsl_vector_get(position, i);
    return solve_linear(problem);
}

static int residuals_at(const gsl_vector *position, void *context, gsl_vector *residuals) {
    const Problem *problem = context;
    bool is_solved = move_to(problem, position) >= 0;
    for (int i = 0; i < problem->data.count; i++) {
        double value = is_solved ? residual(problem, &problem->data.items[i]) : NAN;
        gsl_vector_set(residuals, i, is_usable(value) ? value : sqrt(largest_number));
    }
    return GSL_SUCCESS;
}

/* A search that stops short of converging still leaves its best point. */
static void search_nonlinear(Problem *problem) {
    Members members = varied_nonlinear(problem);
    if (members.count == 0)
        return;
    gsl_multifit_nlinear_fdf functions = {
        .f = residuals_at, .n = problem->data.count, .p = members.count, .params = problem};
    gsl_multifit_nlinear_parameters parameters = gsl_multifit_nlinear_default_parameters();
    g_autoptr(gsl_multifit_nlinear_workspace) space = gsl_multifit_nlinear_alloc(
        gsl_multifit_nlinear_trust, &parameters, functions.n, functions.p);
    g_autoptr(gsl_vector) start = gsl_vector_alloc(functions.p);
    for (int i = 0; i < members.count; i++)
        gsl_vector_set(start, i, problem->solution->constants[members.items[i]]);
    int reason;
    gsl_multifit_nlinear_init(start, &functions, space);
    gsl_multifit_nlinear_driver(MOST_ITERATIONS, step_tolerance, step_tolerance, 0, NULL, NULL,
                                &reason, space);
    move_to(problem, gsl_multifit_nlinear_position(space));
}

double ub_solution_variance(const UbFormula *formula, const UbSolution *solution,
                            const double *at) {
    Members members = members_of(solution->varied);
    double slopes[UB_MOST_CONSTANTS], variance = 0;
    for (int i = 0; i < members.count; i++)
        slopes[i] = ub_formula_slope(formula, at, solution->constants, members.items[i]);
    for (int i = 0; i < members.count; i++)
        for (int j = 0; j < members.count; j++)
            variance +=
                slopes[i] * solution->covariance[members.items[i]][members.items[j]] * slopes[j];
    return fmax(variance, 0);
}

/* A residual over 1 - leverage is what a fit without that point would leave: exactly so for a
 * linear formula, and to first order for others. */
static void hold_out_each(const Problem *problem) {
    UbSolution *solution = problem->solution;
    solution->held_out_squares = solution->held_out_weight = 0;
    for (int i = 0; solution->freedom > 0 && i < problem->data.count; i++) {
        const UbDatum *datum = &problem->data.items[i];
        double leverage =
            ub_solution_variance(problem->formula, solution, datum->at) * ub_datum_weight(datum);
        if (leverage > most_leverage)
            continue;
        solution->held_out_squares += pow(residual(problem, datum) / (1 - leverage), 2);
        solution->held_out_weight += pow(datum->error, -2);
    }
}

static bool is_determined(const Problem *problem, UbConstantSet set) {
    double steps[UB_MOST_CONSTANTS];
    return linearise(problem, set, steps) == members_of(set).count;
}

bool ub_solve(const UbFormula *formula, UbData data, UbSolution *solution) {
    Problem problem = {formula, data, solution};
    solution->freedom = data.count - members_of(solution->varied).count;
    if (solution->freedom < 0)
        return false;
    search_nonlinear(&problem);
    int rank = solve_linear(&problem);
    if (rank < members_of(solution->varied).count &&
        (rank < 0 || !is_determined(&problem, solution->varied)))
        return false;
    solution->squares = sum_squares(&problem);
    hold_out_each(&problem);
    return isfinite(solution->squares);
}

/* A nonlinear constant may be an exponent, a rate or a size. */
static void choose_start(const Problem *problem, int constant) {
    UbData data = problem->data;
    double middle = data.items[data.count / 2].size, largest = data.items[data.count - 1].size;
    double *value = &problem->solution->constants[constant];
    const double starts[] = {*value, 2, 3, 0.5, -1, 0.1, 1 / largest, -1 / largest, middle};
    double best = *value, least = INFINITY;
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        *value = starts[i];
        double squares = solve_linear(problem) < 0 ? INFINITY : sum_squares(problem);
        if (squares < least) {
            least = squares;
            best = starts[i];
        }
    }
    *value = best;
}

/* Of those that cannot be told apart, linear ones are kept first, and then later ones: in
 * c0*n + c1*n/p with one value of p, c1. */
static void hold_undetermined(const Problem *problem) {
    UbConstantSet linear = varied_linear(problem), kept = 0;
    const UbConstantSet kinds[] = {linear, problem->solution->varied & ~linear};
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
        for (int i = UB_MOST_CONSTANTS - 1; i >= 0; i--)
            if (ub_has_constant(kinds[kind], i) && is_determined(problem, kept | 1U << i))
                kept |= 1U << i;
    for (int i = 0; i < UB_MOST_CONSTANTS; i++)
        if (ub_has_constant(linear & ~kept, i))
            problem->solution->constants[i] = 0;
    problem->solution->varied = kept;
}

bool ub_solve_afresh(const UbFormula *formula, UbData data, UbSolution *solution) {
    int count = ub_formula_constant_count(formula);
    *solution = (UbSolution){.varied = (1U << count) - 1};
    Problem problem = {formula, data, solution};
    if (data.count < count)
        return false;
    Members nonlinear = varied_nonlinear(&problem);
    for (int i = 0; i < nonlinear.count; i++)
        solution->constants[nonlinear.items[i]] = 1;
    for (int i = 0; i < START_ROUNDS * nonlinear.count; i++)
        choose_start(&problem, nonlinear.items[i % nonlinear.count]);
    if (ub_solve(formula, data, solution))
        return true;
    hold_undetermined(&problem);
    return solution->varied != 0 && ub_solve(formula, data, solution);
}

int ub_leading_constant(const UbFormula *formula, UbData data, const UbSolution *solution) {
    UbConstantSet linear = solution->varied & ub_formula_linear_constants(formula);
    Members members = members_of(linear ? linear : solution->varied);
    int leading = members.items[0];
    double largest = -INFINITY;
    for (int i = 0; i < members.count; i++) {
        int constant = members.items[i];
        double term =
            solution->constants[constant] *
            ub_formula_slope(formula, data.items[data.count - 1].at, solution->constants, constant);
        if (term > largest) {
            largest = term;
            leading = constant;
        }
    }
    return leading;
}

double ub_held_out_error(const UbSolution *solution) {
    return solution->held_out_weight > 0
               ? sqrt(solution->held_out_squares / solution->held_out_weight)
               : NAN;
}
