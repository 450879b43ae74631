/* The address space of a traced program, and every change that ubound makes to it: probes that
 * count, the hooks that lead to them, and their counters.
 *
 * One thread at a time is counted, so that threads need no counters of their own; they take turns.
 * A thread that a call names must be stopped, unless the call says otherwise. */
#ifndef UBOUND_SPACE_H
#define UBOUND_SPACE_H

#include "runner/trace/tracer.h"
#include "ubound/probe.h"
#include "ubound/reason.h"

/* Probes are numbered below this. */
enum { UB_MAX_PROBES = 511 };

typedef struct UbSpace UbSpace;

UbSpace *ub_space_new(UbTracer *tracer, pid_t pid);

/* Leaves the program as it is. */
void ub_space_free(UbSpace *space);

/* The open /proc/PID/mem. Borrowed; negative if it cannot be opened. The thread may be running. */
int ub_space_memory(UbSpace *space, pid_t tid);

/* A child that shares the memory counts as a thread. */
void ub_space_add_thread(UbSpace *space, pid_t tid);
void ub_space_remove_thread(UbSpace *space, pid_t tid);

/* What the probe of that number is to be built with. `mappings` are the program's. */
bool ub_space_probe_data(UbSpace *space, const GArray *mappings, int number, UbProbeData *data,
                         GError **error);

/* Finds a place for the probe, and takes it over if there is one. Nothing is written yet, and the
 * thread may be running. Fails with a UbReason. */
bool ub_space_add_probe(UbSpace *space, pid_t tid, const GArray *mappings, int number,
                        UbProbe *probe, uint64_t bias, GError **error);

typedef enum { UB_PROBE_ABSENT, UB_PROBE_OUT, UB_PROBE_IN } UbProbeState;

UbProbeState ub_space_probe_state(const UbSpace *space, int number);

/* Says whether its hook should be in after the next ub_space_update. A new one should. */
void ub_space_want(UbSpace *space, int number, bool is_wanted);
bool ub_space_needs_update(const UbSpace *space);

/* It must not be wanted again. Once its hook is out, another probe can have the place. */
void ub_space_retire(UbSpace *space, int number);
bool ub_space_has_retired_hook_in(const UbSpace *space);

/* During a sample of the thread. A probe that turns out not to fit is forgotten. */
void ub_space_update(UbSpace *space, pid_t tid);

/* Forgets the probes whose hook has gone, as with its library. The thread may be running. */
void ub_space_check_hooks(UbSpace *space, pid_t tid);

/* Takes out every hook, for good, and unmaps the probes if no thread can be left in one. */
void ub_space_unhook(UbSpace *space);

/* Removes the hooks that a forked child, which has not run yet, got from this space. */
void ub_space_clean_child(const UbSpace *space, pid_t child);

typedef struct {
    uint64_t address;
    uint8_t original[UB_HOOK_SIZE];
} UbHookedBytes;

/* UbHookedBytes, of the hooks that are in. The caller owns it. */
GArray *ub_space_list_hooks(const UbSpace *space);

typedef struct {
    double iterations, entries;
} UbCount;

/* During a sample. Turns the state into the one that the thread would have without hooks. If the
 * thread has been counted ever since its last sample, adds to the counts, by probe, and is true.
 * Without `counts` they are dropped. */
bool ub_space_take_sample(UbSpace *space, pid_t tid, UbThreadState *state,
                          UbCount counts[UB_MAX_PROBES]);

/* The thread that is counted, or 0. */
pid_t ub_space_counted_thread(const UbSpace *space);

/* Must see every UB_EVENT_SIGNAL, so that the program gets its signals in its own code. */
void ub_space_take_signal(UbSpace *space, const UbEvent *event);

/* Not in code that the program may change, or that other processes share. */
bool ub_may_hook(const GArray *mappings, uint64_t address);

#endif
