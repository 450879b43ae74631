/* The lines under a loop's row: what was measured, and what qualifies its verdict. */
#ifndef UBOUND_LOOP_NOTES_H
#define UBOUND_LOOP_NOTES_H

#include "ubound/result.h"

bool ub_was_inlined(const UbLoopResult *loop);

/* May append nothing. */
void ub_append_loop_notes(GString *out, const UbLoopResult *loop);

#endif
