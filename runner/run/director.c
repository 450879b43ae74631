#include "runner/run/director.h"

#include "runner/run/attribution.h"

enum { SAMPLES_BEFORE_REST = 150, STEADY_SAMPLES_BEFORE_REST = 40, EXPERIMENTS_BEFORE_INQUIRY = 3 };

/* Hooks in one function must not overlap, since a copy of a nest passes by those inside it. */
static UbLoopRecord *unit_in_the_way(UbRecords *records, const UbLoopRecord *record,
                                     bool is_around) {
    const GPtrArray *measured = ub_measured_records(records);
    for (guint i = 0; i < measured->len; i++) {
        UbLoopRecord *other = measured->pdata[i];
        const UbLoop *outer = (is_around ? other : record)->place.loop;
        const UbLoop *inner = (is_around ? record : other)->place.loop;
        if (other != record && !other->is_retired &&
            other->place.function == record->place.function && ub_loop_contains(outer, inner))
            return other;
    }
    return NULL;
}

static bool is_eligible(const UbTakenSample *sample, int index) {
    UbRecords *records = sample->director->records;
    UbLoopRecord *record = sample->records[index];
    ub_examine_record(records, record);
    return !record->obstacle && !record->is_retired && !unit_in_the_way(records, record, false) &&
           !ub_stands_alone(record, sample->records[0]);
}

static void postpone(UbLoopRecord *record, const char *reason) {
    record->reason = g_intern_string(reason);
    ub_pace_back_off(&record->pace, record->seconds);
}

/* A thread may just have been at a bad moment, as with a signal to take. */
enum { PROMPT_HOOK_ATTEMPTS = 24 };

static void hook(const UbTakenSample *sample, int index) {
    UbLoopRecord *record = sample->records[index];
    UbCodePlace here = ub_code_map_locate(sample->director->map, sample->event->pid,
                                          sample->event->tid, ub_thread_pc(&sample->state));
    g_autoptr(GError) error = NULL;
    /* The thread has to make a system call, which it must not in a restartable sequence. */
    if (!here.image || ub_obstacle_in_image(here.image) ||
        ub_space_hook(sample->space, sample->event->tid, record->unit->probe,
                      sample->loops[index].bias, &error))
        return;
    record->unit->last_failure = g_intern_string(error->message);
    if (error->code == UB_ERROR_REFUSED)
        ub_pace_back_off(&record->pace, record->seconds);
    else if (record->unit->attempts < PROMPT_HOOK_ATTEMPTS)
        record->pace.next_try = record->seconds;
}

static double seconds_since(int64_t start) {
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

/* While one thread stands, all that run may have to wait for it. */
static double cost_since(const UbTakenSample *sample, int64_t start) {
    return seconds_since(start) * sample->busy_threads;
}

static void judge_member(const UbTakenSample *sample, UbLoopRecord *owner, const UbLab *lab,
                         UbOutcome outcome) {
    UbLoopRecord *member = sample->records[0];
    g_autoptr(UbCourse) course = ub_course_new(lab->recording, member->place);
    bool is_long = outcome == UB_OUTCOME_TOO_LONG ||
                   ub_suits_twin_alone(course, sample->director->setup->method);
    ub_judge_member(owner, member, is_long);
    owner->unit->series.has_changed |= ub_stands_alone(owner, member);
}

/* The time of a loop that stands alone, or of a run time, is not the owner's. So its bound is not
 * either. */
static void keep_own_part(const UbTakenSample *sample, const UbLoopRecord *owner, const UbLab *lab,
                          UbTiming *timing) {
    if (owner->place.loop->string)
        return;
    g_autoptr(UbCourse) course = ub_course_new(lab->recording, owner->place);
    timing->seconds *= ub_owned_share(sample->director->records, owner, course);
}

static void add_timing(const UbTakenSample *sample, UbLoopRecord *record, UbTiming timing) {
    ub_series_add_timing(&record->unit->series, timing);
    if (sample->worker.rank == UB_NONE)
        return;
    UbPart *part = ub_part_at(&record->of_ranks, sample->worker.rank);
    part->bound_rates += 1 / timing.seconds;
    part->timings++;
}

static void experiment(const UbTakenSample *sample, int index, const UbLab *lab) {
    UbLoopRecord *record = sample->records[index], *innermost = sample->records[0];
    UbUnit *unit = record->unit;
    bool inquires = unit->inquiry && unit->attempts >= EXPERIMENTS_BEFORE_INQUIRY &&
                    record->seconds >= record->pace.next_inquiry;
    if (inquires)
        ub_lab_record_far(lab);
    int64_t start = g_get_monotonic_time();
    UbTiming timing = {0};
    UbOutcome outcome = ub_unit_experiment(unit, lab, sample->loops[index].bias, &timing);
    if (unit->residence)
        ub_residence_observe(unit->residence, lab, record->seconds, sample->director->seconds);
    if (outcome == UB_OUTCOME_TIMED) {
        keep_own_part(sample, record, lab, &timing);
        add_timing(sample, record, timing);
    }
    if (outcome == UB_OUTCOME_TOO_LONG)
        unit->series.open = (UbStretch){0};
    if (innermost != record)
        judge_member(sample, record, lab, outcome);
    bool is_worth_a_retry = outcome != UB_OUTCOME_TIMED &&
                            2 * (unit->twin_timings + unit->scout_timings) + 2 >= unit->attempts;
    ub_pace_experiment(&record->pace, record->seconds, is_worth_a_retry ? 0 : seconds_since(start),
                       sample->period, sample->busy_threads, ub_unit_is_in_doubt(unit));
    if (outcome == UB_OUTCOME_TIMED && inquires) {
        ub_unit_inquire(unit, lab, sample->loops[index].bias);
        ub_pace_inquiry(&record->pace, record->seconds, cost_since(sample, start));
    }
    if (outcome == UB_OUTCOME_TIMED && !ub_is_counted(sample, index))
        hook(sample, index);
}

static bool found_unit(const UbTakenSample *sample, UbLoopRecord *record, const UbCourse *course,
                       GError **error) {
    UbDirector *director = sample->director;
    GPtrArray *measured = ub_measured_records(director->records);
    if (measured->len == UB_MAX_PROBES)
        return ub_fail(error, UB_ERROR_REFUSED, "comes after %d other measured loops",
                       UB_MAX_PROBES);
    record->unit = record->place.loop->string
                       ? ub_string_unit_new(record->place, (int)measured->len, error)
                       : ub_unit_new(course, (int)measured->len, director->setup,
                                     director->live_threads > 1, error);
    if (!record->unit)
        return false;
    g_ptr_array_add(measured, record);
    UbLoopRecord *around = unit_in_the_way(director->records, record, true);
    if (around && around->unit->probe)
        ub_processes_unhook(director->processes, around->unit->probe);
    if (around)
        around->is_retired = true;
    return true;
}

/* Its few instructions are where the inner loop's mispredicted exit, and first misses, are seen. */
static bool join_inner_loop(const UbTakenSample *sample, const UbLab *lab) {
    UbLoopRecord *outer = sample->records[0];
    const UbLoop *loop =
        outer->place.loop->string ? NULL : ub_dominant_inner_loop(lab->recording, outer->place);
    UbLoopRecord *inner =
        loop ? ub_record_of(sample->director->records, (UbLoopPlace){outer->place.function, loop})
             : NULL;
    if (!inner || !inner->unit || !inner->unit->probe || inner->is_retired)
        return false;
    outer->frames = inner;
    ub_move_time(outer, inner);
    return true;
}

static void survey(const UbTakenSample *sample, const UbLab *lab) {
    UbLoopRecord *innermost = sample->records[0];
    UbCandidates candidates = {sample->loops, sample->count,
                               .choice = sample->director->setup->method};
    for (int i = 0; i < sample->count; i++)
        candidates.is_eligible[i] = is_eligible(sample, i);
    ub_lab_record_far(lab);
    g_autoptr(GError) error = NULL;
    int chosen = 0;
    g_autoptr(UbCourse) course = ub_survey(lab, &candidates, &chosen, &error);
    UbLoopRecord *record = sample->records[chosen];
    if (course && !candidates.is_eligible[chosen])
        ub_fail(&error, UB_ERROR_REFUSED,
                "is the rest of a nest whose inner loops have their own entries");
    if (error || (!record->unit && !found_unit(sample, record, course, &error))) {
        if (!join_inner_loop(sample, lab))
            postpone(innermost, error->message);
        return;
    }
    ub_credit_sample(record, innermost, ub_namesake_of(sample, chosen), 0);
    if (record->unit->probe)
        experiment(sample, chosen, lab);
}

static bool is_due(const UbTakenSample *sample, UbLoopRecord *record) {
    const UbDirector *director = sample->director;
    if (record->seconds < record->pace.next_try || record->is_retired ||
        !ub_processes_may_measure(director->processes, sample->event->pid))
        return false;
    if (record->unit)
        return record->unit->probe != NULL;
    if (!ub_pace_deserves_survey(record->seconds, director->working_seconds))
        return false;
    if (!ub_pace_allows_survey(record->seconds, director->working_seconds, director->seconds,
                               director->survey_seconds)) {
        if (!record->reason)
            record->reason = "was passed over, to keep the overhead low; --loop measures it";
        return false;
    }
    ub_examine_record(director->records, record);
    return record->is_selected && !record->obstacle;
}

/* A thread is charged for the interrupt and the signal that stop it, as the sandbox is for a tick.
 */
static bool open_lab(const UbTakenSample *sample, UbLab *lab, GError **error) {
    double cycles = 0;
    if (!ub_processes_open_lab(sample->director->processes, sample->event, &sample->state, lab,
                               error) ||
        !ub_sandbox_tick_cost(lab->sandbox, &cycles, error))
        return false;
    lab->thread = (UbSharer){sample->event->pid, sample->worker.seat};
    lab->footprints = sample->director->live_threads > 1 ? sample->director->footprints : NULL;
    sample->director->stop_seconds = cycles * ub_sandbox_seconds_per_cycle(lab->sandbox);
    return true;
}

static void act(const UbTakenSample *sample, int owner) {
    UbDirector *director = sample->director;
    UbLoopRecord *record = sample->records[owner];
    int64_t start = g_get_monotonic_time();
    g_autoptr(GError) error = NULL;
    bool is_survey = !record->unit;
    UbLab lab;
    if (!open_lab(sample, &lab, &error))
        postpone(record, error->message);
    else if (record->unit)
        experiment(sample, owner, &lab);
    else
        survey(sample, &lab);
    if (!error && director->setup->machine && record->access_seconds > 0)
        ub_inspect_transfers(&record->transfers, &lab,
                             ub_worker_rank_number(director->workers, sample->worker));
    director->survey_seconds += is_survey ? cost_since(sample, start) : 0;
    director->held_seconds = seconds_since(start);
    if (sample->busy_threads > 1)
        ub_tracer_glance(director->tracer);
}

/* A program that stays in one loop has few samples. Far above the thresholds it needs few, too. */
static bool may_rest(const UbTakenSample *sample, int index) {
    const UbLoopRecord *record = sample->records[index];
    const UbUnit *unit = record->unit;
    if (!unit || record->seconds <= record->pace.rests_at || !ub_unit_is_slowed(unit) ||
        !ub_is_counted(sample, index))
        return false;
    bool is_clear = sample->director->changes < UB_FEW_CHANGES &&
                    ub_series_recent_headroom(&unit->series) > UB_CLEARLY_MEMORY;
    return unit->counted_samples >= (is_clear ? STEADY_SAMPLES_BEFORE_REST : SAMPLES_BEFORE_REST);
}

UbCallKind ub_direct_sample(UbDirector *director, const UbEvent *event, UbDirectedThread *thread) {
    UbTakenSample sample;
    if (!ub_attribute_sample(director, event, thread, &sample))
        return UB_CALL_OWN;
    if (sample.count == 0)
        return sample.call.kind == UB_CALL_ACCESS ? UB_CALL_WAIT : sample.call.kind;
    UbLoopRecord *owner = sample.records[sample.owner];
    if (!sample.is_in_frame && !event->in_kernel && is_due(&sample, owner))
        act(&sample, sample.owner);
    else if (!sample.is_in_frame && may_rest(&sample, sample.owner))
        ub_processes_unhook(director->processes, owner->unit->probe);
    return sample.call.kind;
}
