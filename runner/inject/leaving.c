/* Takes a thread out of a probe. No program needs that to go on, but a signal's handler may look at
 * where it was called. */
#include <sys/ptrace.h>

#include "runner/inject/hooks.h"
#include "runner/trace/memory.h"
#include "ubound/target.h"

const UbHook *ub_hook_running(const UbSpace *space, uint64_t pc, const UbOp **op) {
    for (guint i = 0; i < space->hooks->len && space->mapped->len > 0; i++) {
        const UbHook *hook = space->hooks->pdata[i];
        if (hook->is_written && pc - hook->code < (uint64_t)hook->probe->code->size) {
            *op = ub_code_op_at(hook->probe->code, pc - hook->code);
            return hook;
        }
    }
    return NULL;
}

uint64_t ub_counting_value(const UbHook *hook, const UbThreadState *state) {
    UbRegister reg = hook->probe->counting.reg;
    return reg == UB_NO_REGISTER ? 0 : ub_thread_register(state, reg);
}

void ub_take_original_state(const UbHook *hook, const UbOp *op, pid_t tid, UbThreadState *state) {
    uint64_t saved;
    if (op->count_state.has_borrowed) {
        if (!ub_peek(tid, ub_thread_stack(state) - (uint64_t)ub_target->red_zone, &saved,
                     sizeof saved))
            return;
        ub_thread_set_register(state, hook->probe->counting.reg, saved);
    }
    ub_thread_set_pc(state, ub_probe_resume_address(hook->probe, op) + hook->bias);
}

void ub_move_out_of_probe(UbSpace *space, pid_t tid) {
    UbThreadState state;
    const UbOp *op = NULL;
    const UbHook *hook =
        ub_thread_read(tid, &state) ? ub_hook_running(space, ub_thread_pc(&state), &op) : NULL;
    if (!hook)
        return;
    const UbCounting *counting = &hook->probe->counting;
    UbCountCells cells;
    if (op->count_state.is_open && ub_peek(tid, (uint64_t)counting->cells, &cells, sizeof cells)) {
        cells = ub_settled_cells(counting, op, cells, ub_counting_value(hook, &state));
        ub_poke(tid, (uint64_t)counting->cells + offsetof(UbCountCells, at_exits), &cells.at_exits,
                sizeof cells.at_exits);
    }
    ub_take_original_state(hook, op, tid, &state);
    ub_thread_write(tid, &state);
}

void ub_space_take_signal(UbSpace *space, const UbEvent *event) {
    if (space->hooks->len == 0)
        return;
    ub_move_out_of_probe(space, event->tid);
    /* These two give the instruction's address, where other faults give that of the data. */
    siginfo_t signal = event->signal;
    const UbOp *op = NULL;
    const UbHook *faulted =
        signal.si_code > 0 && (signal.si_signo == SIGFPE || signal.si_signo == SIGILL)
            ? ub_hook_running(space, (uint64_t)signal.si_addr, &op)
            : NULL;
    if (faulted) {
        signal.si_addr =
            GSIZE_TO_POINTER(ub_probe_resume_address(faulted->probe, op) + faulted->bias);
        ptrace(PTRACE_SETSIGINFO, event->tid, NULL, &signal);
    }
}
