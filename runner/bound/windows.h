/* Cuts a course into windows whose data fits the L1 cache and the first-level TLB. */
#ifndef UBOUND_WINDOWS_H
#define UBOUND_WINDOWS_H

#include "runner/bound/course.h"

typedef enum {
    UB_WINDOW_LONG,
    UB_WINDOW_SHORT, /* shows what timing a window costs, whatever its length */
    UB_WINDOW_UNTIMED
} UbWindowKind;

typedef struct {
    UbWindowKind kind;
    int first, iterations; /* of the course */
    int instructions;
    int first_line, line_count;
} UbWindow;

typedef struct {
    GArray *windows;                   /* one after the other, from the first arrival */
    GArray *lines;                     /* uint64_t */
    double instructions_per_iteration; /* inside the loop, over the whole course */
    bool is_partial;                   /* most of its windows do not fit */
} UbWindowPlan;

/* Fails with UB_ERROR_REFUSED where windows could not stand for the loop. With `skips_exits`, the
 * last iteration of each instance goes untimed. */
UbWindowPlan *ub_plan_windows(const UbCourse *course, const UbGuestMemory *memory, bool skips_exits,
                              GError **error);
void ub_window_plan_free(UbWindowPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbWindowPlan, ub_window_plan_free)

#endif
