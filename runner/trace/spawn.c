#include "runner/trace/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/machine/affinity.h"
#include "runner/trace/proc.h"

enum { YAMA_DESCENDANTS_ONLY = 1, YAMA_ADMIN_ONLY = 2, YAMA_NEVER = 3 };

typedef enum { STEP_INPUT, STEP_OUTPUT, STEP_PIN, STEP_EXEC } Step;

typedef struct {
    Step step;
    int cause;
} Failure;

UbSignalState ub_signals_take(const sigset_t *signals) {
    UbSignalState state;
    sigprocmask(SIG_BLOCK, signals, &state.mask);
    /* Where SIGCHLD is ignored, the kernel does not send it for a stop. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &state.child_action);
    return state;
}

void ub_signals_restore(const UbSignalState *state) {
    sigaction(SIGCHLD, &state->child_action, NULL);
    sigprocmask(SIG_SETMASK, &state->mask, NULL);
}

static bool redirect(int target, const char *path, int flags) {
    int opened = open(path, flags);
    return opened == target || (opened >= 0 && dup2(opened, target) >= 0 && close(opened) == 0);
}

/* Returns only after a failure, with the step that failed. */
static Step become_program(const UbProgram *program) {
    if (program->input && !redirect(STDIN_FILENO, program->input, O_RDONLY))
        return STEP_INPUT;
    if (program->discards_output && !(redirect(STDOUT_FILENO, "/dev/null", O_WRONLY) &&
                                      redirect(STDERR_FILENO, "/dev/null", O_WRONLY)))
        return STEP_OUTPUT;
    if (program->outputs && (dup2(program->outputs[0], STDOUT_FILENO) < 0 ||
                             dup2(program->outputs[1], STDERR_FILENO) < 0))
        return STEP_OUTPUT;
    if (program->environment)
        environ = program->environment;
    if (program->is_pinned && !ub_pin_to_core(0, program->core))
        return STEP_PIN;
    /* execvp would hand a file that is no program to a shell. */
    if (strchr(program->argv[0], '/'))
        execv(program->argv[0], (char *const *)program->argv);
    else
        execvp(program->argv[0], (char *const *)program->argv);
    return STEP_EXEC;
}

static G_GNUC_NORETURN void run_child(const UbProgram *program, const UbSignalState *signals,
                                      int channel) {
    /* If ubound's standard descriptors are closed, the channel may have one of their numbers. */
    channel = fcntl(channel, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    char seized;
    if (read(channel, &seized, 1) == 1) {
        ub_signals_restore(signals);
        Failure failure = {.step = become_program(program)};
        failure.cause = errno;
        send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

char *ub_explain_ptrace_refusal(const UbPtraceLimits *limits) {
    if (limits->tracer)
        return g_strdup_printf("process %d traces it already; run ubound outside the debugger or "
                               "strace",
                               limits->tracer);
    if (limits->yama_scope == YAMA_NEVER)
        return g_strdup("kernel.yama.ptrace_scope is 3; set it to 1 in /etc/sysctl.conf and "
                        "reboot");
    if (limits->attaches && limits->yama_scope >= YAMA_DESCENDANTS_ONLY)
        return g_strdup_printf("kernel.yama.ptrace_scope is %d; start the program under ubound, or "
                               "as root run 'sysctl kernel.yama.ptrace_scope=0'",
                               limits->yama_scope);
    if (limits->yama_scope == YAMA_ADMIN_ONLY)
        return g_strdup("kernel.yama.ptrace_scope is 2; as root, run "
                        "'sysctl kernel.yama.ptrace_scope=1'");
    if (limits->has_seccomp_filter)
        return g_strdup("a seccomp filter is active, as in a container; start the container with "
                        "--cap-add=SYS_PTRACE");
    return g_strdup("a security module such as SELinux or AppArmor may forbid ptrace; see the "
                    "system's audit log");
}

static bool fail_to_seize(const UbProgram *program, pid_t pid, GError **error) {
    int cause = errno;
    UbPtraceLimits limits = {
        .yama_scope = ub_proc_yama_scope(),
        .tracer = (pid_t)ub_proc_status_field(pid, "TracerPid"),
        .has_seccomp_filter = ub_proc_status_field(pid, "Seccomp") == SECCOMP_MODE_FILTER,
    };
    g_autofree char *explanation = ub_explain_ptrace_refusal(&limits);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return ub_fail(error, UB_ERROR_FAILED, "cannot trace %s (%s): %s", program->argv[0],
                   g_strerror(cause), explanation);
}

static bool fail_to_start(const UbProgram *program, GError **error) {
    return ub_fail(error, UB_ERROR_FAILED, "cannot start %s: %s", program->argv[0],
                   g_strerror(errno));
}

bool ub_child_start(const UbProgram *program, const UbSignalState *signals, int ptrace_options,
                    UbChild *child, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(program, error);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_child(program, signals, ends[1]);
    }
    bool seized = pid > 0 && ptrace(PTRACE_SEIZE, pid, NULL, (long)ptrace_options) == 0;
    if (seized) {
        send(ends[0], "", 1, MSG_NOSIGNAL);
        *child = (UbChild){.pid = pid, .channel = ends[0]};
    } else {
        pid > 0 ? fail_to_seize(program, pid, error) : fail_to_start(program, error);
        close(ends[0]);
    }
    close(ends[1]);
    return seized;
}

int ub_child_explain_exit(const UbChild *child, const UbProgram *program, GError **error) {
    Failure failure;
    if (recv(child->channel, &failure, sizeof failure, MSG_DONTWAIT) != sizeof failure) {
        ub_fail(error, UB_ERROR_FAILED, "%s was killed before it started", program->argv[0]);
        return 0;
    }
    const char *cause = g_strerror(failure.cause);
    switch (failure.step) {
    case STEP_INPUT:
        ub_fail(error, UB_ERROR_INPUT, "cannot read %s: %s", program->input, cause);
        break;
    case STEP_OUTPUT:
        ub_fail(error, UB_ERROR_FAILED, "cannot redirect the output of %s: %s", program->argv[0],
                cause);
        break;
    case STEP_PIN:
        ub_fail(error, UB_ERROR_INPUT, "cannot run on core %d: %s", program->core, cause);
        break;
    case STEP_EXEC:
        ub_fail(error, UB_ERROR_INPUT, "cannot run %s: %s", program->argv[0], cause);
        return failure.cause;
    }
    return 0;
}
