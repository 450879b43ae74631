#include "runner/run/unit.h"

#include <math.h>

#include "ubound/twin.h"

/* Pages cost far more to copy than steps to record. */
enum { NEAR_STEPS = 1500, NEAR_PAGES = 32, FAR_STEPS = 8000, FAR_PAGES = 256 };

/* From this many instructions an iteration, the two jumps of a detour do not matter, and it leaves
 * the inner loops where they are. */
enum { LONG_ITERATION = 200 };

enum { FEWEST_ENTRIES = 20, ATTEMPTS_PER_CENSUS = 8 };
static const double tolerable_signal_share = 0.1;
static const double fewest_successes = 0.3, smallest_measured_share = 0.25;

/* Long iterations are never timed, so the rest make the bound too low by as much as their share. */
static const double most_overlong = 0.4;
static const char too_long[] = "has iterations that are too long to record";

void ub_lab_record_far(const UbLab *lab) {
    ub_recorder_extend(lab->recorder, FAR_STEPS, FAR_PAGES);
}

UbUnit *ub_unit_new(const UbCourse *course, int number, const UbSessionSetup *setup,
                    bool has_threads, GError **error) {
    UbMethodChoice choice = setup->method;
    UbLoopPlace place = course->place;
    UbUnit *unit = g_new(UbUnit, 1);
    *unit = (UbUnit){place, .twin = ub_twin_timer_new(place), .census = ub_census_new(),
                     .series = ub_series_new()};
    ub_census_add(unit->census, course);
    unit->inquiry = setup->machine ? ub_inquiry_new(setup->machine) : NULL;
    const UbNest *nest = ub_twin_timer_nest(unit->twin);
    unit->arbiter = ub_arbiter_new(choice, nest);
    unit->residence = choice == UB_CHOOSE_BEST ? ub_residence_new() : NULL;
    if (!unit->inquiry && ub_nest_cannot_miss(nest) && !(has_threads && ub_nest_may_share(nest)))
        return unit;
    unit->has_short_iterations = course->inside < LONG_ITERATION * course->iterations;
    g_autoptr(GError) no_scout = NULL;
    unit->scout = ub_scout_new(place, unit->has_short_iterations, &no_scout);
    unit->why_no_scout = no_scout ? g_strdup(no_scout->message) : NULL;
    unit->arbiter.has_exact_scout = unit->scout && ub_scout_is_exact(unit->scout, course);
    /* Where the bound has to count in the body, the original carries a count there too. */
    UbProbeOptions options = {number * (int)sizeof(UbCountCells),
                              .prefers_copy = unit->has_short_iterations,
                              .may_use_induction = unit->arbiter.has_exact_scout ||
                                                   (choice != UB_CHOOSE_SCOUT &&
                                                    ub_twin_is_faithful(unit->twin, course, NULL))};
    unit->probe = ub_probe_build(place.function, place.loop, &options, error);
    if (unit->probe)
        return unit;
    ub_unit_free(unit);
    return NULL;
}

UbUnit *ub_string_unit_new(UbLoopPlace place, int number, GError **error) {
    UbProbeOptions counts = {.cells = number * (int)sizeof(UbCountCells)},
                   stops = {.stop_cell = GUEST_STOP};
    UbProbe *probe = ub_probe_build(place.function, place.loop, &counts, error);
    UbUnit unit = {place, probe,
                   .string_stopper = ub_probe_build(place.function, place.loop, &stops, NULL),
                   .census = ub_census_new(), .series = ub_series_new()};
    UbUnit *made = g_memdup2(&unit, sizeof unit);
    if (!probe)
        g_clear_pointer(&made, ub_unit_free);
    return made;
}

void ub_unit_free(UbUnit *unit) {
    ub_probe_free(unit->string_stopper);
    ub_probe_free(unit->probe);
    g_clear_pointer(&unit->twin, ub_twin_timer_free);
    ub_scout_free(unit->scout);
    g_free(unit->why_no_scout);
    ub_inquiry_free(unit->inquiry);
    ub_census_free(unit->census);
    ub_residence_free(unit->residence);
    ub_series_clear(&unit->series);
    g_free(unit);
}

bool ub_unit_is_slowed(const UbUnit *unit) {
    return unit->probe && unit->has_short_iterations &&
           unit->probe->counting.kind != UB_COUNT_BY_INDUCTION;
}

bool ub_unit_is_in_doubt(const UbUnit *unit) {
    static const double tolerable_error = 0.06;
    return ub_series_recent_headroom(&unit->series) < UB_CLEARLY_MEMORY &&
           ub_series_bound_error(&unit->series) > tolerable_error;
}

static double trip_count(const UbUnit *unit) {
    return unit->entries > 0 ? unit->iterations / unit->entries : NAN;
}

static bool fail_for_lack_of_iterations(const UbLab *lab, GError **error) {
    const char *obstacle = lab->recording->obstacle;
    return ub_fail(error, UB_ERROR_REFUSED, "%s",
                   obstacle ? obstacle : "was only met near its end");
}

static bool try_twin(UbUnit *unit, const UbLab *lab, const UbCourse *course, uint64_t bias,
                     UbTiming *timing, GError **error) {
    if (course->arrivals->len == 0)
        return fail_for_lack_of_iterations(lab, error);
    return ub_twin_is_faithful(unit->twin, course, error) &&
           ub_time_twin(unit->twin, lab, course, bias,
                        unit->entries >= FEWEST_ENTRIES ? trip_count(unit) : NAN, timing, error);
}

static bool try_scout(UbUnit *unit, const UbLab *lab, const UbCourse *course, uint64_t bias,
                      UbTiming *timing, GError **error) {
    if (!unit->scout)
        return ub_fail(error, UB_ERROR_REFUSED, "%s", unit->why_no_scout);
    if (course->iterations == 0)
        return fail_for_lack_of_iterations(lab, error);
    return ub_time_scout(unit->scout, lab, course, bias, timing, error);
}

static bool time_bound(UbUnit *unit, const UbLab *lab, const UbCourse *course, uint64_t bias,
                       bool is_far, bool wants_scout, UbTiming *timing, GError **error) {
    bool may_scout = is_far && unit->arbiter.choice != UB_CHOOSE_TWIN;
    UbTiming by_scout = {0};
    bool has_twin = unit->arbiter.choice != UB_CHOOSE_SCOUT &&
                    try_twin(unit, lab, course, bias, timing, may_scout ? NULL : error);
    bool has_scout = may_scout && (!has_twin || wants_scout) && ub_sandbox_is_alive(lab->sandbox) &&
                     try_scout(unit, lab, course, bias, &by_scout, has_twin ? NULL : error);
    if (has_twin && has_scout) {
        unit->arbiter.has_exact_scout = ub_scout_is_exact(unit->scout, course);
        has_twin = ub_arbiter_weigh(&unit->arbiter, timing, by_scout) == UB_METHOD_TWIN;
    } else if (has_scout) {
        *timing = by_scout;
    }
    unit->twin_has_failed = !has_twin;
    unit->twin_timings += has_twin;
    unit->scout_timings += has_scout && !has_twin;
    return has_twin || has_scout;
}

static UbOutcome time_loop(UbUnit *unit, const UbLab *lab, uint64_t bias, UbTiming *timing,
                           GError **error) {
    bool wants_scout =
        ub_arbiter_wants_scout(&unit->arbiter, ub_series_recent_headroom(&unit->series));
    /* A twin needs only a short recording. */
    bool is_far = wants_scout || unit->attempts == 1 || unit->twin_has_failed ||
                  lab->recording->steps->len > 0;
    ub_recorder_extend(lab->recorder, is_far ? FAR_STEPS : NEAR_STEPS,
                       is_far ? FAR_PAGES : NEAR_PAGES);
    g_autoptr(UbCourse) course = ub_course_new(lab->recording, unit->place);
    bool is_overlong = is_far && course->iterations == 0 && !lab->recording->obstacle &&
                       ub_course_stays_inside(course);
    unit->overlong_attempts += is_overlong;
    if (is_overlong && course->arrivals->len == 0) {
        ub_fail(error, UB_ERROR_REFUSED, "%s", too_long);
        return UB_OUTCOME_TOO_LONG;
    }
    if (is_far || unit->attempts % ATTEMPTS_PER_CENSUS == 0)
        ub_census_add(unit->census, course);
    if (unit->inquiry)
        ub_inquiry_observe(unit->inquiry, lab, course);
    return time_bound(unit, lab, course, bias, is_far, wants_scout, timing, error)
               ? UB_OUTCOME_TIMED
               : UB_OUTCOME_FAILED;
}

UbOutcome ub_unit_experiment(UbUnit *unit, const UbLab *lab, uint64_t bias, UbTiming *timing) {
    g_autoptr(GError) error = NULL;
    UbOutcome outcome = UB_OUTCOME_FAILED;
    unit->attempts++;
    if (!unit->string_stopper) {
        outcome = time_loop(unit, lab, bias, timing, &error);
    } else if (ub_time_string(unit->string_stopper, lab, bias, trip_count(unit), timing, &error)) {
        unit->scout_timings++;
        outcome = UB_OUTCOME_TIMED;
    }
    unit->last_bound = timing->seconds;
    unit->partial_timings += timing->is_partial;
    if (outcome != UB_OUTCOME_TIMED)
        unit->last_failure = g_intern_string(error ? error->message : "its copy does not end");
    return outcome;
}

void ub_unit_inquire(UbUnit *unit, const UbLab *lab, uint64_t bias) {
    g_autoptr(UbCourse) course = ub_course_new(lab->recording, unit->place);
    if (course->iterations > 0)
        ub_inquire(unit->inquiry,
                   &(UbSubject){lab, course, bias, unit->twin_has_failed ? NULL : unit->twin,
                                unit->scout, unit->last_bound, trip_count(unit)});
}

static void describe_string(const UbUnit *unit, double iteration_seconds, UbLoopResult *result) {
    UbLoggedAccess access;
    ub_describe_string(unit->place.loop->string, &access);
    result->trip_count = trip_count(unit);
    result->iteration_seconds = iteration_seconds;
    result->bytes_per_second = access.width * (1 + access.loads) / iteration_seconds;
}

static char *explain_poor_coverage(const UbUnit *unit, double measured, double seconds) {
    if (unit->overlong_attempts > most_overlong * unit->attempts)
        return g_strdup(too_long);
    bool often_failed =
        unit->twin_timings + unit->scout_timings < fewest_successes * unit->attempts;
    if (unit->last_failure && (often_failed || measured < smallest_measured_share * seconds))
        return g_strdup(unit->last_failure);
    if (measured < smallest_measured_share * seconds)
        return g_strdup("ended soon after its measurement began");
    return NULL;
}

void ub_unit_describe(const UbUnit *unit, double seconds, int runs, UbLoopResult *result) {
    if (!unit->probe) {
        result->method = UB_METHOD_STATIC;
        return;
    }
    g_autoptr(GArray) blocks = g_array_new(false, true, sizeof(UbTimeBlock));
    double iterations = ub_series_list_blocks(&unit->series, blocks);
    double measured = ub_blocks_total(blocks, UB_TIME_ORIGINAL).seconds;
    g_autofree char *refusal = explain_poor_coverage(unit, measured, seconds);
    ub_set_reason_sentence(result, refusal);
    result->samples = ub_blocks_total(blocks, UB_TIME_ORIGINAL).samples;
    if (refusal)
        return;
    result->method = unit->twin_timings >= unit->scout_timings ? UB_METHOD_TWIN : UB_METHOD_SCOUT;
    result->is_disturbed = unit->signal_seconds > tolerable_signal_share * seconds;
    result->stays_in_l1 = unit->residence && ub_stays_in_l1(unit->residence);
    result->partial = 2 * unit->partial_timings > unit->twin_timings + unit->scout_timings;
    result->variant = result->method == UB_METHOD_TWIN ? g_strdup(ub_variants[0].name) : NULL;
    ub_measure_by_blocks(result, blocks, UB_BLOCKS_OF_STRETCHES);
    if (unit->string_stopper)
        describe_string(unit, measured / iterations, result);
    else
        ub_census_describe(unit->census, unit->place.loop, measured / iterations, trip_count(unit),
                           result);
    if (unit->inquiry)
        result->diagnosis = ub_inquiry_diagnosis(unit->inquiry, unit->census, result,
                                                 iterations * seconds / measured / runs);
    if (result->method == UB_METHOD_TWIN)
        result->other_headroom = measured / ub_blocks_total(blocks, UB_TIME_BOUND).seconds *
                                 ub_arbiter_disagreement(&unit->arbiter);
}
