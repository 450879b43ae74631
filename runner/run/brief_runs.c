#include "runner/run/brief_runs.h"

#include <math.h>

#include "runner/run/anchors.h"
#include "runner/trace/proc.h"

static const double longest_run = 0.012, most_besides = 0.01;

enum { MOST_SHARING_RUNS = 5 };

/* A run that lasted beyond its time would have no sample in its end. */
static const double room_for_slower_runs = 1.5, seconds_to_wake = 1e-4;

double ub_brief_seconds(double cpu_seconds, double wall_seconds, int threads) {
    return threads == 1 && cpu_seconds < longest_run && wall_seconds < cpu_seconds + most_besides
               ? room_for_slower_runs * cpu_seconds
               : 0;
}

static double running_seconds(pid_t tid) {
    static const double nano = 1e-9;
    return nano * (double)ub_proc_times(tid).running;
}

static void take_counts(UbProcess *process, pid_t tid) {
    UbThreadState state;
    if (ub_thread_read(tid, &state))
        ub_space_take_sample(process->space, tid, &state, process->counts);
}

static void start_counting(UbLive *live, UbProcess *process, pid_t tid) {
    for (int scope = 0; scope < (int)live->scopes->len; scope++)
        ub_provide_anchors(live, process, tid, scope);
    if (ub_space_needs_update(process->space))
        ub_space_update(process->space, tid);
    take_counts(process, tid);
    live->brief.sharing_runs = 0;
    live->brief.span = ub_space_counted_thread(process->space) == tid
                           ? ub_open_span(live, process, UB_NONE)
                           : UB_NONE;
}

/* The span had the counts of one run, and gets those of another. */
static void share_counts(UbLive *live) {
    UbSpan *span = ub_log_span(live->log, live->brief.span);
    int earlier = live->brief.sharing_runs++;
    for (int i = 0; earlier > 0 && i < span->anchor_count; i++)
        span->runs[i] *= (earlier + 1.0) / earlier;
}

/* From 0 to 1, with no gaps after any number of runs. Random times would leave it to chance how
 * many samples a loop gets, and so how long it seems to take. */
static double spread_evenly(int run) {
    static const double golden_ratio = 1.618033988749895;
    return fmod((run + 1) * golden_ratio, 1);
}

void ub_begin_brief_run(UbLive *live, const UbEvent *event, const GArray *modules) {
    UbProcess *process = ub_process_of(live->processes, event->pid);
    for (guint i = 0; i < modules->len; i++) {
        const UbModule *module = &g_array_index(modules, UbModule, i);
        g_hash_table_insert(process->biases, module->image, GSIZE_TO_POINTER(module->bias));
    }
    if (live->brief.span == UB_NONE || live->brief.sharing_runs == MOST_SHARING_RUNS)
        start_counting(live, process, event->tid);
    else
        share_counts(live);
    /* Most of the shortest runs is over by now, and a sample after the end is none. */
    if (live->brief.runs >= MOST_SHARING_RUNS)
        live->brief_seconds =
            fmin(live->brief_seconds,
                 seconds_to_wake + room_for_slower_runs * live->brief.seconds / live->brief.runs);
    live->brief.seconds_at_load = running_seconds(event->tid);
    ub_tracer_release(live->tracer);
    ub_tracer_sample_once(live->tracer, spread_evenly(live->brief.runs) * live->brief_seconds);
}

void ub_end_brief_run(UbLive *live, const UbEvent *event) {
    UbProcess *process = ub_process_of(live->processes, event->pid);
    live->brief.seconds += running_seconds(event->tid) - live->brief.seconds_at_load;
    live->brief.runs++;
    if (process && live->brief.sharing_runs == 0)
        take_counts(process, event->tid);
}
