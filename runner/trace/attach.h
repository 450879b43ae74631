/* Finding and seizing the threads of a program that runs already. A seized thread runs on. */
#ifndef UBOUND_ATTACH_H
#define UBOUND_ATTACH_H

#include "runner/trace/threads.h"

/* Seizes the main thread with those ptrace options. After a failure the process is untouched. */
bool ub_seize_root(pid_t pid, int options, GError **error);

/* Seizes the root's other threads and its descendants, and adopts them all. Interrupts each that a
 * stop cannot harm. */
void ub_seize_family(UbThreads *threads, int options);

#endif
