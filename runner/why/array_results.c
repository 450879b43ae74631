#include "runner/why/array_results.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "ubound/array_names.h"
#include "ubound/balance.h"
#include "ubound/nest.h"

enum { LINE = 64, MOST_ARRAYS = 16 };

/* Shorter runs of lines end before a prefetcher has caught up. */
static const double in_long_runs = 0.94;

double ub_median(GArray *values) {
    return values->len ? gsl_stats_median((double *)values->data, 1, values->len) : NAN;
}

/* NULL if it has none. */
static char *name_of(const UbArray *array) {
    const UbSite *busiest = ub_array_site(array);
    char *name = ub_array_name(busiest->function, busiest->instruction);
    for (guint i = 0; !name && i < array->sites->len; i++) {
        const UbSite *site = array->sites->pdata[i];
        name = ub_array_name(site->function, site->instruction);
    }
    return name;
}

static bool feeds_own_address(const UbSite *site) {
    const UbLoop *loop = ub_function_loop_at(
        site->function, site->function->instructions[site->instruction].address);
    g_autoptr(UbNest) nest = loop ? ub_nest_analyze(site->function, loop, UB_MODE_APART) : NULL;
    const UbReference *reference = nest ? ub_nest_reference(nest, site->instruction) : NULL;
    return reference && reference->pin == UB_PIN_OWN_ADDRESS &&
           reference->stride_kind == UB_STRIDE_INDIRECT;
}

static UbPattern pattern_of(const UbArray *array, double stride) {
    if (fabs(stride) > LINE && array->used_bytes < array->new_lines * LINE / 2)
        return UB_PATTERN_STRIDED;
    if (array->neighbouring_lines >= in_long_runs * array->new_lines)
        return UB_PATTERN_SEQUENTIAL;
    if (fabs(stride) >= UB_PAGE)
        return UB_PATTERN_STRIDED;
    for (guint i = 0; i < array->sites->len; i++)
        if (feeds_own_address(array->sites->pdata[i]))
            return UB_PATTERN_CHAINED;
    return UB_PATTERN_SCATTERED;
}

/* Two streams with one stride, a multiple of a page apart, meet in a set at every step. */
static bool shares_sets(const UbSite *one, const UbSite *other) {
    uint64_t apart = one->last > other->last ? one->last - other->last : other->last - one->last;
    return other->last && ub_site_stride(one) == ub_site_stride(other) && apart > UB_PAGE / 2 &&
           (apart + LINE) % UB_PAGE <= 2 * (uint64_t)LINE;
}

static void find_sharers(const GPtrArray *arrays, const UbArray *array, UbArrayResult *result) {
    const UbSite *own = ub_array_site(array);
    g_autoptr(GHashTable) pages = g_hash_table_new(NULL, NULL);
    for (guint a = 0; own->last && a < arrays->len; a++) {
        const UbArray *other = arrays->pdata[a];
        for (guint s = 0; s < other->sites->len; s++) {
            const UbSite *site = other->sites->pdata[s];
            if (!shares_sets(own, site))
                continue;
            g_hash_table_add(pages,
                             GSIZE_TO_POINTER((site->last - own->last + UB_PAGE / 2) / UB_PAGE));
            if (!result->shares_sets_with && other != array)
                result->shares_sets_with = name_of(other);
        }
    }
    result->set_sharers = 1 + (int)g_hash_table_size(pages);
}

static void describe(const UbArray *array, const UbArrayScale *scale, UbArrayResult *result) {
    const UbSite *site = ub_array_site(array);
    UbSourcePlace place = ub_image_place(site->function->image,
                                         site->function->instructions[site->instruction].address);
    double iterations = scale->recorded * scale->per_unit;
    int64_t outer_stride = 0;
    g_autofree char *by_storage = ub_describe_extents(array->extents, result);
    result->name = name_of(array);
    if (!result->name)
        result->name = g_steal_pointer(&by_storage);
    result->file = g_strdup(place.file);
    result->line = place.line;
    result->object = g_strdup(ub_image_path(site->function->image));
    result->address = site->function->instructions[site->instruction].address;
    result->is_loaded = array->is_loaded;
    result->is_stored = array->is_stored;
    result->element_bytes = array->widest;
    result->stride = ub_site_stride(site);
    result->pattern = pattern_of(array, result->stride);
    if (ub_outer_stride(site->function, site->instruction, &outer_stride))
        result->outer_stride = (double)outer_stride;
    result->footprint =
        fmax(ub_extents_footprint(array->extents), fabs(result->stride) * scale->trip_count);
    result->line_use = array->used_bytes / array->new_lines / LINE;
    result->new_lines = array->new_lines / iterations;
    result->new_pages = array->new_pages / iterations;
    result->set_share = array->sets / array->possible_sets;
    result->level = array->stalls->len ? array->timed_level
                                       : ub_array_level(array, scale->machine, result->footprint);
    result->stall_seconds =
        array->stalls->len ? fmax(ub_median(array->stalls), 0) / scale->per_unit : NAN;
}

void ub_describe_arrays(const UbArrays *arrays, const UbArrayScale *scale, UbDiagnosis *diagnosis) {
    const GPtrArray *list = ub_arrays_list(arrays);
    for (guint i = 0; i < MIN(list->len, MOST_ARRAYS); i++) {
        const UbArray *array = list->pdata[i];
        if (array->new_lines == 0)
            continue;
        UbArrayResult *result = ub_diagnosis_add_array(diagnosis);
        describe(array, scale, result);
        find_sharers(list, array, result);
    }
}
