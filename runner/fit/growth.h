/* How a loop's data grows with the axes, and so where it fills each cache. */
#ifndef UBOUND_FIT_GROWTH_H
#define UBOUND_FIT_GROWTH_H

#include "runner/fit/solve.h"
#include "runner/fit/track.h"

enum { UB_SIZE_IN_BYTES = -1 };

typedef struct {
    const UbTrack *track;
    guint axis_count;
    UbFormula *formula; /* of the bytes; NULL if they are not known, or do not grow */
    UbSolution solution;
    bool is_flat;      /* they are known, and do not grow */
    double most_bytes; /* that were measured; NAN if none were */
    int size_axis;     /* UB_SIZE_IN_BYTES where several axes make the data grow */
} UbGrowth;

/* Also sets the size of each of the track's points, of which it needs one, and sorts them by it. */
void ub_growth_init(UbGrowth *growth, UbTrack *track, const GPtrArray *axes);
void ub_growth_clear(UbGrowth *growth);

double ub_size_at(const UbGrowth *growth, const double *at);

/* Without the part that every size has. NAN where that is not known. */
double ub_bytes_at(const UbGrowth *growth, const double *at);
double ub_bytes_at_size(const UbGrowth *growth, double size);

/* NAN for a cache that is not known. */
double ub_cache_bytes(const UbGrowth *growth, UbLevel level);

/* The size at which the data fills a cache, or NAN. */
double ub_filling_size(const UbGrowth *growth, UbLevel level);

/* The cache that is nearest to the data of that size and within a factor; else UB_LEVEL_MEMORY. */
UbLevel ub_cache_near(const UbGrowth *growth, double size, double factor);

/* NULL for UB_LEVEL_MEMORY. */
const char *ub_cache_name(UbLevel level);

#endif
