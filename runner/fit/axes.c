#include "runner/fit/axes.h"

#include <math.h>

double ub_axis_number(const char *value) {
    char *end = NULL;
    double number = value ? g_ascii_strtod(value, &end) : NAN;
    return end != value && !*end && isfinite(number) ? number : NAN;
}

bool ub_axis_varies(const GPtrArray *runs, guint axis) {
    double least = INFINITY, most = -INFINITY;
    for (guint i = 0; i < runs->len; i++) {
        double number = ub_axis_number(((UbSweepRun *)runs->pdata[i])->values->pdata[axis]);
        if (isnan(number))
            return false;
        least = fmin(least, number);
        most = fmax(most, number);
    }
    return least < most;
}

bool ub_is_variable(const GArray *variables, guint axis) {
    for (guint i = 0; i < variables->len; i++)
        if (g_array_index(variables, guint, i) == axis)
            return true;
    return false;
}

/* With its length, since a text may hold any separator. */
static void append_part(GString *key, const char *text) {
    if (text)
        g_string_append_printf(key, "%zu %s", strlen(text), text);
    g_string_append_c(key, ';');
}

static char *group_key(const UbSweepRun *run, const GArray *variables) {
    GString *key = g_string_new(NULL);
    append_part(key, run->benchmark);
    for (guint axis = 0; variables && axis < run->values->len; axis++)
        if (!ub_is_variable(variables, axis))
            append_part(key, run->values->pdata[axis]);
    return g_string_free(key, false);
}

GPtrArray *ub_group_runs(const GPtrArray *runs, const GArray *variables) {
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < runs->len; i++) {
        g_autofree char *key = group_key(runs->pdata[i], variables);
        GPtrArray *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
        }
        g_ptr_array_add(group, runs->pdata[i]);
    }
    return groups;
}

char *ub_describe_setting(const UbSweep *sweep, const UbSweepRun *run, const GArray *variables) {
    GString *text = g_string_new(NULL);
    for (guint axis = 0; axis < sweep->axes->len; axis++)
        if (run->values->pdata[axis] && !ub_is_variable(variables, axis))
            g_string_append_printf(text, "%s%s=%s", text->len ? ", " : "",
                                   (char *)sweep->axes->pdata[axis],
                                   (char *)run->values->pdata[axis]);
    return g_string_free(text, false);
}
