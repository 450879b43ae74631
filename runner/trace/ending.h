/* The end of a run that is being timed. */
#ifndef UBOUND_ENDING_H
#define UBOUND_ENDING_H

#include "runner/trace/tracer.h"

/* Whether the event ends the timing: the root has ended or cannot be traced, or the time is up. */
bool ub_ends_timing(const UbTracer *tracer, const UbEvent *event);

/* Fails unless it is the end of the root. */
bool ub_check_timed(const char *name, const UbEvent *ending, double timeout, GError **error);

/* Fails unless the wait status is 0. */
bool ub_check_status(const char *name, int status, GError **error);

#endif
