#include "runner/trace/attach.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    UbThreads *threads;
    int options;
    GHashTable *tried; /* thread ids */
} Search;

static bool seize(pid_t tid, int options) {
    return ptrace(PTRACE_SEIZE, tid, NULL, (long)options) == 0;
}

/* What speaks against it before it is tried, or NULL. The caller frees it. */
static char *find_obstacle(pid_t pid) {
    long process = pid > 0 ? ub_proc_status_field(pid, "Tgid") : 0;
    if (process == 0)
        return g_strdup("there is no such process");
    if (process != pid)
        return g_strdup_printf("it is a thread of process %ld", process);
    if (pid == getpid())
        return g_strdup("it is ubound itself");
    if (ub_proc_state(pid) == UB_STATE_ENDED)
        return g_strdup("its main thread has ended");
    long tracer = ub_proc_status_field(pid, "TracerPid");
    if (tracer)
        return g_strdup_printf("process %ld traces it already", tracer);
    if (geteuid() != 0 && ub_proc_status_field(pid, "Uid") != (long)getuid())
        return g_strdup("it belongs to another user");
    UbAside aside = ub_find_aside(pid);
    return aside == UB_ASIDE_NONE ? NULL : g_strconcat("it ", ub_explain_aside(aside), NULL);
}

bool ub_seize_root(pid_t pid, int options, GError **error) {
    g_autofree char *obstacle = find_obstacle(pid);
    if (obstacle)
        return ub_fail(error, UB_ERROR_INPUT, "cannot attach to process %d: %s", pid, obstacle);
    if (seize(pid, options))
        return true;
    int cause = errno;
    UbPtraceLimits limits = {
        .yama_scope = ub_proc_yama_scope(),
        .has_seccomp_filter = ub_proc_status_field(getpid(), "Seccomp") == SECCOMP_MODE_FILTER,
        .attaches = true,
    };
    g_autofree char *explanation = ub_explain_ptrace_refusal(&limits);
    return ub_fail(error, UB_ERROR_FAILED, "cannot attach to process %d (%s): %s", pid,
                   g_strerror(cause), explanation);
}

/* The numbered entries of a folder of /proc, as pid_t. */
static GArray *list_ids(const char *path) {
    GArray *ids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t id = (pid_t)g_ascii_strtoll(name, NULL, 10);
        g_array_append_vals(ids, &id, id > 0);
    }
    return ids;
}

/* What a seized thread creates is traced from birth, and announced at its first stop. */
static bool is_ours(pid_t tid) {
    return ub_proc_status_field(tid, "TracerPid") == syscall(SYS_gettid);
}

static void adopt_process(Search *search, pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_hash_table_add(search->tried, GINT_TO_POINTER(pid));
    ub_threads_adopt(search->threads, pid, pid);
    /* A thread that has yet to be seized may create another meanwhile. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        g_autoptr(GArray) tids = list_ids(path);
        for (guint i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (!g_hash_table_add(search->tried, GINT_TO_POINTER(tid)))
                continue;
            has_grown = true;
            if (seize(tid, search->options))
                ub_threads_adopt(search->threads, pid, tid);
        }
    }
}

static void try_child(Search *search, pid_t pid) {
    if (pid == getpid() || is_ours(pid))
        return;
    UbAside aside = ub_find_aside(pid);
    if (aside == UB_ASIDE_NONE && seize(pid, search->options)) {
        adopt_process(search, pid);
        return;
    }
    char state = ub_proc_state(pid);
    if (state && state != UB_STATE_ENDED)
        ub_threads_pass_over(search->threads, pid,
                             aside == UB_ASIDE_NONE ? UB_ASIDE_REFUSED : aside);
}

/* Returns whether it found any. */
static bool try_children(Search *search) {
    bool has_found = false;
    g_autoptr(GArray) pids = list_ids("/proc");
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (ub_threads_find(search->threads, (pid_t)ub_proc_status_field(pid, "PPid")) &&
            g_hash_table_add(search->tried, GINT_TO_POINTER(pid))) {
            try_child(search, pid);
            has_found = true;
        }
    }
    return has_found;
}

static void stop_if_harmless(G_GNUC_UNUSED void *tid, void *record, G_GNUC_UNUSED void *unused) {
    UbThread *thread = record;
    if (ub_stop_could_cut_sleep(thread->tid))
        ub_calls_note_sleep(&thread->calls, thread->tid);
    else
        ub_thread_interrupt(thread);
}

void ub_seize_family(UbThreads *threads, int options) {
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    Search search = {threads, options, tried};
    adopt_process(&search, threads->root);
    while (try_children(&search))
        continue;
    g_hash_table_foreach(threads->by_tid, stop_if_harmless, NULL);
}
