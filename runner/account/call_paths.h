/* Gives an entry its callers. */
#ifndef UBOUND_CALL_PATHS_H
#define UBOUND_CALL_PATHS_H

#include "runner/account/account.h"
#include "runner/account/scope_names.h"

/* `samples` are the entry's UbSampleShare. */
void ub_add_callers(const UbSortedLog *sorted, const UbAccountEntry *account, const GArray *samples,
                    const UbEntryName *name, const UbResult *result, UbLoopResult *entry);

#endif
