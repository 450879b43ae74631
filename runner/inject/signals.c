/* A handler must see the program's own addresses, and may return to one that a hook covers. The
 * hook's bytes are chosen to trap there, and the thread is then moved into the probe. */
#include <sys/ptrace.h>

#include "runner/inject/hooks.h"
#include "runner/trace/proc.h"

int ub_covered_instruction(const UbHook *hook, uint64_t address) {
    const UbInstruction *instructions = hook->probe->code->function->instructions;
    for (int i = hook->probe->first + 1; i <= hook->probe->last; i++)
        if (instructions[i].address + hook->bias == address)
            return i;
    return UB_NONE;
}

static uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

static uint64_t blocked_signals(pid_t tid) {
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask);
    return mask;
}

/* Before a tracer sees a trap whose signal is blocked or ignored, the kernel unblocks it and resets
 * its action. Only the mask can be put back. */
bool ub_prepare_for_trap(UbSpace *space, pid_t tid, const UbHook *hook) {
    const UbFunction *function = hook->probe->code->function;
    UbThreadState state;
    if (hook->probe->first == hook->probe->last || !ub_thread_read(tid, &state))
        return true;
    uint64_t pc = ub_thread_pc(&state) - hook->bias;
    if (pc < function->instructions[0].address ||
        pc > function->instructions[function->instruction_count - 1].address)
        return true;
    uint64_t traps = signal_bit(SIGTRAP) | signal_bit(SIGILL);
    uint64_t blocked = blocked_signals(tid) & traps;
    ub_space_thread(space, tid)->blocked_traps = blocked;
    return !(ub_proc_signal_set(tid, "SigIgn") & traps) &&
           !(blocked && (ub_proc_signal_set(tid, "SigCgt") & blocked));
}

static void block_again(UbSpace *space, pid_t tid, int number) {
    uint64_t mask =
        blocked_signals(tid) | (ub_space_thread(space, tid)->blocked_traps & signal_bit(number));
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

bool ub_has_trapped(pid_t tid) {
    siginfo_t signal;
    /* Stops of ptrace's own look like a SIGTRAP too, but with other codes. */
    return ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal) == 0 && ub_signal_is_trap(&signal) &&
           (signal.si_signo == SIGILL || signal.si_code == SI_KERNEL);
}

static void leave_probe(UbSpace *space, pid_t tid, UbHook *hook) {
    hook->traps -= hook->traps > -UB_MAX_TRAPS;
    ub_move_out_of_probe(space, tid);
    if (!ub_prepare_for_trap(space, tid, hook)) {
        hook->traps = UB_MAX_TRAPS + 1;
        ub_space_unhook(space, hook->probe);
    }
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
        block_again(space, event->tid, event->signal.si_signo);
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
    if (running)
        leave_probe(space, event->tid, running);
    else if (ub_signal_is_trap(&event->signal) && take_trap(space, event, &state))
        return;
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
