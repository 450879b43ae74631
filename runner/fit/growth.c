#include "runner/fit/growth.h"

#include <gsl/gsl_roots.h>
#include <math.h>

#include "runner/fit/suggest.h"
#include "ubound/backports.h"

enum { BISECTIONS = 40 };
static const double largest_error = 0.3;
/* An axis that changes the data by less is no size. */
static const double least_growth = 1.3;
static const double smallest_size = 1e-6, largest_size = 1e18;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_root_fsolver, gsl_root_fsolver_free)

/* A suggested formula starts with its constant part, if it has one. */
static void drop_baseline(UbGrowth *growth) {
    if (g_str_has_prefix(ub_formula_text(growth->formula), "c0 + "))
        growth->solution.constants[0] = 0;
}

static void fit_bytes(UbGrowth *growth, const GPtrArray *axes) {
    g_autoptr(GArray) bytes = ub_track_data(growth->track, UB_MEASURE_BYTES);
    UbData data = ub_data_of(bytes);
    for (int i = 0; i < data.count; i++)
        growth->most_bytes = fmax(growth->most_bytes, data.items[i].value);
    g_autoptr(UbFormula) formula = ub_suggest_formula(data, axes, growth->track->variables);
    if (!formula || !ub_solve_afresh(formula, data, &growth->solution) ||
        ub_held_out_error(&growth->solution) > largest_error)
        return;
    growth->is_flat = g_str_equal(ub_formula_text(formula), "c0");
    if (growth->is_flat)
        return;
    growth->formula = g_steal_pointer(&formula);
    drop_baseline(growth);
}

double ub_bytes_at(const UbGrowth *growth, const double *at) {
    return growth->formula ? ub_formula_value(growth->formula, at, growth->solution.constants)
                           : NAN;
}

/* With the other axes as at the first point. */
static double bytes_along(const UbGrowth *growth, guint axis, double value) {
    g_autofree double *at =
        ub_memdup(ub_track_point(growth->track, 0)->at, growth->axis_count * sizeof *at);
    at[axis] = value;
    return ub_bytes_at(growth, at);
}

static guint widest_axis(const UbTrack *track) {
    guint widest = g_array_index(track->variables, guint, 0);
    double most = 0;
    for (guint i = 0; i < track->variables->len; i++) {
        guint axis = g_array_index(track->variables, guint, i);
        UbInterval span = ub_track_span(track, axis);
        if (span.high - span.low > most) {
            most = span.high - span.low;
            widest = axis;
        }
    }
    return widest;
}

static int find_size_axis(const UbGrowth *growth) {
    const GArray *variables = growth->track->variables;
    int found = (int)widest_axis(growth->track), count = 0;
    for (guint i = 0; growth->formula && i < variables->len; i++) {
        guint axis = g_array_index(variables, guint, i);
        UbInterval span = ub_track_span(growth->track, axis);
        double ratio = bytes_along(growth, axis, span.high) / bytes_along(growth, axis, span.low);
        if (fmax(ratio, 1 / ratio) >= least_growth) {
            found = (int)axis;
            count++;
        }
    }
    return count > 1 ? UB_SIZE_IN_BYTES : found;
}

static int by_size(const void *one, const void *other) {
    double a = ((const UbTrackPoint *)one)->size, b = ((const UbTrackPoint *)other)->size;
    return (a > b) - (a < b);
}

void ub_growth_init(UbGrowth *growth, UbTrack *track, const GPtrArray *axes) {
    *growth = (UbGrowth){track, axes->len, .most_bytes = NAN};
    fit_bytes(growth, axes);
    growth->size_axis = find_size_axis(growth);
    for (guint i = 0; i < track->points->len; i++)
        ub_track_point(track, i)->size = ub_size_at(growth, ub_track_point(track, i)->at);
    g_array_sort(track->points, by_size);
}

void ub_growth_clear(UbGrowth *growth) {
    g_clear_pointer(&growth->formula, ub_formula_free);
}

double ub_size_at(const UbGrowth *growth, const double *at) {
    return growth->size_axis == UB_SIZE_IN_BYTES ? ub_bytes_at(growth, at) : at[growth->size_axis];
}

double ub_bytes_at_size(const UbGrowth *growth, double size) {
    return growth->size_axis == UB_SIZE_IN_BYTES ? size
                                                 : bytes_along(growth, growth->size_axis, size);
}

double ub_cache_bytes(const UbGrowth *growth, UbLevel level) {
    return growth->track->machine ? growth->track->machine->levels[level].bytes : NAN;
}

typedef struct {
    const UbGrowth *growth;
    double bytes;
} Filling;

/* Finite even where the formula overflows, as GSL demands. */
static double excess(double log_size, void *context) {
    const Filling *filling = context;
    return fmin(ub_bytes_at_size(filling->growth, exp(log_size)) / filling->bytes - 1, 1);
}

double ub_filling_size(const UbGrowth *growth, UbLevel level) {
    Filling filling = {growth, ub_cache_bytes(growth, level)};
    gsl_function function = {excess, &filling};
    double low = log(smallest_size), high = log(largest_size);
    if (!growth->formula || !(filling.bytes > 0) ||
        !(excess(low, &filling) * excess(high, &filling) < 0))
        return NAN;
    g_autoptr(gsl_root_fsolver) solver = gsl_root_fsolver_alloc(gsl_root_fsolver_bisection);
    gsl_root_fsolver_set(solver, &function, low, high);
    for (int i = 0; i < BISECTIONS; i++)
        gsl_root_fsolver_iterate(solver);
    return exp(gsl_root_fsolver_root(solver));
}

UbLevel ub_cache_near(const UbGrowth *growth, double size, double factor) {
    double bytes = ub_bytes_at_size(growth, size), least = log(factor);
    UbLevel nearest = UB_LEVEL_MEMORY;
    for (UbLevel level = UB_LEVEL_L1; level < UB_LEVEL_MEMORY; level++) {
        double distance = fabs(log(bytes / ub_cache_bytes(growth, level)));
        if (distance <= least) {
            least = distance;
            nearest = level;
        }
    }
    return nearest;
}

const char *ub_cache_name(UbLevel level) {
    static const char *const names[UB_LEVEL_COUNT] = {"L1", "L2", "L3"};
    return names[level];
}
