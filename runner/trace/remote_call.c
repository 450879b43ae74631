/* A system call made for ubound by a traced thread. It is followed by the kernel's system-call
 * stops, since the trap of a single step would reset a SIGTRAP that the program blocks or ignores.
 */
#include <sys/ptrace.h>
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

UbCallOutcome ub_call_in_thread(pid_t tid, const UbThreadState *state, UbStubCall *call,
                                int64_t *result) {
    if (!ub_stub_enter(tid, state, call))
        return UB_CALL_IMPOSSIBLE;
    UbThreadState after;
    bool has_entered = run_to(tid, CALL_STOP);
    bool is_made = has_entered && run_to(tid, CALL_STOP) && ub_thread_read(tid, &after) &&
                   ub_peek(tid, ub_stub_scratch(state), call->scratch, sizeof call->scratch);
    ub_thread_write(tid, state);
    if (!is_made)
        return UB_CALL_OVERTAKEN;
    *result = ub_thread_call_result(&after);
    /* Only on the way that signals take does the kernel restart the thread's own call. */
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return run_to(tid, INTERRUPT_STOP) ? UB_CALL_MADE : UB_CALL_OVERTAKEN;
}
