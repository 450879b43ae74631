#include "runner/machine/facilities.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/trace/counters.h"
#include "runner/trace/spawn.h"

#define HUGE_PAGE_SETTING "/sys/kernel/mm/transparent_hugepage/enabled"

static char *read_setting(const char *path) {
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* Returns the wait status of its end. */
static int reap(pid_t pid) {
    int status = 0;
    while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status))
        continue;
    return status;
}

static char *try_ptrace(const UbSignalState *signals) {
    const UbProgram program = {.argv = (const char *const[]){"/proc/self/exe", NULL}};
    g_autoptr(GError) error = NULL;
    UbChild child;
    if (!ub_child_start(&program, signals, PTRACE_O_EXITKILL, &child, &error))
        return g_strdup(error->message);
    kill(child.pid, SIGKILL);
    reap(child.pid);
    close(child.channel);
    return NULL;
}

/* With the sandbox's flags. Returns 0 or an errno. */
static int install_filter(void) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog filter = {1, &allow};
    bool is_installed =
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) == 0;
    return is_installed ? 0 : errno;
}

/* In a child, since a filter cannot be removed. */
static char *try_seccomp(void) {
    pid_t pid = fork();
    if (pid == 0)
        _exit(install_filter());
    if (pid < 0)
        return g_strdup_printf("cannot start a process to try it: %s", g_strerror(errno));
    int status = reap(pid);
    if (status == 0)
        return NULL;
    return g_strdup_printf("cannot install a filter (%s): it takes Linux 4.17 or later with "
                           "CONFIG_SECCOMP_FILTER, and in a container a profile that allows the "
                           "seccomp system call",
                           WIFEXITED(status) ? g_strerror(WEXITSTATUS(status))
                                             : g_strsignal(WTERMSIG(status)));
}

static bool count_own_cycles(GError **error) {
    g_autoptr(UbCounters) counters = ub_counters_start(getpid(), error);
    if (!counters)
        return false;
    double counts[UB_COUNTER_COUNT];
    ub_counters_stop(counters, counts);
    return !isnan(counts[UB_COUNTER_CYCLES]) ||
           ub_fail(error, UB_ERROR_FAILED, "the cycle counter stays at zero");
}

static const char *counter_remedy(void) {
    enum { OWN_PROCESSES_ALLOWED = 2 };
    /* Hybrid processors have the second name. */
    if (!g_file_test("/sys/bus/event_source/devices/cpu", G_FILE_TEST_EXISTS) &&
        !g_file_test("/sys/bus/event_source/devices/cpu_core", G_FILE_TEST_EXISTS))
        return "in a virtual machine, have the host pass them on "
               "(QEMU: -cpu host,pmu=on)";
    g_autofree char *paranoia = read_setting("/proc/sys/kernel/perf_event_paranoid");
    if (paranoia && g_ascii_strtoll(paranoia, NULL, 10) > OWN_PROCESSES_ALLOWED)
        return "as root, run 'sysctl kernel.perf_event_paranoid=2'";
    return "start a container with --cap-add=PERFMON";
}

static char *try_counters(void) {
    g_autoptr(GError) error = NULL;
    if (count_own_cycles(&error))
        return NULL;
    return g_strdup_printf("%s: %s", error->message, counter_remedy());
}

const char *ub_huge_page_remedy(const char *setting) {
    if (!setting)
        return "there is no " HUGE_PAGE_SETTING ": mount /sys, or boot a kernel that has "
               "CONFIG_TRANSPARENT_HUGEPAGE";
    if (strstr(setting, "[never]"))
        return "they are turned off: as root, run 'echo madvise >" HUGE_PAGE_SETTING "'";
    return NULL;
}

static UbFacility check_huge_pages(void) {
    g_autofree char *setting = read_setting(HUGE_PAGE_SETTING);
    const char *remedy = ub_huge_page_remedy(setting);
    if (!remedy && prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1)
        remedy = "a parent process turned them off with PR_SET_THP_DISABLE: start from another";
    bool needs_asking = setting && strstr(setting, "[madvise]");
    return (UbFacility){"huge-pages",
                        needs_asking ? "fewer TLB misses, for programs that ask with madvise"
                                     : "fewer TLB misses",
                        g_strdup(remedy)};
}

static void clear_facility(void *facility) {
    g_free(((UbFacility *)facility)->remedy);
}

GArray *ub_check_facilities(void) {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    UbSignalState signals = ub_signals_take(&child_signal);
    const UbFacility facilities[] = {
        {"ptrace", "'ubound run' and 'ubound compare' need it", try_ptrace(&signals)},
        {"seccomp", "confines the sandbox in which loops are replayed", try_seccomp()},
        {"counters", "optional hardware counts of cycles and misses", try_counters()},
        check_huge_pages(),
    };
    ub_signals_restore(&signals);
    GArray *array = g_array_new(false, false, sizeof(UbFacility));
    g_array_set_clear_func(array, clear_facility);
    return g_array_append_vals(array, facilities, G_N_ELEMENTS(facilities));
}
