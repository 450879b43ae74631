/* What Linux says of one core. `folder` is UB_CORES_FOLDER, or a made-up one. */
#ifndef UBOUND_TOPOLOGY_H
#define UBOUND_TOPOLOGY_H

#include <stdbool.h>

#include "ubound/machine.h"

#define UB_CORES_FOLDER "/sys/devices/system/cpu"

enum { UB_MAX_SETS = 256 };

/* Sets the line size, and the bytes and ways of the levels that are known. Leaves the rest. */
void ub_describe_caches(const char *folder, int core, UbMachine *machine);

/* Enough to tell a processor's large cores from its small ones. */
typedef struct {
    int sets, ways; /* of the L1 data cache */
    int capacity;   /* the scheduler's; 0 if it gives none */
} UbCoreKind;

UbCoreKind ub_core_kind(const char *folder, int core);
bool ub_is_same_core_kind(UbCoreKind one, UbCoreKind other);

/* For timing what a thread did on one core. That is best done where the thread is now, but only on
 * the same kind. */
int ub_choose_timing_core(const char *folder, int former, int present);

#endif
