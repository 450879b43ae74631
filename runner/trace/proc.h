/* What /proc says about a thread. One that has gone reads as 0. */
#ifndef UBOUND_PROC_H
#define UBOUND_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Running includes waiting for a processor. */
enum {
    UB_STATE_RUNNING = 'R',
    UB_STATE_ASLEEP = 'S',
    UB_STATE_ENDED = 'Z',
    UB_STATE_SUSPENDED = 'T',
    UB_STATE_IN_TRACER_STOP = 't'
};

typedef struct {
    uint64_t running, queued; /* nanoseconds on a processor, and waiting for one */
} UbThreadTimes;

/* Exact while the thread is stopped; otherwise up to a scheduler tick old. */
int ub_proc_open_times(pid_t tid);
UbThreadTimes ub_proc_read_times(int file); /* closes it */

static inline UbThreadTimes ub_proc_times(pid_t tid) {
    return ub_proc_read_times(ub_proc_open_times(tid));
}

typedef struct {
    char state; /* the letter that ps shows */
    long page_faults;
    double kernel_seconds; /* from the scheduler's ticks, so only good over many of them */
    int core;              /* that it last ran on */
} UbThreadStatistics;

UbThreadStatistics ub_proc_statistics(pid_t tid);

static inline char ub_proc_state(pid_t tid) {
    return ub_proc_statistics(tid).state;
}

/* In bytes. */
typedef struct {
    long all, private; /* mapped; and of that, writable and not shared */
    long resident;
    long resident_data; /* not from a file */
} UbMemorySize;

UbMemorySize ub_proc_memory_size(pid_t tid);

/* A number from its status file, such as "Tgid". */
long ub_proc_status_field(pid_t tid, const char *name);

/* A set of signals from that file, such as "SigIgn". Bit 0 is signal 1. */
uint64_t ub_proc_signal_set(pid_t tid, const char *name);

/* Whether it would be discarded, were its process not traced. */
bool ub_proc_ignores_signal(pid_t tid, int number);

/* One that it does not block. */
bool ub_proc_has_signal_pending(pid_t tid);

/* A seccomp filter of the program's own might answer a call of ubound's by killing it. */
bool ub_proc_has_own_filter(pid_t tid);

/* False where the program has made itself undumpable, and ubound is not root's. */
bool ub_proc_is_readable(pid_t tid);

/* The system call in which it sleeps, or -1. */
long ub_proc_sleeping_call(pid_t tid);

/* The O_* flags of one of its descriptors. */
int ub_proc_descriptor_flags(pid_t tid, int number);

/* As getauxval would give it there. */
uint64_t ub_proc_auxiliary_value(pid_t tid, uint64_t type);

/* As ps shows it. The caller frees it. */
char *ub_proc_name(pid_t tid);

/* As it was at the last exec. The caller frees it. */
char **ub_proc_environment(pid_t pid);

/* Its arguments. The caller frees them. */
char **ub_proc_command(pid_t pid);

int ub_proc_yama_scope(void);

#endif
