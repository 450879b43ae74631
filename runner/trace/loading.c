/* A loader sets up thread-local storage, and makes each file's relocated data read-only. With glibc
 * and with musl, all libraries are mapped by the first time that it has done both. */
#include "runner/trace/loading.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "runner/trace/proc.h"
#include "ubound/target.h"

UbLoading ub_follow_loading(UbLoading loading, pid_t tid, const UbThreadState *state) {
    UbSystemCall call = ub_thread_call(state);
    if (loading == UB_LOADING_RELOCATES)
        return call.number == SYS_mprotect && call.arguments[2] == PROT_READ ? UB_LOADING_DONE
                                                                             : loading;
    if (loading != UB_LOADING_MAPS)
        return loading;
    if (call.number == SYS_execve && ub_proc_auxiliary_value(tid, AT_BASE) == 0)
        return UB_LOADING_DONE;
    return ub_thread_register(state, ub_target->thread_base) ? UB_LOADING_RELOCATES : loading;
}
