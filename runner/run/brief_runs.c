#include "runner/run/brief_runs.h"

#include "runner/run/anchors.h"

static const double longest_run = 0.012, most_besides = 0.01;

/* A run that lasted beyond its time would have no sample in its end. */
static const double room_for_slower_runs = 1.5;

double ub_brief_seconds(double cpu_seconds, double wall_seconds, int threads) {
    return threads == 1 && cpu_seconds < longest_run && wall_seconds < cpu_seconds + most_besides
               ? room_for_slower_runs * cpu_seconds
               : 0;
}

static void take_counts(UbProcess *process, pid_t tid) {
    UbThreadState state;
    if (ub_thread_read(tid, &state))
        ub_space_take_sample(process->space, tid, &state, process->counts);
}

void ub_begin_brief_run(UbLive *live, const UbEvent *event, const GArray *modules) {
    UbProcess *process = ub_process_of(live->processes, event->pid);
    for (guint i = 0; i < modules->len; i++) {
        const UbModule *module = &g_array_index(modules, UbModule, i);
        g_hash_table_insert(process->biases, module->image, GSIZE_TO_POINTER(module->bias));
    }
    for (int scope = 0; scope < (int)live->scopes->len; scope++)
        ub_provide_anchors(live, process, event->tid, scope);
    if (ub_space_needs_update(process->space))
        ub_space_update(process->space, event->tid);
    take_counts(process, event->tid);
    if (ub_space_counted_thread(process->space) == event->tid)
        ub_open_span(live, process, UB_NONE);
    ub_tracer_release(live->tracer);
    ub_tracer_sample_once(live->tracer, g_random_double() * live->brief_seconds);
}

void ub_end_brief_run(UbLive *live, const UbEvent *event) {
    UbProcess *process = ub_process_of(live->processes, event->pid);
    if (process)
        take_counts(process, event->tid);
}
