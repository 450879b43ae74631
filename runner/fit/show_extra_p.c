/* Extra-P wants the same parameters on every line, and only numbers. So the variables of all loops
 * are parameters, and the rest of what tells loops apart is their call path. It also wants every
 * series at every point, so the file has the largest such table that the measurements hold. */
#include "runner/fit/axes.h"
#include "runner/fit/show.h"
#include "runner/result/json_fields.h"

static GArray *all_variables(const UbFit *fit) {
    GArray *variables = g_array_new(false, false, sizeof(guint));
    for (guint axis = 0; axis < fit->sweep->axes->len; axis++)
        for (guint i = 0; i < fit->loops->len && !ub_is_variable(variables, axis); i++)
            if (ub_is_variable(((UbLoopFit *)fit->loops->pdata[i])->model->track->variables, axis))
                g_array_append_val(variables, axis);
    return variables;
}

static char *call_path(const UbLoopFit *loop) {
    const UbTrack *track = loop->model->track;
    GString *path = g_string_new(track->run->benchmark);
    if (*loop->setting)
        g_string_append_printf(path, "->%s", loop->setting);
    g_string_append_printf(path, "->%s", ub_track_name(track));
    if (!track->is_whole_function && track->loop->line)
        g_string_append_printf(path, "->line %d", track->loop->line);
    else if (!track->is_whole_function && track->loop->id)
        g_string_append_printf(path, "->%s", track->loop->id);
    return g_string_free(path, false);
}

/* With 1 for an axis that the benchmark lacks. */
static json_t *parameters_at(const double *at, const GPtrArray *axes, const GArray *variables) {
    json_t *parameters = json_object();
    for (guint i = 0; i < variables->len; i++) {
        guint axis = g_array_index(variables, guint, i);
        ub_set_number(parameters, axes->pdata[axis], isnan(at[axis]) ? 1 : at[axis]);
    }
    return parameters;
}

/* A line for each point, by that point's parameters as text. */
static GHashTable *list_lines(const UbFit *fit, const UbLoopFit *loop, UbMeasure series,
                              const GArray *variables) {
    GHashTable *lines = g_hash_table_new_full(g_str_hash, g_str_equal, free, g_free);
    g_autofree char *path = call_path(loop);
    g_autoptr(GArray) data = ub_track_data(loop->model->track, series);
    for (guint i = 0; i < data->len; i++) {
        const UbDatum *datum = &g_array_index(data, UbDatum, i);
        json_auto_t *line = json_object();
        json_object_set_new(line, "params", parameters_at(datum->at, fit->sweep->axes, variables));
        ub_set_text(line, "callpath", path);
        ub_set_text(line, "metric", ub_series_names[series]);
        ub_set_number(line, "value", datum->value);
        char *point = json_dumps(json_object_get(line, "params"), 0);
        const char *earlier = g_hash_table_lookup(lines, point);
        g_autofree char *text = json_dumps(line, JSON_ENSURE_ASCII);
        g_hash_table_insert(lines, point, g_strconcat(earlier ? earlier : "", text, "\n", NULL));
    }
    return lines;
}

static bool has_points(GHashTable *series, const GList *points) {
    while (points && g_hash_table_contains(series, points->data))
        points = points->next;
    return !points;
}

/* Those of one of the series. The caller frees the list. */
static GList *choose_points(const GPtrArray *all) {
    GList *best = NULL;
    for (guint i = 0, most = 0; i < all->len; i++) {
        g_autoptr(GList) points = g_hash_table_get_keys(all->pdata[i]);
        guint cells = 0;
        for (guint other = 0; other < all->len; other++)
            cells += has_points(all->pdata[other], points) ? g_hash_table_size(all->pdata[i]) : 0;
        if (cells <= most)
            continue;
        most = cells;
        g_list_free(best);
        best = g_steal_pointer(&points);
    }
    return g_list_sort(best, (GCompareFunc)strverscmp);
}

char *ub_fit_to_extra_p(const UbFit *fit, guint *left_out) {
    GString *out = g_string_new(NULL);
    g_autoptr(GArray) variables = all_variables(fit);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (guint i = 0; i < fit->loops->len; i++)
        for (int series = 0; series < UB_SERIES_COUNT; series++)
            g_ptr_array_add(all, list_lines(fit, fit->loops->pdata[i], series, variables));
    g_autoptr(GList) points = choose_points(all);
    *left_out = 0;
    for (guint i = 0; i < all->len; i++) {
        *left_out += g_hash_table_size(all->pdata[i]);
        for (const GList *point = has_points(all->pdata[i], points) ? points : NULL; point;
             point = point->next) {
            g_string_append(out, g_hash_table_lookup(all->pdata[i], point->data));
            --*left_out;
        }
    }
    return g_string_free(out, false);
}
