/* The traced processes, each with its space and, once it needs one, its sandbox. */
#ifndef UBOUND_PROCESSES_H
#define UBOUND_PROCESSES_H

#include "runner/bound/bound.h"
#include "runner/inject/space.h"

typedef struct UbProcesses UbProcesses;

UbProcesses *ub_processes_new(UbTracer *tracer, UbCodeMap *map);
void ub_processes_free(UbProcesses *processes);

/* Must see every event. */
void ub_processes_follow(UbProcesses *processes, const UbEvent *event);

UbSpace *ub_processes_space(const UbProcesses *processes, pid_t pid);

/* False for a child that only borrows its parent's memory until it calls exec. */
bool ub_processes_may_measure(const UbProcesses *processes, pid_t pid);

/* Starts a recording from a sample's thread with that state. Fails with UB_ERROR_REFUSED. */
bool ub_processes_open_lab(UbProcesses *processes, const UbEvent *sample,
                           const UbThreadState *state, UbLab *lab, GError **error);

/* In every process; all probes for NULL. */
void ub_processes_unhook(UbProcesses *processes, const UbProbe *probe);

#endif
