#include <elf.h>
#include <string.h>

#include "runner/trace/memory.h"
#include "runner/trace/proc.h"
#include "runner/trace/stub.h"

enum { SYSCALL_SIZE = 2, RED_ZONE = 128, SKIPPED = RED_ZONE + UB_SCRATCH_WORDS * sizeof(uint64_t) };

typedef struct {
    uint64_t success_mask, failure_mask, rax;
    uint64_t rdi, rsi, rdx, r10, r8, r9, rcx, r11, flags, pc;
    uint64_t scratch[UB_SCRATCH_WORDS];
} Frame;

static const uint8_t code[] = {
    0x0f, 0x05,                            /* syscall */
    0x59, 0x41,    0x5b,                   /* pop %rcx; pop %r11 */
    0x48, 0x85,    0xc0,                   /* test %rax, %rax */
    0x49, 0x0f,    0x48, 0xcb,             /* cmovs %r11, %rcx */
    0x48, 0x21,    0xc8,                   /* and %rcx, %rax */
    0x59, 0x48,    0x01, 0xc8,             /* pop %rcx; add %rcx, %rax */
    0x5f, 0x5e,    0x5a, 0x41, 0x5a,       /* pop %rdi, %rsi, %rdx, %r10 */
    0x41, 0x58,    0x41, 0x59, 0x59, 0x41, /* pop %r8, %r9, %rcx, %r11 */
    0x5b, 0x9d,                            /* popf */
    0xc2, SKIPPED, 0,                      /* ret $SKIPPED */
};

/* The vDSO's first section header is executable, and all zeros that nothing reads. So the stub
 * needs no mapping, which only a stub could make. Returns 0 on failure. */
static uint64_t provide_stub(pid_t tid) {
    static const uint8_t zeros[sizeof code];
    uint64_t vdso = ub_proc_auxiliary_value(tid, AT_SYSINFO_EHDR);
    Elf64_Ehdr header;
    uint8_t found[sizeof code];
    if (!ub_peek(tid, vdso, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        !ub_peek(tid, vdso + header.e_shoff, found, sizeof found))
        return 0;
    bool is_there = memcmp(found, code, sizeof code) == 0 ||
                    ub_replace_bytes(tid, vdso + header.e_shoff, zeros, code, sizeof code);
    return is_there ? vdso + header.e_shoff : 0;
}

uint64_t ub_stub_scratch(const UbThreadState *state) {
    return state->rsp - SKIPPED;
}

bool ub_stub_enter(pid_t tid, const UbThreadState *state, const UbStubCall *call) {
    Frame frame = {.success_mask = call->use == UB_RESULT_STAYS ? 0 : UINT64_MAX,
                   .failure_mask = call->use == UB_RESULT_IS_REPLACED ? UINT64_MAX : 0,
                   .rax = call->use == UB_RESULT_IS_REPLACED ? 0 : state->rax,
                   state->rdi,
                   state->rsi,
                   state->rdx,
                   state->r10,
                   state->r8,
                   state->r9,
                   state->rcx,
                   state->r11,
                   state->eflags,
                   state->rip};
    if (call->use == UB_CALL_IS_REPEATED) {
        frame.success_mask = 0;
        frame.rax = state->orig_rax;
        frame.pc -= SYSCALL_SIZE;
    }
    memcpy(frame.scratch, call->scratch, sizeof frame.scratch);
    UbThreadState inside = *state;
    inside.rsp = state->rsp - RED_ZONE - sizeof frame;
    ub_thread_prepare_call(&inside, provide_stub(tid), &call->call);
    return inside.rip && ub_poke(tid, inside.rsp, &frame, sizeof frame) &&
           ub_thread_write(tid, &inside);
}
