#include "runner/trace/ending.h"

#include <sys/wait.h>

bool ub_ends_timing(const UbTracer *tracer, const UbEvent *event) {
    return event->kind == UB_EVENT_DEADLINE || event->kind == UB_EVENT_PTRACE ||
           ((event->kind == UB_EVENT_PROCESS_EXIT || event->kind == UB_EVENT_ASIDE) &&
            event->pid == ub_tracer_root(tracer));
}

bool ub_check_timed(const char *name, const UbEvent *ending, double timeout, GError **error) {
    if (ending->kind == UB_EVENT_ASIDE || ending->kind == UB_EVENT_PTRACE)
        return ub_fail(
            error, UB_ERROR_INPUT, "%s cannot be timed: it %s", name,
            ub_explain_aside(ending->kind == UB_EVENT_ASIDE ? ending->aside : UB_ASIDE_TRACES));
    return ending->kind != UB_EVENT_DEADLINE ||
           ub_fail(error, UB_ERROR_FAILED, "%s timed out after %g s", name, timeout);
}

bool ub_check_status(const char *name, int status, GError **error) {
    if (WIFSIGNALED(status))
        return ub_fail(error, UB_ERROR_FAILED, "%s was ended by signal %d (%s)", name,
                       WTERMSIG(status), g_strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 ||
           ub_fail(error, UB_ERROR_FAILED, "%s failed with exit status %d", name,
                   WEXITSTATUS(status));
}
