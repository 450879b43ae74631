/* Only what the tracer needs. */
#include "runner/trace/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "runner/trace/memory.h"
#include "ubound/target.h"

enum { DIRECTION_REGISTER = 7, SUPERVISOR_CALL = 0xd4000001, ADDRESS_BITS = 48 };

static bool move_registers(enum __ptrace_request request, pid_t tid, UbThreadState *state) {
    struct iovec general = {&state->general, sizeof state->general};
    struct iovec number = {&state->system_call, sizeof state->system_call};
    return ptrace(request, tid, NT_PRSTATUS, &general) == 0 &&
           ptrace(request, tid, NT_ARM_SYSTEM_CALL, &number) == 0;
}

bool ub_thread_read(pid_t tid, UbThreadState *state) {
    return move_registers(PTRACE_GETREGSET, tid, state);
}

bool ub_thread_write(pid_t tid, const UbThreadState *state) {
    UbThreadState copy = *state;
    return move_registers(PTRACE_SETREGSET, tid, &copy);
}

uint64_t ub_thread_pc(const UbThreadState *state) {
    return state->general.pc;
}

void ub_thread_set_pc(UbThreadState *state, uint64_t pc) {
    state->general.pc = pc;
}

uint64_t ub_thread_stack(const UbThreadState *state) {
    return state->general.sp;
}

/* Pointer authentication signs it there. */
uint64_t ub_plain_return_address(uint64_t address) {
    return address & ((UINT64_C(1) << ADDRESS_BITS) - 1);
}

uint64_t ub_thread_register(const UbThreadState *state, UbRegister reg) {
    if (reg == ub_host->stack_pointer)
        return state->general.sp;
    return reg < G_N_ELEMENTS(state->general.regs) ? state->general.regs[reg] : 0;
}

void ub_thread_reload_vectors(G_GNUC_UNUSED pid_t tid) {
}

/* The kernel shows that in a register, for as long as the stop lasts. */
bool ub_thread_enters_call(const UbThreadState *state) {
    return state->general.regs[DIRECTION_REGISTER] == 0;
}

int64_t ub_thread_call_result(const UbThreadState *state) {
    return (int64_t)state->general.regs[0];
}

void ub_thread_set_call_result(UbThreadState *state, int64_t result) {
    state->general.regs[0] = (uint64_t)result;
}

void ub_thread_replace_call(UbThreadState *state, const UbSystemCall *call) {
    for (int i = 0; i < UB_SYSTEM_CALL_ARGUMENTS; i++)
        state->general.regs[i] = call->arguments[i];
    state->system_call = (int)call->number;
}

/* A 64-bit program has no other interface. */
bool ub_thread_used_native_call(G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED const UbThreadState *state) {
    return true;
}

long ub_thread_system_call(const UbThreadState *state) {
    return state->system_call;
}

UbSystemCall ub_thread_call(const UbThreadState *state) {
    const unsigned long long *x = state->general.regs;
    return (UbSystemCall){state->system_call, {x[0], x[1], x[2], x[3], x[4], x[5]}};
}

void ub_thread_forget_call(UbThreadState *state) {
    state->system_call = -1;
}

/* The kernel has forgotten the call by the time of a stop on the way out. */
bool ub_thread_was_in_kernel(pid_t tid, const UbThreadState *state) {
    uint32_t before = 0;
    ub_peek(tid, state->general.pc - sizeof before, &before, sizeof before);
    return before == SUPERVISOR_CALL;
}
