#include "runner/sweep/supervisor.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* For ubound to write its result, and for srun and mpirun to end what they started on other hosts.
 */
enum { GRACE_MICROSECONDS = 3 * G_USEC_PER_SEC, NANOSECONDS_IN_ONE = 1000, DECIMAL = 10 };

enum { WATCH_MICROSECONDS = G_USEC_PER_SEC / 10 };

typedef enum { ENDED, TIMED_OUT, FLOODED, STOPPED } Wait;

sigset_t ub_block_stop_signals(void) {
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    struct sigaction action;
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++)
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, stops[i]);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

pid_t ub_fork_supervisor(void) {
    pid_t parent = getpid(), pid = fork();
    if (pid != 0)
        return pid;
    setsid();
    signal(SIGTERM, SIG_DFL);
    /* It must outlive a `killall -9 ubound`. */
    prctl(PR_SET_NAME, "sweep-supervisor");
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    return 0;
}

static void set_up_command(void *data) {
    const UbSupervisedCommand *command = data;
    dup2(command->input, STDIN_FILENO);
    dup2(command->output, STDOUT_FILENO);
    dup2(command->errors, STDERR_FILENO);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static bool is_over(int stream, off_t most_bytes) {
    struct stat status;
    return most_bytes > 0 && fstat(stream, &status) == 0 && status.st_size > most_bytes;
}

/* A pipe would make the supervisor work beside the measurement, and a resource limit would hold for
 * the program's own files too. So the sizes are looked at now and then. */
static bool is_flooding(const UbSupervisedCommand *command) {
    return is_over(command->output, command->most_bytes) ||
           is_over(command->errors, command->most_bytes);
}

static Wait await_command(pid_t pid, const sigset_t *signals, const UbSupervisedCommand *command,
                          int *wait_status) {
    for (;;) {
        for (pid_t ended; (ended = waitpid(-1, wait_status, WNOHANG)) > 0;)
            if (ended == pid)
                return ENDED;
        if (is_flooding(command))
            return FLOODED;
        gint64 left = MIN(command->deadline - g_get_monotonic_time(), WATCH_MICROSECONDS);
        if (left <= 0)
            return TIMED_OUT;
        const struct timespec pause = {left / G_USEC_PER_SEC,
                                       left % G_USEC_PER_SEC * NANOSECONDS_IN_ONE};
        int number = sigtimedwait(signals, NULL, &pause);
        if (number > 0 && number != SIGCHLD)
            return STOPPED;
    }
}

static int kill_children(void) {
    g_autofree char *list = NULL;
    int count = 0;
    g_file_get_contents("/proc/thread-self/children", &list, NULL, NULL);
    char *next = list;
    for (long pid; next && (pid = strtol(next, &next, DECIMAL)) > 0;)
        count += kill((pid_t)pid, SIGKILL) == 0;
    return count;
}

/* One generation at a time, as each becomes ours. A child's id cannot pass to a stranger. */
static void end_descendants(void) {
    while (kill_children() > 0) {
        waitpid(-1, NULL, 0);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
}

bool ub_supervise_command(const UbSupervisedCommand *command, UbCommandEnding *ending,
                          GError **error) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const sigset_t signals = ub_block_stop_signals();
    GPid pid = 0;
    if (!g_spawn_async(command->folder, command->words, command->environment,
                       G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD, set_up_command,
                       (void *)command, &pid, error))
        return false;
    Wait wait = await_command(pid, &signals, command, &ending->wait_status);
    bool is_stopped = wait == STOPPED;
    ending->timed_out = wait == TIMED_OUT;
    if (wait != ENDED) {
        kill(-pid, SIGTERM);
        const UbSupervisedCommand grace = {.deadline = g_get_monotonic_time() + GRACE_MICROSECONDS};
        await_command(pid, &signals, &grace, &ending->wait_status);
    }
    end_descendants();
    ending->flooded = is_flooding(command);
    if (is_stopped)
        _exit(EXIT_FAILURE);
    return true;
}
