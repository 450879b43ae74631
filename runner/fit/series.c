#include "runner/fit/series.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

static const double upper_tail = 0.025;
/* A term within this many standard errors of 0 only fits noise, and spoils predictions. */
static const double needed_deviations = 2;
/* With fewer points to spare, a range of a few sizes would give wild constants. */
enum { SPARE_POINTS = 2 };

static double scatter_of(double squares, int freedom) {
    return freedom > 0 ? fmax(squares / freedom, 1) : 1;
}

static double quantile(int freedom) {
    return freedom > 0 ? gsl_cdf_tdist_Qinv(upper_tail, freedom) : NAN;
}

static double standard_error(const UbSolution *solution, int constant, double scatter) {
    return sqrt(solution->covariance[constant][constant] * scatter);
}

static int find_needless(const UbFormula *formula, const UbSolution *solution, int leading) {
    UbConstantSet candidates = solution->varied & ub_formula_linear_constants(formula);
    double scatter = scatter_of(solution->squares, solution->freedom), least = 1;
    int found = -1;
    for (int i = 0; i < UB_MOST_CONSTANTS; i++) {
        if (i == leading || !ub_has_constant(candidates, i))
            continue;
        /* A term that takes time away is more often an accident, and needs more proof. */
        double value = solution->constants[i];
        double needed = fmax(needed_deviations, value < 0 ? quantile(solution->freedom) : 0);
        double proof = fabs(value) / standard_error(solution, i, scatter) / needed;
        if (proof < least) {
            least = proof;
            found = i;
        }
    }
    return found;
}

static UbInterval interval_of(const UbSolution *solution, int constant, double scatter,
                              int freedom) {
    double value = solution->constants[constant];
    double margin = quantile(freedom) * standard_error(solution, constant, scatter);
    return (UbInterval){value, value - margin, value + margin};
}

/* A constant that becomes 0 keeps the interval that showed it to be needless. */
static void drop_needless(UbRange *range, const UbFormula *formula, UbData data, int leading) {
    UbSolution *solution = &range->solution;
    for (int needless; (needless = find_needless(formula, solution, leading)) >= 0;) {
        UbSolution simpler = *solution;
        simpler.constants[needless] = 0;
        simpler.varied &= ~(1U << needless);
        if (!ub_solve(formula, data, &simpler))
            return;
        range->constants[needless] =
            interval_of(solution, needless, scatter_of(solution->squares, solution->freedom),
                        solution->freedom);
        *solution = simpler;
    }
}

static bool scale_shape(UbRange *range, const UbFormula *formula, UbData data, int leading) {
    UbSolution *solution = &range->solution;
    double logarithms = 0;
    for (int i = 0; i < data.count; i++)
        logarithms += log(data.items[i].value /
                          ub_formula_value(formula, data.items[i].at, solution->constants));
    double factor = isfinite(logarithms) ? exp(logarithms / data.count) : 0;
    UbConstantSet linear = ub_formula_linear_constants(formula);
    for (int i = 0; i < UB_MOST_CONSTANTS; i++) {
        solution->constants[i] *= ub_has_constant(linear, i) ? factor : 1;
        range->constants[i] = (UbInterval){NAN, NAN, NAN};
    }
    solution->varied = 1U << leading;
    range->is_scaled = ub_formula_constant_count(formula) > 1;
    return ub_solve(formula, data, solution);
}

static UbData data_within(UbData data, double from, double to) {
    int first = 0, end = data.count;
    while (first < end && data.items[first].size < from)
        first++;
    while (end > first && data.items[end - 1].size > to)
        end--;
    return ub_data_part(data, first, end);
}

static const UbPiece *piece_for(const UbShape *shape, double size) {
    const UbPiece *piece = (const UbPiece *)shape->pieces->data;
    const UbPiece *last = piece + shape->pieces->len - 1;
    while (piece < last && size > ub_boundary_between(piece->to, piece[1].from, NAN).size)
        piece++;
    return piece;
}

static bool fit_range(UbRange *range, const UbFormula *formula, UbData data, const UbShape *shape,
                      bool is_alone) {
    const UbPiece *piece = piece_for(shape, data.items[0].size);
    UbData work = data_within(ub_data_of(shape->data), piece->from, piece->to);
    int leading = ub_leading_constant(formula, work, &piece->solution);
    int needed = ub_formula_constant_count(formula) + (is_alone ? 0 : SPARE_POINTS);
    if (data.count >= needed && ub_solve_afresh(formula, data, &range->solution) &&
        range->solution.varied == piece->solution.varied) {
        drop_needless(range, formula, data, leading);
        return true;
    }
    range->solution = piece->solution;
    drop_needless(range, formula, work, leading);
    return scale_shape(range, formula, data, leading);
}

static UbRange make_range(const UbFormula *formula, UbData data, const UbShape *shape,
                          bool is_alone) {
    UbRange range = {.from = NAN, .to = NAN};
    for (int i = 0; i < UB_MOST_CONSTANTS; i++)
        range.constants[i] = (UbInterval){NAN, NAN, NAN};
    if (data.count == 0 || !fit_range(&range, formula, data, shape, is_alone)) {
        range.solution = (UbSolution){0};
        return range;
    }
    double weight = 0;
    for (int i = 0; i < data.count; i++)
        weight += pow(data.items[i].error, -2);
    range.from = data.items[0].size;
    range.to = data.items[data.count - 1].size;
    range.points = data.count;
    range.point_error = sqrt(data.count / weight);
    return range;
}

/* The ranges share what they show of the noise, unless one shows more. */
static double range_scatter(const UbSeriesFit *series, const UbRange *range) {
    return fmax(series->scatter, scatter_of(range->solution.squares, range->solution.freedom));
}

static void set_constants(const UbSeriesFit *series, UbRange *range) {
    for (int i = 0; range->points > 0 && i < UB_MOST_CONSTANTS; i++) {
        if (ub_has_constant(range->solution.varied, i))
            range->constants[i] =
                interval_of(&range->solution, i, range_scatter(series, range), series->freedom);
        range->constants[i].estimate = range->solution.constants[i];
    }
}

void ub_series_fit_init(UbSeriesFit *series, const UbFormula *formula, UbData data,
                        const UbShape *shape, const GArray *boundaries) {
    *series = (UbSeriesFit){.ranges = g_array_new(false, false, sizeof(UbRange))};
    UbSolution total = {0};
    for (guint i = 0; i <= boundaries->len; i++) {
        double from = i > 0 ? g_array_index(boundaries, UbBoundary, i - 1).size : -INFINITY;
        double to = i < boundaries->len ? g_array_index(boundaries, UbBoundary, i).size : INFINITY;
        UbRange range = make_range(formula, data_within(data, nextafter(from, INFINITY), to), shape,
                                   boundaries->len == 0);
        g_array_append_val(series->ranges, range);
        series->points += range.points;
        series->freedom += range.solution.freedom;
        total.squares += range.solution.squares;
        total.held_out_squares += range.solution.held_out_squares;
        total.held_out_weight += range.solution.held_out_weight;
    }
    series->error = ub_held_out_error(&total);
    series->scatter = scatter_of(total.squares, series->freedom);
    for (guint i = 0; i < series->ranges->len; i++)
        set_constants(series, &g_array_index(series->ranges, UbRange, i));
}

void ub_series_fit_clear(UbSeriesFit *series) {
    g_clear_pointer(&series->ranges, g_array_unref);
}

UbInterval ub_series_predict(const UbSeriesFit *series, guint index, const UbFormula *formula,
                             const double *at) {
    const UbRange *range = ub_series_range(series, index);
    double seconds = range->points ? ub_formula_value(formula, at, range->solution.constants) : NAN;
    if (!(seconds > 0 && isfinite(seconds)))
        return (UbInterval){NAN, NAN, NAN};
    double variance = ub_solution_variance(formula, &range->solution, at) / (seconds * seconds) +
                      pow(range->point_error, 2);
    double factor = 1 + quantile(series->freedom) * sqrt(variance * range_scatter(series, range));
    return (UbInterval){seconds, seconds / factor, seconds * factor};
}
