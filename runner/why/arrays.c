#include "runner/why/arrays.h"

#include <math.h>

#include "ubound/array_names.h"
#include "ubound/backports.h"
#include "ubound/target.h"

enum { LINE = 64, SETS = UB_PAGE / LINE, LARGEST_ACCESS = 1 << 16, SHORTEST_ROW = 512 };
static const double steady = 0.7;

/* An array shares a cache with the others. */
static const double usable_share = 0.6;

typedef struct {
    UbArray *array;
    uint64_t used; /* a bit for each byte */
} Line;

struct UbArrays {
    GHashTable *sites;     /* by instruction */
    GHashTable *by_number; /* of function and array */
    GPtrArray *list;
    GHashTable *lines, *pages; /* of the last recording */
};

static void free_array(void *data) {
    UbArray *array = data;
    g_ptr_array_unref(array->sites);
    ub_extents_free(array->extents);
    g_array_unref(array->lines);
    g_array_unref(array->stalls);
    g_free(array);
}

UbArrays *ub_arrays_new(void) {
    UbArrays *arrays = g_new(UbArrays, 1);
    *arrays = (UbArrays){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         g_ptr_array_new_with_free_func(free_array),
                         g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .pages = g_hash_table_new(NULL, NULL)};
    return arrays;
}

void ub_arrays_free(UbArrays *arrays) {
    g_hash_table_unref(arrays->sites);
    g_hash_table_unref(arrays->by_number);
    g_ptr_array_unref(arrays->list);
    g_hash_table_unref(arrays->lines);
    g_hash_table_unref(arrays->pages);
    g_free(arrays);
}

static UbSite *site_of(UbArrays *arrays, const UbPiece *piece, const UbAccess *access) {
    int index = piece->function ? ub_function_instruction_at(piece->function,
                                                             access->logged->site - piece->bias)
                                : UB_NONE;
    if (index == UB_NONE)
        return NULL;
    UbInstruction *key = &piece->function->instructions[index];
    UbSite *site = g_hash_table_lookup(arrays->sites, key);
    if (!site)
        g_hash_table_insert(
            arrays->sites, key,
            site = ub_memdup(&(UbSite){piece->function, index, .last = 0}, sizeof *site));
    return site;
}

/* A running majority vote finds the usual step. */
static void note_step(UbSite *site, const UbStep *step, uint64_t address) {
    int64_t distance = (int64_t)(address - site->last);
    const UbInstruction *instruction = &site->function->instructions[site->instruction];
    bool is_spill = instruction->memory.index == UB_NO_REGISTER &&
                    address - step->stack_pointer + (uint64_t)ub_target->red_zone < UB_PAGE;
    if (site->last != 0) {
        site->stride = site->votes == 0 ? distance : site->stride;
        site->votes += distance == site->stride ? 1 : -1;
        site->steady_steps += distance == site->stride;
        site->moves |= distance != 0 && !is_spill;
        site->count++;
    }
    site->last = address;
}

/* Rows and columns of one matrix miss in different ways, so each is an array of its own. */
static UbArray *array_of(UbArrays *arrays, UbSite *site) {
    if (site->array)
        return site->array;
    bool walks_columns = 2 * site->steady_steps >= site->count && ABS(site->stride) >= SHORTEST_ROW;
    char *key = g_strdup_printf("%p %d %d", (const void *)site->function,
                                ub_array_number(site->function, site->instruction), walks_columns);
    site->array = g_hash_table_lookup(arrays->by_number, key);
    if (!site->array) {
        UbArray array = {g_ptr_array_new(), ub_extents_new(),
                         .lines = g_array_new(false, false, sizeof(uint64_t)),
                         .stalls = g_array_new(false, false, sizeof(double))};
        g_ptr_array_add(arrays->list, site->array = ub_memdup(&array, sizeof array));
    }
    g_hash_table_insert(arrays->by_number, key, site->array);
    g_ptr_array_add(site->array->sites, site);
    return site->array;
}

static Line *line_at(const UbArrays *arrays, uint64_t line) {
    return g_hash_table_lookup(arrays->lines, GSIZE_TO_POINTER(line));
}

static void note_line(UbArrays *arrays, UbArray *array, uint64_t line, uint64_t used) {
    Line *known = line_at(arrays, line);
    if (!known) {
        known = ub_memdup(&(Line){array, 0}, sizeof *known);
        g_hash_table_insert(arrays->lines, GSIZE_TO_POINTER(line), known);
        g_array_append_val(array->lines, line);
        array->new_lines++;
        array->neighbouring_lines +=
            array->lines->len == 1 || line_at(arrays, line - LINE) || line_at(arrays, line + LINE);
        array->new_pages += g_hash_table_add(arrays->pages, GSIZE_TO_POINTER(line / UB_PAGE));
    }
    known->array->used_bytes += __builtin_popcountll(used & ~known->used);
    known->used |= used;
}

static void note_access(UbArrays *arrays, const UbMemoryView *view, const UbStep *step,
                        UbSite *site, const UbAccess *access) {
    uint64_t end = access->address + MIN(access->size, LARGEST_ACCESS);
    UbArray *array = array_of(arrays, site);
    ub_extents_add(array->extents, view, step->piece, (UbRange){access->address, end});
    array->is_loaded |= access->logged->loads;
    array->is_stored |= access->logged->stores;
    array->widest = MAX(array->widest, access->logged->width);
    for (uint64_t at = access->address; at < end; at = (at / LINE + 1) * LINE) {
        uint64_t bytes = MIN(end - at, LINE - at % LINE);
        note_line(arrays, array, at & -(uint64_t)LINE, UINT64_MAX >> (LINE - bytes) << at % LINE);
    }
}

/* The first pass finds the references that move; the second follows those. */
static void walk(UbArrays *arrays, const UbLoopTrace *trace, const UbMemoryView *view) {
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    for (int s = ub_arrival(trace, 0)->step; s < ub_arrival(trace, trace->iterations)->step; s++) {
        const UbStep *step = ub_step(trace->recording, s);
        ub_list_accesses(trace->recording, step, accesses);
        for (guint a = 0; trace->is_inside[s] && !trace->is_in_runtime[s] && a < accesses->len;
             a++) {
            const UbAccess *access = &g_array_index(accesses, UbAccess, a);
            UbSite *site = site_of(arrays, step->piece, access);
            if (site && !view)
                note_step(site, step, access->address);
            else if (site && site->moves && ub_mapping_at(view->mappings, access->address))
                note_access(arrays, view, step, site, access);
        }
    }
}

static void count_sets(UbArray *array) {
    uint64_t sets = 0;
    for (guint i = 0; i < array->lines->len; i++)
        sets |= (uint64_t)1 << g_array_index(array->lines, uint64_t, i) / LINE % SETS;
    array->sets += __builtin_popcountll(sets);
    array->possible_sets += MIN(array->lines->len, SETS);
}

static void forget_last_address(G_GNUC_UNUSED void *key, void *site, G_GNUC_UNUSED void *unused) {
    ((UbSite *)site)->last = 0;
}

static int most_new_lines_first(const void *one, const void *other) {
    double a = (*(UbArray *const *)one)->new_lines, b = (*(UbArray *const *)other)->new_lines;
    return (a < b) - (a > b);
}

void ub_arrays_observe(UbArrays *arrays, const UbLoopTrace *trace, const UbMemoryView *view) {
    g_hash_table_remove_all(arrays->lines);
    g_hash_table_remove_all(arrays->pages);
    g_hash_table_foreach(arrays->sites, forget_last_address, NULL);
    for (guint i = 0; i < arrays->list->len; i++)
        g_array_set_size(((UbArray *)arrays->list->pdata[i])->lines, 0);
    walk(arrays, trace, NULL);
    walk(arrays, trace, view);
    for (guint i = 0; i < arrays->list->len; i++)
        count_sets(arrays->list->pdata[i]);
    g_ptr_array_sort(arrays->list, most_new_lines_first);
}

const GPtrArray *ub_arrays_list(const UbArrays *arrays) {
    return arrays->list;
}

const UbArray *ub_array_of_line(const UbArrays *arrays, uint64_t line) {
    const Line *known = line_at(arrays, line);
    return known ? known->array : NULL;
}

const UbSite *ub_array_site(const UbArray *array) {
    const UbSite *busiest = array->sites->pdata[0];
    for (guint i = 1; i < array->sites->len; i++)
        if (((const UbSite *)array->sites->pdata[i])->count > busiest->count)
            busiest = array->sites->pdata[i];
    return busiest;
}

double ub_site_stride(const UbSite *site) {
    return site->steady_steps >= steady * site->count ? (double)site->stride : NAN;
}

UbLevel ub_array_level(const UbArray *array, const UbMachine *machine, double least_bytes) {
    double bytes = fmax(ub_extents_footprint(array->extents), least_bytes);
    int level = UB_LEVEL_L1;
    while (level < UB_LEVEL_MEMORY && !(bytes <= usable_share * machine->levels[level].bytes))
        level++;
    return (UbLevel)level;
}
