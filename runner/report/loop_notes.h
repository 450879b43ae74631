/* The lines under a loop's row: what was measured, and what qualifies its verdict. */
#ifndef UBOUND_LOOP_NOTES_H
#define UBOUND_LOOP_NOTES_H

#include "ubound/result.h"

bool ub_was_inlined(const UbLoopResult *loop);

/* May append nothing. */
void ub_append_loop_notes(GString *out, const UbLoopResult *loop);

/* Only the last of those: its kernel time where that is notable, and a pool's largest members. */
void ub_append_contents_notes(GString *out, const UbLoopResult *loop);

/* Its function and its place, which may hold any bytes. The caller frees it. */
char *ub_format_member(const UbMember *member);

#endif
