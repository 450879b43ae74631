#include "runner/run/window.h"

#include <sched.h>

#include "runner/account/price.h"
#include "runner/run/anchors.h"
#include "runner/run/choices.h"
#include "runner/run/finding.h"
#include "runner/run/pricing.h"
#include "runner/trace/proc.h"

enum { MOST_STEPS = 5000, MOST_INSTRUCTIONS = 24000 };

/* So short a window is cold in any code. */
static const double error_of_short_window = 0.1;

static int owner_of(const UbLive *live, int sample) {
    return ub_owner_of(live->log, ub_log_sample(live->log, sample)->frame, NULL);
}

static void log_window(UbLive *live, UbWindow window) {
    UbLiveScope *scope = ub_live_scope(live, window.scope);
    int number = (int)live->log->windows->len;
    g_array_append_val(live->log->windows, window);
    g_array_append_val(scope->windows, number);
    scope->cold_windows +=
        window.price.coldness == 1 && window.price.scout_error < error_of_short_window;
    scope->failures += window.failure != UB_REASON_NONE;
}

bool ub_prepare_for_windows(UbLive *live, UbProcess *process, pid_t tid) {
    int number = (int)live->log->samples->len - 1;
    g_autoptr(GError) error = NULL;
    if (ub_process_provide_sandbox(live->processes, process, tid, &error))
        return true;
    log_window(live, (UbWindow){number, owner_of(live, number), .failure = (UbReason)error->code});
    return false;
}

void ub_open_window(UbLive *live, UbProcess *process, const UbEvent *sample,
                    const UbThreadState *state, const UbStack *stack) {
    int number = (int)live->log->samples->len - 1, owner = owner_of(live, number);
    g_autoptr(GError) error = NULL;
    ub_budget_note_window(&live->budget);
    /* A host may give a virtual core that has idled a slower place, beside a busy one. */
    ub_sandbox_move_to_core(process->sandbox, sample->core);
    if (!ub_sandbox_capture(process->sandbox, sample->tid, state, ub_live_scope(live, owner)->pages,
                            &error)) {
        log_window(live, (UbWindow){number, owner, .failure = (UbReason)error->code});
        return;
    }
    UbOpenWindow *window = live->window = g_new(UbOpenWindow, 1);
    *window = (UbOpenWindow){process,
                             number,
                             sample->tid,
                             sample->core,
                             .state = *state,
                             .stack = *stack,
                             .pages = ub_live_scope(live, owner)->pages};
    window->snapshot =
        (UbSnapshot){process->sandbox,
                     process->recorder,
                     NULL,
                     &window->state,
                     NULL,
                     {sample->pid, ub_log_sample(live->log, number)->seat},
                     live->live_threads > 1 ? live->footprints : NULL,
                     process->allocations ? ub_allocations_copy(process->allocations,
                                                                &process->allocator, sample->pid)
                                          : NULL};
}

void ub_drop_window(UbLive *live) {
    if (!live->window)
        return;
    ub_sandbox_move_to_core(live->window->snapshot.sandbox, sched_getcpu());
    ub_sandbox_clear(live->window->snapshot.sandbox);
    ub_allocations_free(live->window->snapshot.allocations);
    g_clear_pointer(&live->window, g_free);
}

/* Returns the instructions that are left. */
static int shorten(UbOpenWindow *window) {
    const UbRecording *recording = window->snapshot.recording;
    int steps = 0, instructions = 0;
    while (steps < (int)recording->steps->len && instructions < MOST_INSTRUCTIONS)
        instructions += ub_step(recording, steps++)->piece->instruction_count;
    ub_recorder_truncate(window->snapshot.recorder, steps);
    return instructions;
}

static void conclude(UbLive *live, UbOpenWindow *window) {
    int former_owner = owner_of(live, window->sample), instructions = shorten(window);
    g_autoptr(GArray) hooks = ub_space_list_hooks(window->process->space);
    const UbHookedBytes *of_allocator = window->process->allocator.hooks;
    for (int i = 0; i < ALLOCATOR_FUNCTIONS; i++)
        g_array_append_vals(hooks, &of_allocator[i], of_allocator[i].address != 0);
    window->snapshot.hooks = hooks;
    UbWindow logged = {window->sample, .scope = ub_find_scope(live, window, former_owner)};
    ub_price_window(live, window, &logged);
    UbLiveScope *scope = ub_live_scope(live, logged.scope);
    UbWindowView view = {window->pages, instructions, window->snapshot.recording->ran_out,
                         scope->windows->len > 0 && logged.price.novelty >= UB_UNLEARNABLE,
                         logged.price.fresh / logged.price.learnt};
    if (!live->setup->machine)
        scope->pages = ub_choose_pages(ub_kind_to_measure(live, logged.scope), view);
    ub_live_scope(live, former_owner)->findings += logged.scope != former_owner;
    log_window(live, logged);
    ub_provide_anchors(live, window->process, window->tid, logged.scope);
}

void ub_advance_window(UbLive *live, int64_t deadline) {
    UbOpenWindow *window = live->window;
    UbSnapshot *snapshot = &window->snapshot;
    ub_sandbox_move_to_core(snapshot->sandbox, sched_getcpu());
    if (!snapshot->recording) {
        window->core = ub_choose_timing_core(UB_CORES_FOLDER, window->core,
                                             ub_proc_statistics(window->tid).core);
        ub_sandbox_set_core_kind(snapshot->sandbox, ub_core_kind(UB_CORES_FOLDER, window->core));
        /* The thread may end before the recording does. */
        pid_t owner = window->process->owner;
        window->tid = ub_proc_state(owner) == UB_STATE_ENDED ? window->tid : owner;
        snapshot->recording =
            ub_recorder_start(snapshot->recorder, window->tid, &window->state, MOST_STEPS);
    }
    if (!ub_recorder_advance(snapshot->recorder, deadline))
        return;
    if (!window->is_analysed) {
        ub_analyse_window(live, window, owner_of(live, window->sample));
        window->is_analysed = true;
        return;
    }
    conclude(live, window);
    ub_drop_window(live);
}
