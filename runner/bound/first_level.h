/* What the L1 data cache and the first-level TLB hold. */
#ifndef UBOUND_FIRST_LEVEL_H
#define UBOUND_FIRST_LEVEL_H

#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

enum { UB_LINE = 64, UB_MAX_SETS = 256 };

/* The smallest such TLB of current processors has 64 entries, and stack and guest need a few. */
enum { UB_TLB_PAGES = 56 };

typedef struct {
    int sets, ways;
} UbFirstLevel;

static inline UbFirstLevel ub_first_level(void) {
    long ways = sysconf(_SC_LEVEL1_DCACHE_ASSOC), size = sysconf(_SC_LEVEL1_DCACHE_SIZE);
    /* A virtual machine may hide them; 32 KiB in 8 ways is the least that is common. */
    if (ways <= 1 || size < ways * UB_LINE)
        return (UbFirstLevel){64, 8};
    return (UbFirstLevel){(int)MIN(size / ways / UB_LINE, UB_MAX_SETS), (int)MIN(ways, 12)};
}

#endif
