#include "runner/why/extents.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_EXTENTS = 256, FEWEST_ROWS = 8, MEBIBYTE = 1 << 20 };

/* Threads may have an array each, and processes have it at different addresses. */
typedef struct {
    UbSharer thread;
    UbRange whole, seen;
    const UbAllocationSite *site;
    const char *symbol, *mapping;
    double accesses;
    double bytes_of_rows; /* 0 unless its call has made many such blocks */
} Extent;

struct UbExtents {
    GArray *list;
    guint last;
};

UbExtents *ub_extents_new(void) {
    UbExtents *extents = g_new0(UbExtents, 1);
    extents->list = g_array_new(false, false, sizeof(Extent));
    return extents;
}

void ub_extents_free(UbExtents *extents) {
    g_array_unref(extents->list);
    g_free(extents);
}

static Extent *extent_at(const UbExtents *extents, guint index) {
    return &g_array_index(extents->list, Extent, index);
}

static Extent locate(const UbMemoryView *view, const UbPiece *piece, uint64_t address) {
    UbAllocation allocation = ub_allocation_at(view->allocations, address);
    if (allocation.site)
        return (Extent){view->thread, allocation.range, .site = allocation.site};
    const UbSymbol *symbol = ub_image_object_at(piece->image, address - piece->bias);
    if (symbol)
        return (Extent){
            view->thread,
            {symbol->address + piece->bias, symbol->address + piece->bias + symbol->size},
            .symbol = symbol->name};
    const UbMapping *mapping = ub_mapping_at(view->mappings, address);
    return (Extent){view->thread, mapping->range, .mapping = mapping->name};
}

static bool are_same(const Extent *one, const Extent *other) {
    return one->whole.start == other->whole.start && one->site == other->site &&
           one->thread.pid == other->thread.pid && one->thread.seat == other->thread.seat;
}

static Extent *find_or_add(UbExtents *extents, const UbMemoryView *view, Extent wanted) {
    for (guint i = 0; i < extents->list->len; i++) {
        guint index = (extents->last + i) % extents->list->len;
        if (are_same(extent_at(extents, index), &wanted))
            return extent_at(extents, extents->last = index);
    }
    int rows = 0;
    double bytes =
        wanted.site ? ub_sum_like_allocations(view->allocations, wanted.whole.start, &rows) : 0;
    wanted.bytes_of_rows = rows >= FEWEST_ROWS ? bytes : 0;
    if (extents->list->len == MOST_EXTENTS)
        g_array_remove_index(extents->list, MOST_EXTENTS / 2);
    extents->last = g_array_append_val(extents->list, wanted)->len - 1;
    return extent_at(extents, extents->last);
}

void ub_extents_add(UbExtents *extents, const UbMemoryView *view, const UbPiece *piece,
                    UbRange access) {
    Extent wanted = locate(view, piece, access.start);
    wanted.seen = access;
    Extent *extent = find_or_add(extents, view, wanted);
    extent->whole.end = MAX(extent->whole.end, wanted.whole.end);
    extent->seen =
        (UbRange){MIN(extent->seen.start, access.start), MAX(extent->seen.end, access.end)};
    extent->accesses++;
}

double ub_extents_footprint(const UbExtents *extents) {
    double widest = 0, of_rows = 0;
    int rows = 0;
    for (guint i = 0; i < extents->list->len; i++) {
        const Extent *extent = extent_at(extents, i);
        widest = fmax(widest, (double)(extent->seen.end - extent->seen.start));
        of_rows = fmax(of_rows, extent->bytes_of_rows);
        rows += extent->bytes_of_rows > 0;
    }
    return rows >= FEWEST_ROWS ? fmax(widest, of_rows) : widest;
}

static const Extent *find_busiest(const UbExtents *extents) {
    const Extent *busiest = extent_at(extents, 0);
    for (guint i = 1; i < extents->list->len; i++)
        if (extent_at(extents, i)->accesses > busiest->accesses)
            busiest = extent_at(extents, i);
    return busiest;
}

/* Where buffers swap roles, one that has a line says more than one that has none. */
static const UbAllocationSite *find_usual_site(const UbExtents *extents) {
    static const double least_share = 0.2;
    const UbAllocationSite *usual = NULL;
    double all = 0, most = 0;
    for (guint i = 0; i < extents->list->len; i++) {
        const UbAllocationSite *site = extent_at(extents, i)->site;
        double accesses = 0;
        for (guint j = i; site && j < extents->list->len; j++)
            accesses += extent_at(extents, j)->site == site ? extent_at(extents, j)->accesses : 0;
        all += extent_at(extents, i)->accesses;
        usual = accesses > most ? site : usual;
        most = fmax(most, accesses);
    }
    return most >= least_share * all ? usual : NULL;
}

char *ub_describe_extents(const UbExtents *extents, UbArrayResult *array) {
    for (guint i = 0; i < extents->list->len; i++) {
        const Extent *extent = extent_at(extents, i);
        UbStorage storage = {extent->thread.pid, extent->whole.start, extent->whole.end,
                             extent->seen.start, extent->seen.end,    extent->site};
        g_array_append_val(array->storage, storage);
    }
    array->allocated_at = ub_describe_allocation(find_usual_site(extents), &array->allocated_as);
    if (array->allocated_as)
        return g_strdup(array->allocated_as);
    if (array->allocated_at) {
        g_autofree char *place = ub_format_frame_place(array->allocated_at);
        return g_strconcat("the array from ", place, NULL);
    }
    const Extent *busiest = find_busiest(extents);
    if (busiest->symbol)
        return ub_variable_of_symbol(busiest->symbol);
    if (busiest->site)
        return g_strdup_printf("a heap array of %.3g MiB",
                               (double)(busiest->whole.end - busiest->whole.start) / MEBIBYTE);
    g_autofree char *mapping =
        g_path_get_basename(*busiest->mapping ? busiest->mapping : "[anonymous]");
    return g_strdup_printf("%s at 0x%" PRIx64, mapping, busiest->seen.start);
}
