/* A handler must see the program's own addresses, and may return to one that a hook covers. The
 * hook's bytes are chosen to trap there, and the thread is then moved into the probe. */
#include <sys/ptrace.h>

#include "runner/inject/hooks.h"

int ub_covered_instruction(const UbHook *hook, uint64_t address) {
    const UbInstruction *instructions = hook->probe->code->function->instructions;
    for (int i = hook->probe->first + 1; i <= hook->probe->last; i++)
        if (instructions[i].address + hook->bias == address)
            return i;
    return UB_NONE;
}

static bool take_trap(UbSpace *space, const UbEvent *event, UbThreadState *state) {
    uint64_t address = ub_thread_trap_address(state, event->signal.si_signo);
    for (guint i = space->hooks->len; i-- > 0;) {
        UbHook *hook = space->hooks->pdata[i];
        int instruction = ub_covered_instruction(hook, address);
        if (instruction == UB_NONE ||
            (hook->is_active && !ub_hook_is_in_place(hook, space->memory)))
            continue;
        ub_tracer_discard_signal(space->tracer);
        ub_thread_set_pc(state, address);
        ub_thread_write(event->tid, state);
        if (hook->is_active && ++hook->traps > UB_MAX_TRAPS)
            ub_space_unhook(space, hook->probe);
        if (hook->is_active)
            ub_move_into_probe(space, event->tid, hook, instruction);
        return true;
    }
    return false;
}

void ub_space_take_signal(UbSpace *space, const UbEvent *event) {
    int number = event->signal.si_signo;
    bool is_fault = event->signal.si_code > 0;
    UbThreadState state;
    if (space->hooks->len == 0 || !ub_thread_read(event->tid, &state))
        return;
    const UbOp *op = NULL;
    UbHook *running = ub_hook_running(space, ub_thread_pc(&state), &op);
    if (is_fault && (number == SIGTRAP || number == SIGILL) && !running &&
        take_trap(space, event, &state))
        return;
    if (running) {
        running->traps -= running->traps > -UB_MAX_TRAPS;
        ub_move_out_of_probe(space, event->tid);
    }
    /* These two give the instruction's address, where other faults give that of the data. */
    siginfo_t signal = event->signal;
    const UbHook *faulted = is_fault && (number == SIGFPE || number == SIGILL)
                                ? ub_hook_running(space, (uint64_t)signal.si_addr, &op)
                                : NULL;
    if (faulted) {
        signal.si_addr =
            GSIZE_TO_POINTER(ub_op_resume_address(faulted->probe->code, op) + faulted->bias);
        ptrace(PTRACE_SETSIGINFO, event->tid, NULL, &signal);
    }
}
