/* The cache-aware roofline of one core. Intensity counts every byte that the core loads or stores,
 * wherever it comes from, so a loop keeps its intensity at its bound and moves straight up. */
#ifndef UBOUND_HTML_ROOFLINE_H
#define UBOUND_HTML_ROOFLINE_H

#include "ubound/result.h"

typedef struct {
    const UbLoopResult *loop;
    const char *label; /* beside its marker, if there is room; may be NULL */
    const char *name;  /* in its tip */
} UbRooflineLoop;

/* Whether it does floating-point work at a known rate. */
bool ub_fits_roofline(const UbLoopResult *loop);

/* `loops` holds UbRooflineLoop. Says what is missing if there is nothing to draw; `machine` may be
 * NULL. Each loop is an entry for ub_begin_filtered. */
void ub_append_roofline(GString *out, const UbMachine *machine, const GArray *loops);

#endif
