#include "runner/fit/axes.h"
#include "runner/fit/show.h"
#include "runner/result/json_fields.h"
#include "runner/result/names.h"

enum { FORMAT = 1 };

static json_t *add_object(json_t *array) {
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

static json_t *set_member(json_t *object, const char *key, json_t *member) {
    json_object_set_new(object, key, member);
    return member;
}

static void set_ends(json_t *object, const char *key, UbInterval interval) {
    g_autofree char *low = g_strconcat(key, "_low", NULL), *high = g_strconcat(key, "_high", NULL);
    ub_set_number(object, key, interval.estimate);
    ub_set_number(object, low, interval.low);
    ub_set_number(object, high, interval.high);
}

static void set_constants(json_t *object, const UbFormula *formula, const UbRange *range) {
    bool is_known = range && range->points > 0;
    json_t *values = set_member(object, "constants", is_known ? json_object() : json_null());
    json_t *intervals = set_member(object, "intervals", is_known ? json_object() : json_null());
    for (int i = 0; is_known && i < ub_formula_constant_count(formula); i++) {
        const char *name = ub_formula_constant_name(formula, i);
        UbInterval constant = range->constants[i];
        ub_set_number(values, name, constant.estimate);
        json_object_set_new(intervals, name,
                            isfinite(constant.high - constant.low)
                                ? json_pack("[ff]", constant.low, constant.high)
                                : json_null());
    }
}

static json_t *ranges_to_json(const UbModel *model, const UbSeriesFit *series) {
    json_t *ranges = json_array();
    for (guint i = 0; series->ranges && i < series->ranges->len; i++) {
        const UbRange *range = ub_series_range(series, i);
        json_t *object = add_object(ranges);
        ub_set_number(object, "from", range->from);
        ub_set_number(object, "to", range->to);
        ub_set_integer(object, "points", range->points);
        set_constants(object, model->formula, range);
        ub_set_number(object, "error",
                      isnan(series->error) ? NAN : ub_held_out_error(&range->solution));
    }
    return ranges;
}

static json_t *boundaries_to_json(const UbModel *model) {
    json_t *boundaries = json_array();
    for (guint i = 0; i < model->boundaries->len; i++) {
        const UbBoundary *boundary = ub_model_boundary(model, i);
        json_t *object = add_object(boundaries);
        ub_set_number(object, "size", boundary->size);
        ub_set_number(object, "below", boundary->below);
        ub_set_number(object, "above", boundary->above);
        ub_set_number(object, "bytes", ub_bytes_at_size(&model->growth, boundary->size));
        ub_set_number(object, "factor", boundary->factor);
        ub_set_text(object, "cache", ub_cache_name(boundary->cache));
    }
    return boundaries;
}

static json_t *predictions_to_json(const GPtrArray *predictions, UbMeasure series) {
    json_t *list = json_array();
    for (guint i = 0; i < predictions->len; i++) {
        const UbPrediction *prediction = predictions->pdata[i];
        json_t *object = add_object(list);
        ub_set_text(object, "point", prediction->point);
        set_ends(object, "seconds", prediction->seconds[series]);
        set_ends(object, "headroom", prediction->headroom);
        ub_set_text(object, "verdict", ub_verdict_names[prediction->verdict]);
        json_object_set_new(object, "borderline", json_boolean(prediction->borderline));
        ub_set_text(object, "reason", prediction->reason);
        ub_set_number(object, "bytes", prediction->bytes);
        set_member(object, "caveats",
                   ub_json_texts((char **)prediction->caveats->pdata, prediction->caveats->len));
    }
    return list;
}

static void set_identity(json_t *entry, const UbSweep *sweep, const UbTrack *track) {
    ub_set_text(entry, "benchmark", track->run->benchmark);
    ub_set_text(entry, "kind", ub_kind_names[track->loop->kind]);
    ub_set_text(entry, "function", track->loop->function);
    ub_set_text(entry, "source_function", track->loop->source_function);
    ub_set_text(entry, "file", track->loop->file);
    ub_set_integer_if(entry, "line", track->loop->line > 0, track->loop->line);
    json_t *setting = set_member(entry, "setting", json_object());
    for (guint axis = 0; axis < sweep->axes->len; axis++)
        if (track->run->values->pdata[axis] && !ub_is_variable(track->variables, axis))
            ub_set_text(setting, sweep->axes->pdata[axis], track->run->values->pdata[axis]);
}

static void set_judgement(json_t *entry, const UbModel *model, const UbSeriesFit *series) {
    static const char *const qualities[UB_FIT_QUALITY_COUNT] = {[UB_FIT_UNTESTED] = "untested",
                                                                [UB_FIT_GOOD] = "good",
                                                                [UB_FIT_SCATTERED] = "scattered",
                                                                [UB_FIT_WRONG] = "wrong"};
    const UbFormula *better = ub_model_better_formula(model);
    const char *problem = model->problem ? model->problem : "no run gave the loop a verdict";
    bool is_fitted = series->points > 0;
    ub_set_text(entry, "formula", model->formula ? ub_formula_text(model->formula) : NULL);
    ub_set_text(entry, "quality", is_fitted ? qualities[model->quality] : NULL);
    ub_set_text(entry, "reason", is_fitted ? NULL : problem);
    ub_set_text(entry, "suggestion", better ? ub_formula_text(better) : NULL);
    ub_set_integer(entry, "points", series->points);
    ub_set_number(entry, "error", is_fitted ? series->error : NAN);
}

static void fill_entry(json_t *entry, const UbSweep *sweep, const UbLoopFit *loop,
                       UbMeasure measure) {
    const UbModel *model = loop->model;
    const UbSeriesFit *series = &model->series[measure];
    bool is_predicted = loop->predictions->len > 0;
    const UbPrediction *first = is_predicted ? loop->predictions->pdata[0] : NULL;
    guint range = is_predicted ? first->range : model->boundaries->len;
    int size_axis = model->growth.size_axis;
    set_identity(entry, sweep, model->track);
    ub_set_text(entry, "series", ub_series_names[measure]);
    set_judgement(entry, model, series);
    set_constants(entry, model->formula, series->ranges ? ub_series_range(series, range) : NULL);
    ub_set_number(entry, "predicted_seconds",
                  is_predicted ? first->seconds[measure].estimate : NAN);
    set_member(entry, "predictions", predictions_to_json(loop->predictions, measure));
    ub_set_text(entry, "size_axis",
                size_axis == UB_SIZE_IN_BYTES ? NULL : sweep->axes->pdata[size_axis]);
    set_member(entry, "ranges", ranges_to_json(model, series));
    set_member(entry, "boundaries", boundaries_to_json(model));
}

json_t *ub_fit_to_json(const UbFit *fit) {
    json_t *root = json_object();
    ub_set_integer(root, "format", FORMAT);
    json_t *fits = set_member(root, "fits", json_array());
    for (guint i = 0; i < fit->loops->len; i++)
        for (int series = 0; series < UB_SERIES_COUNT; series++)
            fill_entry(add_object(fits), fit->sweep, fit->loops->pdata[i], series);
    set_member(root, "warnings", ub_json_texts((char **)fit->warnings->pdata, fit->warnings->len));
    return root;
}
