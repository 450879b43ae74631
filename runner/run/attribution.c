#include "runner/run/attribution.h"

#include <math.h>

#include "runner/account/tally.h"

enum { RECENT_SAMPLES = 32 };

/* A signal under a tracer costs about this many interrupts. */
enum { STOPS_PER_SIGNAL = 2 };

typedef struct {
    const UbProbe *probe;
    double iterations, entries;
} Count;

static void keep_count(const UbProbe *probe, double iterations, double entries, void *counts) {
    g_array_append_val((GArray *)counts, ((Count){probe, iterations, entries}));
}

static void add_counts(const UbTakenSample *sample, const GArray *counts) {
    for (guint i = 0; i < counts->len; i++) {
        const Count *count = &g_array_index(counts, Count, i);
        size_t number = (size_t)count->probe->counting.cells / sizeof(UbCountCells);
        UbLoopRecord *record = ub_measured_records(sample->director->records)->pdata[number];
        if (sample->worker.rank != UB_NONE)
            ub_part_at(&record->of_ranks, sample->worker.rank)->iterations += count->iterations;
        record->unit->series.open.iterations += count->iterations;
        record->unit->iterations += count->iterations;
        record->unit->entries += count->entries;
    }
}

bool ub_is_counted(const UbTakenSample *sample, int index) {
    const UbProbe *probe = sample->records[index]->unit->probe;
    return probe && ub_space_is_hooked(sample->space, probe, sample->loops[index].bias);
}

/* The outermost loop of the innermost function in the owner's own file. Time in memcpy goes by the
 * loop that calls it. */
UbLoopRecord *ub_namesake_of(const UbTakenSample *sample, int owner) {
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
static UbSampledTime *count_sample(const UbTakenSample *sample, int index, double seconds) {
    UbLoopRecord *record = sample->records[index];
    if (sample->call.kind == UB_CALL_ACCESS)
        return NULL;
    record->unit->series.open.uncounted_seconds += sample->uncounted_seconds;
    if (!ub_is_counted(sample, index)) {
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
static int credit(const UbTakenSample *sample, UbSampledTime **previous) {
    int owner = 0;
    UbSampledTime *tallied = NULL;
    double seconds = fmax(
        sample->event->cpu_seconds - sample->uncounted_seconds - sample->director->stop_seconds, 0);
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
    ub_credit_sample(sample->records[owner], sample->records[0], ub_namesake_of(sample, owner),
                     sample->event->cpu_seconds);
    ub_credit_worker(sample->records[owner], sample->worker, sample->event->cpu_seconds,
                     sample->call.kind == UB_CALL_ACCESS);
    if (sample->loops[owner].called_as)
        sample->records[owner]->called_as = sample->loops[owner].called_as;
    return owner;
}

/* Only a rank's main thread works for the program; the launcher and the others just serve. */
static void find_loops(UbTakenSample *sample) {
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
static bool read_sample(UbDirector *director, const UbEvent *event, UbTakenSample *sample,
                        GArray *counts) {
    *sample = (UbTakenSample){director,
                              event,
                              ub_processes_space(director->processes, event->pid),
                              ub_worker_of(director->workers, event),
                              .period = ub_tracer_thread_period(director->tracer),
                              .busy_threads = ub_tracer_busy_threads(director->tracer)};
    if (!ub_thread_read(event->tid, &sample->state))
        return false;
    ub_space_read_thread(sample->space, event->tid, &sample->state, keep_count, counts);
    find_loops(sample);
    return true;
}

static bool spins(const UbTakenSample *sample) {
    return sample->count > 0 && sample->records[0]->is_waiting;
}

/* It is not known when the thread began to wait. So its iterations up to here are dropped, and the
 * time that is not excused counts as if the probe had been out. */
void ub_attribute_glance(UbDirector *director, const UbEvent *event, UbDirectedThread *thread) {
    UbTakenSample sample;
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(Count));
    if (!read_sample(director, event, &sample, counts))
        return;
    if (sample.call.kind != UB_CALL_WAIT && !spins(&sample)) {
        add_counts(&sample, counts);
        return;
    }
    thread->excused_seconds =
        fmin(thread->excused_seconds + director->held_seconds, event->cpu_seconds);
    thread->uncounted_seconds = event->cpu_seconds - thread->excused_seconds;
}

/* Each rank's share of waiting is a result, and needs close samples as a loop's share does. */
static void note_change(const UbTakenSample *sample, const UbSampledTime *before,
                        UbDirectedThread *thread) {
    bool is_waiting =
        sample->worker.rank != UB_NONE && (sample->call.kind != UB_CALL_OWN || spins(sample));
    bool has_changed = before != thread->previous || is_waiting != thread->was_waiting;
    thread->was_waiting = is_waiting;
    sample->director->changes += (has_changed - sample->director->changes) / RECENT_SAMPLES;
}

bool ub_attribute_sample(UbDirector *director, const UbEvent *event, UbDirectedThread *thread,
                         UbTakenSample *sample) {
    director->seconds += event->cpu_seconds;
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(Count));
    if (!read_sample(director, event, sample, counts))
        return false;
    add_counts(sample, counts);
    ub_workers_add_time(director->workers, event, &sample->call, spins(sample));
    director->working_seconds += sample->call.kind == UB_CALL_WAIT ? 0 : event->cpu_seconds;
    sample->uncounted_seconds = thread->uncounted_seconds;
    sample->is_in_frame = sample->count > 0 && sample->records[0]->frames;
    if (sample->is_in_frame)
        sample->records[0] = sample->records[0]->frames;
    const UbSampledTime *before = thread->previous;
    sample->owner = credit(sample, &thread->previous);
    UbUnit *unit = sample->count > 0 ? sample->records[sample->owner]->unit : NULL;
    if (unit)
        unit->signal_seconds += thread->signals * STOPS_PER_SIGNAL * director->stop_seconds;
    thread->signals = 0;
    thread->uncounted_seconds = 0;
    note_change(sample, before, thread);
    return true;
}
