/* A loop's time, divided among threads or among ranks. */
#ifndef UBOUND_PARTS_H
#define UBOUND_PARTS_H

#include <glib.h>

typedef struct {
    double seconds;
    double counted_seconds, iterations; /* while the probe was in */
    double bound_rates;                 /* the sum of 1 / bound over its timings */
    int counted_samples, timings;
} UbPart;

/* Makes the array of UbPart, or lengthens it, as needed. */
UbPart *ub_part_at(GArray **parts, int index);

/* Adds one array's seconds to the other's, and clears them. */
void ub_move_parts(GArray *from, GArray **to);

/* NAN where too little was seen. */
double ub_part_headroom(const UbPart *part);

typedef struct {
    int count; /* of those with any time */
    double least, most;
} UbSpread;

/* Accepts NULL. */
UbSpread ub_spread_of(const GArray *parts);

#endif
