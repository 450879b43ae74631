/* What `--why` adds to a page. */
#ifndef UBOUND_HTML_WHY_H
#define UBOUND_HTML_WHY_H

#include "ubound/result.h"

/* Its limit, advice, timings and arrays; nothing without a diagnosis. `machine` may be NULL. */
void ub_append_diagnosis(GString *out, const UbLoopResult *loop, const UbMachine *machine);

/* The table of what each array costs each of the UbLoopResult; nothing if none has arrays. */
void ub_append_array_section(GString *out, const GPtrArray *loops);

/* What the array's misses cost its loop in a run. */
static inline double ub_array_seconds(const UbLoopResult *loop, const UbArrayResult *array) {
    return array->stall_share * loop->gain_seconds;
}

#endif
