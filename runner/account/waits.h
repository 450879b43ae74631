/* Time in a parallel run time, by the program's call. */
#ifndef UBOUND_WAITS_H
#define UBOUND_WAITS_H

#include "runner/symbols/runtime.h"

typedef struct UbWaits UbWaits;

UbWaits *ub_waits_new(void);
void ub_waits_free(UbWaits *waits);

void ub_waits_add(UbWaits *waits, const UbRuntimeCall *call, double seconds);

/* Appends UbWaitResult, the longest first. */
void ub_list_waits(const UbWaits *waits, int runs, GPtrArray *list, guint most);

#endif
