/* The hardware counters of another process, where the machine has any. */
#ifndef UBOUND_COUNTERS_H
#define UBOUND_COUNTERS_H

#include <sys/types.h>

#include "ubound/error.h"
#include "ubound/result.h"

typedef struct UbCounters UbCounters;

/* Counts a stopped process, with the threads and children that it makes later, in user mode.
 * Returns NULL, with the reason as the error, where nothing can be counted. */
UbCounters *ub_counters_start(pid_t pid, GError **error);

/* Works after the process has ended. What was not counted is NAN. Accepts NULL. */
void ub_counters_stop(UbCounters *counters, double counts[UB_COUNTER_COUNT]);

void ub_counters_free(UbCounters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbCounters, ub_counters_free)

#endif
