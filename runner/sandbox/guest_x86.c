/* What the guest needs set up on x86-64. */
#include <asm/prctl.h>
#include <cpuid.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "runner/sandbox/guest.h"
#include "runner/sandbox/sandbox.h"
#include "ubound/backports.h"
#include "ubound/target.h"

enum { GENERAL_REGISTERS = 16, MXCSR_IN_AREA = 24, FLOAT_FLAGS = 0x3f };
enum { DENORMAL_FLAG = 0x2, UNDERFLOW_FLAG = 0x10, FLUSH_BITS = 0x8040 };

void ub_guest_set_state(uint64_t *registers, const UbThreadState *state) {
    enum { ARITHMETIC_AND_DIRECTION = 0xcd5 };
    for (int reg = 0; reg < GENERAL_REGISTERS; reg++)
        registers[reg] = ub_thread_register(state, (UbRegister)reg);
    registers[GENERAL_REGISTERS] = state->rip;
    registers[GENERAL_REGISTERS + 1] = state->eflags & ARITHMETIC_AND_DIRECTION;
}

void ub_guest_clear_float_flags(uint8_t *vector_area) {
    vector_area[MXCSR_IN_AREA] &= (uint8_t)~FLOAT_FLAGS;
}

bool ub_guest_met_denormals(uint64_t float_status) {
    return float_status & (DENORMAL_FLAG | UNDERFLOW_FLAG);
}

uint32_t ub_guest_swap_flushing(uint8_t *vector_area, uint32_t wanted) {
    uint32_t control, before;
    memcpy(&before, vector_area + MXCSR_IN_AREA, sizeof before);
    control = (before & ~(uint32_t)FLUSH_BITS) | (wanted & FLUSH_BITS);
    memcpy(vector_area + MXCSR_IN_AREA, &control, sizeof control);
    return before;
}

UbSystemCall ub_guest_thread_base_call(const UbThreadState *state) {
    return (UbSystemCall){SYS_arch_prctl, {ARCH_SET_FS, state->fs_base}};
}

uint64_t ub_tick_register(const UbGuestTick *tick, UbRegister reg) {
    static const int places[GENERAL_REGISTERS] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return reg == UB_NO_REGISTER ? 0 : tick->registers[places[reg]];
}

uint64_t ub_tick_pc(const UbGuestTick *tick) {
    return tick->registers[REG_RIP];
}

uint64_t ub_read_cycles(void) {
    return __builtin_ia32_rdtsc();
}

/* The C library's sigaction would return through the C library, which is about to go. */
bool ub_guest_take_signal(int number, uint64_t code, const char *handler) {
    enum { HAS_RESTORER = 0x04000000 };
    struct {
        uint64_t handler, flags, restorer, mask;
    } action = {code + (uint64_t)(handler - ub_guest_code),
                SA_SIGINFO | SA_ONSTACK | SA_RESTART | HAS_RESTORER,
                code + (uint64_t)(ub_guest_signal_return - ub_guest_code), UINT64_MAX};
    return syscall(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask) == 0;
}

#define LOAD(field, offset)                                                                        \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + (offset))
#define REQUIRE(value)                                                                             \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* Only the guest's own page may make system calls, so the program's code cannot act on the world.
 */
bool ub_check_processor(GError **error) {
    unsigned a, b, features = 0, d;
    __get_cpuid(1, &a, &b, &features, &d);
    return (features & bit_OSXSAVE) ||
           ub_fail(error, UB_ERROR_FAILED,
                   "'run' needs XSAVE, which this processor lacks or has turned off; in a virtual "
                   "machine, have the host pass it on (QEMU: -cpu host)");
}

/* Only glibc 2.35 and later has these. */
extern const unsigned rseq_size __asm__("__rseq_size") __attribute__((weak));
extern const ptrdiff_t rseq_offset __asm__("__rseq_offset") __attribute__((weak));

/* The kernel would go on writing to the C library's area for them. */
static void end_restartable_sequences(void) {
    enum { FIRST_RSEQ_SIZE = 32, UNREGISTER = 1, SIGNATURE = 0x53053053 };
    char *thread = NULL;
    __asm__("movq %%fs:0, %0" : "=r"(thread));
    if (&rseq_size && rseq_size > 0)
        syscall(SYS_rseq, thread + rseq_offset, MAX(rseq_size, FIRST_RSEQ_SIZE), UNREGISTER,
                SIGNATURE);
}

bool ub_guest_confine(uint64_t code) {
    struct sock_filter rules[] = {
        LOAD(arch, 0),
        REQUIRE(AUDIT_ARCH_X86_64),
        LOAD(instruction_pointer, sizeof(uint32_t)),
        REQUIRE((uint32_t)(code >> 32)),
        LOAD(instruction_pointer, 0),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, (uint32_t)-PAGE_SIZE),
        REQUIRE((uint32_t)code),
        LOAD(nr, 0),
        ALLOW(SYS_pread64),
        ALLOW(SYS_mmap),
        ALLOW(SYS_rt_sigreturn),
        ALLOW(SYS_read),
        ALLOW(SYS_write),
        ALLOW(SYS_munmap),
        ALLOW(SYS_setitimer),
        ALLOW(SYS_arch_prctl),
        ALLOW(SYS_exit),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    struct sock_fprog filter = {G_N_ELEMENTS(rules), rules};
    end_restartable_sequences();
    /* Without the flag, some kernels would turn off speculation that the program runs with. */
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) ==
               0;
}
