/* The call paths of a result as a flame graph, whose ends have the colours of their verdicts. */
#ifndef UBOUND_FLAME_GRAPH_H
#define UBOUND_FLAME_GRAPH_H

#include "ubound/result.h"

/* Nothing for a result without call paths. `shown` are the UbLoopResult that have details. */
void ub_append_flame_section(GString *out, const UbResult *result, const GPtrArray *shown);

#endif
