#include "runner/inject/placement.h"

#include "ubound/target.h"

enum { LOWEST_ADDRESS = 1 << 20, HEAP_ROOM = 384 << 20, STACK_GUARD = 16 << 20 };
static const uint64_t end_of_user_addresses = 0x7ffffffff000;

static uint64_t round_up(uint64_t address, uint64_t unit) {
    return (address + unit - 1) & -unit;
}

uint64_t ub_start_within(UbRange room, const UbRoomNeeds *needs) {
    uint64_t start = round_up(MAX(room.start, needs->starts.start), (uint64_t)ub_target->line_size);
    return start < needs->starts.end && start + needs->size <= room.end ? start : 0;
}

static UbRange gap_below(const GArray *mappings, guint index, const UbRoomNeeds *needs) {
    const UbMapping *all = (const UbMapping *)mappings->data;
    UbRange gap = {
        index > 0 ? all[index - 1].range.end : LOWEST_ADDRESS,
        MIN(index < mappings->len ? all[index].range.start : UINT64_MAX, end_of_user_addresses)};
    if (index > 0 && g_str_equal(all[index - 1].name, "[heap]"))
        gap.start = needs->spares_heap ? gap.end : gap.start + HEAP_ROOM;
    if (index < mappings->len && g_str_equal(all[index].name, "[stack]"))
        gap.end -= MIN(gap.end, MIN(needs->stack_limit, gap.end) + STACK_GUARD);
    return gap;
}

static const UbRange *overlapping(const GArray *taken, UbRange pages) {
    for (guint i = 0; i < taken->len; i++) {
        const UbRange *range = &g_array_index(taken, UbRange, i);
        if (range->start < pages.end && pages.start < range->end)
            return range;
    }
    return NULL;
}

/* As high as they can be: the program's own new mappings go to the top of a gap too, and a heap
 * that does not exist yet starts near the bottom. */
static UbRange pages_in_gap(UbRange gap, const GArray *taken, const UbRoomNeeds *needs) {
    while (gap.end >= gap.start + needs->size && needs->starts.end > needs->starts.start) {
        uint64_t start = MIN(gap.end - needs->size, needs->starts.end - 1);
        start &= -(uint64_t)ub_target->line_size;
        UbRange pages = {start & -(uint64_t)UB_PAGE, round_up(start + needs->size, UB_PAGE)};
        if (start < needs->starts.start || pages.start < gap.start)
            break;
        const UbRange *other = overlapping(taken, pages);
        if (!other)
            return pages;
        gap.end = other->start;
    }
    return (UbRange){0, 0};
}

/* Below is better than above, where a heap may come to lie. */
static uint64_t remoteness(UbRange pages, uint64_t near) {
    return pages.start < near ? near - pages.start : UINT32_MAX + pages.start - near;
}

UbRange ub_find_free_pages(const GArray *mappings, const GArray *taken, const UbRoomNeeds *needs) {
    UbRange best = {0, 0};
    for (guint i = 0; i <= mappings->len; i++) {
        UbRange pages = pages_in_gap(gap_below(mappings, i, needs), taken, needs);
        if (pages.end &&
            (!best.end || remoteness(pages, needs->near) < remoteness(best, needs->near)))
            best = pages;
    }
    return best;
}
