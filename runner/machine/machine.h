/* The figures of the machine that ubound runs on, which are measured once and then cached. */
#ifndef UBOUND_RUNNER_MACHINE_H
#define UBOUND_RUNNER_MACHINE_H

#include "ubound/error.h"
#include "ubound/machine.h"

/* Returns false, and leaves the record alone, if there is no cache file or a damaged one. */
bool ub_machine_cached(UbMachine *machine);

/* As cached, or else as ub_machine_refresh. */
bool ub_machine_get(UbMachine *machine, GError **error);

/* Measures, and caches the figures if the folder can be written. */
bool ub_machine_refresh(UbMachine *machine, GError **error);

/* Takes about 1.5 s and 70 MiB on the current core, and leaves the affinity as it was. */
bool ub_machine_measure(UbMachine *machine, GError **error);

/* The cache file for this host and processor; NULL without a home folder. The caller frees it. */
char *ub_machine_cache_path(void);

#endif
