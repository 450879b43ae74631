/* Chooses which of the loops around a sample is measured. A loop with short instances is measured
 * with the loop around it, even in a caller, because the processor overlaps the two. */
#ifndef UBOUND_SURVEY_H
#define UBOUND_SURVEY_H

#include "runner/bound/bound.h"
#include "runner/run/session.h"

/* Why the loop cannot be measured, as far as its code shows; or NULL. */
const char *ub_static_obstacle(UbLoopPlace place, bool *is_waiting);
const char *ub_obstacle_in_image(const UbImage *image);

enum { UB_MAX_RUNNING_LOOPS = 24 };

typedef struct {
    const UbRunningLoop *loops; /* innermost first */
    int count;
    bool is_eligible[UB_MAX_RUNNING_LOOPS];
    UbMethodChoice choice;
} UbCandidates;

/* A regular loop of many trips is better measured by itself: its iterations are alike whatever its
 * trip count, which those of the loop around it are not. */
bool ub_suits_twin_alone(const UbCourse *course, UbMethodChoice choice);

/* The loop inside this one, in its function, that does nearly all of the recorded work; or NULL. */
const UbLoop *ub_dominant_inner_loop(const UbRecording *recording, UbLoopPlace place);

/* The course of the chosen loop. Fails with UB_ERROR_REFUSED and the innermost's reason. */
UbCourse *ub_survey(const UbLab *lab, const UbCandidates *candidates, int *chosen, GError **error);

#endif
