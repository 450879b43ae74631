/* Refuses a --function, --under or --loop that a program's files show cannot match. */
#ifndef UBOUND_SELECTION_CHECK_H
#define UBOUND_SELECTION_CHECK_H

#include "runner/run/session.h"
#include "runner/symbols/modules.h"

/* `modules` are the UbModule of a process whose libraries are mapped. Fails with UB_ERROR_INPUT,
 * and names the nearest that do match. */
bool ub_check_selection(const UbSessionSetup *setup, const GArray *modules, GError **error);

#endif
