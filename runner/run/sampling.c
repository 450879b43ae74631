#include "runner/run/sampling.h"

#include <math.h>

#include "runner/run/anchors.h"
#include "runner/run/choices.h"
#include "runner/run/faults.h"
#include "runner/run/paths.h"
#include "runner/run/window.h"

enum { LARGEST_VDSO = 1 << 16 };

/* Only unwinding shows whether a sample should start a window, and the thread has to wait for that.
 * So it does only for this many samples after one that should have. */
enum { SAMPLES_TO_HOLD = 4 };

/* Most processes end sooner, or are still being loaded. */
static const double seconds_before_sandbox = 2e-3;

/* What comes first must not pass for all of the program. */
static const double shortest_run = 0.5;

typedef struct {
    UbLive *live;
    const UbEvent *event;
    UbProcess *process;
    UbThreadState state; /* as it would be without hooks */
    UbStack stack;       /* the program's own frames */
    UbStackCopy copy;
    UbPythonStack python;
    UbLogSample logged;
    int64_t charged_until;
} Sample;

static void charge(Sample *sample, UbCost kind) {
    ub_charge(sample->live, kind, ub_seconds_since(sample->charged_until));
    sample->charged_until = g_get_monotonic_time();
}

static int log_frames(const Sample *sample) {
    const UbStack *stack = &sample->stack;
    int frame = UB_NONE;
    /* Unwinding ends at an address in no file, which may be a wrong one. */
    int count = stack->count - (stack->count > 1 && !stack->places[stack->count - 1].image);
    for (int i = count - 1; i >= 0; i--) {
        UbCodePlace place = stack->places[i];
        bool is_vdso = stack->pcs[i] - sample->process->vdso < LARGEST_VDSO && !place.image;
        UbLogRoutine routine = {
            place.image, place.image ? ub_image_routine_at(place.image, place.address) : NULL};
        frame = ub_log_add_frame(
            sample->live->log,
            (UbLogFrame){frame, is_vdso ? UB_NONE : ub_log_add_routine(sample->live->log, routine),
                         place.address});
        if (place.image)
            g_hash_table_insert(sample->process->biases, place.image,
                                GSIZE_TO_POINTER(stack->pcs[i] - place.address));
    }
    return frame;
}

/* Only a rank's main thread works for the program; the launcher and the others just serve. */
static UbRuntimeCall read_stack(Sample *sample, UbWorker worker) {
    const UbEvent *event = sample->event;
    UbStack *stack = &sample->stack;
    ub_code_map_read_stack(sample->live->map, event->pid, &sample->state, &sample->copy, stack);
    ub_log_path(sample->live, sample->process, event->tid, &sample->state, stack, &sample->python,
                &sample->logged);
    UbRuntimeCall call = ub_find_runtime_call(sample->live->map, stack, event->in_kernel);
    if (call.is_unnamed && (worker.rank == UB_NONE || event->tid != event->pid))
        call.kind = UB_CALL_SETUP;
    bool is_programs = call.kind == UB_CALL_OWN || call.kind == UB_CALL_ACCESS;
    stack->count = is_programs ? call.end_frame - call.first_frame : 0;
    memmove(stack->pcs, stack->pcs + call.first_frame, (size_t)stack->count * sizeof *stack->pcs);
    memmove(stack->places, stack->places + call.first_frame,
            (size_t)stack->count * sizeof *stack->places);
    return call;
}

static UbUse use_of(const Sample *sample, UbCallKind kind) {
    if (sample->stack.count == 0)
        return UB_USE_OTHER;
    if (kind == UB_CALL_ACCESS)
        return UB_USE_ACCESS;
    if (!sample->event->in_kernel)
        return UB_USE_OWN;
    return ub_thread_system_call(&sample->state) >= 0 ? UB_USE_CALL : UB_USE_FAULT;
}

static void tally(UbLive *live, const UbProcess *process, const UbLogSample *logged, int owner) {
    UbScopeKind kind = ub_kind_to_measure(live, owner);
    int own_owner = logged->use != UB_USE_OWN ? UB_NONE
                    : kind == UB_SCOPE_REST   ? UB_REST_SCOPE
                                              : owner;
    UbLiveScope *scope = ub_live_scope(live, owner);
    bool is_counted = kind == UB_SCOPE_LOOP && ub_is_being_counted(live, process, owner);
    double counted = scope->counted_samples += is_counted;
    scope->is_divided |= logged->use == UB_USE_OUTSIDE;
    if (logged->use == UB_USE_OWN) {
        live->seconds += logged->seconds;
        scope->seconds += logged->seconds;
        counted = fmin(counted, ub_note_caller(live, owner, logged, is_counted));
    }
    ub_budget_note_owner(&live->budget, own_owner == live->last_owner, is_counted ? counted : NAN);
    live->last_owner = own_owner;
}

/* Windows in what is not selected may find new scopes. */
static bool wants_window(const UbLive *live, int owner) {
    const UbScope *logged = ub_log_scope(live->log, owner);
    const UbLiveScope *scope = ub_live_scope(live, owner);
    if (logged->is_static || (logged->obstacle && logged->obstacle != UB_REASON_NOT_SELECTED))
        return false;
    return ub_budget_allows_window(
        &live->budget,
        ub_window_reserve(ub_kind_to_measure(live, owner),
                          scope->seconds / fmax(live->seconds, shortest_run),
                          (int)scope->windows->len + scope->findings, scope->failures));
}

static void release(Sample *sample, UbCost kind) {
    ub_tracer_release(sample->live->tracer);
    charge(sample, kind);
}

static void take_counts(Sample *sample, UbSampleHistory history) {
    UbLive *live = sample->live;
    UbProcess *process = sample->process;
    UbCount before[UB_MAX_PROBES];
    memcpy(before, process->counts, live->anchors->len * sizeof *before);
    bool is_counted = ub_space_take_sample(process->space, sample->event->tid, &sample->state,
                                           history.has_more_time ? NULL : process->counts);
    if (live->brief_seconds > 0)
        sample->logged.span = live->brief.sharing_runs > 0 ? live->brief.span : UB_NONE;
    if (!is_counted || live->brief_seconds > 0)
        return;
    sample->logged.span = ub_open_span(live, process, sample->logged.rank);
    ub_log_sample_counts(live, process, before, &sample->logged);
}

/* All that would change if the thread ran on. */
static void copy_stacks(Sample *sample) {
    pid_t tid = sample->event->tid;
    ub_note_wrapper(&sample->process->allocator, &sample->copy);
    ub_copy_stack(tid, ub_thread_stack(&sample->state), &sample->copy);
    if (sample->process->python)
        ub_python_read_stack(sample->process->python, tid, &sample->state, &sample->python);
}

static UbSampleUse log_sample(Sample *sample, UbWorker worker, const GArray *records,
                              UbRuntimeCall *call) {
    UbLogSample *logged = &sample->logged;
    if (sample->process->allocations)
        ub_allocations_update(sample->process->allocations, records);
    *call = read_stack(sample, worker);
    logged->frame = log_frames(sample);
    logged->use = use_of(sample, call->kind);
    if (ub_is_in_kernel(logged))
        ub_examine_kernel_sample(sample->process, sample->event->tid, &sample->state,
                                 &sample->stack, call->callee, logged);
    bool is_selected = ub_is_under(sample->live, logged->call);
    if (!is_selected) {
        logged->use = logged->use == UB_USE_OWN ? UB_USE_OUTSIDE : UB_USE_OTHER;
        logged->frame = logged->use == UB_USE_OTHER ? UB_NONE : logged->frame;
        logged->is_refault = false;
    }
    g_array_append_val(sample->live->log->samples, *logged);
    bool waits = logged->use == UB_USE_OTHER && call->kind == UB_CALL_ACCESS;
    return (UbSampleUse){waits ? UB_CALL_WAIT : call->kind, is_selected};
}

static void keep_spans(const Sample *sample, bool has_updated) {
    UbLive *live = sample->live;
    UbProcess *process = sample->process;
    pid_t tid = sample->event->tid;
    if (ub_space_counted_thread(process->space) == tid && !ub_list_processes(live->processes)->next)
        ub_tracer_favour(live->tracer, tid);
    process->span_seconds += sample->logged.span != UB_NONE ? sample->event->cpu_seconds : 0;
    if (has_updated || process->span_seconds >= ub_budget_span_seconds(&live->budget))
        ub_close_span(live, process, tid);
}

UbSampleUse ub_take_sample(UbLive *live, const UbEvent *event, UbSampleHistory history) {
    Sample sample = {live, event, ub_process_of(live->processes, event->pid),
                     .charged_until = event->stopped_at};
    UbProcess *process = sample.process;
    if (!ub_thread_read(event->tid, &sample.state))
        return (UbSampleUse){UB_CALL_OWN, !live->setup->under};
    UbWorker worker = ub_worker_of(live->workers, event);
    sample.logged = (UbLogSample){.seconds = (float)event->cpu_seconds,
                                  .span = UB_NONE,
                                  .seat = worker.seat,
                                  .rank = worker.rank,
                                  .run = live->run,
                                  .signals = history.signals,
                                  .elapsed = (float)ub_seconds_since(live->start)};
    take_counts(&sample, history);
    bool is_in_wrapper = ub_leave_wrapper(&process->allocator, &sample.state);
    copy_stacks(&sample);
    uint64_t records_made = ub_count_allocator_records(&process->allocator, event->tid);
    /* A child of vfork only borrows its parent's memory. */
    bool may_act = !event->in_kernel && process->owner == event->pid && !is_in_wrapper;
    bool is_brief = live->brief_seconds > 0;
    bool updates = may_act && !is_brief && ub_space_needs_update(process->space);
    bool is_due = may_act && !live->window && (live->samples_to_hold > 0 || is_brief);
    bool has_sandbox = process->sandbox && ub_sandbox_is_alive(process->sandbox);
    bool may_record = is_due && (has_sandbox || is_brief);
    if (updates) {
        ub_space_update(process->space, event->tid);
        charge(&sample, UB_COST_WINDOWS);
    }
    if (!may_record)
        release(&sample, UB_COST_SAMPLES);

    g_autoptr(GArray) records =
        ub_read_allocator_records(&process->allocator, event->tid, records_made);
    UbRuntimeCall call;
    UbSampleUse use = log_sample(&sample, worker, records, &call);
    const UbLogSample *logged = &sample.logged;
    int owner = ub_owner_of(live->log, logged->frame, NULL);
    /* A loop may spend all its time in the calls that --why looks into. */
    bool is_of_interest =
        logged->use == UB_USE_OWN || (logged->use == UB_USE_ACCESS && live->setup->machine);
    if (may_record && is_of_interest && wants_window(live, owner) &&
        (has_sandbox || ub_prepare_for_windows(live, process, event->tid)))
        ub_open_window(live, process, event, &sample.state, &sample.stack);
    if (may_record)
        release(&sample, live->window ? UB_COST_WINDOWS : UB_COST_SAMPLES);

    keep_spans(&sample, updates);
    if (use.is_selected)
        ub_workers_add_time(live->workers, event, &call,
                            ub_log_scope(live->log, owner)->obstacle == UB_REASON_SPINS);
    if (logged->use == UB_USE_OTHER)
        return use;
    tally(live, process, logged, owner);
    process->seconds += logged->seconds;
    if (is_brief)
        return use;
    bool is_wanted = is_of_interest && !live->window && wants_window(live, owner);
    live->samples_to_hold = is_wanted      ? SAMPLES_TO_HOLD
                            : live->window ? 0
                                           : live->samples_to_hold - is_due;
    if (is_wanted && may_act && process->seconds >= seconds_before_sandbox && !has_sandbox)
        ub_prepare_for_windows(live, process, event->tid);
    if (process->owner == event->pid)
        ub_provide_anchors(live, process, event->tid, owner);
    return use;
}
