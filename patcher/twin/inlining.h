/* A function with copies of what its loops call, so that the passes see each nest as one graph.
 *
 * A call becomes a jump to its own copy of the callee, and a return a jump back. Within such a nest
 * the stack pointer stands still: a push is a store, and a callee's frame lies below the pointer.
 */
#ifndef PATCHER_TWIN_INLINING_H
#define PATCHER_TWIN_INLINING_H

#include "patcher/twin/callees.h"

/* `is_open` says for each loop, by number, whether its calls are to be copied; those of the loops
 * in it must be too. `headers` gets the result's block for each one's header, or UB_NONE if the
 * loop's stack cannot be followed. The caller owns the result, which may be NULL. */
UbFunction *ub_inline_callees(UbCallees *callees, const UbFunction *function, const bool *is_open,
                              int *headers);

#endif
