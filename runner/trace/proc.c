#include "runner/trace/proc.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <unistd.h>

#include "ubound/backports.h"

enum { PATH_SIZE = 64, START_SIZE = 1024, DECIMAL = 10 };

/* These files are read for every sample, so nothing is allocated. */
static void read_and_close(int file, char text[START_SIZE]) {
    ssize_t size = 0;
    if (file >= 0) {
        size = read(file, text, START_SIZE - 1);
        close(file);
    }
    text[MAX(size, 0)] = '\0';
}

static int open_thread_file(pid_t tid, const char *name) {
    char path[PATH_SIZE];
    /* Outside task/, the kernel would sum over all threads of the process. */
    g_snprintf(path, sizeof path, "/proc/%d/task/%d/%s", tid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void read_thread_file(pid_t tid, const char *name, char text[START_SIZE]) {
    read_and_close(open_thread_file(tid, name), text);
}

int ub_proc_open_times(pid_t tid) {
    return open_thread_file(tid, "schedstat");
}

UbThreadTimes ub_proc_read_times(int file) {
    char text[START_SIZE], *rest;
    read_and_close(file, text);
    uint64_t running = strtoull(text, &rest, DECIMAL);
    return (UbThreadTimes){running, strtoull(rest, NULL, DECIMAL)};
}

UbThreadStatistics ub_proc_statistics(pid_t tid) {
    enum {
        STATE = 3,
        MINOR_FAULTS = 10,
        MAJOR_FAULTS = 12,
        KERNEL_TICKS = 15,
        PROCESSOR = 39
    }; /* as in proc(5) */
    char text[START_SIZE];
    read_thread_file(tid, "stat", text);
    UbThreadStatistics statistics = {0};
    /* The state follows the name, which may itself hold parentheses. */
    const char *field = strrchr(text, ')');
    for (int number = STATE; field && (field = strchr(field + 1, ' ')); number++) {
        if (number == STATE)
            statistics.state = field[1];
        if (number == MINOR_FAULTS || number == MAJOR_FAULTS)
            statistics.page_faults += strtol(field, NULL, DECIMAL);
        if (number == KERNEL_TICKS)
            statistics.kernel_seconds =
                (double)strtol(field, NULL, DECIMAL) / (double)sysconf(_SC_CLK_TCK);
        if (number == PROCESSOR)
            statistics.core = (int)strtol(field, NULL, DECIMAL);
    }
    return statistics;
}

UbMemorySize ub_proc_memory_size(pid_t tid) {
    char text[START_SIZE], *rest = text;
    read_thread_file(tid, "statm", text);
    enum { SIZE, RESIDENT, SHARED, TEXT, LIBRARIES, DATA, FIELDS }; /* as in proc(5) */
    long bytes[FIELDS];
    for (int field = 0; field < FIELDS; field++)
        bytes[field] = strtol(rest, &rest, DECIMAL) * sysconf(_SC_PAGESIZE);
    return (UbMemorySize){bytes[SIZE], bytes[DATA], bytes[RESIDENT],
                          bytes[RESIDENT] - bytes[SHARED]};
}

static uint64_t read_status(pid_t tid, const char *name, int base) {
    g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
    g_autofree char *label = g_strdup_printf("\n%s:", name);
    g_autofree char *text = NULL;
    const char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

long ub_proc_status_field(pid_t tid, const char *name) {
    return (long)read_status(tid, name, DECIMAL);
}

uint64_t ub_proc_signal_set(pid_t tid, const char *name) {
    enum { HEXADECIMAL = 16 };
    return read_status(tid, name, HEXADECIMAL);
}

static uint64_t signal_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

bool ub_proc_ignores_signal(pid_t tid, int number) {
    if (number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH)
        return !(ub_proc_signal_set(tid, "SigCgt") & signal_bit(number));
    return ub_proc_signal_set(tid, "SigIgn") & signal_bit(number);
}

bool ub_proc_has_signal_pending(pid_t tid) {
    uint64_t pending = ub_proc_signal_set(tid, "SigPnd") | ub_proc_signal_set(tid, "ShdPnd");
    return pending && (pending & ~ub_proc_signal_set(tid, "SigBlk"));
}

bool ub_proc_has_own_filter(pid_t tid) {
    static const char *const fields[] = {"Seccomp", "Seccomp_filters"};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (ub_proc_status_field(tid, fields[i]) != ub_proc_status_field(getpid(), fields[i]))
            return true;
    return false;
}

bool ub_proc_is_readable(pid_t tid) {
    char path[PATH_SIZE];
    g_snprintf(path, sizeof path, "/proc/%d/mem", tid);
    return geteuid() == 0 || access(path, R_OK) == 0;
}

long ub_proc_sleeping_call(pid_t tid) {
    char text[START_SIZE];
    read_thread_file(tid, "syscall", text);
    return g_ascii_isdigit(text[0]) ? strtol(text, NULL, DECIMAL) : -1;
}

int ub_proc_descriptor_flags(pid_t tid, int number) {
    enum { OCTAL = 8 };
    char name[PATH_SIZE], text[START_SIZE];
    g_snprintf(name, sizeof name, "fdinfo/%d", number);
    read_thread_file(tid, name, text);
    const char *line = strstr(text, "flags:");
    return line ? (int)strtol(line + strlen("flags:"), NULL, OCTAL) : 0;
}

uint64_t ub_proc_auxiliary_value(pid_t tid, uint64_t type) {
    uint64_t pairs[START_SIZE / sizeof(uint64_t)] = {0};
    read_thread_file(tid, "auxv", (char *)pairs);
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(pairs) && pairs[i]; i += 2)
        if (pairs[i] == type)
            return pairs[i + 1];
    return 0;
}

char *ub_proc_name(pid_t tid) {
    char text[START_SIZE];
    read_thread_file(tid, "comm", text);
    return g_strdup(g_strchomp(text));
}

static char **read_strings(pid_t pid, const char *file) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file), *text = NULL;
    gsize size = 0;
    g_file_get_contents(path, &text, &size, NULL);
    g_autoptr(UbStrvBuilder) strings = ub_strv_builder_new();
    for (gsize at = 0; at < size; at += strlen(text + at) + 1)
        ub_strv_builder_add(strings, text + at);
    return ub_strv_builder_end(strings);
}

char **ub_proc_environment(pid_t pid) {
    return read_strings(pid, "environ");
}

char **ub_proc_command(pid_t pid) {
    return read_strings(pid, "cmdline");
}

int ub_proc_yama_scope(void) {
    char text[START_SIZE];
    read_and_close(open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC), text);
    return (int)strtol(text, NULL, DECIMAL);
}
