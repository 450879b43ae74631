/* Cuts a trace into slices whose data fits the L1 cache and the first-level TLB. */
#ifndef UBOUND_SLICES_H
#define UBOUND_SLICES_H

#include "runner/bound/loop_trace.h"

typedef enum {
    UB_SLICE_LONG,
    UB_SLICE_SHORT, /* shows what timing a slice costs, whatever its length */
    UB_SLICE_UNTIMED
} UbSliceKind;

typedef struct {
    UbSliceKind kind;
    int first, iterations; /* of the trace */
    int instructions;
    int first_line, line_count;
} UbSlice;

typedef struct {
    GArray *slices;                    /* one after the other, from the first arrival */
    GArray *lines;                     /* uint64_t */
    int longest;                       /* the instructions of a slice */
    double instructions_per_iteration; /* inside the loop, over the whole trace */
    bool is_partial;                   /* most of its slices do not fit */
} UbSlicePlan;

/* NULL where slices could not stand for the loop. With `skips_exits`, the
 * last iteration of each instance goes untimed. */
UbSlicePlan *ub_plan_slices(const UbLoopTrace *trace, const UbSandbox *sandbox, bool skips_exits);
void ub_slice_plan_free(UbSlicePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbSlicePlan, ub_slice_plan_free)

/* Cuts off the first iterations, up to about that many instructions, and leaves at least one. */
UbSlice ub_take_from_slice(UbSlice *slice, const UbLoopTrace *trace, int instructions);

/* Sums over the timed slices of one kind. */
typedef struct {
    double cycles, instructions;
    int count;
} UbSliceTimes;

/* A slice's time is an overhead plus a rate times its length, and two lengths tell them apart.
 * Returns the overhead. That changes with the machine's speed, so the `earlier` value, which may be
 * NAN, weighs only as one slice. */
double ub_slice_overhead(double earlier, UbSliceTimes longs, UbSliceTimes shorts);

#endif
