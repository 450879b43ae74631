/* The call stack of a stopped thread, from the unwind tables of the images that it has mapped. */
#ifndef UBOUND_UNWIND_H
#define UBOUND_UNWIND_H

#include "runner/symbols/modules.h"
#include "runner/trace/registers.h"

typedef struct UbUnwinder UbUnwinder;

/* Serves all processes, for as long as their images live. */
UbUnwinder *ub_unwinder_new(void);
void ub_unwinder_free(UbUnwinder *unwinder);

/* Stores an address inside each call in progress, innermost first, and returns how many. The list
 * lacks the calls that started the thread, and ends early where a frame cannot be unwound. */
int ub_unwinder_list_calls(UbUnwinder *unwinder, UbModules *modules, pid_t tid,
                           const UbThreadState *state, uint64_t *calls, int capacity);

#endif
