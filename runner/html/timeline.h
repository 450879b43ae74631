/* When in the run each of the hottest entries had its time. */
#ifndef UBOUND_TIMELINE_H
#define UBOUND_TIMELINE_H

#include "ubound/result.h"

/* Nothing for a result without timelines. `shown` are the UbLoopResult that have details. */
void ub_append_timeline_section(GString *out, const UbResult *result, const GPtrArray *shown);

#endif
