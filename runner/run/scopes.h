/* Makes the scopes of a measurement, and adds to a loop's entry what only they know. */
#ifndef UBOUND_SCOPES_H
#define UBOUND_SCOPES_H

#include "runner/account/account.h"
#include "runner/run/live.h"

/* Gives the log, which is new, its live scopes and anchors. */
void ub_start_scopes(UbLive *live);
void ub_end_scopes(UbLive *live);

/* These return its index. `former_owner` has had its time so far. The loop's takes over the twin's
 * timer, which may be NULL. */
int ub_add_loop_scope(UbLive *live, UbLoopPlace place, UbTwinTimer *twin, int former_owner);
int ub_add_function_scope(UbLive *live, int routine);

/* Readies a loop for timing, by a first trace of it. */
void ub_prepare_loop_scope(UbLive *live, int number, const UbLoopTrace *trace);

bool ub_has_spin_hint(UbLoopPlace place);

/* Why no code of that file can be counted, or UB_REASON_NONE. */
UbReason ub_obstacle_in_image(const UbImage *image);

/* Whether --function or --loop names it; all is selected without them. The loop may be NULL. */
bool ub_is_selected(const UbSelection *selection, const UbRoutine *routine, UbLoopPlace place);

/* Gives the hot loops that no window has found their scopes, so that the report can name them. */
void ub_add_unmeasured_loops(UbLive *live);

int ub_count_measured_loops(const UbLive *live);
bool ub_has_selected_scope(const UbLive *live);

/* For UbEntrySource. The context is the UbLive. */
void ub_describe_live_scope(const UbAccountEntry *account, UbLoopResult *entry, void *context);

#endif
