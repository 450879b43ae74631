/* A loop that is measured as one, with all that runs inside its iterations. */
#ifndef UBOUND_UNIT_H
#define UBOUND_UNIT_H

#include "runner/account/series.h"
#include "runner/bound/arbiter.h"
#include "runner/bound/census.h"
#include "runner/bound/residence.h"
#include "runner/why/inquiry.h"

typedef struct {
    UbLoopPlace place;
    UbProbe *probe; /* NULL for a loop that cannot miss, which needs no measuring */
    bool has_short_iterations;
    UbArbiter arbiter;
    UbTwinTimer *twin;
    UbScout *scout;
    char *why_no_scout;
    UbProbe *string_stopper; /* for a string instruction, which has neither twin nor scout */
    UbCensus *census;
    UbResidence *residence; /* NULL where the user has chosen the method */
    UbInquiry *inquiry;     /* with --why; else NULL */
    UbSeries series;
    double iterations, entries; /* all that the probe has counted */
    int counted_samples;
    int attempts, twin_timings, scout_timings, partial_timings;
    int overlong_attempts; /* whose recording held no whole iteration */
    double signal_seconds; /* that its thread has lost to signals, roughly */
    double last_bound;
    bool twin_has_failed;     /* in the last experiment, or was overruled */
    const char *last_failure; /* interned */
} UbUnit;

/* `number` tells its probe's cells from all others. Fails with UB_ERROR_REFUSED. */
UbUnit *ub_unit_new(const UbCourse *course, int number, const UbSessionSetup *setup,
                    bool has_threads, GError **error);
UbUnit *ub_string_unit_new(UbLoopPlace place, int number, GError **error);
void ub_unit_free(UbUnit *unit);

/* Whether its probe adds a noticeable part to each iteration. */
bool ub_unit_is_slowed(const UbUnit *unit);

/* Whether more timings could change its verdict. */
bool ub_unit_is_in_doubt(const UbUnit *unit);

typedef enum {
    UB_OUTCOME_TIMED,
    UB_OUTCOME_FAILED,
    UB_OUTCOME_TOO_LONG /* the iteration that the recording starts in does not end in it */
} UbOutcome;

/* Times the bound from a recording that starts inside the loop, and extends that as needed. */
UbOutcome ub_unit_experiment(UbUnit *unit, const UbLab *lab, uint64_t bias, UbTiming *timing);

/* After an experiment on a recording that was made long beforehand. */
void ub_unit_inquire(UbUnit *unit, const UbLab *lab, uint64_t bias);

/* Fills in the method, the blocks and the rates, or the refusal. `seconds` is the unit's whole
 * time. */
void ub_unit_describe(const UbUnit *unit, double seconds, int runs, UbLoopResult *result);

/* Long enough for a scout. */
void ub_lab_record_far(const UbLab *lab);

#endif
