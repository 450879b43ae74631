/* The two ways to time a loop without misses. Both work in the sandbox, from a recording. */
#ifndef UBOUND_BOUND_H
#define UBOUND_BOUND_H

#include "runner/bound/windows.h"
#include "runner/why/sharing.h"
#include "ubound/nest.h"

typedef struct {
    UbSandbox *sandbox;
    UbRecorder *recorder;
    const UbRecording *recording;
    const UbThreadState *state; /* that it starts from */
    UbSharer thread;
    UbFootprints *footprints; /* NULL in a program with one thread */
} UbLab;

typedef struct {
    double seconds;  /* for one iteration */
    int intervals;   /* that were timed */
    bool is_partial; /* some accesses still missed */
} UbTiming;

typedef struct UbTwinTimer UbTwinTimer;

/* Never fails. */
UbTwinTimer *ub_twin_timer_new(UbLoopPlace place);
void ub_twin_timer_free(UbTwinTimer *timer);

const UbNest *ub_twin_timer_nest(const UbTwinTimer *timer);

/* Whether the analysis and the recorded addresses show that a twin is like the loop. Like all
 * here, it fails with UB_ERROR_REFUSED. */
bool ub_twin_is_faithful(UbTwinTimer *timer, const UbCourse *course, GError **error);

/* After ub_twin_is_faithful. `trip_count` is the real loop's so far, or NAN. */
bool ub_time_twin(UbTwinTimer *timer, const UbLab *lab, const UbCourse *course, uint64_t bias,
                  double trip_count, UbTiming *timing, GError **error);

/* After ub_twin_is_faithful: the twin of another variant, for a moment. */
bool ub_time_variant(UbTwinTimer *timer, const char *variant, const UbLab *lab,
                     const UbCourse *course, uint64_t bias, UbTiming *timing);

typedef struct UbScout UbScout;

UbScout *ub_scout_new(UbLoopPlace place, bool prefers_copy, GError **error);
void ub_scout_free(UbScout *scout);

bool ub_time_scout(UbScout *scout, const UbLab *lab, const UbCourse *course, uint64_t bias,
                   UbTiming *timing, GError **error);

/* Whether it times the loop with no instruction added. */
bool ub_scout_is_exact(const UbScout *scout, const UbCourse *course);

UbWindowPlan *ub_scout_plan(const UbScout *scout, const UbLab *lab, const UbCourse *course,
                            GError **error);

/* These add to the sandbox's script: what makes the real code stop after a number of iterations,
 * and then a window of the plan. */
bool ub_scout_prepare(UbScout *scout, const UbLab *lab, const UbCourse *course, uint64_t bias,
                      GError **error);
const UbGuestCommand *ub_scout_run(const UbScout *scout, const UbLab *lab, const UbCourse *course,
                                   const UbWindow *window);

/* What timing a window costs; NAN before the first timing. */
double ub_scout_overhead_cycles(const UbScout *scout);

/* Whether nearly all iterations take the same path. */
bool ub_has_one_path(const UbCourse *course);

/* For a loop that is one string instruction, and has no course. `stopper` counts down for it, and
 * `length` is the mean number of elements, or NAN. */
bool ub_time_string(const UbProbe *stopper, const UbLab *lab, uint64_t bias, double length,
                    UbTiming *timing, GError **error);

#endif
