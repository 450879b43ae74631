/* Calls that wait for more than has arrived. They get all of it, unless a handler or a stop
 * interrupts them: then they return the first piece, which was there before the call. */
#include "blocking.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <termios.h>
#include <unistd.h>

enum { PIECES = 8, PAUSE_MS = 4 };

long call_read(Trial *trial, int fd, size_t size) {
    return or_errno(read(fd, trial->buffer, size));
}

long call_readv(Trial *trial, int fd, size_t size) {
    size_t first = size / 3;
    struct iovec parts[] = {{trial->buffer, first}, {trial->buffer + first, size - first}};
    return or_errno(readv(fd, parts, 2));
}

long call_recv(Trial *trial, int fd, size_t size) {
    return or_errno(recv(fd, trial->buffer, size, 0));
}

static long call_recv_all(Trial *trial, int fd, size_t size) {
    return or_errno(recv(fd, trial->buffer, size, MSG_WAITALL));
}

static long call_recvmsg_all(Trial *trial, int fd, size_t size) {
    size_t first = size / 3;
    struct iovec parts[] = {{trial->buffer, first}, {trial->buffer + first, size - first}};
    return or_errno(recvmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_WAITALL));
}

static long call_recvmmsg(Trial *trial, int fd, size_t size) {
    struct iovec parts[PIECES];
    struct mmsghdr messages[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        parts[i] = (struct iovec){trial->buffer + i * (size / PIECES), size / PIECES};
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    long count = or_errno(recvmmsg(fd, messages, PIECES, 0, NULL)), bytes = 0;
    for (long i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return count < 0 ? count : bytes;
}

/* Sends the pieces from the second on. */
static pid_t start_writer(const Trial *trial, size_t piece, size_t count) {
    pid_t writer = start_process();
    if (writer != 0)
        return writer;
    for (size_t i = 1; i < count; i++) {
        sleep_ms(PAUSE_MS);
        put(trial, i * piece, piece);
    }
    _exit(0);
}

static void receive_pieces(Trial *trial, size_t piece, size_t spare_bytes) {
    size_t count = is_interrupting(trial->disturbance) ? 1 : PIECES;
    preload(trial, piece);
    pid_t writer = start_writer(trial, piece, count);
    long result = disturbed_call(trial, trial->channel.reader, PIECES * piece + spare_bytes);
    expect_result(trial, result, (long)(count * piece));
    expect_data(trial, 0, count * piece);
    finish_process(trial, writer);
}

static void run_exact(Trial *trial) {
    receive_pieces(trial, pick(trial, 100, 30000), 0);
}

/* The buffer is larger than the mark, so the call must not wait until it is full. */
static void run_low_water(Trial *trial) {
    size_t piece = pick(trial, 100, 4000);
    int mark = (int)(PIECES * piece);
    MUST(setsockopt(trial->channel.reader, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark));
    if (trial->kind->channel == UNIX_STREAM || is_interrupting(trial->disturbance)) {
        receive_pieces(trial, piece, KB);
        return;
    }
    /* TCP wakes a reader only once the unread bytes alone reach the mark, so a call that has taken
     * some would sleep on. Closing the connection ends it at the same count. */
    preload(trial, piece);
    pid_t writer = start_writer(trial, piece, PIECES);
    close_end(&trial->channel.writer);
    expect_result(trial, disturbed_call(trial, trial->channel.reader, (size_t)mark + KB), mark);
    expect_data(trial, 0, (size_t)mark);
    finish_process(trial, writer);
}

static void read_from_terminal(Trial *trial, cc_t minimum, cc_t tenths) {
    struct termios mode;
    trial->channel = (Channel){.reader = trial->channel.writer, .writer = trial->channel.reader};
    MUST(tcgetattr(trial->channel.reader, &mode));
    mode.c_cc[VMIN] = minimum;
    mode.c_cc[VTIME] = tenths;
    MUST(tcsetattr(trial->channel.reader, TCSANOW, &mode));
}

/* The kernel reads a terminal 64 bytes at a time, and honours no larger VMIN. */
static void run_terminal_minimum(Trial *trial) {
    size_t piece = pick(trial, 1, 7);
    read_from_terminal(trial, (cc_t)(PIECES * piece), pick(trial, 0, 1) ? 200 : 0);
    receive_pieces(trial, piece, 4);
}

static void run_terminal_timeout(Trial *trial) {
    read_from_terminal(trial, 0, 1);
    expect_result(trial, disturbed_call(trial, trial->channel.reader, KB), 0);
    expect(trial, trial->seconds > 0.08 && trial->seconds < LATE_SECONDS,
           "a wait of 0.1 s took %.3f s", trial->seconds);
}

/* With nothing read yet, only a handler without SA_RESTART ends the call. */
static void run_empty(Trial *trial) {
    size_t size = pick(trial, 1, KB);
    bool is_ended = trial->disturbance == HANDLER;
    pid_t writer = start_process();
    if (writer == 0) {
        sleep_ms(30);
        if (!is_ended)
            put(trial, 0, size);
        _exit(0);
    }
    expect_result(trial, disturbed_call(trial, trial->channel.reader, MB),
                  is_ended ? -EINTR : (long)size);
    if (!is_ended)
        expect_data(trial, 0, size);
    finish_process(trial, writer);
}

const Case receive_cases[] = {
    {"recv-waitall-unix", run_exact, call_recv_all, UNIX_STREAM, .sleeps = true},
    {"recv-waitall-tcp", run_exact, call_recv_all, TCP, .sleeps = true},
    {"recvmsg-waitall-unix", run_exact, call_recvmsg_all, UNIX_STREAM, .sleeps = true},
    {"recvmsg-waitall-tcp", run_exact, call_recvmsg_all, TCP, .sleeps = true},
    {"recvmmsg", run_exact, call_recvmmsg, UNIX_PACKETS, .sleeps = true},
    {"recv-lowat-unix", run_low_water, call_recv, UNIX_STREAM, .sleeps = true},
    {"read-lowat-tcp", run_low_water, call_read, TCP, .sleeps = true},
    {"read-vmin", run_terminal_minimum, call_read, PTY, .sleeps = true},
    {"read-vtime", run_terminal_timeout, call_read, .channel = PTY},
    {"read-empty-pipe", run_empty, call_read, PIPE, .sleeps = true},
    {"recv-empty-unix", run_empty, call_recv, UNIX_STREAM, .sleeps = true},
    {0},
};
