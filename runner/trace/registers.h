/* The general registers of a stopped thread. Only registers_*.c know their names. */
#ifndef UBOUND_REGISTERS_H
#define UBOUND_REGISTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "ubound/instruction.h"

#ifdef __aarch64__
typedef struct {
    struct user_regs_struct general;
    int system_call;
} UbThreadState;
#else
typedef struct user_regs_struct UbThreadState;
#endif

/* These fail only if the thread is not stopped, as when it has just been killed. */
bool ub_thread_read(pid_t tid, UbThreadState *state);
bool ub_thread_write(pid_t tid, const UbThreadState *state);

uint64_t ub_thread_pc(const UbThreadState *state);
void ub_thread_set_pc(UbThreadState *state, uint64_t pc);
uint64_t ub_thread_stack(const UbThreadState *state);

/* Without what a processor keeps in the bits above a return address. */
uint64_t ub_plain_return_address(uint64_t address);

/* A general register, or one that stands for a base address of the thread. */
uint64_t ub_thread_register(const UbThreadState *state, UbRegister reg);
void ub_thread_set_register(UbThreadState *state, UbRegister reg, uint64_t value);

/* Vector and floating-point state, as the processor saves it. */
enum { UB_VECTOR_AREA_SIZE = 1 << 14 };
bool ub_thread_read_vectors(pid_t tid, uint8_t area[UB_VECTOR_AREA_SIZE]);

/* Makes the kernel load that state, unchanged, when the thread goes on. Only for a thread that was
 * stopped in its own code: after an exec the saved state lacks the protection keys. */
void ub_thread_reload_vectors(pid_t tid);

enum { UB_SYSTEM_CALL_ARGUMENTS = 6 };

typedef struct {
    long number;
    uint64_t arguments[UB_SYSTEM_CALL_ARGUMENTS];
} UbSystemCall;

/* For a thread that is to run a system call's instruction at the address. */
void ub_thread_prepare_call(UbThreadState *state, uint64_t address, const UbSystemCall *call);

/* For a thread that is stopped as it enters another call. */
void ub_thread_replace_call(UbThreadState *state, const UbSystemCall *call);

/* For a thread that is stopped at one end of a call. */
bool ub_thread_enters_call(const UbThreadState *state);

int64_t ub_thread_call_result(const UbThreadState *state);
void ub_thread_set_call_result(UbThreadState *state, int64_t result);

/* The number of the system call that the thread is in or returns from, or a negative one. */
long ub_thread_system_call(const UbThreadState *state);
UbSystemCall ub_thread_call(const UbThreadState *state);

/* Makes it look as if the thread had returned from that call already. */
void ub_thread_forget_call(UbThreadState *state);

/* False for a call by the 32-bit interface, which has other numbers. */
bool ub_thread_used_native_call(pid_t tid, const UbThreadState *state);

/* Whether it stopped on its way out of a system call or a page fault. */
bool ub_thread_was_in_kernel(pid_t tid, const UbThreadState *state);

#endif
