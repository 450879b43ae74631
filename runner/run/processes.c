#include "runner/run/processes.h"

/* Each takes up to 10 MiB. */
enum { MAX_SANDBOXES = 8 };

typedef struct {
    UbProcesses *all;
    pid_t owner;
    UbSpace *space;
    UbSandbox *sandbox;
    UbRecorder *recorder;
} Memory;

struct UbProcesses {
    UbTracer *tracer;
    UbCodeMap *map;
    GHashTable *memory_of; /* by pid; processes may share one */
    GQueue with_sandbox;   /* Memory, the last used first */
};

static void close_sandbox(Memory *memory) {
    g_queue_remove(&memory->all->with_sandbox, memory);
    g_clear_pointer(&memory->recorder, ub_recorder_free);
    g_clear_pointer(&memory->sandbox, ub_sandbox_free);
}

static void clear_memory(void *memory) {
    close_sandbox(memory);
    ub_space_free(((Memory *)memory)->space);
}

static void release_memory(void *memory) {
    g_rc_box_release_full(memory, clear_memory);
}

UbProcesses *ub_processes_new(UbTracer *tracer, UbCodeMap *map) {
    UbProcesses *processes = g_new(UbProcesses, 1);
    *processes = (UbProcesses){tracer, map, g_hash_table_new_full(NULL, NULL, NULL, release_memory),
                               G_QUEUE_INIT};
    return processes;
}

void ub_processes_free(UbProcesses *processes) {
    g_hash_table_unref(processes->memory_of);
    g_free(processes);
}

static Memory *memory_of(const UbProcesses *processes, pid_t pid) {
    return g_hash_table_lookup(processes->memory_of, GINT_TO_POINTER(pid));
}

static void add_process(UbProcesses *processes, pid_t pid, Memory *shared) {
    Memory *memory = shared ? g_rc_box_acquire(shared) : g_rc_box_new0(Memory);
    if (!shared)
        *memory = (Memory){processes, pid, .space = ub_space_new(processes->tracer, pid)};
    g_hash_table_insert(processes->memory_of, GINT_TO_POINTER(pid), memory);
    ub_space_add_thread(memory->space, pid);
}

/* The parent that the kernel names need not be the process that forked. */
static void clean_child(G_GNUC_UNUSED void *pid, void *memory, void *child) {
    ub_space_clean_child(((const Memory *)memory)->space, GPOINTER_TO_INT(child));
}

void ub_processes_follow(UbProcesses *processes, const UbEvent *event) {
    Memory *memory = memory_of(processes, event->pid);
    if (event->kind == UB_EVENT_PROCESS_CREATED) {
        if (!event->shares_memory)
            g_hash_table_foreach(processes->memory_of, clean_child, GINT_TO_POINTER(event->pid));
        add_process(processes, event->pid,
                    event->shares_memory ? memory_of(processes, event->parent) : NULL);
    } else if (event->kind == UB_EVENT_EXEC) {
        if (memory)
            ub_space_remove_thread(memory->space, event->former_tid);
        add_process(processes, event->pid, NULL);
    } else if (!memory) {
        return;
    } else if (event->kind == UB_EVENT_THREAD_CREATED) {
        ub_space_add_thread(memory->space, event->tid);
    } else if (event->kind == UB_EVENT_THREAD_EXIT) {
        ub_space_remove_thread(memory->space, event->tid);
    } else if (event->kind == UB_EVENT_SIGNAL) {
        ub_space_take_signal(memory->space, event);
    } else if (event->kind == UB_EVENT_PROCESS_EXIT) {
        g_hash_table_remove(processes->memory_of, GINT_TO_POINTER(event->pid));
    }
}

UbSpace *ub_processes_space(const UbProcesses *processes, pid_t pid) {
    return memory_of(processes, pid)->space;
}

bool ub_processes_may_measure(const UbProcesses *processes, pid_t pid) {
    return memory_of(processes, pid)->owner == pid;
}

static bool open_sandbox(UbProcesses *processes, Memory *memory, pid_t tid, GError **error) {
    if (memory->sandbox && !ub_sandbox_is_alive(memory->sandbox))
        close_sandbox(memory);
    if (!memory->sandbox) {
        if (processes->with_sandbox.length == MAX_SANDBOXES)
            close_sandbox(g_queue_peek_tail(&processes->with_sandbox));
        int program_memory = ub_space_memory(memory->space, tid);
        if (program_memory < 0)
            return ub_fail(error, UB_ERROR_REFUSED, "its program does not let its memory be read");
        memory->sandbox = ub_sandbox_new(program_memory, error);
        if (!memory->sandbox)
            return false;
        memory->recorder = ub_recorder_new(memory->sandbox, processes->map, memory->owner);
    }
    g_queue_remove(&processes->with_sandbox, memory);
    g_queue_push_head(&processes->with_sandbox, memory);
    return true;
}

bool ub_processes_open_lab(UbProcesses *processes, const UbEvent *sample,
                           const UbThreadState *state, UbLab *lab, GError **error) {
    Memory *memory = memory_of(processes, sample->pid);
    if (!open_sandbox(processes, memory, sample->tid, error))
        return false;
    *lab = (UbLab){memory->sandbox, memory->recorder,
                   ub_recorder_start(memory->recorder, sample->tid, state, error), .state = state};
    return lab->recording != NULL;
}

static void unhook(G_GNUC_UNUSED void *pid, void *memory, void *probe) {
    ub_space_unhook(((Memory *)memory)->space, probe);
}

void ub_processes_unhook(UbProcesses *processes, const UbProbe *probe) {
    g_hash_table_foreach(processes->memory_of, unhook, (void *)probe);
}
