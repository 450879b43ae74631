#include "runner/fit/charts.h"

#include <math.h>

#include "runner/fit/axes.h"
#include "runner/fit/model.h"

enum { CURVE_STEPS = 8 };

static void free_chart(void *record) {
    UbSizeChart *chart = record;
    g_free(chart->benchmark);
    g_free(chart->function);
    g_free(chart->axis);
    g_free(chart->setting);
    g_free(chart->formula);
    g_array_unref(chart->points);
    g_array_unref(chart->curve);
    g_array_unref(chart->changes);
    g_free(chart);
}

static GArray *list_points(const UbTrack *track) {
    GArray *points = g_array_new(false, false, sizeof(UbSizePoint));
    for (guint i = 0; i < track->points->len; i++) {
        const UbTrackPoint *point = ub_track_point(track, i);
        if (point->size > 0 && point->verdict != UB_VERDICT_UNKNOWN)
            g_array_append_vals(points,
                                &(UbSizePoint){point->size, point->headroom, point->verdict}, 1);
    }
    return points;
}

static double fitted_headroom(const UbModel *model, guint index, double *at, double size) {
    at[model->growth.size_axis] = size;
    double seconds[2];
    for (int i = 0; i < 2; i++) {
        const UbRange *range =
            ub_series_range(&model->series[i ? UB_MEASURE_BOUND : UB_MEASURE_ORIGINAL], index);
        seconds[i] = ub_formula_value(model->formula, at, range->solution.constants);
    }
    return seconds[0] / seconds[1];
}

/* The original is fitted to runs without a verdict too, and the bound is not. This factor brings
 * their ratio back to the runs that have both. */
static double find_correction(const UbSizeChart *chart, const UbModel *model, guint index,
                              double *at) {
    const UbRange *bound = ub_series_range(&model->series[UB_MEASURE_BOUND], index);
    double logarithms = 0, count = 0;
    for (guint i = 0; i < chart->points->len; i++) {
        const UbSizePoint *point = &g_array_index(chart->points, UbSizePoint, i);
        if (point->size < bound->from || point->size > bound->to)
            continue;
        logarithms +=
            log(point->headroom.estimate / fitted_headroom(model, index, at, point->size));
        count++;
    }
    return exp(logarithms / count);
}

/* From boundary to boundary, and no further than the points. */
static void add_range(UbSizeChart *chart, const UbModel *model, guint index, double *at) {
    const UbRange *original = ub_series_range(&model->series[UB_MEASURE_ORIGINAL], index);
    const UbRange *bound = ub_series_range(&model->series[UB_MEASURE_BOUND], index);
    double from = index > 0 ? ub_model_boundary(model, index - 1)->size : bound->from;
    double to = index < model->boundaries->len ? ub_model_boundary(model, index)->size : bound->to;
    if (!original->points || !bound->points || !(from > 0))
        return;
    if (chart->curve->len > 0)
        g_array_append_vals(chart->curve, &(UbCurvePoint){from, NAN}, 1);
    double correction =
        original->points == bound->points ? 1 : find_correction(chart, model, index, at);
    for (int i = 0; i <= CURVE_STEPS; i++) {
        double size = i < CURVE_STEPS ? from * pow(to / from, (double)i / CURVE_STEPS) : to;
        double headroom = correction * fitted_headroom(model, index, at, size);
        if (headroom > 0 && isfinite(headroom))
            g_array_append_vals(chart->curve, &(UbCurvePoint){size, headroom}, 1);
    }
}

static void add_fit(UbSizeChart *chart, const UbModel *model) {
    for (UbLevel level = UB_LEVEL_L1; level < UB_LEVEL_MEMORY; level++)
        chart->fills[level] = ub_filling_size(&model->growth, level);
    for (guint i = 0; i < model->boundaries->len; i++)
        if (ub_model_boundary(model, i)->size > 0)
            g_array_append_val(chart->changes, ub_model_boundary(model, i)->size);
    if (model->quality == UB_FIT_NONE || model->quality == UB_FIT_WRONG)
        return;
    g_autofree double *at = g_new0(double, model->growth.axis_count);
    chart->formula = g_strdup(ub_formula_text(model->formula));
    for (guint i = 0; i <= model->boundaries->len; i++)
        add_range(chart, model, i, at);
}

static void add_chart(GPtrArray *charts, const UbSweep *sweep, UbTrack *track) {
    g_autoptr(UbModel) model = ub_model_new(track, NULL, sweep->axes);
    g_autoptr(GArray) points = list_points(track);
    if (points->len < 2)
        return;
    UbSizeChart *chart = g_new(UbSizeChart, 1);
    *chart = (UbSizeChart){
        .benchmark = g_strdup(track->run->benchmark),
        .function = g_strdup(ub_track_name(track)),
        .axis = g_strdup(sweep->axes->pdata[model->growth.size_axis]),
        .setting = ub_describe_setting(sweep, track->run, track->variables),
        .points = g_steal_pointer(&points),
        .curve = g_array_new(false, false, sizeof(UbCurvePoint)),
        .changes = g_array_new(false, false, sizeof(double)),
    };
    add_fit(chart, model);
    g_ptr_array_add(charts, chart);
}

static void add_axis(GPtrArray *charts, const UbSweep *sweep, const GPtrArray *runs, guint axis) {
    g_autoptr(GArray) variables = g_array_append_val(g_array_new(false, false, sizeof axis), axis);
    g_autoptr(GPtrArray) tracks = ub_find_tracks(runs, variables);
    for (guint i = 0; i < tracks->len; i++)
        add_chart(charts, sweep, g_steal_pointer(&tracks->pdata[i]));
}

GPtrArray *ub_size_charts(const UbSweep *sweep) {
    GPtrArray *charts = g_ptr_array_new_with_free_func(free_chart);
    g_autoptr(GPtrArray) benchmarks = ub_group_runs(sweep->runs, NULL);
    for (guint i = 0; i < benchmarks->len; i++)
        for (guint axis = 0; axis < sweep->axes->len; axis++)
            if (ub_axis_varies(benchmarks->pdata[i], axis))
                add_axis(charts, sweep, benchmarks->pdata[i], axis);
    return charts;
}
