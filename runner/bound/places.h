/* Cuts a recording that is no loop's at places where its real code can be stopped. */
#ifndef UBOUND_PLACES_H
#define UBOUND_PLACES_H

#include "runner/bound/loop_trace.h"

/* A trace without a loop, whose arrivals are those at such places. Few places are chosen, and
 * rarely run ones, so that the data between two arrivals fits L1. */
UbLoopTrace *ub_trace_by_places(const UbRecording *recording, const UbSandbox *sandbox);

#endif
