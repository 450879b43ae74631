#include "runner/fit/target.h"

#include <math.h>

#include "runner/fit/axes.h"

void ub_fit_target_free(UbFitTarget *target) {
    if (!target)
        return;
    g_free(target->text);
    g_ptr_array_unref(target->values);
    g_free(target);
}

static gboolean is_same_name(const void *one, const void *other) {
    return g_ascii_strcasecmp(one, other) == 0;
}

static bool add_value(UbFitTarget *target, const char *assignment, const GPtrArray *axes,
                      GError **error) {
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
    guint axis;
    if (g_strv_length(parts) < 2 || !*g_strchomp(g_strchug(parts[1])))
        return ub_fail(error, UB_ERROR_INPUT, "expected AXIS=VALUE, as in n=4000,p=8");
    if (!g_ptr_array_find_with_equal_func((GPtrArray *)axes, g_strstrip(parts[0]), is_same_name,
                                          &axis))
        return ub_fail(error, UB_ERROR_INPUT, "the sweep has no axis '%s'", parts[0]);
    if (target->values->pdata[axis])
        return ub_fail(error, UB_ERROR_INPUT, "names '%s' twice", parts[0]);
    target->values->pdata[axis] = g_strdup(parts[1]);
    return true;
}

UbFitTarget *ub_fit_target_parse(const char *text, const GPtrArray *axes, GError **error) {
    g_autoptr(UbFitTarget) target = g_new(UbFitTarget, 1);
    *target = (UbFitTarget){g_strdup(text), g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_set_size(target->values, (int)axes->len);
    g_auto(GStrv) assignments = g_strsplit(*text ? text : " ", ",", -1);
    for (char **assignment = assignments; *assignment; assignment++)
        if (!add_value(target, *assignment, axes, error))
            return NULL;
    return g_steal_pointer(&target);
}

bool ub_fit_target_applies(const UbFitTarget *target, const UbTrack *track) {
    for (guint axis = 0; axis < target->values->len; axis++) {
        const char *wanted = target->values->pdata[axis], *value = track->run->values->pdata[axis];
        if (wanted && !ub_is_variable(track->variables, axis) && g_strcmp0(wanted, value) != 0 &&
            ub_axis_number(wanted) != ub_axis_number(value))
            return false;
    }
    return true;
}

bool ub_fit_target_place(const UbFitTarget *target, const UbTrack *track, const GPtrArray *axes,
                         double *at, GError **error) {
    for (guint i = 0; i < track->variables->len; i++) {
        guint axis = g_array_index(track->variables, guint, i);
        const char *value = target->values->pdata[axis], *name = axes->pdata[axis];
        UbInterval span = ub_track_span(track, axis);
        if (!value && span.low < span.high)
            return ub_fail(error, UB_ERROR_INPUT, "gives no value for '%s'", name);
        at[axis] = value ? ub_axis_number(value) : span.low;
        if (isnan(at[axis]) || (at[axis] <= 0 && span.low > 0))
            return ub_fail(error, UB_ERROR_INPUT, "'%s' takes a %snumber, not '%s'", name,
                           span.low > 0 ? "positive " : "", value);
    }
    return true;
}
