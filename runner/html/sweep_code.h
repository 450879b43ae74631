/* The code of a sweep's loops. Runs that have the same instructions share one listing. */
#ifndef UBOUND_HTML_SWEEP_CODE_H
#define UBOUND_HTML_SWEEP_CODE_H

#include "ubound/sweep.h"

/* Returns a table, which the caller owns, from each UbLoopResult whose code is shown to the id of
 * its listing. */
GHashTable *ub_append_code_section(GString *out, const UbSweep *sweep);

#endif
