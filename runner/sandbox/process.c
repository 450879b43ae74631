#include "runner/sandbox/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ubound/backports.h"

/* Far from where Linux, or a sanitizer, puts anything. */
static const uint64_t first_address = 0x3e0000000000;
enum { MAX_SANDBOXES = 1024, SPACING = 1 << 26 };

/* A twin or scout that never ends takes a core for this long. */
enum { PATIENCE_MILLISECONDS = 250 };

static UbGuestMemory *map_memory(void) {
    void *memory = MAP_FAILED;
    errno = EEXIST;
    for (uint64_t i = 0; i < MAX_SANDBOXES && memory == MAP_FAILED && errno == EEXIST; i++)
        memory = mmap(GSIZE_TO_POINTER(first_address + i * SPACING), sizeof(UbGuestMemory),
                      PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void fill_memory(UbGuestMemory *memory) {
    enum { LARGEST_PIECE_WORDS = 1024 };
    const struct {
        int cell;
        uint64_t value;
    } values[] = {
        {GUEST_SELF, (uint64_t)memory->cells},
        {GUEST_DISPATCHER, ub_guest_address(memory, ub_guest_dispatcher)},
        {GUEST_STOP, ub_guest_address(memory, ub_guest_stop)},
        {GUEST_STACK, (uint64_t)memory->stack + sizeof memory->stack},
        {GUEST_LOG_END, (uint64_t)&memory->log[G_N_ELEMENTS(memory->log) - LARGEST_PIECE_WORDS]},
        {GUEST_MEMORY_FILE, UB_GUEST_MEMORY_FILE},
        {GUEST_CHANNEL_FILE, UB_GUEST_CHANNEL_FILE},
        {GUEST_COMMANDS, (uint64_t)memory->commands},
        {GUEST_RANGES, (uint64_t)memory->ranges},
        {GUEST_PAGES, (uint64_t)memory->pages},
        {GUEST_POOL, (uint64_t)memory->pool},
        {GUEST_TABLE, (uint64_t)memory->table},
    };
    memcpy(memory->code, ub_guest_code, (size_t)(ub_guest_code_end - ub_guest_code));
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        *ub_guest_cell(memory, values[i].cell) = values[i].value;
}

static bool take_signals(UbGuestMemory *memory) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    uint64_t code = (uint64_t)memory->code;
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGALRM);
    bool are_taken = ub_guest_take_signal(SIGALRM, code, ub_guest_on_tick);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        sigdelset(&blocked, faults[i]);
        are_taken &= ub_guest_take_signal(faults[i], code, ub_guest_on_fault);
    }
    stack_t stack = {.ss_sp = memory->signal_stack, .ss_size = sizeof memory->signal_stack};
    return are_taken && sigaltstack(&stack, NULL) == 0 &&
           sigprocmask(SIG_SETMASK, &blocked, NULL) == 0;
}

/* Under Yama only an ancestor of the program may open its memory, which the guest is not. */
static int open_for_reading(int program_memory) {
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", program_memory);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* The guest gets no other file. */
static bool keep_own_files(int channel, int program_memory) {
    int readable = fcntl(program_memory, F_DUPFD, UB_GUEST_FILES);
    channel = fcntl(channel, F_DUPFD, UB_GUEST_FILES);
    if (dup2(channel, UB_GUEST_CHANNEL_FILE) < 0 || dup2(readable, UB_GUEST_MEMORY_FILE) < 0)
        return false;
    ub_close_from(UB_GUEST_FILES);
    return true;
}

static G_GNUC_NORETURN void become_guest(UbGuestMemory *memory, int channel, int program_memory) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && keep_own_files(channel, program_memory) &&
        take_signals(memory) && prctl(PR_SET_DUMPABLE, 0) == 0 &&
        ub_guest_confine((uint64_t)memory->code)) {
        void (*start)(void *) = GSIZE_TO_POINTER(ub_guest_address(memory, ub_guest_start));
        start(memory->cells);
    }
    _exit(errno);
}

static bool fail_to_start(int cause, GError **error) {
    ub_refuse(error, UB_REASON_NO_SANDBOX);
    g_prefix_error(error, "%s; ", g_strerror(cause));
    return false;
}

bool ub_guest_process_start(UbGuestProcess *guest, int program_memory, GError **error) {
    int ends[2];
    *guest = (UbGuestProcess){.memory = map_memory(), .channel = -1};
    if (!guest->memory || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(errno, error);
    fill_memory(guest->memory);
    guest->channel = ends[0];
    int readable = open_for_reading(program_memory);
    guest->pid = readable < 0 ? -1 : fork();
    if (guest->pid == 0)
        become_guest(guest->memory, ends[1], readable);
    int cause = errno;
    close(readable);
    close(ends[1]);
    if (guest->pid < 0)
        return fail_to_start(cause, error);
    if (ub_guest_process_request(guest))
        return true;
    return fail_to_start(WIFEXITED(guest->wait_status) ? WEXITSTATUS(guest->wait_status) : ETIME,
                         error);
}

static void reap(UbGuestProcess *guest) {
    if (guest->pid > 0) {
        kill(guest->pid, SIGKILL);
        waitpid(guest->pid, &guest->wait_status, 0);
    }
    guest->pid = 0;
}

void ub_guest_process_end(UbGuestProcess *guest) {
    reap(guest);
    if (guest->channel >= 0)
        close(guest->channel);
    if (guest->memory)
        munmap(guest->memory, sizeof *guest->memory);
}

bool ub_guest_process_request(UbGuestProcess *guest) {
    char byte = 0;
    struct pollfd reply = {guest->channel, POLLIN, 0};
    bool is_answered = send(guest->channel, &byte, 1, MSG_NOSIGNAL) == 1 &&
                       TEMP_FAILURE_RETRY(poll(&reply, 1, PATIENCE_MILLISECONDS)) == 1 &&
                       read(guest->channel, &byte, 1) == 1;
    if (!is_answered)
        reap(guest);
    return is_answered;
}
