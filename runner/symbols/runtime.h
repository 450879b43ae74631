/* Whether a thread is in a parallel run time, and under which of the program's calls. */
#ifndef UBOUND_RUNTIME_H
#define UBOUND_RUNTIME_H

#include "runner/symbols/code_map.h"
#include "runner/symbols/runtime_names.h"

typedef struct {
    UbCallKind kind;
    bool is_unnamed;    /* in message passing, but under no function of its interface */
    const char *callee; /* NULL if unknown; lives as long as the map */
    UbCodePlace site;   /* without an image where the program has not called */
    /* The program's innermost frames, up to the run time that has called those. */
    int first_frame, end_frame;
} UbRuntimeCall;

UbRuntimeCall ub_find_runtime_call(UbCodeMap *map, const UbStack *stack, bool in_kernel);

#endif
