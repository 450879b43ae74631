/* Sums up a stretch of a recording for the log, by piece and caller. */
#ifndef UBOUND_PARTS_H
#define UBOUND_PARTS_H

#include "runner/account/log.h"
#include "runner/bound/loop_trace.h"

typedef struct {
    GArray *parts;     /* UbPart */
    GPtrArray *pieces; /* for each of them */
    GArray *owners;    /* int, likewise */
    GArray *sections;  /* uint32_t, likewise; see UbSiteView */
    bool *is_own;      /* by step: whether it is the scope's */
    double instructions;
    double stop_spacing; /* see ub_choose_site */
    int lines, turns;
} UbParts;

/* Without calls of a parallel run time. `frame` is that of the
 * recording's first instruction. */
UbParts ub_list_parts(UbLog *log, const UbLoopTrace *trace, int frame, int scope);

void ub_parts_clear(UbParts *parts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UbParts, ub_parts_clear)

#endif
