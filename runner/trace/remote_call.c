/* A system call made for ubound by a traced thread. It is followed by the kernel's system-call
 * stops, since the trap of a single step would reset a SIGTRAP that the program blocks or ignores.
 */
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "runner/trace/memory.h"
#include "runner/trace/stub.h"

enum { CALL_STOP = SIGTRAP | 0x80, INTERRUPT_STOP = SIGTRAP | PTRACE_EVENT_STOP << 8 };

bool ub_is_call_stop(int wait_status) {
    return WIFSTOPPED(wait_status) && WSTOPSIG(wait_status) == CALL_STOP;
}

/* Any other status is left for the tracer's own wait. An interrupt may have been pending. */
static bool run_to(pid_t tid, int wanted) {
    for (;;) {
        siginfo_t stop = {0};
        ptrace(wanted == CALL_STOP ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, NULL);
        waitid(P_PID, (id_t)tid, &stop, WEXITED | WSTOPPED | WNOWAIT | __WALL);
        if (stop.si_code != CLD_TRAPPED ||
            (stop.si_status != wanted && stop.si_status != INTERRUPT_STOP))
            return false;
        waitid(P_PID, (id_t)tid, &stop, WSTOPPED | WNOHANG | __WALL);
        if (stop.si_status == wanted)
            return true;
    }
}

static UbCallOutcome enter_call(pid_t tid, const UbThreadState *state, const UbStubCall *call) {
    if (!ub_stub_enter(tid, state, call))
        return UB_CALL_IMPOSSIBLE;
    return run_to(tid, CALL_STOP) ? UB_CALL_MADE : UB_CALL_OVERTAKEN;
}

/* Amid frequent signals one is always pending, and would come first. So all are blocked on the way
 * in. Since ubound may be killed meanwhile, the thread sets out to restore its own mask, and gets
 * the real call only when it has arrived. */
static UbCallOutcome enter_call_masked(pid_t tid, const UbThreadState *state,
                                       const UbStubCall *call) {
    enum { MASK_WORD = UB_SCRATCH_WORDS - 1 };
    UbStubCall unmask = *call;
    uint64_t *mask = &unmask.scratch[MASK_WORD], all = UINT64_MAX;
    unmask.call = (UbSystemCall){
        SYS_rt_sigprocmask,
        {SIG_SETMASK, ub_stub_scratch(state) + MASK_WORD * sizeof *mask, 0, sizeof *mask}};
    if (ptrace(PTRACE_GETSIGMASK, tid, sizeof *mask, mask) != 0 ||
        !ub_stub_enter(tid, state, &unmask))
        return UB_CALL_IMPOSSIBLE;
    ptrace(PTRACE_SETSIGMASK, tid, sizeof all, &all);
    UbThreadState inside;
    bool has_entered = run_to(tid, CALL_STOP) && ub_thread_read(tid, &inside);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof *mask, mask);
    if (!has_entered)
        return UB_CALL_OVERTAKEN;
    ub_thread_replace_call(&inside, &call->call);
    return ub_thread_write(tid, &inside) ? UB_CALL_MADE : UB_CALL_OVERTAKEN;
}

UbCallOutcome ub_call_in_thread(pid_t tid, const UbThreadState *state, UbStubCall *call,
                                int64_t *result) {
    /* The mask of a thread that is in a call of its own may be one that lasts only for that. */
    UbCallOutcome entry = ub_thread_system_call(state) < 0 ? enter_call_masked(tid, state, call)
                                                           : enter_call(tid, state, call);
    if (entry == UB_CALL_IMPOSSIBLE)
        return entry;
    UbThreadState after;
    bool is_made = entry == UB_CALL_MADE && run_to(tid, CALL_STOP) && ub_thread_read(tid, &after) &&
                   ub_peek(tid, ub_stub_scratch(state), call->scratch, sizeof call->scratch);
    ub_thread_write(tid, state);
    if (!is_made)
        return UB_CALL_OVERTAKEN;
    *result = ub_thread_call_result(&after);
    /* Only on the way that signals take does the kernel restart the thread's own call. */
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return run_to(tid, INTERRUPT_STOP) ? UB_CALL_MADE : UB_CALL_OVERTAKEN;
}
