/* The general registers of a stopped thread. Only registers_x86.c knows their names. */
#ifndef UBOUND_REGISTERS_H
#define UBOUND_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct user_regs_struct UbThreadState;

/* These fail only if the thread is not stopped, as when it has just been killed. */
bool ub_thread_read(pid_t tid, UbThreadState *state);
bool ub_thread_write(pid_t tid, const UbThreadState *state);

uint64_t ub_thread_pc(const UbThreadState *state);
void ub_thread_set_pc(UbThreadState *state, uint64_t pc);

/* The number of the system call that the thread is in or returns from, or a negative one. */
long ub_thread_system_call(const UbThreadState *state);
uint64_t ub_thread_first_argument(const UbThreadState *state);

/* Whether it stopped on its way out of a system call or a page fault. */
bool ub_thread_was_in_kernel(pid_t tid, const UbThreadState *state);

/* Makes a system call that failed with EINTR start again, unless a signal handler runs first. */
void ub_thread_restart_interrupted_call(pid_t tid, UbThreadState *state);

#endif
