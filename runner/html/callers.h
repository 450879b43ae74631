/* An entry's callers, each with its whole path. */
#ifndef UBOUND_CALLERS_H
#define UBOUND_CALLERS_H

#include "ubound/result.h"

/* Nothing if it has none. */
void ub_append_callers(GString *out, const UbLoopResult *loop);

#endif
