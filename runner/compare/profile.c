#include "runner/compare/profile.h"

#include "runner/account/uncertainty.h"
#include "runner/trace/clock.h"
#include "runner/trace/counters.h"
#include "runner/trace/ending.h"
#include "ubound/target.h"

typedef struct {
    UbProfile *profile;
    UbCodeMap *map;
    UbTwinIndex *twins;
    UbDistances *distances;
    int live_threads;
} Recording;

static void note_distances(UbDistances *distances, UbLoopPlace place, const UbThreadState *state) {
    uint64_t registers[UB_REGISTER_COUNT] = {0};
    for (UbRegisters left = state ? ub_host->general : 0; left;) {
        UbRegister reg = ub_take_register(&left);
        registers[reg] = ub_thread_register(state, reg);
    }
    ub_note_distances(distances, place, state ? registers : NULL);
}

/* No unwinder gets past a twin, but one finds it under the library functions that it calls. */
static void read_stack(const Recording *recording, const UbEvent *event, UbSample *sample) {
    UbThreadState state;
    UbStack stack = {.count = 0};
    UbStackCopy copy = {.tid = event->tid};
    UbCodePlace place = ub_code_map_locate(recording->map, event->pid, event->tid, event->pc);
    sample->twin = ub_twin_index_find(recording->twins, place);
    sample->in_stubs_of = ub_twin_index_find_by_stubs(recording->twins, place);
    if (!sample->twin && ub_thread_read(event->tid, &state))
        ub_code_map_read_stack(recording->map, event->pid, &state, &copy, &stack);
    for (int frame = 0, loops = 0; frame < stack.count && loops < UB_SAMPLED_LOOPS && !sample->twin;
         frame++) {
        sample->twin = ub_twin_index_find(recording->twins, stack.places[frame]);
        const UbFunction *function =
            sample->twin ? NULL : ub_code_map_function(recording->map, stack.places[frame]);
        const UbLoop *loop =
            function ? ub_function_loop_at(function, stack.places[frame].address) : NULL;
        if (loop && loops == 0 && recording->distances)
            note_distances(recording->distances, (UbLoopPlace){function, loop},
                           frame == 0 ? &state : NULL);
        if (loop)
            sample->places[loops++] = (UbLoopPlace){function, loop};
    }
}

static void record_sample(Recording *recording, const UbEvent *event) {
    UbSample sample = {.seconds = event->cpu_seconds};
    if (event->in_kernel)
        recording->profile->kernel_seconds += event->cpu_seconds;
    else
        read_stack(recording, event, &sample);
    g_array_append_val(recording->profile->samples, sample);
}

static void record(Recording *recording, const UbEvent *event) {
    UbProfile *profile = recording->profile;
    ub_code_map_follow(recording->map, event);
    profile->cpu_seconds += event->cpu_seconds;
    if (event->kind == UB_EVENT_SAMPLE) {
        record_sample(recording, event);
    } else if (event->kind == UB_EVENT_THREAD_CREATED || event->kind == UB_EVENT_PROCESS_CREATED) {
        recording->live_threads++;
        profile->threads = MAX(profile->threads, recording->live_threads);
    } else if (event->kind == UB_EVENT_THREAD_EXIT) {
        recording->live_threads--;
        /* A library with twins must be found even if no sample fell in it. */
        if (event->tid == event->pid)
            g_array_unref(ub_code_map_open_all(recording->map, event->pid, event->tid));
    }
}

/* Returns the event that ends it. */
static UbEvent record_to_end(Recording *recording, UbTracer *tracer, double timeout) {
    int64_t deadline =
        timeout > 0 ? g_get_monotonic_time() + (int64_t)(timeout * G_USEC_PER_SEC) : UB_NO_DEADLINE;
    for (;;) {
        UbEvent event = ub_tracer_next(tracer, deadline);
        record(recording, &event);
        if (ub_ends_timing(tracer, &event))
            return event;
    }
}

UbProfile *ub_profile_run(const UbProgram *program, double timeout, UbCodeMap *map,
                          UbTwinIndex *twins, UbDistances *distances, GError **error) {
    UbTraceOptions options = {.program = *program, .dies_with_tracer = true};
    g_autoptr(UbTracer) tracer = ub_tracer_spawn(&options, NULL, error);
    if (!tracer)
        return NULL;
    g_autoptr(UbProfile) profile = g_new0(UbProfile, 1);
    profile->samples = g_array_new(false, false, sizeof(UbSample));
    profile->threads = 1;

    g_autoptr(GError) no_counters = NULL;
    g_autoptr(UbCounters) counters = ub_counters_start(ub_tracer_root(tracer), &no_counters);
    if (!counters)
        profile->no_counters_reason = g_strdup(no_counters->message);

    Recording recording = {
        .profile = profile, .map = map, .twins = twins, .distances = distances, .live_threads = 1};
    ub_tracer_set_sample_period(tracer, UB_DENSE_SAMPLE_PERIOD);
    int64_t start = g_get_monotonic_time();
    UbEvent ending = record_to_end(&recording, tracer, timeout);
    profile->wall_seconds = ub_seconds_since(start);
    ub_counters_stop(counters, profile->counts);
    return ub_check_timed(program->argv[0], &ending, timeout, error) &&
                   ub_check_status(program->argv[0], ending.wait_status, error)
               ? g_steal_pointer(&profile)
               : NULL;
}

void ub_profile_free(UbProfile *profile) {
    if (!profile)
        return;
    g_array_unref(profile->samples);
    g_free(profile->no_counters_reason);
    g_free(profile);
}

/* `previous` had the last sample; either may be NULL. A sample that came late may have missed a
 * change of owner. */
static void tally_sample(UbSampledTime *previous, UbSampledTime *owner, double seconds) {
    double change = owner == previous ? 0 : ub_variance_of_change(seconds);
    if (previous)
        previous->variance += change;
    if (owner) {
        double lateness = MAX(seconds - 2 * UB_DENSE_SAMPLE_PERIOD, 0);
        owner->variance += change + ub_variance_of_change(lateness);
        owner->seconds += seconds;
        owner->samples++;
    }
}

void ub_profile_tally(const UbProfile *profile, UbSampleOwner owner_of, void *context) {
    UbSampledTime *previous = NULL;
    for (guint i = 0; i < profile->samples->len; i++) {
        const UbSample *sample = &g_array_index(profile->samples, UbSample, i);
        UbSampledTime *owner = owner_of(sample, context);
        tally_sample(previous, owner, sample->seconds);
        previous = owner;
    }
}
