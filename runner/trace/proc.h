/* What /proc says about a thread. One that has gone reads as 0 or false. */
#ifndef UBOUND_PROC_H
#define UBOUND_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* On a processor, or waiting for one. */
bool ub_proc_is_running(pid_t tid);

/* Exact while the thread is stopped; otherwise up to a scheduler tick old. */
uint64_t ub_proc_cpu_nanoseconds(pid_t tid);

/* A number from its status file, such as "Tgid". */
long ub_proc_status_field(pid_t tid, const char *name);

int ub_proc_yama_scope(void);

#endif
