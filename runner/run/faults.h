/* What a sample in the kernel says about the program's memory. */
#ifndef UBOUND_FAULTS_H
#define UBOUND_FAULTS_H

#include "runner/run/live.h"

/* For a sample whose use is UB_USE_FAULT or UB_USE_CALL. `stack` has the program's own frames, and
 * `callee` is what the program called, or NULL. */
void ub_examine_kernel_sample(UbProcess *process, pid_t tid, const UbThreadState *state,
                              const UbStack *stack, const char *callee, UbLogSample *sample);

#endif
