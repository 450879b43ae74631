/* A loop's time and iterations, in blocks that each end with a timing of its bound. */
#ifndef UBOUND_SERIES_H
#define UBOUND_SERIES_H

#include "runner/account/blocks.h"
#include "runner/bound/bound.h"

typedef struct {
    UbSampledTime original;
    double iterations;
    double uncounted_seconds; /* while the probe was out; the counted time stands for it too */
    UbTiming bound;
    bool follows_change; /* so the timings before it say nothing about it */
} UbStretch;

typedef struct {
    UbStretch open; /* since the last timing */
    GArray *closed;
    int per_block, in_last_block; /* timings; more than one in a long run, to bound the memory */
    bool has_changed;             /* since the last timing, in what an iteration includes */
} UbSeries;

UbSeries ub_series_new(void);
void ub_series_clear(UbSeries *series);

void ub_series_add_timing(UbSeries *series, UbTiming timing);

/* Over the last few blocks; NAN at first. */
double ub_series_recent_headroom(const UbSeries *series);

/* The relative standard error of the total bound, from the steps between timings; or NAN. */
double ub_series_bound_error(const UbSeries *series);

/* Appends UbTimeBlock, and returns the iterations in them. */
double ub_series_list_blocks(const UbSeries *series, GArray *blocks);

#endif
