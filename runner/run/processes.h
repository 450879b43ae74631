/* The traced processes, each with its space and, once it needs one, its sandbox. */
#ifndef UBOUND_PROCESSES_H
#define UBOUND_PROCESSES_H

#include "runner/bound/bound.h"
#include "runner/bound/branches.h"
#include "runner/symbols/python.h"

/* Processes that share their memory share one. */
typedef struct {
    pid_t owner;
    int users; /* the processes */
    UbSpace *space;
    uint64_t vdso;
    double seconds;     /* of its samples */
    GHashTable *biases; /* by image, as samples have shown them */

    GHashTable *region_paths; /* by the routine of an OpenMP region: the call that last opened it */
    UbPython *python;         /* NULL until a sample is in the interpreter */

    UbAllocatorHooks allocator;
    UbAllocations *allocations; /* NULL without those hooks */
    long most_resident;         /* bytes, at any of its faults */
    bool has_refaulted;

    /* NULL until its first window. */
    UbSandbox *sandbox;
    UbRecorder *recorder;
    UbBranchHistory *branches;

    int span; /* that is open, or UB_NONE */
    double span_seconds;
    UbCount counts[UB_MAX_PROBES];   /* in that span */
    uint8_t attempts[UB_MAX_PROBES]; /* to give it each anchor */
} UbProcess;

typedef struct UbProcesses UbProcesses;

UbProcesses *ub_processes_new(UbTracer *tracer, UbCodeMap *map);
void ub_processes_free(UbProcesses *processes);

/* Must see every event. */
void ub_processes_follow(UbProcesses *processes, const UbEvent *event);

/* NULL for one that is not known. */
UbProcess *ub_process_of(const UbProcesses *processes, pid_t pid);

/* UbProcess. Borrowed. */
const GList *ub_list_processes(const UbProcesses *processes);

/* Starts its sandbox if it has none that lives. Fails with a UbReason. */
bool ub_process_provide_sandbox(UbProcesses *processes, UbProcess *process, pid_t tid,
                                GError **error);

#endif
