/* Calls whose short count is natural. A tracer that tries to complete one blocks, or changes its
 * result. Each is repeated where it can be, so that a signal is likely to meet one. */
#include "blocking.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define REPEAT_SECONDS 0.03

static long call_send_now(Trial *trial, int fd, size_t size) {
    return or_errno(send(fd, trial->data, size, MSG_DONTWAIT));
}

static long call_write_now(Trial *trial, int fd, size_t size) {
    MUST(fcntl(fd, F_SETFL, O_NONBLOCK));
    return call_write(trial, fd, size);
}

static long call_vmsplice(Trial *trial, int fd, size_t size) {
    return or_errno(vmsplice(fd, &(struct iovec){(void *)trial->data, size}, 1, 0));
}

static long call_splice(Trial *trial, int fd, size_t size) {
    return or_errno(splice(trial->source, &(off64_t){0}, fd, NULL, size, 0));
}

static long call_sendfile(Trial *trial, int fd, size_t size) {
    return or_errno(sendfile(fd, trial->source, &(off_t){0}, size));
}

static void run_less_data(Trial *trial) {
    begin_call(trial);
    do {
        size_t size = pick(trial, 1, 4000);
        preload(trial, size);
        expect_result(trial, trial->kind->call(trial, trial->channel.reader, MB), (long)size);
        expect_data(trial, 0, size);
    } while (now() < trial->began + REPEAT_SECONDS);
    end_call(trial);
}

static void take_back(Trial *trial, long size) {
    for (long offset = 0; offset < size;) {
        long count = call_read(trial, trial->channel.reader, MB);
        expect(trial, count > 0 && offset + count <= size, "read %ld after %ld of %ld bytes", count,
               offset, size);
        expect_data(trial, (size_t)offset, (size_t)count);
        offset += count;
    }
}

static void run_less_room(Trial *trial) {
    int writer = trial->channel.writer;
    begin_call(trial);
    do {
        /* TCP frees its buffer only when the acknowledgement comes. */
        MUST(poll(&(struct pollfd){.fd = writer, .events = POLLOUT}, 1, -1));
        long sent = trial->kind->call(trial, writer, DATA_BYTES);
        if (trial->kind->channel == PIPE)
            expect_result(trial, sent, MUST(fcntl(writer, F_GETPIPE_SZ)));
        expect(trial, sent > 0 && sent < DATA_BYTES, "got %ld, expected a short count", sent);
        take_back(trial, sent);
    } while (now() < trial->began + REPEAT_SECONDS);
    end_call(trial);
}

static void run_closing_reader(Trial *trial) {
    pid_t reader = start_process();
    if (reader == 0) {
        MUST(poll(&(struct pollfd){.fd = trial->channel.reader, .events = POLLIN}, 1, -1));
        sleep_ms(20);
        _exit(0);
    }
    close_end(&trial->channel.reader);
    long sent = disturbed_call(trial, trial->channel.writer, DATA_BYTES);
    expect(trial, sent > 0 && sent < DATA_BYTES, "got %ld, expected a short count", sent);
    finish_process(trial, reader);
    expect_result(trial, call_write(trial, trial->channel.writer, 1), -EPIPE);
}

/* SIGXFSZ keeps its default action, so one more write at the limit would end the program. */
static void run_size_limit(Trial *trial) {
    struct rlimit before;
    size_t limit = pick(trial, DATA_BYTES / 2, DATA_BYTES - 1);
    MUST(getrlimit(RLIMIT_FSIZE, &before));
    begin_call(trial);
    do {
        int file = (int)MUST(memfd_create("limited", 0));
        MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, before.rlim_max}));
        long written = call_write(trial, file, DATA_BYTES);
        MUST(setrlimit(RLIMIT_FSIZE, &before));
        expect_result(trial, written, (long)limit);
        expect_result(trial, or_errno(pread(file, trial->buffer, DATA_BYTES, 0)), (long)limit);
        expect_data(trial, 0, limit);
        close(file);
    } while (now() < trial->began + REPEAT_SECONDS);
    end_call(trial);
}

const Case short_cases[] = {
    {"short-read-pipe", run_less_data, call_read, .channel = PIPE},
    {"short-readv-unix", run_less_data, call_readv, .channel = UNIX_STREAM},
    {"short-recv-tcp", run_less_data, call_recv, .channel = TCP},
    {"nonblock-pipe", run_less_room, call_write_now, .channel = PIPE},
    {"nonblock-tcp", run_less_room, call_write_now, .channel = TCP},
    {"dontwait-unix", run_less_room, call_send_now, .channel = UNIX_STREAM},
    {"vmsplice-pipe", run_less_room, call_vmsplice, .channel = PIPE},
    {"splice-pipe", run_less_room, call_splice, .channel = PIPE},
    {"sendfile-pipe", run_less_room, call_sendfile, .channel = PIPE},
    {"closing-reader-pipe", run_closing_reader, call_write, .channel = PIPE},
    {"closing-reader-unix", run_closing_reader, call_write, .channel = UNIX_STREAM},
    {"file-size-limit", .run = run_size_limit},
    {0},
};
