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

/* Amid frequent signals one is always pending, and would come first. The mask of a thread that is
 * in a call of its own is left alone, since it may be one that only lasts for that call. */
static bool run_into_call(pid_t tid, const UbThreadState *state) {
    uint64_t mask, all = UINT64_MAX;
    bool is_masked = ub_thread_system_call(state) < 0 &&
                     ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) == 0 &&
                     ptrace(PTRACE_SETSIGMASK, tid, sizeof all, &all) == 0;
    bool has_entered = run_to(tid, CALL_STOP);
    if (is_masked)
        ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
    return has_entered;
}

UbCallOutcome ub_call_in_thread(pid_t tid, const UbThreadState *state, UbStubCall *call,
                                int64_t *result) {
    if (!ub_stub_enter(tid, state, call))
        return UB_CALL_IMPOSSIBLE;
    UbThreadState after;
    bool is_made = run_into_call(tid, state) && run_to(tid, CALL_STOP) &&
                   ub_thread_read(tid, &after) &&
                   ub_peek(tid, ub_stub_scratch(state), call->scratch, sizeof call->scratch);
    ub_thread_write(tid, state);
    if (!is_made)
        return UB_CALL_OVERTAKEN;
    *result = ub_thread_call_result(&after);
    /* Only on the way that signals take does the kernel restart the thread's own call. */
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return run_to(tid, INTERRUPT_STOP) ? UB_CALL_MADE : UB_CALL_OVERTAKEN;
}
