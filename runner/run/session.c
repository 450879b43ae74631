#include "runner/run/session.h"

#include <math.h>
#include <sys/wait.h>

#include "runner/account/entries.h"
#include "runner/account/missing_files.h"
#include "runner/run/anchors.h"
#include "runner/run/brief_runs.h"
#include "runner/run/relay.h"
#include "runner/run/sampling.h"
#include "runner/run/scopes.h"
#include "runner/run/selection_check.h"
#include "runner/run/window.h"
#include "runner/trace/counters.h"
#include "runner/trace/proc.h"

/* The windows of --why are longer, and more of their code is analysed. */
static const double more_for_causes = 2;

/* Nobody waits for the results of a run that is only there to be measured. */
static const double overhead_of_repeats = 0.25;

static const double first_saving = 1, longest_saving_pause = 60;

enum { UPKEEP_PERIOD = 125000, LAST_EVENTS = 5000, LONGEST_UNATTENDED = 300 }; /* microseconds */

enum { SAMPLES_PER_MEMORY_READING = 8 };

enum { FULLNESS_MEMORY = 8 }; /* samples */
static const double often_full = 0.3;

typedef struct {
    UbSampleHistory history;
    bool was_sampled;
    bool has_started; /* it has had a sample since the measurement began */
} Thread;

struct UbSession {
    const UbSessionSetup *setup;
    UbLive live;
    int runs, samples, most_threads;
    double cpu_seconds, kernel_seconds, waiting_seconds, wall_seconds, page_faults, data_bytes;
    double counts[UB_COUNTER_COUNT];
    GArray *run_seconds, *run_wall_seconds;
    char *no_counters_reason;
    GError *refusal; /* of what the setup selects */
    bool has_checked_selection;

    /* Of the last run. */
    UbTracer *tracer;
    sigset_t caught_signals;
    GHashTable *threads;
    UbRelay *relay;
    UbRunEnding ending;
    bool must_let_go;
    double unsampled_seconds; /* of threads that have ended, after their last samples */
    bool is_measuring, has_exited, was_seen_to_end;
    int wait_status;
    double next_saving;
    double fullness; /* the share of recent samples at which the program used every core */
};

UbSession *ub_session_new(const UbSessionSetup *setup) {
    UbSession *session = g_new0(UbSession, 1);
    session->setup = setup;
    session->data_bytes = NAN;
    session->live =
        (UbLive){setup,
                 ub_code_map_new(setup->source_map),
                 ub_log_new(),
                 .workers = ub_workers_new(),
                 .footprints = ub_footprints_new(),
                 .allocation_sites = ub_allocation_sites_new(),
                 .is_under = g_array_new(false, false, sizeof(bool)),
                 .warnings = g_ptr_array_new_with_free_func(g_free),
                 .budget.share = setup->overhead * (setup->machine ? more_for_causes : 1),
                 .cores = (int)g_get_num_processors()};
    ub_start_scopes(&session->live);
    session->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    ub_relayed_signals(&session->caught_signals);
    return session;
}

void ub_session_free(UbSession *session) {
    if (!session)
        return;
    g_clear_pointer(&session->relay, ub_relay_free);
    g_ptr_array_unref(session->live.warnings);
    g_array_unref(session->live.is_under);
    g_hash_table_unref(session->live.allocation_sites);
    ub_tracer_free(session->tracer);
    ub_end_scopes(&session->live);
    ub_log_free(session->live.log);
    ub_workers_free(session->live.workers);
    ub_footprints_free(session->live.footprints);
    ub_code_map_free(session->live.map);
    g_hash_table_unref(session->threads);
    g_free(session->no_counters_reason);
    g_clear_pointer(&session->run_seconds, g_array_unref);
    g_clear_pointer(&session->run_wall_seconds, g_array_unref);
    g_free(session);
}

static Thread *thread_of(UbSession *session, pid_t tid) {
    Thread *thread = g_hash_table_lookup(session->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(Thread, 1);
        g_hash_table_insert(session->threads, GINT_TO_POINTER(tid), thread);
    }
    return thread;
}

/* Threads that are made again and again may mostly end before a sample. The next new one that gets
 * a sample stands for them. */
static void inherit_time(UbSession *session, Thread *thread, UbEvent *sample) {
    bool inherits = !thread->was_sampled && sample->tid != sample->pid;
    thread->was_sampled = true;
    if (!inherits)
        return;
    thread->history.has_more_time |= session->unsampled_seconds > 0;
    sample->cpu_seconds += session->unsampled_seconds;
    session->unsampled_seconds = 0;
}

static void set_sample_period(UbSession *session) {
    UbLive *live = &session->live;
    if (live->brief_seconds == 0)
        ub_tracer_set_sample_period(
            session->tracer, session->is_measuring ? ub_budget_sample_period(&live->budget) : 0);
}

/* After a delay, a thread's first sample carries the time of the delay. */
static void take_time(UbSession *session, const UbEvent *whole) {
    Thread *thread = thread_of(session, whole->tid);
    UbEvent own = *whole, *event = &own;
    bool counts = session->is_measuring && thread->has_started;
    thread->has_started = session->is_measuring;
    if (!counts)
        return;
    bool is_confined = session->setup->under != NULL;
    session->cpu_seconds += is_confined ? 0 : event->cpu_seconds;
    if (event->kind != UB_EVENT_SAMPLE) {
        session->unsampled_seconds += event->tid == event->pid ? 0 : event->cpu_seconds;
        return;
    }
    inherit_time(session, thread, event);
    if (++session->samples % SAMPLES_PER_MEMORY_READING == 0)
        session->data_bytes =
            fmax(session->data_bytes, (double)ub_proc_memory_size(event->tid).resident_data);
    UbLive *live = &session->live;
    if (live->brief_seconds > 0)
        event->cpu_seconds = live->brief_seconds + live->log->stop_seconds;
    int busy = ub_tracer_busy_threads(session->tracer);
    session->fullness += ((busy >= live->cores) - session->fullness) / FULLNESS_MEMORY;
    ub_tracer_share_cores(session->tracer,
                          session->fullness > often_full || ub_workers_have_ranks(live->workers));
    live->budget.seconds += event->cpu_seconds / MIN(busy, live->cores);
    UbSampleUse use = ub_take_sample(live, event, thread->history);
    thread->history = (UbSampleHistory){0};
    /* A brief run would be gone first. */
    while (live->window && live->brief_seconds > 0)
        ub_advance_window(live, UB_NO_DEADLINE);
    set_sample_period(session);
    if (!use.is_selected)
        return;
    session->cpu_seconds += is_confined ? event->cpu_seconds : 0;
    if (use.kind == UB_CALL_WAIT)
        session->waiting_seconds += event->cpu_seconds;
    else if (use.kind != UB_CALL_ACCESS && event->in_kernel)
        session->kernel_seconds += event->cpu_seconds;
}

static void step_aside(UbSession *session, const UbEvent *event) {
    g_autofree char *name = ub_proc_name(event->pid);
    bool traces = event->kind == UB_EVENT_PTRACE;
    char *warning = traces
                        ? g_strdup_printf("ubound stepped aside when %s began to trace a process; "
                                          "this covers the run up to then",
                                          name)
                        : g_strdup_printf("ubound stepped aside from %s, which %s", name,
                                          ub_explain_aside(event->aside));
    g_ptr_array_add(session->live.warnings, warning);
    session->ending.has_stepped_aside = true;
    session->must_let_go |= traces;
}

static void relay_event(UbSession *session, const UbEvent *event) {
    int signal = ub_relay_follow(session->relay, event);
    if (signal && !session->ending.signal)
        session->ending.signal = signal;
    session->must_let_go |= signal != 0;
    if (event->kind == UB_EVENT_PROCESS_EXIT && event->pid == ub_tracer_root(session->tracer)) {
        session->has_exited = session->must_let_go = true;
        session->wait_status = event->wait_status;
    }
}

/* Its memory is about to go, or has gone. */
static void end_process(UbLive *live, pid_t pid) {
    UbProcess *process = ub_process_of(live->processes, pid);
    if (!process || process->users > 1)
        return;
    if (live->window && live->window->process == process)
        ub_drop_window(live);
    ub_close_span(live, process, pid);
}

static bool selects(const UbSessionSetup *setup) {
    return setup->under || !ub_selection_is_empty(&setup->selection);
}

static void meet_program(UbSession *session, const UbEvent *event) {
    const UbSessionSetup *setup = session->setup;
    UbLive *live = &session->live;
    bool checks = selects(setup) && !session->has_checked_selection;
    bool hooks = setup->machine && event->kind == UB_EVENT_LOADED;
    session->has_checked_selection = true;
    if (!checks && !hooks && live->brief_seconds == 0)
        return;
    g_autoptr(GArray) modules = ub_code_map_open_all(live->map, event->pid, event->tid);
    if (checks && !ub_check_selection(setup, modules, &session->refusal)) {
        session->must_let_go = true;
        if (!setup->pid)
            ub_tracer_kill(session->tracer);
        return;
    }
    UbProcess *process = ub_process_of(live->processes, event->pid);
    if (hooks)
        ub_hook_allocator(&process->allocator, session->tracer, event->pid, modules);
    if (process->allocator.pages)
        process->allocations =
            ub_allocations_new(&process->allocator, live->map, live->allocation_sites, event->pid);
    if (live->brief_seconds > 0)
        ub_begin_brief_run(live, event, modules);
}

static void take_event(UbSession *session, const UbEvent *event) {
    relay_event(session, event);
    if (event->kind == UB_EVENT_THREAD_EXIT && session->live.brief_seconds > 0)
        ub_end_brief_run(&session->live, event);
    if (event->kind == UB_EVENT_EXEC || event->kind == UB_EVENT_PROCESS_EXIT)
        end_process(&session->live, event->pid);
    ub_code_map_follow(session->live.map, event);
    ub_processes_follow(session->live.processes, event);
    if (event->kind == UB_EVENT_SAMPLE) {
        take_time(session, event);
    } else if (event->kind == UB_EVENT_THREAD_CREATED || event->kind == UB_EVENT_PROCESS_CREATED) {
        session->live.live_threads++;
        session->most_threads = MAX(session->most_threads, session->live.live_threads);
        thread_of(session, event->tid)->has_started = session->is_measuring;
    } else if (event->kind == UB_EVENT_THREAD_EXIT) {
        take_time(session, event);
        session->page_faults += (double)ub_proc_statistics(event->tid).page_faults;
        session->live.live_threads--;
        g_hash_table_remove(session->threads, GINT_TO_POINTER(event->tid));
    } else if (event->kind == UB_EVENT_LOADED ||
               (event->kind == UB_EVENT_EXEC && session->setup->pid)) {
        meet_program(session, event);
    } else if (event->kind == UB_EVENT_SIGNAL) {
        thread_of(session, event->tid)->history.signals++;
    } else if (event->kind == UB_EVENT_ASIDE || event->kind == UB_EVENT_PTRACE) {
        step_aside(session, event);
    }
    ub_workers_follow(session->live.workers, event);
    if (event->kind != UB_EVENT_SAMPLE && event->stopped_at)
        ub_charge(&session->live, UB_COST_OTHER, ub_seconds_since(event->stopped_at));
}

static void save_progress(UbSession *session, double elapsed) {
    g_autoptr(UbResult) result = ub_session_result(session);
    result->programs[UB_ORIGINAL].wall_seconds += elapsed / session->runs;
    session->setup->save_progress(result, session->setup->context);
    session->next_saving = elapsed + fmin(elapsed, longest_saving_pause);
}

static void keep_up(UbSession *session, double elapsed) {
    session->is_measuring = elapsed >= session->setup->delay;
    set_sample_period(session);
    if (session->setup->show_progress)
        session->setup->show_progress(elapsed, ub_count_measured_loops(&session->live));
    if (session->setup->save_progress && elapsed >= session->next_saving)
        save_progress(session, elapsed);
}

static int64_t microseconds(double seconds) {
    return (int64_t)ceil(seconds * G_USEC_PER_SEC);
}

static UbEvent next_event(UbSession *session, int64_t deadline) {
    int64_t next_relay = ub_relay_flush(session->relay);
    return ub_tracer_next(session->tracer, MIN(deadline, next_relay));
}

/* The CPU time of ubound and the sandbox that the budget has not been charged for, from any start.
 */
static double uncharged_seconds(const UbLive *live, const UbSandbox *sandbox) {
    return (double)clock() / CLOCKS_PER_SEC + ub_sandbox_busy_seconds(sandbox) -
           live->budget.all_spent;
}

/* The program pays for that work only where it could have used the core, or waits for the tracer.
 */
static UbEvent work_on_window(UbSession *session) {
    UbLive *live = &session->live;
    const UbSandbox *sandbox = live->window->snapshot.sandbox;
    double before = uncharged_seconds(live, sandbox);
    ub_advance_window(live, MIN(g_get_monotonic_time() + LONGEST_UNATTENDED,
                                ub_tracer_next_sample(session->tracer)));
    double seconds = fmax(uncharged_seconds(live, sandbox) - before, 0);
    ub_relay_flush(session->relay);
    UbEvent event = ub_tracer_poll(session->tracer);
    bool was_waiting = event.stopped_at && event.kind != UB_EVENT_SAMPLE;
    if (was_waiting || ub_tracer_busy_threads(session->tracer) >= live->cores)
        ub_charge(live, UB_COST_WINDOWS, seconds);
    return event;
}

static void stop_counting(UbLive *live) {
    ub_drop_window(live);
    for (const GList *link = ub_list_processes(live->processes); link; link = link->next) {
        UbProcess *process = link->data;
        ub_close_span(live, process, process->owner);
        ub_space_unhook(process->space);
    }
}

static void measure(UbSession *session) {
    const UbSessionSetup *setup = session->setup;
    int64_t start = g_get_monotonic_time(), begin = start + microseconds(setup->delay);
    int64_t end = setup->duration > 0 ? begin + microseconds(setup->duration) : UB_NO_DEADLINE;
    thread_of(session, ub_tracer_root(session->tracer))->has_started = setup->delay == 0;
    for (int64_t now = start; now < end && !session->must_let_go; now = g_get_monotonic_time()) {
        keep_up(session, (double)(now - start) / G_USEC_PER_SEC);
        int64_t deadline = MIN(now + UPKEEP_PERIOD, session->is_measuring ? end : begin);
        while (g_get_monotonic_time() < deadline && !session->must_let_go) {
            UbEvent event =
                session->live.window ? work_on_window(session) : next_event(session, deadline);
            take_event(session, &event);
            if (event.kind == UB_EVENT_PTRACE) {
                stop_counting(&session->live);
                ub_tracer_detach(session->tracer, false);
            }
        }
    }
}

/* One Ctrl-C may have ended the program before ubound saw its own signal. */
static void let_go(UbSession *session) {
    session->is_measuring = false;
    ub_tracer_set_sample_period(session->tracer, 0);
    stop_counting(&session->live);
    int64_t deadline = g_get_monotonic_time() + LAST_EVENTS;
    for (UbEvent event = {0}; event.kind != UB_EVENT_DEADLINE && event.kind != UB_EVENT_END &&
                              event.kind != UB_EVENT_PTRACE;) {
        event = ub_tracer_next(session->tracer, deadline);
        take_event(session, &event);
    }
    ub_tracer_detach(session->tracer, true);
    for (UbEvent late = {.kind = UB_EVENT_CAUGHT_SIGNAL};
         sigtimedwait(&session->caught_signals, &late.signal, &(struct timespec){0}) > 0;)
        relay_event(session, &late);
}

static void add_counts(UbSession *session, UbCounters *counters) {
    double counts[UB_COUNTER_COUNT];
    ub_counters_stop(counters, counts);
    for (int i = 0; i < UB_COUNTER_COUNT; i++)
        session->counts[i] += counts[i];
}

static bool start_run(UbSession *session, UbRunEnding *ending, GError **error) {
    *ending = (UbRunEnding){0};
    g_clear_pointer(&session->relay, ub_relay_free);
    g_clear_pointer(&session->tracer, ub_tracer_free);
    const UbSessionSetup *setup = session->setup;
    UbLive *live = &session->live;
    live->run = session->runs;
    live->brief_seconds =
        live->run > 0 && !setup->under && setup->delay + setup->duration == 0
            ? ub_brief_seconds(session->cpu_seconds / live->run, session->wall_seconds / live->run,
                               session->most_threads)
            : 0;
    live->brief.span = live->brief_seconds > 0 ? live->brief.span : UB_NONE;
    UbTraceOptions options = {setup->program, false, &session->caught_signals,
                              setup->machine || live->brief_seconds > 0 ||
                                  (selects(setup) && live->run == 0)};
    if (setup->repeats_for_verdicts && live->run > 0) {
        options.program.discards_output = true;
        live->budget.share = fmax(live->budget.share, overhead_of_repeats);
    }
    if (!ub_check_processor(error))
        return false;
    session->tracer = setup->pid ? ub_tracer_attach(setup->pid, &session->caught_signals, error)
                                 : ub_tracer_spawn(&options, &ending->exec_errno, error);
    if (!session->tracer)
        return false;
    g_hash_table_remove_all(session->threads);
    session->runs++;
    if (session->setup->note_start)
        session->setup->note_start(session->runs, session->setup->context);
    session->live.live_threads = 1;
    session->most_threads = MAX(session->most_threads, 1);
    session->has_exited = session->was_seen_to_end = false;
    session->next_saving = first_saving;
    session->must_let_go = false;
    session->ending = (UbRunEnding){0};
    session->relay = ub_relay_new(session->tracer, !setup->pid);
    session->unsampled_seconds = 0;
    session->live.tracer = session->tracer;
    ub_workers_restart(session->live.workers);
    session->live.processes = ub_processes_new(session->tracer, session->live.map);
    return true;
}

bool ub_session_run(UbSession *session, UbRunEnding *ending, GError **error) {
    int64_t preparation = g_get_monotonic_time();
    if (!start_run(session, ending, error))
        return false;
    g_autoptr(GError) no_counters = NULL;
    g_autoptr(UbCounters) counters =
        ub_counters_start(ub_tracer_root(session->tracer), &no_counters);
    if (!counters && !session->no_counters_reason)
        session->no_counters_reason = g_strdup(no_counters->message);

    ub_charge(&session->live, UB_COST_OTHER, ub_seconds_since(preparation));
    int64_t start = session->live.start = g_get_monotonic_time();
    double cpu_before = session->cpu_seconds;
    measure(session);
    session->wall_seconds += ub_seconds_since(start);
    ub_note_repeat(&session->run_seconds, session->cpu_seconds - cpu_before);
    ub_note_repeat(&session->run_wall_seconds, ub_seconds_since(start));
    /* What such a run is slowed by is small beside what it takes to start it. */
    session->live.budget.seconds +=
        session->live.brief_seconds > 0 ? ub_seconds_since(preparation) : 0;
    session->was_seen_to_end = session->has_exited;
    add_counts(session, counters);
    let_go(session);
    g_clear_pointer(&session->live.processes, ub_processes_free);
    *ending = session->ending;
    if (!session->refusal)
        return true;
    g_propagate_error(error, g_steal_pointer(&session->refusal));
    return false;
}

int ub_session_await_exit(UbSession *session) {
    while (!session->has_exited) {
        UbEvent event = next_event(session, UB_NO_DEADLINE);
        relay_event(session, &event);
        session->has_exited |= event.kind == UB_EVENT_END;
    }
    return session->wait_status;
}

int ub_session_end_run(UbSession *session) {
    int status = ub_session_await_exit(session);
    g_clear_pointer(&session->relay, ub_relay_free);
    g_clear_pointer(&session->tracer, ub_tracer_free);
    return status;
}

const GArray *ub_session_run_seconds(const UbSession *session) {
    return session->run_seconds;
}

static void add_entries(UbSession *session, UbResult *result) {
    UbLive *live = &session->live;
    bool has_selection = !ub_selection_is_empty(&session->setup->selection);
    for (const GList *link = live->processes ? ub_list_processes(live->processes) : NULL; link;
         link = link->next)
        ub_close_span(live, link->data, ((UbProcess *)link->data)->owner);
    if (!live->processes)
        ub_add_unmeasured_loops(live);
    ub_add_entries(&(UbEntrySource){live->log, live->map, session->setup->method, !has_selection,
                                    ub_describe_live_scope, live, session->setup->machine != NULL},
                   result);
    ub_warn_of_missing_files(ub_code_map_images(live->map), result);
    if (has_selection && result->samples > 0 && !ub_has_selected_scope(live))
        ub_result_warn(result, "no sample fell in a loop that --function or --loop names");
    if (session->setup->under && result->samples > 0 && session->cpu_seconds == 0)
        ub_result_warn(result, "no sample fell under a function that --under names");
}

UbResult *ub_session_result(UbSession *session) {
    int64_t start = g_get_monotonic_time();
    UbResult *result = ub_result_new();
    UbProgramResult *program = &result->programs[UB_ORIGINAL];
    int runs = session->runs;
    program->command = g_strdupv((char **)session->setup->program.argv);
    program->cpu_seconds = session->cpu_seconds / runs;
    program->wall_seconds = session->wall_seconds / runs;
    for (int i = 0; i < UB_COUNTER_COUNT; i++)
        program->counts[i] = round(session->counts[i] / runs);
    for (guint i = 0; session->run_seconds && i < session->run_seconds->len; i++) {
        ub_note_repeat(&program->run_seconds, g_array_index(session->run_seconds, double, i));
        ub_note_repeat(&program->run_wall_seconds,
                       g_array_index(session->run_wall_seconds, double, i));
    }
    result->runs = runs;
    result->samples = session->samples;
    result->threads = session->most_threads;
    result->kernel_seconds = session->kernel_seconds / runs;
    result->waiting_seconds = session->waiting_seconds / runs;
    result->has_ended = session->was_seen_to_end;
    result->wait_status = session->wait_status;
    result->under = g_strdupv(session->setup->under);
    if (session->was_seen_to_end && session->setup->delay == 0 && !result->under)
        result->page_faults = round(session->page_faults / runs);
    result->data_bytes = session->data_bytes;
    result->host = g_strdup(g_get_host_name());
    result->no_counters_reason = g_strdup(session->no_counters_reason);
    for (guint i = 0; i < session->live.warnings->len; i++)
        ub_result_warn(result, "%s", (const char *)session->live.warnings->pdata[i]);
    ub_list_workers(session->live.workers, runs, result);
    add_entries(session, result);
    ub_sort_ranks(result);
    result->overhead_seconds = (session->live.budget.all_spent + ub_seconds_since(start)) / runs;
    return result;
}
