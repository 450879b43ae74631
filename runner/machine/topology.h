/* The caches of one core, from hwloc. */
#ifndef UBOUND_TOPOLOGY_H
#define UBOUND_TOPOLOGY_H

#include "ubound/machine.h"

/* Sets the line size, and the bytes and ways of the levels that hwloc knows. Leaves the rest. */
void ub_describe_caches(int core, UbMachine *machine);

#endif
