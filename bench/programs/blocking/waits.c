/* Waits for something that never happens. They end at their timeout, or with EINTR where a handler
 * or a stop ends them natively. */
#include "blocking.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Socket timeouts count clock ticks, so they can end up to one early. */
#define TICK_SECONDS 0.011

static struct timespec as_timespec(size_t milliseconds) {
    return (struct timespec){(long)milliseconds / 1000, (long)milliseconds % 1000 * 1000000};
}

static struct timeval as_timeval(size_t milliseconds) {
    return (struct timeval){(long)milliseconds / 1000, (long)milliseconds % 1000 * 1000};
}

static long wait_in_epoll(long number, int fd, long timeout) {
    struct epoll_event event = {.events = EPOLLIN};
    uint64_t no_signals = 0;
    int epoll = (int)MUST(epoll_create1(0));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
    long result =
        or_errno(syscall(number, epoll, &event, 1, timeout, &no_signals, sizeof no_signals));
    close(epoll);
    return result;
}

static long call_epoll_wait(Trial *trial, int fd, size_t milliseconds) {
    (void)trial;
    return wait_in_epoll(SYS_epoll_wait, fd, (long)milliseconds);
}

static long call_epoll_pwait(Trial *trial, int fd, size_t milliseconds) {
    (void)trial;
    return wait_in_epoll(SYS_epoll_pwait, fd, (long)milliseconds);
}

static long call_epoll_pwait2(Trial *trial, int fd, size_t milliseconds) {
    struct timespec timeout = as_timespec(milliseconds);
    long result = wait_in_epoll(SYS_epoll_pwait2, fd, (long)&timeout);
    trial->is_unavailable = result == -ENOSYS;
    return result;
}

static long call_poll(Trial *trial, int fd, size_t milliseconds) {
    (void)trial;
    return or_errno(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)milliseconds));
}

static long call_ppoll(Trial *trial, int fd, size_t milliseconds) {
    (void)trial;
    struct timespec timeout = as_timespec(milliseconds);
    return or_errno(ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &timeout, NULL));
}

static long call_select(Trial *trial, int fd, size_t milliseconds) {
    (void)trial;
    struct timeval timeout = as_timeval(milliseconds);
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(fd, &readable);
    return or_errno(select(fd + 1, &readable, NULL, NULL, &timeout));
}

static long call_nanosleep(Trial *trial, int fd, size_t milliseconds) {
    (void)trial, (void)fd;
    struct timespec timeout = as_timespec(milliseconds);
    return or_errno(nanosleep(&timeout, NULL));
}

static long call_futex(Trial *trial, int fd, size_t milliseconds) {
    (void)trial, (void)fd;
    struct timespec timeout = as_timespec(milliseconds);
    uint32_t word = 0;
    return or_errno(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &timeout));
}

static long call_sigtimedwait(Trial *trial, int fd, size_t milliseconds) {
    (void)trial, (void)fd;
    struct timespec timeout = as_timespec(milliseconds);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGRTMIN);
    return or_errno(sigtimedwait(&awaited, NULL, &timeout));
}

static long call_semtimedop(Trial *trial, int fd, size_t milliseconds) {
    (void)trial, (void)fd;
    struct timespec timeout = as_timespec(milliseconds);
    int set = (int)MUST(semget(IPC_PRIVATE, 1, 0600));
    long result = or_errno(semtimedop(set, &(struct sembuf){.sem_op = -1}, 1, &timeout));
    MUST(semctl(set, 0, IPC_RMID));
    return result;
}

static void set_timeout(int fd, int option, size_t milliseconds) {
    struct timeval timeout = as_timeval(milliseconds);
    MUST(setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout));
}

static long call_timed_recv(Trial *trial, int fd, size_t milliseconds) {
    set_timeout(fd, SO_RCVTIMEO, milliseconds);
    return call_recv(trial, fd, KB);
}

static long call_timed_read(Trial *trial, int fd, size_t milliseconds) {
    set_timeout(fd, SO_RCVTIMEO, milliseconds);
    return call_read(trial, fd, KB);
}

static long call_timed_accept(Trial *trial, int fd, size_t milliseconds) {
    (void)trial, (void)fd;
    int listener = listen_on_loopback();
    set_timeout(listener, SO_RCVTIMEO, milliseconds);
    long result = or_errno(accept(listener, NULL, NULL));
    close(listener);
    return result;
}

static long call_timed_send(Trial *trial, int fd, size_t milliseconds) {
    (void)fd;
    fill_channel(trial);
    set_timeout(trial->channel.writer, SO_SNDTIMEO, milliseconds);
    return or_errno(send(trial->channel.writer, trial->data, KB, 0));
}

/* The call's size is its timeout in milliseconds. */
void run_wait(Trial *trial) {
    bool is_resumed = trial->disturbance == STOP_AND_CONTINUE && trial->kind->survives_stop;
    bool is_ended = is_interrupting(trial->disturbance) && !is_resumed;
    size_t milliseconds = is_ended ? 5000 : pick(trial, 30, 60);
    long result = disturbed_call(trial, trial->channel.reader, milliseconds);
    if (trial->is_unavailable)
        return;
    expect_result(trial, result, is_ended ? -EINTR : trial->kind->on_timeout);
    bool is_early = !is_ended && trial->seconds < (double)milliseconds / 1000 - TICK_SECONDS;
    expect(trial, !is_early && trial->seconds < LATE_SECONDS, "a wait of %zu ms took %.3f s",
           milliseconds, trial->seconds);
}

const Case wait_cases[] = {
    {"epoll_wait", run_wait, call_epoll_wait, PIPE, .sleeps = true},
    {"epoll_pwait", run_wait, call_epoll_pwait, PIPE, .sleeps = true},
    {"epoll_pwait2", run_wait, call_epoll_pwait2, PIPE, .sleeps = true},
    {"poll", run_wait, call_poll, PIPE, .sleeps = true, .survives_stop = true},
    {"ppoll", run_wait, call_ppoll, PIPE, .sleeps = true, .survives_stop = true},
    {"select", run_wait, call_select, PIPE, .sleeps = true, .survives_stop = true},
    {"nanosleep", run_wait, call_nanosleep, .sleeps = true, .survives_stop = true},
    {"futex", run_wait, call_futex, .sleeps = true, .survives_stop = true,
     .on_timeout = -ETIMEDOUT},
    {"sigtimedwait", run_wait, call_sigtimedwait, .sleeps = true, .on_timeout = -EAGAIN},
    {"semtimedop", run_wait, call_semtimedop, .sleeps = true, .on_timeout = -EAGAIN},
    {"recv-timeout", run_wait, call_timed_recv, UNIX_STREAM, .sleeps = true, .on_timeout = -EAGAIN},
    {"read-timeout", run_wait, call_timed_read, TCP, .sleeps = true, .on_timeout = -EAGAIN},
    {"accept-timeout", run_wait, call_timed_accept, .sleeps = true, .on_timeout = -EAGAIN},
    {"send-timeout", run_wait, call_timed_send, UNIX_STREAM, .sleeps = true, .on_timeout = -EAGAIN},
    {0},
};
