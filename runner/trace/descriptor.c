#include "runner/trace/descriptor.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "runner/trace/proc.h"

typedef struct {
    pid_t tid;
    const UbThreadState *state;
    int number;
    bool is_overtaken;
} Asker;

/* Leaves the answer as it is where there is none. */
static void ask(Asker *asker, UbStubCall *call, void *answer, size_t size) {
    int64_t result = -1;
    if (asker->is_overtaken || ub_proc_has_own_filter(asker->tid))
        return;
    call->use = ub_thread_call_result(asker->state) < 0 ? UB_CALL_IS_REPEATED : UB_RESULT_STAYS;
    asker->is_overtaken =
        ub_call_in_thread(asker->tid, asker->state, call, &result) == UB_CALL_OVERTAKEN;
    if (result == 0)
        memcpy(answer, call->scratch, size);
}

static void ask_socket(Asker *asker, int option, void *answer, size_t size) {
    enum { SIZE_WORD = UB_SCRATCH_WORDS - 1 };
    uint64_t scratch = ub_stub_scratch(asker->state);
    UbStubCall call = {{SYS_getsockopt,
                        {(uint64_t)asker->number, SOL_SOCKET, (uint64_t)option, scratch,
                         scratch + SIZE_WORD * sizeof(uint64_t)}},
                       .scratch[SIZE_WORD] = size};
    ask(asker, &call, answer, size);
}

static UbPatience of_socket(Asker *asker, UbTransfer transfer) {
    UbPatience patience = {UINT64_MAX, .times_first_byte = true, .is_socket = true};
    struct timeval timeout = {0};
    ask_socket(asker, transfer.reads ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout, sizeof timeout);
    patience.timeout = timeout.tv_sec * G_USEC_PER_SEC + timeout.tv_usec;
    if (!transfer.reads)
        return patience;
    int low_mark = 1, type = SOCK_STREAM;
    if (!(transfer.flags & MSG_WAITALL)) {
        ask_socket(asker, SO_RCVLOWAT, &low_mark, sizeof low_mark);
        patience.least_bytes = (uint64_t)low_mark;
    }
    if (patience.least_bytes > 1)
        ask_socket(asker, SO_TYPE, &type, sizeof type);
    if (type != SOCK_STREAM)
        patience.least_bytes = 0;
    return patience;
}

/* See VMIN and VTIME in termios(3). */
static UbPatience of_terminal(Asker *asker) {
    struct termios settings = {.c_lflag = ICANON};
    UbStubCall call = {
        .call = {SYS_ioctl, {(uint64_t)asker->number, TCGETS, ub_stub_scratch(asker->state)}}};
    ask(asker, &call, &settings, sizeof settings);
    if (settings.c_lflag & ICANON)
        return (UbPatience){0};
    return (UbPatience){settings.c_cc[VMIN], (int64_t)settings.c_cc[VTIME] * G_USEC_PER_SEC / 10,
                        .times_first_byte = settings.c_cc[VMIN] == 0};
}

static struct stat status_of(pid_t tid, int number) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, number);
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

mode_t ub_descriptor_mode(pid_t tid, int number) {
    return status_of(tid, number).st_mode;
}

/* A file without blocks is one of the kernel's own, which give what they have or wait for news. */
static bool never_waits(const struct stat *status, bool reads) {
    enum { KMSG_MINOR = 11 };
    if (S_ISCHR(status->st_mode))
        return major(status->st_rdev) == MEM_MAJOR && minor(status->st_rdev) != KMSG_MINOR;
    if (S_ISREG(status->st_mode))
        return status->st_blocks > 0 || (!reads && status->st_size > 0);
    return S_ISDIR(status->st_mode);
}

bool ub_find_patience(pid_t tid, const UbThreadState *state, UbTransfer transfer,
                      UbPatience *patience) {
    struct stat status = status_of(tid, transfer.number);
    Asker asker = {tid, state, transfer.number, false};
    *patience = (UbPatience){.is_pipe = S_ISFIFO(status.st_mode)};
    if (never_waits(&status, transfer.reads))
        patience->least_bytes = UINT64_MAX;
    else if ((transfer.flags & MSG_DONTWAIT) ||
             (ub_proc_descriptor_flags(tid, transfer.number) & O_NONBLOCK))
        return true;
    else if (S_ISSOCK(status.st_mode))
        *patience = of_socket(&asker, transfer);
    else if (S_ISCHR(status.st_mode) && transfer.reads)
        *patience = of_terminal(&asker);
    else if (S_ISCHR(status.st_mode) || patience->is_pipe)
        patience->least_bytes = transfer.reads ? 0 : UINT64_MAX;
    return !asker.is_overtaken;
}
