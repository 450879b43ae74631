#include "runner/measure/director.h"

#include <math.h>

#include "runner/measure/survey.h"
#include "runner/measure/tally.h"

enum { RECENT_SAMPLES = 32, SAMPLES_BEFORE_REST = 150 };
/* A signal under a tracer costs about this many interrupts. */
enum { STOPS_PER_SIGNAL = 2 };

enum { EXPERIMENTS_BEFORE_INQUIRY = 3 };

typedef struct {
    UbDirector *director;
    const UbEvent *event;
    UbSpace *space;
    UbWorker worker;
    UbRuntimeCall call;
    double period; /* of this thread's samples */
    double inherited_seconds;
    int busy_threads;
    UbThreadState state; /* as it would be without hooks */
    UbRunningLoop loops[UB_MAX_RUNNING_LOOPS];
    UbLoopRecord *records[UB_MAX_RUNNING_LOOPS];
    int count;
} Sample;

static void add_counts(const UbProbe *probe, double iterations, double entries, void *context) {
    const Sample *sample = context;
    size_t number = (size_t)probe->counting.cells / sizeof(UbCountCells);
    UbLoopRecord *record = ub_measured_records(sample->director->records)->pdata[number];
    UbUnit *unit = record->unit;
    if (sample->worker.rank != UB_NONE)
        ub_part_at(&record->of_ranks, sample->worker.rank)->iterations += iterations;
    unit->series.open.iterations += iterations;
    unit->iterations += iterations;
    unit->entries += entries;
}

static bool is_counted(const Sample *sample, int index) {
    const UbProbe *probe = sample->records[index]->unit->probe;
    return probe && ub_space_is_hooked(sample->space, probe, sample->loops[index].bias);
}

/* The outermost loop of the innermost function in the owner's own file. Time in memcpy goes by the
 * loop that calls it. */
static UbLoopRecord *namesake_of(const Sample *sample, int owner) {
    const UbRunningLoop *loops = sample->loops;
    int index = 0;
    if (loops[owner].called_as) {
        while (index < sample->count && loops[index].called_as)
            index++;
        return sample->records[index < sample->count ? index : owner];
    }
    while (index < owner &&
           (loops[index].place.function->image != loops[owner].place.function->image ||
            loops[index].called_as || loops[index].place.loop->string ||
            loops[index + 1].place.function == loops[index].place.function))
        index++;
    return sample->records[index];
}

/* Returns the time to add it to, or NULL if the probe did not count. */
static UbSampledTime *count_sample(const Sample *sample, int index, double seconds) {
    UbLoopRecord *record = sample->records[index];
    if (sample->call.kind == UB_CALL_ACCESS)
        return NULL;
    record->unit->series.open.uncounted_seconds += sample->inherited_seconds;
    if (!is_counted(sample, index)) {
        record->unit->series.open.uncounted_seconds += seconds;
        return NULL;
    }
    record->unit->counted_samples++;
    if (sample->worker.rank != UB_NONE) {
        UbPart *part = ub_part_at(&record->of_ranks, sample->worker.rank);
        part->counted_seconds += seconds;
        part->counted_samples++;
    }
    return &record->unit->series.open.original;
}

/* The entry is the outermost unit's. But a probe counts whoever calls its loop, so each unit's
 * series needs the time too. A recursive loop is met more than once. */
static int credit(const Sample *sample, UbSampledTime **previous) {
    int owner = 0;
    UbSampledTime *tallied = NULL;
    double seconds = fmax(
        sample->event->cpu_seconds - sample->inherited_seconds - sample->director->stop_seconds, 0);
    for (int i = 0; i < sample->count; i++) {
        bool is_repeated = false;
        for (int inner = 0; inner < i; inner++)
            is_repeated |= sample->records[inner] == sample->records[i];
        if (is_repeated || !ub_unit_covers(sample->records[i], sample->records[0]))
            continue;
        if (tallied)
            ub_tally_sample(NULL, tallied, seconds, sample->period);
        tallied = count_sample(sample, i, seconds);
        owner = i;
    }
    ub_tally_sample(*previous, tallied, seconds, sample->period);
    *previous = tallied;
    if (sample->count == 0)
        return owner;
    ub_credit_sample(sample->records[owner], sample->records[0], namesake_of(sample, owner),
                     sample->event->cpu_seconds);
    ub_credit_worker(sample->records[owner], sample->worker, sample->event->cpu_seconds,
                     sample->call.kind == UB_CALL_ACCESS);
    if (sample->loops[owner].called_as)
        sample->records[owner]->called_as = sample->loops[owner].called_as;
    return owner;
}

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

static bool is_eligible(const Sample *sample, int index) {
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

static void hook(const Sample *sample, int index) {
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
}

static double seconds_since(int64_t start) {
    return (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
}

/* While one thread stands, all that run may have to wait for it. */
static double cost_since(const Sample *sample, int64_t start) {
    return seconds_since(start) * sample->busy_threads;
}

static void judge_member(const Sample *sample, UbLoopRecord *owner, const UbLab *lab,
                         UbOutcome outcome) {
    UbLoopRecord *member = sample->records[0];
    g_autoptr(UbCourse) course = ub_course_new(lab->recording, member->place);
    bool is_long = outcome == UB_OUTCOME_TOO_LONG ||
                   ub_suits_twin_alone(course, sample->director->setup->method);
    ub_judge_member(owner, member, is_long);
}

/* The time of a loop that stands alone, or of a run time, is not the owner's. So its bound is not
 * either. */
static void keep_own_part(const Sample *sample, const UbLoopRecord *owner, const UbLab *lab,
                          UbTiming *timing) {
    if (owner->place.loop->string)
        return;
    g_autoptr(UbCourse) course = ub_course_new(lab->recording, owner->place);
    timing->seconds *= ub_owned_share(sample->director->records, owner, course);
}

static void add_timing(const Sample *sample, UbLoopRecord *record, UbTiming timing) {
    ub_series_add_timing(&record->unit->series, timing);
    if (sample->worker.rank == UB_NONE)
        return;
    UbPart *part = ub_part_at(&record->of_ranks, sample->worker.rank);
    part->bound_rates += 1 / timing.seconds;
    part->timings++;
}

static void experiment(const Sample *sample, int index, const UbLab *lab) {
    UbLoopRecord *record = sample->records[index], *innermost = sample->records[0];
    UbUnit *unit = record->unit;
    bool inquires = unit->inquiry && unit->attempts >= EXPERIMENTS_BEFORE_INQUIRY &&
                    record->seconds >= record->pace.next_inquiry;
    if (inquires)
        ub_lab_record_far(lab);
    int64_t start = g_get_monotonic_time();
    UbTiming timing = {0};
    UbOutcome outcome = ub_unit_experiment(unit, lab, sample->loops[index].bias, &timing);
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
                       sample->period, sample->busy_threads);
    if (outcome == UB_OUTCOME_TIMED && inquires) {
        ub_unit_inquire(unit, lab, sample->loops[index].bias);
        ub_pace_inquiry(&record->pace, record->seconds, cost_since(sample, start));
    }
    if (outcome == UB_OUTCOME_TIMED && !is_counted(sample, index))
        hook(sample, index);
}

static bool found_unit(const Sample *sample, UbLoopRecord *record, const UbCourse *course,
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
static bool join_inner_loop(const Sample *sample, const UbLab *lab) {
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

static void survey(const Sample *sample, const UbLab *lab) {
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
    ub_credit_sample(record, innermost, namesake_of(sample, chosen), 0);
    if (record->unit->probe)
        experiment(sample, chosen, lab);
}

static bool is_due(const Sample *sample, UbLoopRecord *record) {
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
static bool open_lab(const Sample *sample, UbLab *lab, GError **error) {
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

static void act(const Sample *sample, int owner) {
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

static bool may_rest(const Sample *sample, int index) {
    const UbLoopRecord *record = sample->records[index];
    return record->unit && record->seconds > record->pace.rests_at &&
           ub_unit_is_slowed(record->unit) &&
           record->unit->counted_samples >= SAMPLES_BEFORE_REST && is_counted(sample, index);
}

/* Only a rank's main thread works for the program; the launcher and the others just serve. */
static void find_loops(Sample *sample) {
    const UbEvent *event = sample->event;
    UbCodeMap *map = sample->director->map;
    UbRuntimeCall *call = &sample->call;
    UbStack stack;
    ub_code_map_read_stack(map, event->pid, event->tid, &sample->state, &stack);
    *call = ub_find_runtime_call(map, &stack, event->in_kernel);
    if (call->is_unnamed && (sample->worker.rank == UB_NONE || event->tid != event->pid))
        call->kind = UB_CALL_SETUP;
    if (call->kind == UB_CALL_ACCESS || (call->kind == UB_CALL_OWN && !event->in_kernel))
        sample->count = ub_code_map_list_loops(map, &stack, call->first_frame, call->end_frame,
                                               sample->loops, UB_MAX_RUNNING_LOOPS);
    for (int i = 0; i < sample->count; i++)
        sample->records[i] = ub_record_of(sample->director->records, sample->loops[i].place);
}

/* False if the thread has been killed. */
static bool read_sample(UbDirector *director, const UbEvent *event, Sample *sample) {
    *sample = (Sample){director,
                       event,
                       ub_processes_space(director->processes, event->pid),
                       ub_worker_of(director->workers, event),
                       .period = ub_tracer_thread_period(director->tracer),
                       .busy_threads = ub_tracer_busy_threads(director->tracer)};
    if (!ub_thread_read(event->tid, &sample->state))
        return false;
    ub_space_read_thread(sample->space, event->tid, &sample->state, add_counts, sample);
    find_loops(sample);
    return true;
}

static bool spins(const Sample *sample) {
    return sample->count > 0 && sample->records[0]->is_waiting;
}

void ub_direct_glance(UbDirector *director, const UbEvent *event, UbDirectedThread *thread) {
    Sample sample;
    if (read_sample(director, event, &sample) &&
        (sample.call.kind == UB_CALL_WAIT || spins(&sample)))
        thread->excused_seconds =
            fmin(thread->excused_seconds + director->held_seconds, event->cpu_seconds);
}

UbCallKind ub_direct_sample(UbDirector *director, const UbEvent *event, UbDirectedThread *thread) {
    Sample sample;
    director->seconds += event->cpu_seconds;
    if (!read_sample(director, event, &sample))
        return UB_CALL_OWN;
    sample.inherited_seconds = thread->inherited_seconds;
    ub_workers_add_time(director->workers, event, &sample.call, spins(&sample));
    director->working_seconds += sample.call.kind == UB_CALL_WAIT ? 0 : event->cpu_seconds;
    bool is_in_frame = sample.count > 0 && sample.records[0]->frames;
    if (is_in_frame)
        sample.records[0] = sample.records[0]->frames;
    const UbSampledTime *before = thread->previous;
    int owner = credit(&sample, &thread->previous);
    if (sample.count > 0 && sample.records[owner]->unit)
        sample.records[owner]->unit->signal_seconds +=
            thread->signals * STOPS_PER_SIGNAL * director->stop_seconds;
    thread->signals = 0;
    /* Each rank's share of waiting is a result, and needs close samples as a loop's does. */
    bool is_waiting =
        sample.worker.rank != UB_NONE && (sample.call.kind != UB_CALL_OWN || spins(&sample));
    bool has_changed = before != thread->previous || is_waiting != thread->was_waiting;
    thread->was_waiting = is_waiting;
    director->changes += (has_changed - director->changes) / RECENT_SAMPLES;
    if (sample.count == 0)
        return sample.call.kind == UB_CALL_ACCESS ? UB_CALL_WAIT : sample.call.kind;
    if (!is_in_frame && !event->in_kernel && is_due(&sample, sample.records[owner]))
        act(&sample, owner);
    else if (!is_in_frame && may_rest(&sample, owner))
        ub_processes_unhook(director->processes, sample.records[owner]->unit->probe);
    return sample.call.kind;
}
