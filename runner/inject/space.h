/* The address space of a traced program, and every change that ubound makes to it: probes that
 * count, the hooks that lead to them, and a block of counters for each thread.
 *
 * A thread that a call names must be stopped. */
#ifndef UBOUND_SPACE_H
#define UBOUND_SPACE_H

#include "runner/trace/tracer.h"
#include "ubound/probe.h"

/* A probe's cells lie at its number times the size of UbCountCells. */
enum { UB_MAX_PROBES = 512 };

typedef struct UbSpace UbSpace;

UbSpace *ub_space_new(UbTracer *tracer, pid_t pid);

/* Leaves the program as it is. */
void ub_space_free(UbSpace *space);

/* The open /proc/PID/mem. Borrowed; negative if it cannot be opened. */
int ub_space_memory(UbSpace *space, pid_t tid);

/* A child that shares the memory counts as a thread. */
void ub_space_add_thread(UbSpace *space, pid_t tid);
void ub_space_remove_thread(UbSpace *space, pid_t tid);

/* During a sample of the thread. The probe must outlive the space. Fails with UB_ERROR_REFUSED if
 * the loop cannot be hooked, and with UB_ERROR_FAILED if it just cannot be now. */
bool ub_space_hook(UbSpace *space, pid_t tid, const UbProbe *probe, uint64_t bias, GError **error);

/* False also where the library that was hooked is gone. */
bool ub_space_is_hooked(UbSpace *space, const UbProbe *probe, uint64_t bias);

/* For NULL, undoes everything but the mappings. */
void ub_space_unhook(UbSpace *space, const UbProbe *probe);

/* Removes the hooks that a forked child, which has not run yet, got from this space. */
void ub_space_clean_child(const UbSpace *space, pid_t child);

typedef void (*UbCountReader)(const UbProbe *probe, double iterations, double entries,
                              void *context);

/* Reports what each probe has counted for the thread since the last call. Then turns the state into
 * the one that the thread would have without hooks; the thread itself stays as it is. */
void ub_space_read_thread(UbSpace *space, pid_t tid, UbThreadState *state, UbCountReader reader,
                          void *context);

/* Must see every UB_EVENT_SIGNAL. The program gets its own signals in its own code. */
void ub_space_take_signal(UbSpace *space, const UbEvent *event);

#endif
