/* A point to predict, as in n=4000,p=8. */
#ifndef UBOUND_FIT_TARGET_H
#define UBOUND_FIT_TARGET_H

#include "runner/fit/track.h"
#include "ubound/error.h"

typedef struct {
    char *text;
    GPtrArray *values; /* a string for each axis; NULL for one that it does not name */
} UbFitTarget;

/* Fails with UB_ERROR_INPUT. */
UbFitTarget *ub_fit_target_parse(const char *text, const GPtrArray *axes, GError **error);
void ub_fit_target_free(UbFitTarget *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbFitTarget, ub_fit_target_free)

/* Whether the track has the target's value on each axis that is not among its variables. */
bool ub_fit_target_applies(const UbFitTarget *target, const UbTrack *track);

/* Sets a number for each of the track's variables. One that never varied need not be named. */
bool ub_fit_target_place(const UbFitTarget *target, const UbTrack *track, const GPtrArray *axes,
                         double *at, GError **error);

#endif
