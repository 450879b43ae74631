/* The call stack of a stopped thread, from the unwind tables of the images that it has mapped. */
#ifndef UBOUND_UNWIND_H
#define UBOUND_UNWIND_H

#include "runner/symbols/modules.h"
#include "runner/trace/registers.h"

typedef struct UbUnwinder UbUnwinder;

/* Serves all processes, for as long as their images live. */
UbUnwinder *ub_unwinder_new(void);
void ub_unwinder_free(UbUnwinder *unwinder);

/* The top of a thread's stack, which stays right when the thread runs on. */
typedef struct {
    pid_t tid;
    uint64_t start, size;
    bool is_all; /* the thread's own stack may be another by now */
    /* A return address that leads to code of ubound's, and the bytes of that code's frame. */
    uint64_t wrapper_return, wrapper_frame;
    uint8_t bytes[3 * UB_PAGE];
} UbStackCopy;

void ub_copy_stack(pid_t tid, uint64_t address, UbStackCopy *copy);

/* Whether a frame at that address can be unwound. */
bool ub_can_unwind(UbImage *image, uint64_t address);

/* Stores an address inside each call in progress, innermost first, and returns how many. The list
 * lacks the calls that started the thread, and ends early where a frame cannot be unwound. Beyond
 * the copy it may read the thread's own stack. */
int ub_unwinder_list_calls(UbUnwinder *unwinder, UbModules *modules, UbStackCopy *copy,
                           const UbThreadState *state, uint64_t *calls, int capacity);

#endif
