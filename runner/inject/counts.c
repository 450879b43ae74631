/* Chooses the thread that probes count for, which they know by its stack, and reads the counters.
 */
#include "runner/inject/hooks.h"
#include "runner/trace/memory.h"
#include "runner/trace/proc.h"

/* In microseconds. */
enum { TURN = 150000 };

/* Around the stack pointer. Coroutines may have stacks as small as the first. */
enum { NARROWEST_REACH = 2 << 10, WIDEST_REACH = 1 << 30 };

static void note_stack(UbSpace *space, pid_t tid, uint64_t stack_pointer) {
    g_hash_table_insert(space->stacks, GINT_TO_POINTER(tid), GSIZE_TO_POINTER(stack_pointer));
}

static bool is_in_range(const UbSpace *space, uint64_t stack_pointer) {
    return stack_pointer >= space->stack_range.start && stack_pointer <= space->stack_range.end;
}

static void set_range(UbSpace *space, pid_t stopped, UbRange range) {
    if (ub_replace_bytes(stopped, space->counters, &space->stack_range, &range, sizeof range))
        space->stack_range = range;
}

/* Half way to the stacks of the others. A lone thread may switch to any. */
static UbRange range_around(const UbSpace *space, pid_t tid) {
    uint64_t own = GPOINTER_TO_SIZE(g_hash_table_lookup(space->stacks, GINT_TO_POINTER(tid)));
    uint64_t below = WIDEST_REACH, above = WIDEST_REACH;
    if (g_hash_table_size(space->stacks) == 1)
        return (UbRange){1, UINT64_MAX};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, space->stacks);
    for (void *other, *pointer; g_hash_table_iter_next(&iterator, &other, &pointer);) {
        uint64_t stack = GPOINTER_TO_SIZE(pointer), *reach = stack < own ? &below : &above;
        uint64_t distance = MAX(stack, own) - MIN(stack, own);
        /* One as close as that has run the same coroutine before. */
        if (GPOINTER_TO_INT(other) != tid && distance > NARROWEST_REACH)
            *reach = MIN(*reach, MAX(distance / 2, NARROWEST_REACH));
    }
    return (UbRange){own - MIN(below, own), own + above};
}

void ub_space_add_thread(UbSpace *space, pid_t tid) {
    UbThreadState state;
    if (!ub_thread_read(tid, &state))
        return;
    note_stack(space, tid, ub_thread_stack(&state));
    if (space->counted && is_in_range(space, ub_thread_stack(&state)))
        set_range(space, tid, range_around(space, space->counted));
}

void ub_space_remove_thread(UbSpace *space, pid_t tid) {
    g_hash_table_remove(space->stacks, GINT_TO_POINTER(tid));
    if (space->counted == tid)
        space->counted = 0;
}

pid_t ub_space_counted_thread(const UbSpace *space) {
    return space->counted;
}

static bool read_counters(const UbSpace *space, pid_t tid, UbCountCells cells[UB_MAX_PROBES]) {
    return ub_peek(tid, space->counters + offsetof(UbProbeCounters, cells), cells,
                   (size_t)space->probe_count * sizeof *cells);
}

/* False if another thread has spoilt them. */
static bool add_counts(UbSpace *space, pid_t tid, const UbThreadState *state, UbCount *counts) {
    static const double implausible = 1e12;
    UbCountCells cells[UB_MAX_PROBES];
    double iterations[UB_MAX_PROBES];
    const UbOp *op = NULL;
    const UbHook *running = ub_hook_running(space, ub_thread_pc(state), &op);
    if (!read_counters(space, tid, cells) || (running && op->offset >= running->probe->idle_copy))
        return false;
    if (running)
        cells[running->number] =
            ub_settled_cells(&running->probe->counting, op, cells[running->number],
                             ub_counting_value(running, state));
    for (int i = 0; i < space->probe_count; i++) {
        const UbHook *hook = space->by_number[i];
        iterations[i] =
            hook ? ub_iterations_between(&hook->probe->counting, &space->reading[i], &cells[i]) : 0;
        if (iterations[i] < -1 || iterations[i] > implausible)
            return false;
    }
    for (int i = 0; i < space->probe_count; i++) {
        counts[i].iterations += iterations[i];
        counts[i].entries += (double)(cells[i].entries - space->reading[i].entries);
        space->reading[i] = cells[i];
    }
    return true;
}

/* One that sleeps is in no probe, since those make no system calls. */
static bool is_free_to_take(UbSpace *space, pid_t tid) {
    if (!space->counted)
        return tid != space->counted_before || ++space->passed_samples > 1;
    space->samples_of_others++;
    return ++space->passed_samples > 1 && ub_proc_state(space->counted) == UB_STATE_ASLEEP;
}

static void start_turn(UbSpace *space, pid_t tid) {
    ub_move_out_of_probe(space, tid);
    set_range(space, tid, range_around(space, tid));
    if (space->counted != tid) {
        space->turn_start = g_get_monotonic_time();
        space->samples_of_others = 0;
    }
    space->counted = tid;
    space->has_reading = read_counters(space, tid, space->reading);
}

static void end_turn(UbSpace *space, pid_t tid) {
    ub_move_out_of_probe(space, tid);
    set_range(space, tid, (UbRange){0, 0});
    space->counted_before = tid;
    space->counted = 0;
}

static bool take_counts(UbSpace *space, pid_t tid, const UbThreadState *state, UbCount *counts) {
    bool is_inside = is_in_range(space, ub_thread_stack(state));
    if (tid != space->counted && !is_free_to_take(space, tid)) {
        if (is_inside && space->counted) {
            ub_move_out_of_probe(space, tid);
            set_range(space, tid, range_around(space, space->counted));
            space->has_reading = false;
        }
        return false;
    }
    bool is_counted = tid == space->counted && is_inside && space->has_reading && counts &&
                      add_counts(space, tid, state, counts);
    space->passed_samples = 0;
    if (!is_counted)
        start_turn(space, tid);
    else if (space->samples_of_others > 0 && g_get_monotonic_time() - space->turn_start > TURN)
        end_turn(space, tid);
    return is_counted;
}

bool ub_space_take_sample(UbSpace *space, pid_t tid, UbThreadState *state,
                          UbCount counts[UB_MAX_PROBES]) {
    const UbThreadState found = *state;
    const UbOp *op = NULL;
    const UbHook *running = ub_hook_running(space, ub_thread_pc(state), &op);
    if (running)
        ub_take_original_state(running, op, tid, state);
    note_stack(space, tid, ub_thread_stack(state));
    return space->has_counters && !space->is_closed && take_counts(space, tid, &found, counts);
}
