#include "runner/fit/model.h"

#include <gsl/gsl_errno.h>
#include <math.h>

enum { FEWEST_TO_FIT = 2, FEWEST_TO_SUGGEST = 3 };
/* Errors on held-out points. */
static const double work_tolerance = 0.1, time_tolerance = 0.15, hopeless_error = 0.3;
static const double gain_from_suggestion = 2;

/* A jump in the only times that there are may well be a cache's. */
static void add_jumps(UbModel *model) {
    const GArray *pieces = model->shape.pieces;
    for (guint i = 1; i < pieces->len; i++) {
        const UbPiece *upper = &g_array_index(pieces, UbPiece, i);
        UbBoundary boundary = ub_boundary_between(upper[-1].to, upper->from, NAN);
        if (model->shape.measure == UB_MEASURE_ORIGINAL)
            boundary.cache = ub_cache_near(&model->growth, boundary.size, 2);
        ub_add_boundary(model->boundaries, boundary);
    }
}

static bool has_better_formula(const UbModel *model) {
    return model->shape.suggestion_error * gain_from_suggestion < model->shape.error;
}

/* Short ranges flatter any formula, so with several it is the work that decides. */
static UbFitQuality judge(const UbModel *model) {
    g_autoptr(GArray) times = ub_track_data(model->track, UB_MEASURE_ORIGINAL);
    const UbShape *shape = &model->shape;
    double error = model->series[UB_MEASURE_ORIGINAL].error;
    if (isnan(shape->error))
        return UB_FIT_UNTESTED;
    if (model->boundaries->len == 0 && !ub_is_poor(error, ub_data_of(times), work_tolerance))
        return UB_FIT_GOOD;
    if (ub_is_poor(shape->error, ub_data_of(shape->data),
                   has_better_formula(model) ? work_tolerance : hopeless_error))
        return UB_FIT_WRONG;
    return ub_is_poor(error, ub_data_of(times), time_tolerance) ? UB_FIT_SCATTERED : UB_FIT_GOOD;
}

static void fit_series(UbModel *model) {
    add_jumps(model);
    for (UbMeasure measure = 0; measure < (UbMeasure)UB_SERIES_COUNT; measure++) {
        g_autoptr(GArray) data = ub_track_data(model->track, measure);
        ub_series_fit_init(&model->series[measure], model->formula, ub_data_of(data), &model->shape,
                           model->boundaries);
    }
    model->quality = judge(model);
    /* With the needless constants gone, there may seem to be points to spare. */
    for (int i = 0; model->quality == UB_FIT_UNTESTED && i < UB_SERIES_COUNT; i++)
        model->series[i].error = NAN;
}

/* Returns the problem, if there is one. */
static char *fit(UbModel *model, const GPtrArray *axes) {
    int points = (int)model->track->points->len;
    int constants = model->formula ? ub_formula_constant_count(model->formula) : 0;
    int needed = model->formula ? MAX(constants, FEWEST_TO_FIT) : FEWEST_TO_SUGGEST;
    ub_growth_init(&model->growth, model->track, axes);
    if (points >= needed)
        ub_shape_init(&model->shape, model->track, axes, MAX(constants + 1, FEWEST_TO_SUGGEST));
    model->boundaries = ub_find_steps(
        &model->growth, model->shape.data && model->shape.measure == UB_MEASURE_ITERATIONS);
    if (points < needed)
        return g_strdup_printf("too few points: it has samples in %d of %d runs, and %s needs %d",
                               points, model->track->runs,
                               model->formula ? "the formula" : "a suggestion", needed);
    if (!model->formula)
        model->formula = model->shape.suggestion;
    if (!model->formula)
        return g_strdup("no formula can be written in these axes");
    if (!ub_shape_fit(&model->shape, model->formula))
        return g_strdup("the formula has no finite value, or none that its constants change, at "
                        "some of the points");
    fit_series(model);
    return NULL;
}

UbModel *ub_model_new(UbTrack *track, const UbFormula *formula, const GPtrArray *axes) {
    UbModel *model = g_new(UbModel, 1);
    *model = (UbModel){track, .formula = formula};
    /* GSL would abort where a user's formula defeats it. */
    gsl_error_handler_t *handler = gsl_set_error_handler_off();
    model->problem = fit(model, axes);
    gsl_set_error_handler(handler);
    return model;
}

void ub_model_free(UbModel *model) {
    if (!model)
        return;
    for (int i = 0; i < UB_SERIES_COUNT; i++)
        ub_series_fit_clear(&model->series[i]);
    g_array_unref(model->boundaries);
    g_free(model->problem);
    ub_shape_clear(&model->shape);
    ub_growth_clear(&model->growth);
    ub_track_free(model->track);
    g_free(model);
}

guint ub_model_range_at(const UbModel *model, double size) {
    guint index = 0;
    while (index < model->boundaries->len && size > ub_model_boundary(model, index)->size)
        index++;
    return index;
}

const UbFormula *ub_model_better_formula(const UbModel *model) {
    bool is_better = model->quality == UB_FIT_WRONG && has_better_formula(model) &&
                     model->shape.suggestion_error < hopeless_error;
    return is_better ? model->shape.suggestion : NULL;
}
