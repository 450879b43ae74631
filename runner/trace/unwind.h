/* The call stack of a stopped thread, from the unwind tables of the files that it has mapped. */
#ifndef UBOUND_UNWIND_H
#define UBOUND_UNWIND_H

#include "runner/trace/registers.h"

typedef struct UbUnwinder UbUnwinder;

/* Serves all threads of that thread's process, for as long as the same code is mapped. */
UbUnwinder *ub_unwinder_new(pid_t tid);
void ub_unwinder_free(UbUnwinder *unwinder);

/* Stores an address inside each call in progress, innermost first, and returns how many. The list
 * lacks the calls that started the thread, and ends early where a frame cannot be unwound. */
int ub_unwinder_list_calls(UbUnwinder *unwinder, pid_t tid, uint64_t *calls, int capacity);

/* The same, from the program counter, stack pointer and frame pointer of that state. */
int ub_unwinder_list_calls_from(UbUnwinder *unwinder, pid_t tid, const UbThreadState *state,
                                uint64_t *calls, int capacity);

#endif
