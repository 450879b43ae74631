/* What /proc says about a thread. One that has gone reads as 0. */
#ifndef UBOUND_PROC_H
#define UBOUND_PROC_H

#include <stdint.h>
#include <sys/types.h>

/* Running includes waiting for a processor. */
enum { UB_STATE_RUNNING = 'R', UB_STATE_IN_TRACER_STOP = 't' };

/* The letter that ps shows. */
char ub_proc_state(pid_t tid);

typedef struct {
    uint64_t running, queued; /* nanoseconds on a processor, and waiting for one */
} UbThreadTimes;

/* Exact while the thread is stopped; otherwise up to a scheduler tick old. */
UbThreadTimes ub_proc_times(pid_t tid);

typedef struct {
    long page_faults;
    double kernel_seconds; /* from the scheduler's ticks, so only good over many of them */
    int core;              /* that it last ran on */
} UbThreadStatistics;

UbThreadStatistics ub_proc_statistics(pid_t tid);

/* Of its process: resident, and not from a file. */
double ub_proc_data_bytes(pid_t tid);

/* A number from its status file, such as "Tgid". */
long ub_proc_status_field(pid_t tid, const char *name);

/* A set of signals from that file, such as "SigIgn". Bit 0 is signal 1. */
uint64_t ub_proc_signal_set(pid_t tid, const char *name);

/* As it was at the last exec. The caller frees it. */
char **ub_proc_environment(pid_t pid);

int ub_proc_yama_scope(void);

#endif
