#include "runner/trace/call_shapes.h"

#include <glib.h>
#include <sys/syscall.h>

#include "ubound/backports.h"

/* Older headers lack it. */
enum { EPOLL_PWAIT2 = 441 };

static const UbCallShape shapes[] = {
    {SYS_read, UB_DATA_BUFFER, true, .descriptor = 1, .data = 2, .length = 3},
    {SYS_pread64, UB_DATA_BUFFER, true, .descriptor = 1, .data = 2, .length = 3, .offset = 4},
    {SYS_getdents64, UB_DATA_BUFFER, true, .descriptor = 1, .data = 2, .length = 3},
    {SYS_getrandom, UB_DATA_BUFFER, true, .data = 1, .length = 2},
    {SYS_recvfrom, UB_DATA_BUFFER, true, 1, .data = 2, .length = 3, .message_flags = 4},
    {SYS_write, UB_DATA_BUFFER, .descriptor = 1, .data = 2, .length = 3},
    {SYS_pwrite64, UB_DATA_BUFFER, .descriptor = 1, .data = 2, .length = 3, .offset = 4},
    {SYS_sendto, UB_DATA_BUFFER, .descriptor = 1, .data = 2, .length = 3, .message_flags = 4},

    {SYS_readv, UB_DATA_VECTOR, true, .descriptor = 1, .data = 2, .length = 3},
    {SYS_preadv, UB_DATA_VECTOR, true, .descriptor = 1, .data = 2, .length = 3, .offset = 4},
    {SYS_preadv2, UB_DATA_VECTOR, true, .descriptor = 1, .data = 2, .length = 3, .offset = 4},
    {SYS_writev, UB_DATA_VECTOR, .descriptor = 1, .data = 2, .length = 3},
    {SYS_pwritev, UB_DATA_VECTOR, .descriptor = 1, .data = 2, .length = 3, .offset = 4},
    {SYS_pwritev2, UB_DATA_VECTOR, .descriptor = 1, .data = 2, .length = 3, .offset = 4},

    {SYS_recvmsg, UB_DATA_MESSAGE, true, .descriptor = 1, .data = 2, .message_flags = 3},
    {SYS_sendmsg, UB_DATA_MESSAGE, .descriptor = 1, .data = 2, .message_flags = 3},
    {SYS_recvmmsg, UB_DATA_MESSAGES, true, 1, .data = 2, .length = 3, .message_flags = 4},
    {SYS_sendmmsg, UB_DATA_MESSAGES, .descriptor = 1, .data = 2, .length = 3, .message_flags = 4},

    {SYS_sendfile, UB_DATA_FILE, .descriptor = 1, .data = 2, .length = 4},
    {SYS_splice, UB_DATA_FILE, .descriptor = 3, .data = 1, .length = 5},
    {SYS_copy_file_range, UB_DATA_FILE, .descriptor = 3, .data = 1, .length = 5},

    {SYS_io_getevents, UB_DATA_EVENTS, .data = 4, .length = 2, .timespec = 5},
    {SYS_io_pgetevents, UB_DATA_EVENTS, .data = 4, .length = 2, .timespec = 5},
    {SYS_io_uring_enter, UB_DATA_RING, .length = 2},

    {SYS_accept, .reads = true, .descriptor = 1},
    {SYS_accept4, .reads = true, .descriptor = 1},
    {SYS_connect, .descriptor = 1},
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, .milliseconds = 4},
#endif
    {SYS_epoll_pwait, .milliseconds = 4},
    {EPOLL_PWAIT2, .timespec = 4},
    {SYS_rt_sigtimedwait, .timespec = 3},
    {SYS_semtimedop, .timespec = 4},
    {.number = SYS_semop},
};

const UbCallShape *ub_call_shape(long number) {
    static const UbCallShape other = {.number = -1};
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (shapes[i].number == number)
            return &shapes[i];
    return &other;
}

bool ub_call_can_be_cut(long number) {
    return ub_call_shape(number)->number >= 0;
}
