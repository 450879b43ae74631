/* Hooks on glibc's malloc, its kin and mmap, which leave a record of each large allocation.
 *
 * They go in before the program's first instruction and stay for good, in its children too. They
 * need no tracer: a record that nobody reads is overwritten. */
#ifndef UBOUND_ALLOCATOR_H
#define UBOUND_ALLOCATOR_H

#include "runner/inject/allocator_layout.h"
#include "runner/inject/space.h"
#include "runner/symbols/code_map.h"

/* It starts zeroed, as for a process without hooks. A child of fork has a copy. */
typedef struct {
    uint64_t pages;
    UbHookedBytes hooks[ALLOCATOR_FUNCTIONS]; /* an address of 0 for a function without one */
    uint64_t records_read;
} UbAllocatorHooks;

/* At UB_EVENT_LOADED. `modules` are the process's UbModule. Does nothing where it cannot be safe.
 */
void ub_hook_allocator(UbAllocatorHooks *hooks, UbTracer *tracer, pid_t pid, const GArray *modules);

/* If the thread is in a wrapper, gives the state that it had on the way in, and is true. That
 * serves for unwinding, but no thread could go on from it. */
bool ub_leave_wrapper(const UbAllocatorHooks *hooks, UbThreadState *state);

/* Lets the copy be unwound through a wrapper. */
void ub_note_wrapper(const UbAllocatorHooks *hooks, UbStackCopy *copy);

/* As the wrapper wrote it. */
typedef struct {
    uint64_t serial, result, frame_pointer, stack_pointer, stack_bytes;
    uint64_t arguments[3], function, unused;
    uint8_t stack[(1 << ALLOCATOR_RECORD_SHIFT) - ALLOCATOR_RECORD_HEAD - ALLOCATOR_FRAME];
} UbAllocatorRecord;

uint64_t ub_count_allocator_records(const UbAllocatorHooks *hooks, pid_t tid);

/* UbAllocatorRecord: the new ones up to that count, as far as the ring still has them. The thread
 * may be running. The caller owns the array. */
GArray *ub_read_allocator_records(UbAllocatorHooks *hooks, pid_t tid, uint64_t end);

/* What the call allocated, which may be empty; and the start of what it freed, or 0. */
UbRange ub_allocated_range(const UbAllocatorRecord *record);
uint64_t ub_freed_address(const UbAllocatorRecord *record);

/* The stack of the call. Its first frame is the function that called the allocator. */
void ub_read_allocator_stack(const UbAllocatorHooks *hooks, const UbAllocatorRecord *record,
                             UbCodeMap *map, pid_t pid, pid_t tid, UbStack *stack);

#endif
