#include "runner/trace/registers.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "runner/trace/memory.h"
#include "ubound/target.h"

enum { RESUME_FLAG = 1 << 16, REPNE = 0xf2, REP = 0xf3, REX = 0x40, REX_MASK = 0xf0 };

bool ub_thread_read(pid_t tid, UbThreadState *state) {
    return ptrace(PTRACE_GETREGS, tid, NULL, state) == 0;
}

bool ub_thread_write(pid_t tid, const UbThreadState *state) {
    return ptrace(PTRACE_SETREGS, tid, NULL, state) == 0;
}

uint64_t ub_thread_pc(const UbThreadState *state) {
    return state->rip;
}

void ub_thread_set_pc(UbThreadState *state, uint64_t pc) {
    state->rip = pc;
}

uint64_t ub_thread_stack(const UbThreadState *state) {
    return state->rsp;
}

uint64_t ub_plain_return_address(uint64_t address) {
    return address;
}

static size_t offset_of(UbRegister reg) {
#define AT(name) offsetof(UbThreadState, name)
    static const size_t general[] = {AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp),
                                     AT(rsi), AT(rdi), AT(r8),  AT(r9),  AT(r10), AT(r11),
                                     AT(r12), AT(r13), AT(r14), AT(r15)};
    if (ub_register_bit(reg) & ub_target->general)
        return general[reg];
    return reg == ub_target->counter_base ? AT(gs_base) : AT(fs_base);
}

uint64_t ub_thread_register(const UbThreadState *state, UbRegister reg) {
    uint64_t value;
    memcpy(&value, (const char *)state + offset_of(reg), sizeof value);
    return value;
}

void ub_thread_set_register(UbThreadState *state, UbRegister reg, uint64_t value) {
    memcpy((char *)state + offset_of(reg), &value, sizeof value);
}

bool ub_thread_read_vectors(pid_t tid, uint8_t area[UB_VECTOR_AREA_SIZE]) {
    struct iovec vectors = {area, UB_VECTOR_AREA_SIZE};
    return ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &vectors) == 0;
}

/* Linux leaves the registers in a core that only idles meanwhile. On Zen 4, SSE code then runs up
 * to 30% slower until they are next loaded, and that would pass for memory time. It takes a
 * quarter of a sample's time, so older processors are spared it. */
void ub_thread_reload_vectors(pid_t tid) {
    if (!__builtin_cpu_supports("avx512f"))
        return;
    uint8_t area[UB_VECTOR_AREA_SIZE];
    struct iovec vectors = {area, sizeof area};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &vectors) == 0)
        ptrace(PTRACE_SETREGSET, tid, NT_X86_XSTATE, &vectors);
}

void ub_thread_replace_call(UbThreadState *state, const UbSystemCall *call) {
    unsigned long long *arguments[] = {&state->rdi, &state->rsi, &state->rdx,
                                       &state->r10, &state->r8,  &state->r9};
    for (int i = 0; i < UB_SYSTEM_CALL_ARGUMENTS; i++)
        *arguments[i] = call->arguments[i];
    state->orig_rax = (uint64_t)call->number;
}

void ub_thread_prepare_call(UbThreadState *state, uint64_t address, const UbSystemCall *call) {
    ub_thread_replace_call(state, call);
    state->rax = (uint64_t)call->number;
    state->rip = address;
    ub_thread_forget_call(state);
}

bool ub_thread_enters_call(const UbThreadState *state) {
    return ub_thread_call_result(state) == -ENOSYS;
}

int64_t ub_thread_call_result(const UbThreadState *state) {
    return (int64_t)state->rax;
}

void ub_thread_set_call_result(UbThreadState *state, int64_t result) {
    state->rax = (uint64_t)result;
}

long ub_thread_system_call(const UbThreadState *state) {
    return (long)state->orig_rax;
}

UbSystemCall ub_thread_call(const UbThreadState *state) {
    return (UbSystemCall){(long)state->orig_rax,
                          {state->rdi, state->rsi, state->rdx, state->r10, state->r8, state->r9}};
}

void ub_thread_forget_call(UbThreadState *state) {
    state->orig_rax = UINT64_MAX;
}

bool ub_thread_used_native_call(pid_t tid, const UbThreadState *state) {
    enum { SYSCALL = 0x050f, INT_0X80 = 0x80cd };
    uint16_t instruction = SYSCALL;
    ub_peek(tid, state->rip - sizeof instruction, &instruction, sizeof instruction);
    return instruction != INT_0X80;
}

static bool is_repeated_string(pid_t tid, uint64_t pc) {
    static const uint8_t size_and_segment_prefixes[] = {0x66, 0x67, 0x26, 0x2e,
                                                        0x36, 0x3e, 0x64, 0x65};
    static const uint8_t string_opcodes[] = {0xa4, 0xa5, 0xa6, 0xa7, 0xaa,
                                             0xab, 0xac, 0xad, 0xae, 0xaf};
    bool repeats = false;
    for (uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, pc, NULL); code; code >>= 8) {
        uint8_t byte = (uint8_t)code;
        if (byte == REP || byte == REPNE)
            repeats = true;
        else if ((byte & REX_MASK) != REX &&
                 !memchr(size_and_segment_prefixes, byte, sizeof size_and_segment_prefixes))
            return repeats && memchr(string_opcodes, byte, sizeof string_opcodes);
    }
    return false;
}

bool ub_thread_was_in_kernel(pid_t tid, const UbThreadState *state) {
    if (ub_thread_system_call(state) >= 0)
        return true;
    /* A fault sets the resume flag. On some processors, so does an interrupt between two steps of
     * a string instruction; a fault in one comes where it starts to write a new page. */
    return (state->eflags & RESUME_FLAG) &&
           (state->rdi % PAGE_SIZE == 0 || !is_repeated_string(tid, state->rip));
}
