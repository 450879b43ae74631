/* Waits for the completions of Linux AIO and io_uring.
 *
 * Contexts and rings last until the program ends. Destroying a context is slow, and closing a ring
 * makes the kernel interrupt whichever call the thread makes a little later. */
#include "blocking.h"

#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { REQUESTS = 4, STEP_NANOSECONDS = 10000000 };

static int start_timer(long steps) {
    int timer = (int)MUST(timerfd_create(CLOCK_MONOTONIC, 0));
    struct itimerspec expiry = {.it_value = {0, 1 + steps * STEP_NANOSECONDS}};
    MUST(timerfd_settime(timer, 0, &expiry, NULL));
    return timer;
}

static aio_context_t open_context(Trial *trial) {
    aio_context_t context = 0;
    long result = or_errno(syscall(SYS_io_setup, REQUESTS, &context));
    trial->is_unavailable = result == -ENOSYS || result == -EPERM;
    if (!trial->is_unavailable)
        expect_result(trial, result, 0);
    return context;
}

static long call_idle_context(Trial *trial, int fd, size_t milliseconds) {
    (void)fd;
    struct timespec timeout = {(long)milliseconds / 1000, (long)milliseconds % 1000 * 1000000};
    struct io_event event;
    return or_errno(syscall(SYS_io_getevents, open_context(trial), 1, 1, &event, &timeout));
}

/* Polls timers that expire one after another, and waits for all of them in one call. */
static void run_aio_completions(Trial *trial) {
    aio_context_t context = open_context(trial);
    if (trial->is_unavailable)
        return;
    struct iocb requests[REQUESTS];
    struct io_event events[REQUESTS];
    for (long i = 0; i < REQUESTS; i++) {
        requests[i] = (struct iocb){.aio_data = 1U << i,
                                    .aio_lio_opcode = IOCB_CMD_POLL,
                                    .aio_fildes = (uint32_t)start_timer(i),
                                    .aio_buf = POLLIN};
        MUST(syscall(SYS_io_submit, context, 1, &(struct iocb *){&requests[i]}));
    }
    begin_call(trial);
    long count = or_errno(syscall(SYS_io_getevents, context, REQUESTS, REQUESTS, events, NULL));
    end_call(trial);
    expect_result(trial, count, REQUESTS);
    long completed = 0;
    for (long i = 0; i < REQUESTS; i++) {
        expect_result(trial, events[i].res, POLLIN);
        completed |= (long)events[i].data;
        close((int)requests[i].aio_fildes);
    }
    expect_result(trial, completed, (1 << REQUESTS) - 1);
}

static int open_ring(Trial *trial, struct io_uring_params *layout) {
    *layout = (struct io_uring_params){0};
    int ring = (int)syscall(SYS_io_uring_setup, REQUESTS, layout);
    trial->is_unavailable = ring < 0 || !(layout->features & IORING_FEAT_EXT_ARG);
    return ring;
}

static long call_idle_ring(Trial *trial, int fd, size_t milliseconds) {
    (void)fd;
    struct io_uring_params layout;
    struct __kernel_timespec timeout = {(long)milliseconds / 1000,
                                        (long)milliseconds % 1000 * 1000000};
    struct io_uring_getevents_arg wait = {.ts = (uintptr_t)&timeout};
    return or_errno(syscall(SYS_io_uring_enter, open_ring(trial, &layout), 0, 1,
                            IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &wait, sizeof wait));
}

static void *map_ring(int ring, size_t size, off_t part) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
    must(memory == MAP_FAILED ? -1 : 0, "mmap of a ring");
    return memory;
}

/* An interrupted call still returns the number submitted, so the completions tell. */
static void run_ring_completions(Trial *trial) {
    struct io_uring_params layout;
    int ring = open_ring(trial, &layout);
    if (trial->is_unavailable)
        return;
    char *queues = map_ring(ring, layout.sq_off.array + REQUESTS * sizeof(uint32_t),
                            (off_t)IORING_OFF_SQ_RING);
    struct io_uring_sqe *requests = map_ring(ring, REQUESTS * sizeof *requests, IORING_OFF_SQES);
    for (uint32_t i = 0; i < REQUESTS; i++) {
        requests[i] = (struct io_uring_sqe){
            .opcode = IORING_OP_POLL_ADD, .fd = start_timer(i), .poll_events = POLLIN};
        ((uint32_t *)(queues + layout.sq_off.array))[i] = i;
    }
    *(atomic_uint *)(queues + layout.sq_off.tail) = REQUESTS;
    begin_call(trial);
    long submitted = or_errno(
        syscall(SYS_io_uring_enter, ring, REQUESTS, REQUESTS, IORING_ENTER_GETEVENTS, NULL, 0L));
    long completed = *(atomic_uint *)(queues + layout.cq_off.tail);
    end_call(trial);
    expect_result(trial, submitted, REQUESTS);
    expect(trial, completed == REQUESTS, "it returned after %ld of %d completions", completed,
           REQUESTS);
    for (size_t i = 0; i < REQUESTS; i++) {
        expect_result(trial, ((struct io_uring_cqe *)(queues + layout.cq_off.cqes))[i].res, POLLIN);
        close(requests[i].fd);
    }
}

const Case async_cases[] = {
    {"io_getevents", .run = run_aio_completions},
    {"io_getevents-timeout", run_wait, call_idle_context, .sleeps = true},
    {"io_uring_enter", .run = run_ring_completions},
    {"io_uring_enter-timeout", run_wait, call_idle_ring, .sleeps = true, .on_timeout = -ETIME},
    {0},
};
