#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "runner/trace/call_shapes.h"
#include "runner/trace/memory.h"

/* The kernel's own errors, from ERESTARTSYS to ERESTART_RESTARTBLOCK, and its MAX_RW_COUNT. */
enum { FIRST_RESTART = 512, LAST_RESTART = 516, LONGEST_TRANSFER = 0x7ffff000 };

/* As in linux/io_uring.h. */
enum { RING_WAITS = 1, RING_HAS_OPTIONS = 8, RING_OTHER_TIMEOUT = 32 | 64, RING_OPTION_WORDS = 3 };
enum { RING_FLAGS = 4, RING_OPTIONS = 5, SPLICE_FLAGS = 6, MOST_EVENTS = 3 };

enum { TIMEOUT_WORD = 0, POLL_WORD = 0, ELEMENT_WORD = 0, HEADER_WORD = 2, THOUSAND = 1000 };

static uint64_t *argument(UbSystemCall *call, int number) {
    return &call->arguments[number - 1];
}

static uint64_t own_argument(const UbThreadState *state, int number) {
    return number ? ub_thread_call(state).arguments[number - 1] : 0;
}

static uint64_t scratch_word(const UbCutCall *cut, int word) {
    return ub_stub_scratch(&cut->state) + (uint64_t)word * sizeof(uint64_t);
}

static uint64_t count_so_far(const UbCutCall *cut) {
    return (uint64_t)MAX(ub_thread_call_result(&cut->state), 0);
}

bool ub_is_restart(int64_t result) {
    return result <= -FIRST_RESTART && result >= -LAST_RESTART;
}

static bool is_interruption(int64_t result) {
    return result == -EINTR || ub_is_restart(result);
}

bool ub_call_may_be_cut(const UbThreadState *state) {
    long number = ub_thread_system_call(state);
    const UbCallShape *shape = ub_call_shape(number);
    int64_t result = ub_thread_call_result(state);
    /* An interrupted close has released its descriptor all the same. */
    if (number < 0 || number == SYS_close)
        return false;
    /* A restart would renew a terminal's timeout, or that of io_pgetevents. */
    if (is_interruption(result))
        return result == -EINTR || number == SYS_read || number == SYS_readv || shape->timespec;
    if (shape->kind == UB_DATA_RING)
        return result >= 0 && (own_argument(state, RING_FLAGS) & RING_WAITS);
    if (shape->kind == UB_DATA_BUFFER || shape->kind == UB_DATA_FILE ||
        shape->kind == UB_DATA_EVENTS)
        return result > 0 && (uint64_t)result < own_argument(state, shape->length);
    return result > 0 && shape->kind != UB_DATA_NONE;
}

/* False where the ring has no timeout that counts from the call. */
static bool read_ring_options(const UbCutCall *cut, uint64_t options[RING_OPTION_WORDS]) {
    uint64_t flags = own_argument(&cut->state, RING_FLAGS);
    return cut->shape->kind == UB_DATA_RING && (flags & RING_HAS_OPTIONS) &&
           !(flags & RING_OTHER_TIMEOUT) &&
           ub_peek(cut->tid, own_argument(&cut->state, RING_OPTIONS), options,
                   RING_OPTION_WORDS * sizeof *options);
}

/* In microseconds; 0 for none. */
static int64_t timeout_of(const UbCutCall *cut) {
    uint64_t options[RING_OPTION_WORDS];
    uint64_t address = read_ring_options(cut, options)
                           ? options[RING_OPTION_WORDS - 1]
                           : own_argument(&cut->state, cut->shape->timespec);
    struct timespec time;
    if (address && ub_peek(cut->tid, address, &time, sizeof time))
        return time.tv_sec > G_MAXINT
                   ? 0
                   : time.tv_sec * G_USEC_PER_SEC + (time.tv_nsec + THOUSAND - 1) / THOUSAND;
    if (cut->shape->milliseconds)
        return (int64_t)MAX((int)own_argument(&cut->state, cut->shape->milliseconds), 0) * THOUSAND;
    return count_so_far(cut) > 0 || cut->patience.times_first_byte ? cut->patience.timeout : 0;
}

static int64_t time_left(const UbCutCall *cut) {
    return MAX(cut->deadline - g_get_monotonic_time(), 0);
}

UbCutFinding ub_examine_call(pid_t tid, const UbThreadState *state, int64_t start, UbCutCall *cut) {
    const UbCallShape *shape = ub_call_shape(ub_thread_system_call(state));
    *cut = (UbCutCall){tid, *state, shape, .patience.least_bytes = UINT64_MAX};
    UbTransfer transfer = {(int)own_argument(state, shape->descriptor), shape->reads,
                           (int)own_argument(state, shape->message_flags)};
    if (!ub_thread_used_native_call(tid, state))
        return UB_NOT_CUT;
    if (shape->descriptor && !ub_find_patience(tid, state, transfer, &cut->patience))
        return UB_CUT_UNKNOWN;
    int64_t timeout = timeout_of(cut), result = ub_thread_call_result(state);
    cut->deadline = timeout > 0 ? start + timeout : 0;
    /* It has not timed out, so it cannot be as old as that. */
    if (timeout > 0 && result < 0 && time_left(cut) == 0)
        cut->deadline = g_get_monotonic_time() + timeout;
    return result >= 0 || result == -EINTR || timeout > 0 ? UB_CUT : UB_NOT_CUT;
}

/* Of that many elements, what follows the bytes that are done: whole elements, or else the end of
 * one, in the scratch words. Its length is 0 if nothing is left. */
static struct iovec rest_of_vector(const UbCutCall *cut, uint64_t address, uint64_t count,
                                   uint64_t done, UbStubCall *next) {
    g_autofree struct iovec *elements = g_new(struct iovec, MIN(count, IOV_MAX) + 1);
    uint64_t first = 0, wanted = cut->patience.least_bytes - done;
    if (done >= cut->patience.least_bytes || count > IOV_MAX ||
        !ub_peek(cut->tid, address, elements, count * sizeof *elements))
        return (struct iovec){0};
    while (first < count && done >= elements[first].iov_len)
        done -= elements[first++].iov_len;
    if (first == count || (done == 0 && cut->patience.least_bytes == UINT64_MAX))
        return (struct iovec){GSIZE_TO_POINTER(address + first * sizeof *elements), count - first};
    next->scratch[ELEMENT_WORD] = (uint64_t)elements[first].iov_base + done;
    next->scratch[ELEMENT_WORD + 1] = MIN(elements[first].iov_len - done, wanted);
    return (struct iovec){GSIZE_TO_POINTER(scratch_word(cut, ELEMENT_WORD)), 1};
}

/* The name and the control data went with the first part. A receiver that takes control data gets a
 * part natively too, wherever some arrives. */
static bool rest_of_message(const UbCutCall *cut, uint64_t address, uint64_t done,
                            UbStubCall *next) {
    struct msghdr header;
    if (!ub_peek(cut->tid, address, &header, sizeof header) ||
        (cut->shape->reads && header.msg_controllen > 0))
        return false;
    struct iovec rest =
        rest_of_vector(cut, (uint64_t)header.msg_iov, header.msg_iovlen, done, next);
    header = (struct msghdr){.msg_iov = rest.iov_base, .msg_iovlen = rest.iov_len};
    memcpy(next->scratch + HEADER_WORD, &header, sizeof header);
    next->call = (UbSystemCall){
        cut->shape->reads ? SYS_recvmsg : SYS_sendmsg,
        {own_argument(&cut->state, cut->shape->descriptor), scratch_word(cut, HEADER_WORD),
         own_argument(&cut->state, cut->shape->message_flags) & ~MSG_FASTOPEN}};
    return rest.iov_len > 0;
}

static bool rest_of_messages(UbCutCall *cut, uint64_t done, UbStubCall *next) {
    uint64_t last =
        own_argument(&cut->state, cut->shape->data) + (done - 1) * sizeof(struct mmsghdr);
    uint64_t flags = own_argument(&cut->state, cut->shape->message_flags);
    uint64_t count = MIN((uint32_t)own_argument(&cut->state, cut->shape->length), IOV_MAX);
    struct mmsghdr message;
    UbStubCall part = {.use = UB_RESULT_STAYS};
    if (!cut->patience.is_socket || (flags & MSG_WAITFORONE) ||
        !ub_peek(cut->tid, last, &message, sizeof message))
        return false;
    if (message.msg_len > 0 && rest_of_message(cut, last, message.msg_len, &part)) {
        cut->last_length = last + offsetof(struct mmsghdr, msg_len);
        *next = part;
        return true;
    }
    *argument(&next->call, cut->shape->data) = last + sizeof message;
    *argument(&next->call, cut->shape->length) = count - done;
    return done < count;
}

/* Into a pipe these move what fits, and out of one what it holds. */
static bool rest_of_file(const UbCutCall *cut, UbStubCall *next) {
    mode_t source = ub_descriptor_mode(cut->tid, (int)own_argument(&cut->state, cut->shape->data));
    if (cut->shape->number == SYS_splice)
        *argument(&next->call, SPLICE_FLAGS) |= SPLICE_F_NONBLOCK;
    return !cut->patience.is_pipe && !S_ISSOCK(source);
}

static bool shorten(const UbCutCall *cut, uint64_t done, uint64_t unit, UbStubCall *next) {
    uint64_t *length = argument(&next->call, cut->shape->length);
    uint64_t wanted = MIN(MIN(*length, cut->patience.least_bytes), LONGEST_TRANSFER);
    *argument(&next->call, cut->shape->data) += done * unit;
    *length = wanted - done;
    return done < wanted;
}

static bool leave_out_done(UbCutCall *cut, uint64_t done, UbStubCall *next) {
    const UbCallShape *shape = cut->shape;
    UbSystemCall *call = &next->call;
    if (shape->offset && (int64_t)*argument(call, shape->offset) >= 0)
        *argument(call, shape->offset) += done;
    if (shape->message_flags)
        *argument(call, shape->message_flags) &= ~(uint64_t)MSG_FASTOPEN;
    switch (shape->kind) {
    case UB_DATA_BUFFER:
        return shorten(cut, done, 1, next);
    case UB_DATA_FILE:
        return shorten(cut, done, 0, next) && rest_of_file(cut, next);
    case UB_DATA_EVENTS:
        *argument(call, MOST_EVENTS) -= done;
        return shorten(cut, done, sizeof(struct io_event), next);
    case UB_DATA_VECTOR: {
        struct iovec rest = rest_of_vector(cut, *argument(call, shape->data),
                                           *argument(call, shape->length), done, next);
        *argument(call, shape->data) = (uint64_t)rest.iov_base;
        *argument(call, shape->length) = rest.iov_len;
        return rest.iov_len > 0 && done < LONGEST_TRANSFER;
    }
    case UB_DATA_MESSAGE:
        return rest_of_message(cut, *argument(call, shape->data), done, next);
    case UB_DATA_MESSAGES:
        return rest_of_messages(cut, done, next);
    case UB_DATA_RING:
        next->use = UB_RESULT_STAYS;
        *argument(call, shape->length) = 0;
        return done == (uint32_t)own_argument(&cut->state, shape->length);
    default:
        return false;
    }
}

static int milliseconds_left(const UbCutCall *cut) {
    return (int)MIN((time_left(cut) + THOUSAND - 1) / THOUSAND, G_MAXINT);
}

static void shorten_timeout(const UbCutCall *cut, UbStubCall *next) {
    uint64_t *options = next->scratch + HEADER_WORD, left = (uint64_t)time_left(cut);
    next->scratch[TIMEOUT_WORD] = left / G_USEC_PER_SEC;
    next->scratch[TIMEOUT_WORD + 1] = left % G_USEC_PER_SEC * THOUSAND;
    if (read_ring_options(cut, options)) {
        options[RING_OPTION_WORDS - 1] = scratch_word(cut, TIMEOUT_WORD);
        *argument(&next->call, RING_OPTIONS) = scratch_word(cut, HEADER_WORD);
    } else if (cut->shape->timespec) {
        *argument(&next->call, cut->shape->timespec) = scratch_word(cut, TIMEOUT_WORD);
    } else {
        *argument(&next->call, cut->shape->milliseconds) = (uint64_t)milliseconds_left(cut);
    }
}

/* A descriptor's timeout cannot be shortened, so the time that is left is spent in poll. */
static UbStubCall await_descriptor(const UbCutCall *cut) {
#ifdef SYS_poll
    UbStubCall wait = {
        .call = {SYS_poll, {scratch_word(cut, POLL_WORD), 1, (uint64_t)milliseconds_left(cut)}}};
#else
    UbStubCall wait = {
        .call = {SYS_ppoll, {scratch_word(cut, POLL_WORD), 1, scratch_word(cut, HEADER_WORD)}},
        .scratch[HEADER_WORD] = (uint64_t)time_left(cut) / G_USEC_PER_SEC,
        (uint64_t)time_left(cut) % G_USEC_PER_SEC * THOUSAND};
#endif
    wait.use = count_so_far(cut) > 0 ? UB_RESULT_STAYS : UB_CALL_IS_REPEATED;
    struct pollfd polled = {(int)own_argument(&cut->state, cut->shape->descriptor),
                            cut->shape->reads ? POLLIN : POLLOUT, 0};
    memcpy(wait.scratch + POLL_WORD, &polled, sizeof polled);
    return wait;
}

bool ub_cut_call_next(UbCutCall *cut, UbStubCall *next) {
    uint64_t done = count_so_far(cut);
    bool peeks = own_argument(&cut->state, cut->shape->message_flags) & MSG_PEEK;
    UbStubCall again = {ub_thread_call(&cut->state), .use = UB_RESULT_IS_REPLACED};
    *next = (UbStubCall){again.call, .use = UB_RESULT_GROWS};
    cut->last_length = 0;
    if (done > 0 && !leave_out_done(cut, done, next))
        return false;
    if (done == 0 || peeks)
        *next = again;
    cut->is_polling = cut->deadline && cut->shape->descriptor && !cut->has_polled;
    if (cut->is_polling)
        *next = await_descriptor(cut);
    else if (cut->deadline && !cut->shape->descriptor)
        shorten_timeout(cut, next);
    return true;
}

static bool end_with(UbCutCall *cut, int64_t result) {
    if (count_so_far(cut) == 0)
        ub_thread_set_call_result(&cut->state, result);
    return false;
}

static bool lengthen_last_message(const UbCutCall *cut, uint32_t more) {
    uint32_t length = 0;
    bool is_read = ub_peek(cut->tid, cut->last_length, &length, sizeof length);
    length += more;
    return is_read && ub_poke(cut->tid, cut->last_length, &length, sizeof length);
}

/* Natively the call would have returned its part, and left this signal to the next one. */
static int signal_of_failure(const UbCutCall *cut, int64_t result) {
    bool is_quiet = own_argument(&cut->state, cut->shape->message_flags) & MSG_NOSIGNAL;
    if (result == -EPIPE && cut->patience.is_socket && !is_quiet)
        return SIGPIPE;
    return result == -EFBIG ? SIGXFSZ : 0;
}

bool ub_cut_call_advance(UbCutCall *cut, int64_t result, bool is_disturbed) {
    bool connects = cut->shape->number == SYS_connect;
    int64_t done = (int64_t)count_so_far(cut);
    cut->has_polled = cut->is_polling && !is_interruption(result);
    /* A ring that holds any completion hides that its wait was cut. */
    if (is_interruption(result) ||
        (cut->shape->kind == UB_DATA_RING && result == 0 && is_disturbed))
        return true;
    if (cut->is_polling)
        return result != 0 || end_with(cut, connects                  ? -EINPROGRESS
                                            : cut->patience.is_socket ? -EAGAIN
                                                                      : 0);
    cut->own_signal = done > 0 ? signal_of_failure(cut, result) : 0;
    if (result <= 0 || cut->shape->kind == UB_DATA_NONE)
        return end_with(cut, connects && result == -EALREADY ? -EINPROGRESS : result);
    if (cut->last_length)
        return lengthen_last_message(cut, (uint32_t)result);
    if (own_argument(&cut->state, cut->shape->message_flags) & MSG_PEEK) {
        ub_thread_set_call_result(&cut->state, result);
        return result > done;
    }
    ub_thread_set_call_result(&cut->state, done + result);
    /* A send's timeout runs anew with each part on some sockets, as a terminal's does. */
    if (cut->deadline && cut->shape->descriptor &&
        !(cut->patience.is_socket && cut->shape->reads) && time_left(cut) > 0)
        cut->deadline = g_get_monotonic_time() + cut->patience.timeout;
    return ub_call_may_be_cut(&cut->state);
}
