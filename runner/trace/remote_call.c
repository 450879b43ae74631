/* A system call made for ubound by a traced thread. It is followed by the kernel's system-call
 * stops, since the trap of a single step would reset a SIGTRAP that the program blocks or ignores.
 */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "runner/trace/threads.h"

enum { EVENT_SHIFT = 16, STOPS_OF_A_CALL = 2 };

/* Returns 0, or else the wait status that came instead. */
static int run_call(pid_t tid) {
    for (int stops = 0; stops < STOPS_OF_A_CALL;) {
        int status = 0;
        ptrace(PTRACE_SYSCALL, tid, NULL, NULL);
        waitpid(tid, &status, __WALL);
        int event = status >> EVENT_SHIFT;
        bool is_trap = WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP;
        if (!is_trap || (event != 0 && event != PTRACE_EVENT_STOP))
            return status;
        stops += event == 0;
    }
    return 0;
}

bool ub_threads_call(UbThreads *threads, pid_t tid, uint64_t address, const UbSystemCall *call,
                     uint64_t *result) {
    const UbThread *thread = ub_threads_find(threads, tid);
    UbThreadState before, during;
    uint64_t mask, everything = UINT64_MAX;
    if (!thread || thread->signal || thread->is_group_stopped || thread->is_exiting ||
        !ub_thread_read(tid, &before) || ub_thread_system_call(&before) >= 0 ||
        ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask) != 0)
        return false;
    during = before;
    ub_thread_prepare_call(&during, address, call);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof everything, &everything);
    ub_thread_write(tid, &during);
    int other_status = run_call(tid);
    bool is_done = other_status == 0 && ub_thread_read(tid, &during);
    *result = ub_thread_call_result(&during);
    ub_thread_write(tid, &before);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
    if (other_status != 0)
        ub_threads_absorb(threads, tid, other_status);
    return is_done;
}
