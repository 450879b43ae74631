#include "runner/run/processes.h"

#include <elf.h>

#include "runner/trace/proc.h"

/* Each takes up to 30 MiB. The oldest makes room. */
enum { MAX_SANDBOXES = 8 };

struct UbProcesses {
    UbTracer *tracer;
    UbCodeMap *map;
    GHashTable *by_pid;
    GQueue all, with_sandbox; /* the newest first */
};

static void close_sandbox(UbProcesses *processes, UbProcess *process) {
    g_queue_remove(&processes->with_sandbox, process);
    g_clear_pointer(&process->recorder, ub_recorder_free);
    g_clear_pointer(&process->sandbox, ub_sandbox_free);
    g_clear_pointer(&process->branches, ub_branch_history_free);
}

static void free_process(UbProcesses *processes, UbProcess *process) {
    g_queue_remove(&processes->all, process);
    close_sandbox(processes, process);
    ub_space_free(process->space);
    g_hash_table_unref(process->biases);
    g_hash_table_unref(process->region_paths);
    ub_python_free(process->python);
    ub_allocations_free(process->allocations);
    g_free(process);
}

UbProcesses *ub_processes_new(UbTracer *tracer, UbCodeMap *map) {
    UbProcesses *processes = g_new(UbProcesses, 1);
    *processes =
        (UbProcesses){tracer, map, g_hash_table_new(NULL, NULL), G_QUEUE_INIT, G_QUEUE_INIT};
    return processes;
}

void ub_processes_free(UbProcesses *processes) {
    while (processes->all.head)
        free_process(processes, processes->all.head->data);
    g_hash_table_unref(processes->by_pid);
    g_free(processes);
}

UbProcess *ub_process_of(const UbProcesses *processes, pid_t pid) {
    return g_hash_table_lookup(processes->by_pid, GINT_TO_POINTER(pid));
}

const GList *ub_list_processes(const UbProcesses *processes) {
    return processes->all.head;
}

static void remove_process(UbProcesses *processes, pid_t pid) {
    UbProcess *process = ub_process_of(processes, pid);
    g_hash_table_remove(processes->by_pid, GINT_TO_POINTER(pid));
    if (process && --process->users == 0)
        free_process(processes, process);
}

static void add_process(UbProcesses *processes, pid_t pid, UbProcess *process) {
    if (!process) {
        process = g_new0(UbProcess, 1);
        process->owner = pid;
        process->space = ub_space_new(processes->tracer, pid);
        process->vdso = ub_proc_auxiliary_value(pid, AT_SYSINFO_EHDR);
        process->biases = g_hash_table_new(NULL, NULL);
        process->region_paths = g_hash_table_new(NULL, NULL);
        process->span = UB_NONE;
        g_queue_push_head(&processes->all, process);
    }
    process->users++;
    g_hash_table_insert(processes->by_pid, GINT_TO_POINTER(pid), process);
    ub_space_add_thread(process->space, pid);
}

static void inherit_allocations(UbProcess *child, const UbProcess *parent) {
    if (child == parent || !parent || !parent->allocations)
        return;
    child->allocator = parent->allocator;
    child->allocations = ub_allocations_copy(parent->allocations, &child->allocator, child->owner);
}

void ub_processes_follow(UbProcesses *processes, const UbEvent *event) {
    UbProcess *process = ub_process_of(processes, event->pid);
    if (event->kind == UB_EVENT_PROCESS_CREATED) {
        /* The parent that the kernel names need not be the process that forked. */
        for (const GList *link = processes->all.head; link && !event->shares_memory;
             link = link->next)
            ub_space_clean_child(((const UbProcess *)link->data)->space, event->pid);
        add_process(processes, event->pid,
                    event->shares_memory ? ub_process_of(processes, event->parent) : NULL);
        inherit_allocations(ub_process_of(processes, event->pid),
                            ub_process_of(processes, event->parent));
    } else if (event->kind == UB_EVENT_EXEC) {
        if (process)
            ub_space_remove_thread(process->space, event->former_tid);
        remove_process(processes, event->pid);
        add_process(processes, event->pid, NULL);
    } else if (!process) {
        return;
    } else if (event->kind == UB_EVENT_THREAD_CREATED) {
        ub_space_add_thread(process->space, event->tid);
    } else if (event->kind == UB_EVENT_THREAD_EXIT) {
        ub_space_remove_thread(process->space, event->tid);
    } else if (event->kind == UB_EVENT_SIGNAL) {
        ub_space_take_signal(process->space, event);
    } else if (event->kind == UB_EVENT_PROCESS_EXIT) {
        remove_process(processes, event->pid);
    }
}

bool ub_process_provide_sandbox(UbProcesses *processes, UbProcess *process, pid_t tid,
                                GError **error) {
    if (process->sandbox && !ub_sandbox_is_alive(process->sandbox))
        close_sandbox(processes, process);
    if (!process->sandbox) {
        if (processes->with_sandbox.length == MAX_SANDBOXES)
            close_sandbox(processes, g_queue_peek_tail(&processes->with_sandbox));
        int program_memory = ub_space_memory(process->space, tid);
        if (program_memory < 0)
            return ub_refuse(error, UB_REASON_UNCOPYABLE);
        process->sandbox = ub_sandbox_new(program_memory, error);
        if (!process->sandbox)
            return false;
        process->recorder = ub_recorder_new(process->sandbox, processes->map, process->owner);
        process->branches = ub_branch_history_new();
    }
    g_queue_remove(&processes->with_sandbox, process);
    g_queue_push_head(&processes->with_sandbox, process);
    return true;
}
