/* Runs a program again and again, with the same input. */
#ifndef UBOUND_REPEATS_H
#define UBOUND_REPEATS_H

#include "runner/run/session.h"

/* Where standard input stands now, for ub_rewind_input; negative unless it is a file. */
off_t ub_input_start(void);
void ub_rewind_input(off_t start);

/* Makes `count` runs, or, for at most `seconds`, as many more as its verdicts need. A run that
 * fails is the last. As with ub_session_run, the end of that has still to be awaited. The result
 * is not yet judged. */
UbResult *ub_repeat_session(UbSession *session, int count, double seconds, UbRunEnding *ending,
                            GError **error);

/* Whether more runs would be of use to a judged result. */
bool ub_needs_more_runs(const UbResult *result);

#endif
