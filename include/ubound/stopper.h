/* Code that makes the program's own stop in the sandbox, after it has passed a place a given number
 * of times. That number is in the `at_exits` of its cells, and counts down. */
#ifndef UBOUND_STOPPER_H
#define UBOUND_STOPPER_H

#include "ubound/counting.h"

/* Offsets from the counter base. */
typedef struct {
    int cells; /* UbCountCells */
    int stop;  /* holds the address to go to */
} UbStopperCells;

/* A jump to the entry takes the place of the first instructions of the place. */
typedef struct {
    UbCode *code;
    int entry;
    UbCounting counting;
    /* A counted loop has a second way in, at its header. From there it runs `at_exits` /
     * `limit_step` iterations at its own speed: at least one, and not an instance's last. The step
     * is 0 where there is no such way. */
    int limited_entry;
    int64_t limit_step;
} UbStopper;

/* At the loop's header: in a copy of the nest if that is preferred and possible, else by a detour.
 * For a string instruction it stops after that. NULL if the jump has no room. */
UbStopper *ub_loop_stopper_new(const UbFunction *function, const UbLoop *loop, bool prefers_copy,
                               UbStopperCells cells);

/* How many of these straight instructions a jump at the first would cover; 0 if it cannot. */
int ub_count_covered(const UbInstruction *instructions, int count);

/* At the first of that many covered instructions. It needs no analysis, and is slower. */
UbStopper *ub_place_stopper_new(const UbInstruction *instructions, int covered,
                                UbStopperCells cells);

void ub_stopper_free(UbStopper *stopper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbStopper, ub_stopper_free)

#endif
