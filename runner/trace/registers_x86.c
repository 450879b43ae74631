#include "runner/trace/registers.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
    RESUME_FLAG = 1 << 16,
    RESTART_WITHOUT_HANDLER = 514, /* the kernel's ERESTARTNOHAND */
    REPNE = 0xf2,
    REP = 0xf3,
    REX = 0x40,
    REX_MASK = 0xf0
};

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

long ub_thread_system_call(const UbThreadState *state) {
    return (long)state->orig_rax;
}

uint64_t ub_thread_first_argument(const UbThreadState *state) {
    return state->rdi;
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

void ub_thread_restart_interrupted_call(pid_t tid, UbThreadState *state) {
    long call = ub_thread_system_call(state);
    /* An interrupted close has released its descriptor all the same. */
    if (call < 0 || call == SYS_close || (long)state->rax != -EINTR)
        return;
    state->rax = (uint64_t)-RESTART_WITHOUT_HANDLER;
    ub_thread_write(tid, state);
}
