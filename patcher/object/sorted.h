/* Arrays that are sorted by an address in their elements. */
#ifndef PATCHER_OBJECT_SORTED_H
#define PATCHER_OBJECT_SORTED_H

#include <stddef.h>

#include "ubound/image.h"

/* Each function takes the offset of that address: a uint64_t, or the start of a UbRange. */
enum {
    UB_BY_FIRST_FIELD = 0,
    UB_BY_SECTION = offsetof(UbSection, range),
    UB_BY_SYMBOL = offsetof(UbSymbol, address),
};

/* Stable. */
void ub_sort_by_address(GArray *array, size_t key);

/* How many elements lie at or below the address. */
unsigned ub_count_up_to(const GArray *array, size_t key, uint64_t address);

/* The last element at or below the address, the last exactly at it, and the last whose range
 * holds it. NULL if there is none. */
const void *ub_last_up_to(const GArray *array, size_t key, uint64_t address);
const void *ub_find_address(const GArray *array, size_t key, uint64_t address);
const void *ub_find_range(const GArray *array, size_t key, uint64_t address);

static inline bool ub_range_holds(UbRange range, uint64_t address) {
    return range.start <= address && address < range.end;
}

#endif
