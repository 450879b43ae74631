/* Plain arrays that grow, for the places where a GArray's calls would take most of the time. */
#ifndef UBOUND_GROWING_H
#define UBOUND_GROWING_H

#include <glib.h>
#include <stdbool.h>

/* The array, perhaps moved, with room for one more than `count`. It starts as NULL, and is always
 * given the same `first_room`, a power of two. */
static inline void *ub_with_room(void *items, int count, size_t size, int first_room) {
    if (!items)
        return g_malloc_n((size_t)first_room, size);
    bool may_be_full = count >= first_room && (count & (count - 1)) == 0;
    return may_be_full ? g_realloc_n(items, 2 * (size_t)count, size) : items;
}

#endif
