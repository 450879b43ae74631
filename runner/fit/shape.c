#include "runner/fit/shape.h"

#include <math.h>

#include "runner/fit/suggest.h"

/* Any curve looks straight in short enough pieces, so pieces are a last resort. */
enum { MOST_SPLITS = 4, MOST_PLACES = 32, SPARE_POINTS = 2 };
static const double good_error = 0.08, gain_from_pieces = 2.5;
/* A later measure is chosen only if a formula describes it this much better. */
static const double gain_from_measure = 2;
static const double explained_deviations = 2.5;

bool ub_is_poor(double error, UbData data, double tolerance) {
    double weight = 0;
    for (int i = 0; i < data.count; i++)
        weight += pow(data.items[i].error, -2);
    return error > fmax(tolerance, explained_deviations * sqrt(data.count / weight));
}

void ub_shape_clear(UbShape *shape) {
    g_clear_pointer(&shape->data, g_array_unref);
    g_clear_pointer(&shape->pieces, g_array_unref);
    g_clear_pointer(&shape->suggestion, ub_formula_free);
}

static void suggest(UbShape *shape, const GPtrArray *axes, const GArray *variables) {
    UbData data = ub_data_of(shape->data);
    UbSolution solution;
    shape->suggestion = ub_suggest_formula(data, axes, variables);
    bool is_solved = shape->suggestion && ub_solve_afresh(shape->suggestion, data, &solution);
    shape->suggestion_error = is_solved ? ub_held_out_error(&solution) : NAN;
}

void ub_shape_init(UbShape *shape, const UbTrack *track, const GPtrArray *axes, int fewest) {
    static const UbMeasure measures[] = {UB_MEASURE_ITERATIONS, UB_MEASURE_BOUND,
                                         UB_MEASURE_ORIGINAL};
    int points = (int)track->points->len, needed = MIN(points, MAX(fewest, points / 2));
    *shape = (UbShape){0};
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++) {
        if (shape->data && !(shape->suggestion_error > good_error))
            return;
        UbShape other = {measures[i], ub_track_data(track, measures[i]), .suggestion_error = NAN};
        bool is_last_hope = !shape->data && measures[i] == UB_MEASURE_ORIGINAL;
        if ((int)other.data->len >= needed || is_last_hope) {
            suggest(&other, axes, track->variables);
            if (!shape->data ||
                other.suggestion_error * gain_from_measure < shape->suggestion_error) {
                UbShape worse = *shape;
                *shape = other;
                other = worse;
            }
        }
        ub_shape_clear(&other);
    }
}

static double squares_of(const UbFormula *formula, UbData data) {
    UbSolution solution;
    return ub_solve_afresh(formula, data, &solution) ? solution.squares : INFINITY;
}

/* The first point of the upper part, or 0. */
static int find_split(const UbFormula *formula, UbData data) {
    int fewest = ub_formula_constant_count(formula) + SPARE_POINTS;
    int best = 0, stride = data.count / MOST_PLACES + 1, tried = -stride;
    double least = INFINITY;
    for (int i = fewest; i <= data.count - fewest; i++) {
        if (data.items[i].size == data.items[i - 1].size || i < tried + stride)
            continue;
        tried = i;
        double squares = squares_of(formula, ub_data_part(data, 0, i)) +
                         squares_of(formula, ub_data_part(data, i, data.count));
        if (squares < least) {
            least = squares;
            best = i;
        }
    }
    return best;
}

static bool add_pieces(GArray *pieces, const UbFormula *formula, UbData data, int splits) {
    UbPiece piece = {.from = data.items[0].size, .to = data.items[data.count - 1].size};
    if (!ub_solve_afresh(formula, data, &piece.solution))
        return false;
    bool is_poor = splits > 0 && ub_is_poor(ub_held_out_error(&piece.solution), data, good_error);
    int split = is_poor ? find_split(formula, data) : 0;
    if (split > 0)
        return add_pieces(pieces, formula, ub_data_part(data, 0, split), splits / 2) &&
               add_pieces(pieces, formula, ub_data_part(data, split, data.count), splits / 2);
    g_array_append_val(pieces, piece);
    return true;
}

static double error_of(const GArray *pieces) {
    UbSolution total = {0};
    for (guint i = 0; i < pieces->len; i++) {
        total.held_out_squares += g_array_index(pieces, UbPiece, i).solution.held_out_squares;
        total.held_out_weight += g_array_index(pieces, UbPiece, i).solution.held_out_weight;
    }
    return ub_held_out_error(&total);
}

bool ub_shape_fit(UbShape *shape, const UbFormula *formula) {
    UbData data = ub_data_of(shape->data);
    shape->pieces = g_array_new(false, false, sizeof(UbPiece));
    if (data.count == 0 || !add_pieces(shape->pieces, formula, data, 0))
        return false;
    shape->error = error_of(shape->pieces);
    double smooth_error = fmin(shape->error, shape->suggestion_error);
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(UbPiece));
    if (smooth_error > good_error && add_pieces(pieces, formula, data, MOST_SPLITS) &&
        error_of(pieces) * gain_from_pieces < smooth_error &&
        !ub_is_poor(error_of(pieces), data, good_error)) {
        g_array_unref(shape->pieces);
        shape->pieces = g_steal_pointer(&pieces);
        shape->error = error_of(shape->pieces);
    }
    return true;
}
