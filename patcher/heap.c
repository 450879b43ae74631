#include "ubound/heap.h"

#include <glib.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

/* glibc takes no larger limit for blocks on the heap. */
enum { LARGEST_BLOCK = 32 << 20, RESERVED = 30 << 20 };

void ub_reserve_heap(void) {
    mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_BLOCK);
    mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK);
    mallopt(M_MXFAST, 0); /* such blocks would be merged again for each large one */
    g_autofree char *block = g_try_malloc(RESERVED);
    if (!block)
        return;
    size_t skipped = -(size_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise(block + skipped, RESERVED - skipped, MADV_HUGEPAGE);
}

void ub_touch_heap(size_t size) {
    size = MIN(size, RESERVED);
    g_autofree char *block = g_try_malloc(size);
    for (size_t at = 0, page = (size_t)sysconf(_SC_PAGESIZE); block && at < size; at += page)
        ((volatile char *)block)[at] = 0;
}
