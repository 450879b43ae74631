/* A sample's call path, and what depends on it while the program runs. */
#ifndef UBOUND_PATHS_H
#define UBOUND_PATHS_H

#include "runner/run/live.h"

/* Sets the sample's call from the thread's whole stack. `python` has the frames that were read
 * while the thread stood still; it gets them now at a process's first sample in the interpreter. */
void ub_log_path(UbLive *live, UbProcess *process, pid_t tid, const UbThreadState *state,
                 const UbStack *stack, UbPythonStack *python, UbLogSample *sample);

/* Whether --under selects the path. Without that option it does. */
bool ub_is_under(UbLive *live, int call);

/* For a sample in a scope's own code. Returns how many have been counted for the sample's caller,
 * if that is one of several that each should get a verdict; else NAN. */
double ub_note_caller(UbLive *live, int scope, const UbLogSample *sample, bool is_counted);

#endif
