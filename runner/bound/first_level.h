/* What the L1 data cache and the first-level TLB hold. */
#ifndef UBOUND_FIRST_LEVEL_H
#define UBOUND_FIRST_LEVEL_H

#include "runner/machine/topology.h"

enum { UB_LINE = 64 };

/* The smallest such TLB of current processors has 64 entries, and stack and guest need a few. */
enum { UB_TLB_PAGES = 56 };

#endif
