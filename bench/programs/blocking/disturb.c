/* Disturbs the main thread from begin_call to end_call. Signals come from another process, since
 * a thread of this one might receive them itself, and would stop along with it. */
#include "blocking.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PERIOD_MS = 3 };

const char *const disturbance_names[DISTURBANCE_COUNT] = {
    [UNDISTURBED] = "undisturbed",
    [IGNORED_SIGNALS] = "ignored-signals",
    [EXITING_CHILDREN] = "exiting-children",
    [BUSY_THREAD] = "busy-thread",
    [HANDLER] = "handler",
    [RESTARTING_HANDLER] = "restarting-handler",
    [STOP_AND_CONTINUE] = "stop-and-continue",
};

bool is_interrupting(Disturbance disturbance) {
    return disturbance >= HANDLER;
}

/* As fork, but the child does not outlive a failed check. */
pid_t start_process(void) {
    pid_t parent = getpid(), child = (pid_t)MUST(fork());
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        _exit(2);
    return child;
}

void finish_process(const Trial *trial, pid_t process) {
    int status = -1;
    MUST(TEMP_FAILURE_RETRY(waitpid(process, &status, 0)));
    expect(trial, status == 0, "a child ended with the wait status %#x", status);
}

static bool is_asleep(pid_t process) {
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", process, process);
    int fd = (int)MUST(open(path, O_RDONLY));
    MUST(read(fd, text, sizeof text - 1));
    close(fd);
    return strstr(text, ") S ") != NULL;
}

static void disturb_once(Disturbance disturbance, pid_t target, unsigned turn) {
    if (is_interrupting(disturbance) && !is_asleep(target))
        return;
    if (disturbance == IGNORED_SIGNALS) {
        kill(target, turn % 2 ? SIGWINCH : SIGUSR2);
    } else if (disturbance == EXITING_CHILDREN) {
        /* The new process is the target's child, so the target gets its SIGCHLD. */
        if (MUST(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0)) == 0)
            _exit(0);
    } else if (disturbance == STOP_AND_CONTINUE) {
        kill(target, SIGSTOP);
        sleep_ms(1);
        kill(target, SIGCONT);
    } else {
        kill(target, SIGUSR1);
    }
}

static void send_signals(const Trial *trial) {
    pid_t target = getppid();
    double end = now() + LATE_SECONDS + 0.5;
    for (unsigned turn = 0; !trial->progress->has_ended && now() < end; turn++) {
        if (trial->progress->has_begun)
            disturb_once(trial->disturbance, target, turn);
        sleep_ms(PERIOD_MS);
    }
}

static void *stay_busy(void *argument) {
    const Progress *progress = argument;
    while (!progress->has_ended)
        compute(0.001);
    return NULL;
}

static void handle(int number) {
    (void)number;
}

void begin_call(Trial *trial) {
    struct sigaction action = {
        .sa_handler = handle,
        .sa_flags = trial->disturbance == RESTARTING_HANDLER ? SA_RESTART : 0,
    };
    MUST(sigaction(SIGUSR1, &action, NULL));
    if (trial->disturbance == BUSY_THREAD) {
        errno = pthread_create(&trial->busy_thread, NULL, stay_busy, trial->progress);
        must(errno ? -1 : 0, "pthread_create");
    } else if (trial->disturbance != UNDISTURBED && (trial->disturber = start_process()) == 0) {
        send_signals(trial);
        _exit(0);
    }
    trial->began = now();
    trial->progress->has_begun = true;
}

void end_call(Trial *trial) {
    trial->seconds = now() - trial->began;
    trial->progress->has_ended = true;
    if (trial->disturbance == BUSY_THREAD)
        pthread_join(trial->busy_thread, NULL);
    else if (trial->disturbance != UNDISTURBED)
        finish_process(trial, trial->disturber);
}

long disturbed_call(Trial *trial, int fd, size_t size) {
    begin_call(trial);
    long result = trial->kind->call(trial, fd, size);
    end_call(trial);
    return result;
}
