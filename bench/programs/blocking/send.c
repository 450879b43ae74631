/* Calls that send more than a channel holds. They send all of it, unless a handler or a stop
 * interrupts them: then they return what they have sent. */
#include "blocking.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PARTS = 64, SMALL_BYTES = 1 * MB };

/* Into parts of unequal sizes, so that a transfer rarely pauses on a boundary. */
static void split(const Trial *trial, size_t size, struct iovec parts[PARTS]) {
    for (size_t i = 0, offset = 0; i < PARTS; i++) {
        size_t length = i == PARTS - 1 ? size - offset : size / PARTS - i;
        parts[i] = (struct iovec){(void *)(trial->data + offset), length};
        offset += length;
    }
}

long call_write(Trial *trial, int fd, size_t size) {
    return or_errno(write(fd, trial->data, size));
}

static long call_writev(Trial *trial, int fd, size_t size) {
    struct iovec parts[PARTS];
    split(trial, size, parts);
    return or_errno(writev(fd, parts, PARTS));
}

static long call_send(Trial *trial, int fd, size_t size) {
    return or_errno(send(fd, trial->data, size, 0));
}

/* A connected TCP socket ignores the address. */
static long call_sendto(Trial *trial, int fd, size_t size) {
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    MUST(getpeername(fd, (struct sockaddr *)&address, &length));
    return or_errno(
        sendto(fd, trial->data, size, MSG_NOSIGNAL, (struct sockaddr *)&address, length));
}

static long call_sendmsg(Trial *trial, int fd, size_t size) {
    struct iovec parts[PARTS];
    split(trial, size, parts);
    return or_errno(sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = PARTS}, 0));
}

static long call_sendmmsg(Trial *trial, int fd, size_t size) {
    struct iovec parts[PARTS];
    struct mmsghdr messages[PARTS];
    split(trial, size, parts);
    for (size_t i = 0; i < PARTS; i++)
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[i], .msg_iovlen = 1}};
    long count = or_errno(sendmmsg(fd, messages, PARTS, 0)), bytes = 0;
    for (long i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return count < 0 ? count : bytes;
}

static long call_sendfile(Trial *trial, int fd, size_t size) {
    off_t offset = 0;
    long result = or_errno(sendfile(fd, trial->source, &offset, size));
    expect_result(trial, offset, result < 0 ? 0 : result);
    return result;
}

static long call_splice(Trial *trial, int fd, size_t size) {
    Channel full = open_channel(PIPE);
    MUST(fcntl(full.writer, F_SETPIPE_SZ, SMALL_BYTES));
    expect_result(trial, call_write(trial, full.writer, size), (long)size);
    long result = or_errno(splice(full.reader, NULL, fd, NULL, size, 0));
    close(full.reader);
    close(full.writer);
    return result;
}

/* Starts late, so that the call sleeps; or only after the call, if that is to be interrupted. */
static void drain(Trial *trial) {
    close_end(&trial->channel.writer);
    do
        sleep_ms(10);
    while (is_interrupting(trial->disturbance) && !trial->progress->has_ended);
    long count;
    while ((count = call_read(trial, trial->channel.reader, MB)) > 0) {
        expect_data(trial, (size_t)trial->progress->drained_bytes, (size_t)count);
        trial->progress->drained_bytes += count;
    }
    expect_result(trial, count, trial->kind->channel == PTY ? -EIO : 0);
}

static void send_up_to(Trial *trial, size_t limit) {
    size_t size = pick(trial, limit - limit / 8, limit);
    pid_t reader = start_process();
    if (reader == 0) {
        drain(trial);
        _exit(0);
    }
    long sent = disturbed_call(trial, trial->channel.writer, size);
    if (is_interrupting(trial->disturbance))
        expect(trial, sent > 0 && sent < (long)size, "got %ld, expected a part of %zu", sent, size);
    else
        expect_result(trial, sent, (long)size);
    close_end(&trial->channel.writer);
    finish_process(trial, reader);
    expect_result(trial, trial->progress->drained_bytes, sent);
}

static void run_large(Trial *trial) {
    send_up_to(trial, DATA_BYTES);
}

static void run_small(Trial *trial) {
    send_up_to(trial, SMALL_BYTES);
}

const Case send_cases[] = {
    {"write-pipe", run_large, call_write, PIPE, .sleeps = true},
    {"write-unix", run_large, call_write, UNIX_STREAM, .sleeps = true},
    {"write-tcp", run_large, call_write, TCP, .sleeps = true},
    {"write-pty", run_small, call_write, PTY, .sleeps = true},
    {"writev-pipe", run_large, call_writev, PIPE, .sleeps = true},
    {"writev-unix", run_large, call_writev, UNIX_STREAM, .sleeps = true},
    {"writev-tcp", run_large, call_writev, TCP, .sleeps = true},
    {"writev-pty", run_small, call_writev, PTY, .sleeps = true},
    {"send-unix", run_large, call_send, UNIX_STREAM, .sleeps = true},
    {"send-tcp", run_large, call_send, TCP, .sleeps = true},
    {"sendto-tcp", run_large, call_sendto, TCP, .sleeps = true},
    {"sendmsg-unix", run_large, call_sendmsg, UNIX_STREAM, .sleeps = true},
    {"sendmsg-tcp", run_large, call_sendmsg, TCP, .sleeps = true},
    {"sendmmsg-unix", run_large, call_sendmmsg, UNIX_STREAM, .sleeps = true},
    {"sendmmsg-packets", run_small, call_sendmmsg, UNIX_PACKETS, .sleeps = true},
    {"sendmmsg-tcp", run_large, call_sendmmsg, TCP, .sleeps = true},
    {"sendfile-unix", run_large, call_sendfile, UNIX_STREAM, .sleeps = true},
    {"sendfile-tcp", run_large, call_sendfile, TCP, .sleeps = true},
    {"splice-unix", run_small, call_splice, UNIX_STREAM, .sleeps = true},
    {"splice-tcp", run_small, call_splice, TCP, .sleeps = true},
    {0},
};
