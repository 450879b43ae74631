/* A run without changes is traced alike, so the tracer's cost cancels. */
#include "runner/try/timed_run.h"

#include <errno.h>
#include <unistd.h>

#include "runner/inject/startup.h"
#include "runner/run/repeats.h"
#include "runner/trace/clock.h"
#include "runner/trace/ending.h"
#include "runner/trace/proc.h"

void ub_changes_clear(UbChanges *changes) {
    g_clear_pointer(&changes->settings, g_strfreev);
    g_clear_pointer(&changes->prefetches, g_array_unref);
}

static GStrv apply_setting(GStrv environment, const char *setting) {
    g_auto(GStrv) parts = g_strsplit(setting, "=", 2);
    return g_environ_setenv(environment, parts[0], parts[1], true);
}

void ub_add_setting(UbChanges *changes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *setting = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    changes->settings = apply_setting(changes->settings, setting);
}

void ub_add_prefetch(UbChanges *changes, UbPrefetchOrder order) {
    if (!changes->prefetches)
        changes->prefetches = g_array_new(false, false, sizeof order);
    g_array_append_val(changes->prefetches, order);
}

static guint count_prefetches(const UbChanges *changes) {
    return changes->prefetches ? changes->prefetches->len : 0;
}

void ub_add_changes(UbChanges *sum, const UbChanges *more) {
    for (char **setting = more->settings; setting && *setting; setting++)
        sum->settings = apply_setting(sum->settings, *setting);
    for (guint i = 0; i < count_prefetches(more); i++)
        ub_add_prefetch(sum, g_array_index(more->prefetches, UbPrefetchOrder, i));
    sum->advises_huge_pages |= more->advises_huge_pages;
}

typedef struct {
    UbCodeMap *map;
    const UbChanges *changes;
    UbTracer *tracer;
    bool *is_inserted; /* by prefetch: in some process */
    bool has_advised;
} Run;

static bool insert_prefetch(const Run *run, pid_t pid, const GArray *modules,
                            UbPrefetchOrder order) {
    for (guint i = 0; i < modules->len; i++) {
        const UbModule *module = &g_array_index(modules, UbModule, i);
        if (module->image != order.access.image)
            continue;
        const UbFunction *function = ub_code_map_function(run->map, order.access);
        g_autoptr(UbPrefetch) prefetch =
            ub_prefetch_new(function, ub_function_instruction_at(function, order.access.address),
                            order.distance, NULL);
        return prefetch && ub_insert_prefetch(run->tracer, pid, module, prefetch);
    }
    return false;
}

static void make_changes(Run *run, const UbEvent *event) {
    const UbChanges *changes = run->changes;
    g_autoptr(GArray) modules = ub_code_map_open_all(run->map, event->pid, event->tid);
    for (guint i = 0; i < count_prefetches(changes); i++)
        run->is_inserted[i] |= insert_prefetch(
            run, event->pid, modules, g_array_index(changes->prefetches, UbPrefetchOrder, i));
    if (changes->advises_huge_pages)
        run->has_advised |= ub_advise_huge_pages(run->tracer, event->pid, modules);
}

static bool check_changes(const Run *run, GError **error) {
    for (guint i = 0; i < count_prefetches(run->changes); i++)
        if (!run->is_inserted[i])
            return ub_fail(
                error, UB_ERROR_REFUSED,
                "the loop's code is loaded after the program has started, or cannot be changed");
    return run->has_advised == run->changes->advises_huge_pages ||
           ub_fail(error, UB_ERROR_REFUSED, "the program maps its memory without glibc");
}

static bool empty_outputs(const UbTimedProgram *program, GError **error) {
    for (int i = 0; i < UB_OUTPUT_STREAMS; i++)
        if (ftruncate(program->outputs[i], 0) != 0 || lseek(program->outputs[i], 0, SEEK_SET) != 0)
            return ub_fail(error, UB_ERROR_FAILED, "cannot keep the program's output: %s",
                           g_strerror(errno));
    return true;
}

static UbEvent follow(Run *run, double timeout, UbTiming *timing) {
    int64_t start = g_get_monotonic_time();
    int64_t deadline = timeout > 0 ? start + (int64_t)(timeout * G_USEC_PER_SEC) : UB_NO_DEADLINE;
    for (double held = 0;;) {
        UbEvent event = ub_tracer_next(run->tracer, deadline);
        int64_t now = g_get_monotonic_time();
        timing->seconds = ub_seconds_since(start) - held;
        timing->wait_status = event.wait_status;
        ub_code_map_follow(run->map, &event);
        if (ub_ends_timing(run->tracer, &event))
            return event;
        if (event.kind == UB_EVENT_THREAD_EXIT)
            timing->page_faults += (double)ub_proc_statistics(event.tid).page_faults;
        if (event.kind == UB_EVENT_LOADED) {
            make_changes(run, &event);
            held += ub_seconds_since(now);
        }
    }
}

bool ub_time_run(const UbTimedProgram *program, const UbChanges *changes, UbTiming *timing,
                 GError **error) {
    g_auto(GStrv) environment = g_get_environ();
    for (char **setting = changes->settings; setting && *setting; setting++)
        environment = apply_setting(environment, *setting);
    const UbTraceOptions options = {
        {program->command, .outputs = program->outputs, .environment = environment},
        .dies_with_tracer = true,
        .reports_loading = true};
    ub_rewind_input(program->input_start);
    g_autoptr(UbTracer) tracer =
        empty_outputs(program, error) ? ub_tracer_spawn(&options, NULL, error) : NULL;
    if (!tracer)
        return false;
    g_autofree bool *is_inserted = g_new0(bool, count_prefetches(changes) + 1);
    Run run = {program->map, changes, tracer, is_inserted, false};
    *timing = (UbTiming){0};
    UbEvent ending = follow(&run, program->timeout, timing);
    return ub_check_timed(program->command[0], &ending, program->timeout, error) &&
           check_changes(&run, error);
}
