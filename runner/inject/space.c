/* A space's threads and their counters. */
#include <fcntl.h>
#include <unistd.h>

#include "runner/inject/hooks.h"
#include "ubound/target.h"

static void free_thread(void *thread) {
    g_array_unref(((UbSpaceThread *)thread)->last_read);
    g_free(thread);
}

UbSpace *ub_space_new(UbTracer *tracer, pid_t pid) {
    UbSpace *space = g_new0(UbSpace, 1);
    space->tracer = tracer;
    space->pid = pid;
    space->memory = -1;
    space->hooks = g_ptr_array_new_with_free_func(g_free);
    space->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    return space;
}

void ub_space_free(UbSpace *space) {
    if (space->memory >= 0)
        close(space->memory);
    g_ptr_array_unref(space->hooks);
    g_hash_table_unref(space->threads);
    g_free(space);
}

int ub_space_memory(UbSpace *space, pid_t tid) {
    if (space->memory < 0) {
        g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
        space->memory = open(path, O_RDWR | O_CLOEXEC);
    }
    return space->memory;
}

bool ub_read_memory(int memory, uint64_t address, void *bytes, size_t size) {
    return pread(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool ub_write_memory(int memory, uint64_t address, const void *bytes, size_t size) {
    return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

UbSpaceThread *ub_space_thread(UbSpace *space, pid_t tid) {
    UbSpaceThread *thread = g_hash_table_lookup(space->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new(UbSpaceThread, 1);
        *thread =
            (UbSpaceThread){UB_NONE, .last_read = g_array_new(false, true, sizeof(UbCountCells))};
        g_hash_table_insert(space->threads, GINT_TO_POINTER(tid), thread);
    }
    return thread;
}

static uint64_t block_address(const UbSpace *space, const UbSpaceThread *thread) {
    return space->counters + (uint64_t)thread->block * UB_THREAD_BLOCK;
}

bool ub_give_counters(UbSpace *space, pid_t tid) {
    UbSpaceThread *thread = ub_space_thread(space, tid);
    if (thread->block != UB_NONE)
        return true;
    const bool *unused = memchr(space->is_block_taken, false, sizeof space->is_block_taken);
    if (!unused)
        return false;
    thread->block = (int)(unused - space->is_block_taken);
    space->is_block_taken[thread->block] = true;
    /* The block goes on from where its last thread left it. */
    g_array_set_size(thread->last_read, (guint)space->probe_count);
    ub_read_memory(space->memory, block_address(space, thread), thread->last_read->data,
                   (size_t)space->probe_count * sizeof(UbCountCells));
    UbThreadState state;
    if (ub_thread_read(tid, &state)) {
        ub_thread_set_register(&state, ub_target.counter_base, block_address(space, thread));
        ub_thread_write(tid, &state);
    }
    return true;
}

void ub_space_add_thread(UbSpace *space, pid_t tid) {
    ub_space_thread(space, tid);
    if (space->counters && !space->is_closed && !ub_give_counters(space, tid))
        ub_space_unhook(space, NULL);
}

void ub_space_remove_thread(UbSpace *space, pid_t tid) {
    const UbSpaceThread *thread = g_hash_table_lookup(space->threads, GINT_TO_POINTER(tid));
    if (thread && thread->block != UB_NONE)
        space->is_block_taken[thread->block] = false;
    g_hash_table_remove(space->threads, GINT_TO_POINTER(tid));
}

UbHook *ub_hook_running(const UbSpace *space, uint64_t pc, const UbOp **op) {
    for (guint i = 0; i < space->hooks->len; i++) {
        UbHook *hook = space->hooks->pdata[i];
        if (pc - hook->code < (uint64_t)hook->probe->code->size) {
            *op = ub_code_op_at(hook->probe->code, pc - hook->code);
            return hook;
        }
    }
    return NULL;
}

static uint64_t counting_value(const UbHook *hook, const UbThreadState *state) {
    UbRegister reg = hook->probe->counting.reg;
    return reg == UB_NO_REGISTER ? 0 : ub_thread_register(state, reg);
}

static void take_original_state(const UbHook *hook, const UbOp *op, const UbCountCells *cells,
                                UbThreadState *state) {
    if (op->count_state.has_borrowed)
        ub_thread_set_register(state, hook->probe->counting.reg, cells->saved);
    ub_thread_set_pc(state, ub_op_resume_address(hook->probe->code, op) + hook->bias);
}

static uint64_t cells_address(const UbHook *hook, const UbThreadState *state) {
    return ub_thread_register(state, ub_target.counter_base) +
           (uint64_t)hook->probe->counting.cells;
}

void ub_move_out_of_probe(UbSpace *space, pid_t tid) {
    UbThreadState state;
    const UbOp *op = NULL;
    const UbHook *hook =
        ub_thread_read(tid, &state) ? ub_hook_running(space, ub_thread_pc(&state), &op) : NULL;
    if (!hook)
        return;
    UbCountCells cells = {0};
    ub_read_memory(space->memory, cells_address(hook, &state), &cells, sizeof cells);
    cells = ub_settled_cells(&hook->probe->counting, op, cells, counting_value(hook, &state));
    ub_write_memory(space->memory, cells_address(hook, &state), &cells, sizeof cells);
    take_original_state(hook, op, &cells, &state);
    ub_thread_write(tid, &state);
}

void ub_move_into_probe(UbSpace *space, pid_t tid, const UbHook *hook, int instruction) {
    const UbCounting *counting = &hook->probe->counting;
    UbThreadState state;
    UbCountCells cells;
    if (!ub_thread_read(tid, &state) ||
        !ub_read_memory(space->memory, cells_address(hook, &state), &cells, sizeof cells))
        return;
    if (counting->kind == UB_COUNT_BY_INDUCTION) {
        cells.at_entries += counting_value(hook, &state);
    } else if (counting->kind == UB_COUNT_IN_REGISTER) {
        cells.saved = counting_value(hook, &state);
        ub_thread_set_register(&state, counting->reg, cells.at_exits);
    }
    ub_write_memory(space->memory, cells_address(hook, &state), &cells, sizeof cells);
    ub_thread_set_pc(&state,
                     hook->code + (uint64_t)ub_probe_op_for(hook->probe, instruction)->offset);
    ub_thread_write(tid, &state);
}

void ub_space_read_thread(UbSpace *space, pid_t tid, UbThreadState *state, UbCountReader reader,
                          void *context) {
    UbSpaceThread *thread = ub_space_thread(space, tid);
    if (thread->block == UB_NONE || space->is_closed)
        return;
    if (ub_thread_register(state, ub_target.counter_base) != block_address(space, thread)) {
        ub_space_unhook(space, NULL); /* the program has taken the register for itself */
        return;
    }
    UbCountCells cells[UB_MAX_PROBES];
    if (!ub_read_memory(space->memory, block_address(space, thread), cells,
                        (size_t)space->probe_count * sizeof *cells))
        return;
    g_array_set_size(thread->last_read, (guint)space->probe_count);
    const UbOp *op = NULL;
    const UbHook *running = ub_hook_running(space, ub_thread_pc(state), &op);
    size_t running_number = running ? (size_t)running->probe->counting.cells / sizeof *cells : 0;
    if (running) {
        cells[running_number] = ub_settled_cells(
            &running->probe->counting, op, cells[running_number], counting_value(running, state));
        take_original_state(running, op, &cells[running_number], state);
    }
    for (guint i = 0; i < space->hooks->len; i++) {
        const UbProbe *probe = ((const UbHook *)space->hooks->pdata[i])->probe;
        size_t number = (size_t)probe->counting.cells / sizeof *cells;
        UbCountCells *last = &g_array_index(thread->last_read, UbCountCells, number);
        reader(probe, ub_iterations_between(&probe->counting, last, &cells[number]),
               (double)(cells[number].entries - last->entries), context);
        *last = cells[number];
    }
}
