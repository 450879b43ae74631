/* What recordings show of the work in a loop: which loops run in it, how often, and on how much. */
#ifndef UBOUND_CENSUS_H
#define UBOUND_CENSUS_H

#include "runner/bound/course.h"
#include "ubound/result.h"

typedef struct UbCensus UbCensus;

UbCensus *ub_census_new(void);
void ub_census_free(UbCensus *census);

void ub_census_add(UbCensus *census, const UbCourse *course);

bool ub_census_has_seen(const UbCensus *census, const UbLoop *loop);

/* The loop that does most of the work, if any, and its iterations for each of the unit's. */
UbLoopPlace ub_census_busiest(const UbCensus *census, double *iterations);

/* Fills in the trip count and the rates, given what the probe on `counted` found. */
void ub_census_describe(const UbCensus *census, const UbLoop *counted, double iteration_seconds,
                        double counted_trips, UbLoopResult *result);

#endif
