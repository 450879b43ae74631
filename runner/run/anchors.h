/* Makes anchors, gives them to the processes that run their code, and logs what they count. */
#ifndef UBOUND_ANCHORS_H
#define UBOUND_ANCHORS_H

#include "runner/run/live.h"

/* For the iterations of the loop of the scope with that number. The trace is NULL for a string
 * instruction. */
void ub_anchor_loop(UbLive *live, int number, const UbLoopTrace *trace);

/* For the runs of one instruction, which is given at its address in the image. */
void ub_anchor_site(UbLive *live, int scope, UbLogRoutine routine, const UbInstruction *site);

/* Takes it out of every process, for good. */
void ub_retire_anchor(UbLive *live, int anchor);

/* Finds places in the process for those of the scope's anchors that it lacks. The thread may run.
 */
void ub_provide_anchors(UbLive *live, UbProcess *process, pid_t tid, int scope);

/* Returns the process's open span, which is made if there is none. */
int ub_open_span(UbLive *live, UbProcess *process, int rank);

/* Logs its counts, and decides which anchors should be in next. `tid` is a thread of the process,
 * which may run. */
void ub_close_span(UbLive *live, UbProcess *process, pid_t tid);

bool ub_is_being_counted(const UbLive *live, const UbProcess *process, int scope);

/* Gives a sample what the anchors of divided scopes have counted since they had `before`. */
void ub_log_sample_counts(UbLive *live, const UbProcess *process, const UbCount *before,
                          UbLogSample *sample);

#endif
