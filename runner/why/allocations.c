/* A program may allocate often, so a block's stack is unwound only when it is asked for. */
#include "runner/why/allocations.h"

#include "patcher/object/sorted.h"
#include "ubound/backports.h"

enum { MOST_BLOCKS = 4096 };

typedef struct {
    UbAllocatorRecord record;
    int users;
    bool is_unwound;
    const UbAllocationSite *site; /* NULL for an allocator's own mapping */
} Origin;

typedef struct {
    UbRange range;
    Origin *origin;
} Block;

struct UbAllocations {
    const UbAllocatorHooks *hooks;
    UbCodeMap *map;
    GHashTable *sites;
    pid_t pid;
    GArray *blocks; /* by address */
};

GHashTable *ub_allocation_sites_new(void) {
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

static void clear_block(void *block) {
    if (--((Block *)block)->origin->users == 0)
        g_free(((Block *)block)->origin);
}

UbAllocations *ub_allocations_new(const UbAllocatorHooks *hooks, UbCodeMap *map, GHashTable *sites,
                                  pid_t pid) {
    UbAllocations allocations = {hooks, map, sites, pid, g_array_new(false, false, sizeof(Block))};
    g_array_set_clear_func(allocations.blocks, clear_block);
    return ub_memdup(&allocations, sizeof allocations);
}

static Block *block_at(const UbAllocations *allocations, guint index) {
    return &g_array_index(allocations->blocks, Block, index);
}

UbAllocations *ub_allocations_copy(const UbAllocations *allocations, const UbAllocatorHooks *hooks,
                                   pid_t pid) {
    UbAllocations *copy = ub_allocations_new(hooks, allocations->map, allocations->sites, pid);
    g_array_append_vals(copy->blocks, allocations->blocks->data, allocations->blocks->len);
    for (guint i = 0; i < copy->blocks->len; i++)
        block_at(copy, i)->origin->users++;
    return copy;
}

void ub_allocations_free(UbAllocations *allocations) {
    if (allocations)
        g_array_unref(allocations->blocks);
    g_free(allocations);
}

/* Returns the index at which a block of that range belongs. */
static guint remove_within(UbAllocations *allocations, UbRange range) {
    guint end = ub_count_up_to(allocations->blocks, UB_BY_FIRST_FIELD, range.end - 1), first = end;
    while (first > 0 && block_at(allocations, first - 1)->range.end > range.start)
        first--;
    if (first < end)
        g_array_remove_range(allocations->blocks, first, end - first);
    return first;
}

/* Among many blocks, a new one takes the place of a smaller one if that is found at once. */
static bool make_room(UbAllocations *allocations, UbRange range) {
    if (allocations->blocks->len < MOST_BLOCKS)
        return true;
    guint index = (guint)g_random_int_range(0, MOST_BLOCKS);
    UbRange other = block_at(allocations, index)->range;
    return other.end - other.start <= range.end - range.start &&
           g_array_remove_index(allocations->blocks, index);
}

void ub_allocations_update(UbAllocations *allocations, const GArray *records) {
    for (guint i = 0; i < records->len; i++) {
        const UbAllocatorRecord *record = &g_array_index(records, UbAllocatorRecord, i);
        uint64_t freed = ub_freed_address(record);
        UbRange range = ub_allocated_range(record);
        if (freed)
            remove_within(allocations, (UbRange){freed, freed + 1});
        if (!range.end)
            continue;
        remove_within(allocations, range);
        if (!make_room(allocations, range))
            continue;
        Block block = {range, ub_memdup(&(Origin){*record, .users = 1}, sizeof(Origin))};
        g_array_insert_val(allocations->blocks, remove_within(allocations, range), block);
    }
}

/* What an allocator maps, it hands out in pieces to any caller. */
static bool is_allocator(const UbImage *image) {
    return !image || ub_kind_of_file(ub_image_path(image)) == UB_CODE_SYSTEM ||
           (ub_image_defines(image, "malloc") && !ub_image_defines(image, "main"));
}

static bool is_of_allocator(UbCodePlace caller) {
    const UbRoutine *routine =
        caller.image ? ub_image_routine_at(caller.image, caller.address) : NULL;
    return is_allocator(caller.image) ||
           (routine && (g_str_has_prefix(routine->name, "sysmalloc") ||
                        g_str_has_suffix(routine->name, "new_heap")));
}

static const UbAllocationSite *find_site(const UbAllocations *allocations,
                                         const UbAllocatorRecord *record) {
    UbStack stack;
    ub_read_allocator_stack(allocations->hooks, record, allocations->map, allocations->pid,
                            allocations->pid, &stack);
    UbAllocationSite *site = g_new0(UbAllocationSite, 1);
    g_autoptr(GBytes) key = g_bytes_new_take(site, sizeof *site);
    site->count = MIN(stack.count, UB_ALLOCATION_FRAMES);
    site->is_mapping = record->function == ALLOCATOR_MMAP;
    memcpy(site->calls, stack.places, (size_t)site->count * sizeof *site->calls);
    if (site->is_mapping && is_of_allocator(site->calls[0]))
        return NULL;
    if (!g_hash_table_contains(allocations->sites, key))
        g_hash_table_insert(allocations->sites, g_bytes_ref(key), site);
    return g_hash_table_lookup(allocations->sites, key);
}

UbAllocation ub_allocation_at(UbAllocations *allocations, uint64_t address) {
    const Block *block =
        allocations ? ub_find_range(allocations->blocks, UB_BY_FIRST_FIELD, address) : NULL;
    if (block && !block->origin->is_unwound) {
        block->origin->site = find_site(allocations, &block->origin->record);
        block->origin->is_unwound = true;
    }
    return block && block->origin->site ? (UbAllocation){block->range, block->origin->site}
                                        : (UbAllocation){0};
}

/* The same return address at the same depth stands for the same call. */
double ub_sum_like_allocations(const UbAllocations *allocations, uint64_t address, int *count) {
    const Block *own = ub_find_range(allocations->blocks, UB_BY_FIRST_FIELD, address);
    double bytes = 0;
    *count = 0;
    for (guint i = 0; own && i < allocations->blocks->len; i++) {
        const Block *other = block_at(allocations, i);
        const UbAllocatorRecord *a = &own->origin->record, *b = &other->origin->record;
        if (a->stack_pointer != b->stack_pointer || memcmp(a->stack, b->stack, sizeof address) != 0)
            continue;
        bytes += (double)(other->range.end - other->range.start);
        ++*count;
    }
    return bytes;
}
