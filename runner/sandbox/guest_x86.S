/* All that stays of ubound in the sandbox. It touches no vector register, so those hold the
 * program's values from one run to the next. */
#include <asm/prctl.h>
#include <sys/syscall.h>

#include "runner/sandbox/guest.h"

#define PAGE 4096
#define SIGSEGV 11
#define SEGV_MAPERR 1
#define INFO_CODE 8
#define INFO_ADDRESS 16
#define CONTEXT_REGISTERS 40
#define CONTEXT_PC (CONTEXT_REGISTERS + 16 * 8)
#define ANY_ACCESS 7
#define FRESH_PAGE 0x108022 /* private, anonymous, populated, fixed without replacing */
#define USER_VECTORS 0xe7   /* x87, SSE, AVX and AVX-512 */
#define WORD(n) (8 + 8 * (n))(%rbx)

    .macro entry name
    .globl \name
    .hidden \name
\name:
    .endm

    .macro each_register move
    .set place, GUEST_REGISTERS
    .irp reg, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    \move %\reg, %gs:place
    .set place, place + 8
    .endr
    .endm

    .macro load reg, from
    movq \from, \reg
    .endm

    .macro read_time
    lfence
    rdtsc
    lfence
    shlq $32, %rdx
    orq %rdx, %rax
    .endm

    .section .rodata
    .balign 64
entry ub_guest_code
entry ub_guest_start
    movq %rdi, %rsi
    movl $ARCH_SET_GS, %edi
    movl $SYS_arch_prctl, %eax
    syscall
    movq %gs:GUEST_STACK, %rsp
await_request:
    movl $SYS_read, %eax
    movq %gs:GUEST_CHANNEL_FILE, %rdi
    leaq -8(%rsp), %rsi
    movl $1, %edx
    syscall
    cmpq $1, %rax
    je 1f
    movl $SYS_exit, %eax
    xorl %edi, %edi
    syscall
1:  movq %gs:GUEST_COMMANDS, %rbx
    jmp carry_out

next_command:
    addq $64, %rbx
carry_out:
    movq %rbx, %gs:GUEST_COMMAND
    movq (%rbx), %rax
    cmpq $GUEST_RUN, %rax
    je run
    cmpq $GUEST_TOUCH, %rax
    je touch
    cmpq $GUEST_COPY, %rax
    je copy
    cmpq $GUEST_SYSTEM_CALL, %rax
    je system_call
    cmpq $GUEST_LOAD_VECTORS, %rax
    je load_vectors
    cmpq $GUEST_FLUSH, %rax
    je flush
    cmpq $GUEST_SWEEP, %rax
    je sweep
    cmpq $GUEST_RESTORE, %rax
    je restore
reply:
    movl $SYS_write, %eax
    movq %gs:GUEST_CHANNEL_FILE, %rdi
    leaq -8(%rsp), %rsi
    movl $1, %edx
    syscall
    jmp await_request

system_call:
    movq WORD(0), %rax
    movq WORD(1), %rdi
    movq WORD(2), %rsi
    movq WORD(3), %rdx
    movq WORD(4), %r10
    movq WORD(5), %r8
    movq WORD(6), %r9
    syscall
    jmp next_command

copy:
    movq WORD(0), %rdi
    movq WORD(1), %rsi
    movq WORD(2), %rcx
    rep movsb
    jmp next_command

touch:
    movq WORD(0), %rsi
    movq WORD(1), %rcx
1:  subq $1, %rcx
    jb 2f
    movq (%rsi,%rcx,8), %rdi
    movzbl (%rdi), %eax
    jmp 1b
2:  mfence
    jmp next_command

flush:
    movq WORD(0), %rsi
    movq WORD(1), %rcx
1:  subq $1, %rcx
    jb 2b
    movq (%rsi,%rcx,8), %rdi
    clflush (%rdi)
    jmp 1b

sweep:
    movq WORD(0), %rsi
    movq WORD(1), %rcx
1:  subq $64, %rcx
    jb 2b
    movzbl (%rsi,%rcx), %eax
    jmp 1b

restore:
    movq WORD(0), %rdx
    movq WORD(1), %rcx
1:  subq $1, %rcx
    jb 2b
    movq (%rdx), %rdi
    movq 8(%rdx), %rsi
    .irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    movq \offset(%rsi), %rax
    movq %rax, \offset(%rdi)
    .endr
    addq $16, %rdx
    jmp 1b

load_vectors:
    movq WORD(0), %rdi
    movl $USER_VECTORS, %eax
    xorl %edx, %edx
    xrstor64 (%rdi)
    jmp next_command

run:
    movq WORD(0), %rax
    movq %rax, %gs:GUEST_JUMP
    movq WORD(1), %rax
    movq %rax, %gs:GUEST_BUDGET
    movq %rax, %gs:GUEST_COUNT_AT_EXITS
    movq %gs:GUEST_PAGE_COUNT, %rax
    movq %rax, WORD(4)
    movq WORD(6), %rcx
1:  subq $1, %rcx
    jae 1b
    mfence /* another core wrote the command, and the run's stores would queue behind this one */
    read_time
    movq %rax, %gs:GUEST_START_TIME
    pushq %gs:GUEST_FLAGS
    popfq
    each_register load
    jmp *%gs:GUEST_JUMP

entry ub_guest_stop
    movq $GUEST_STOPPED, %gs:GUEST_ENDING
leave_run:
    each_register movq
    movq %gs:GUEST_STACK, %rsp
    pushfq
    popq %gs:GUEST_FLAGS
    read_time
    cld
    movq $0, %gs:GUEST_TICKS_LEFT
    stmxcsr %gs:GUEST_FLOAT_STATUS
    movq %gs:GUEST_COMMAND, %rbx
    subq %gs:GUEST_START_TIME, %rax
    movq %rax, WORD(3)
    movq %gs:GUEST_PAGE_COUNT, %rax
    subq WORD(4), %rax
    movq %rax, WORD(4)
    movq %gs:GUEST_REGISTERS + 4 * 8, %rax
    movq %rax, WORD(5)
    movq %gs:GUEST_ENDING, %rax
    cmpq WORD(2), %rax
    je next_command
    jmp reply

    .macro restore_from_dispatcher
    movq %gs:GUEST_DISPATCHER_SAVES + 16, %rax
    addb $0x7f, %al
    sahf
    movq %gs:GUEST_DISPATCHER_SAVES, %rax
    movq %gs:GUEST_DISPATCHER_SAVES + 8, %rdx
    movq %gs:GUEST_SCRATCH, %rcx
    .endm

entry ub_guest_follow
    movq %rcx, %gs:GUEST_SCRATCH
    movq %gs:GUEST_PC, %rcx
entry ub_guest_dispatcher
    movq %rax, %gs:GUEST_DISPATCHER_SAVES
    movq %rdx, %gs:GUEST_DISPATCHER_SAVES + 8
    lahf
    seto %al
    movq %rax, %gs:GUEST_DISPATCHER_SAVES + 16
    movl $GUEST_OUT_OF_BUDGET, %edx
    cmpq $0, %gs:GUEST_BUDGET
    je leave_dispatcher
    movq %gs:GUEST_LOG, %rax
    cmpq %gs:GUEST_LOG_END, %rax
    jae leave_dispatcher
    movq %rcx, %rdx
    shrq $GUEST_TABLE_BITS, %rdx
    xorq %rcx, %rdx
    andl $(1 << GUEST_TABLE_BITS) - 1, %edx
    shll $5, %edx
    addq %gs:GUEST_TABLE, %rdx
1:  cmpq $0, (%rdx)
    je untranslated
    addq $32, %rdx
    cmpq -32(%rdx), %rcx
    jne 1b
    decq %gs:GUEST_BUDGET
    movq -16(%rdx), %rcx
    movq %rcx, (%rax)
    movq %rsp, 8(%rax)
    addq -8(%rdx), %rax
    movq %rax, %gs:GUEST_LOG
    movq -24(%rdx), %rcx
    movq %rcx, %gs:GUEST_JUMP
    restore_from_dispatcher
    jmp *%gs:GUEST_JUMP
untranslated:
    movl $GUEST_UNTRANSLATED, %edx
leave_dispatcher:
    movq %rdx, %gs:GUEST_ENDING
    movq %rcx, %gs:GUEST_PC
    restore_from_dispatcher
    jmp leave_run

/* A longer gap between two readings of the clock was an interrupt. */
#define LONGEST_QUIET_GAP 1000

entry ub_guest_spin
    rdtsc
1:  movl %eax, %ecx
    rdtsc
    movl %eax, %edx
    subl %ecx, %edx
    cmpl $LONGEST_QUIET_GAP, %edx
    ja 1b
    addq %rdx, %gs:GUEST_COUNT_AT_EXITS
    jmp 1b

/* The handlers get the signal's number, its siginfo_t and the ucontext_t. */
entry ub_guest_on_tick
    movq %rdx, %r13
    cmpq $0, %gs:GUEST_TICKS_LEFT
    je 1f
    read_time
    movq %gs:GUEST_TICK, %rdi
    stosq
    movq %gs:GUEST_PAGE_COUNT, %rax
    stosq
    movq %gs:GUEST_SELF, %rsi
    addq $GUEST_COUNT, %rsi
    movl $GUEST_COUNT_WORDS, %ecx
    rep movsq
    leaq CONTEXT_REGISTERS(%r13), %rsi
    movl $17, %ecx
    rep movsq
    movq %rdi, %gs:GUEST_TICK
    movl $GUEST_TICKED, %r14d
    decq %gs:GUEST_TICKS_LEFT
    jz end_run
    cmpq $-1, %gs:GUEST_QUIET_PAGES
    je 1f
    movq %gs:GUEST_PAGE_COUNT, %rax
    cmpq %gs:GUEST_QUIET_PAGES, %rax
    je end_run
    movq %rax, %gs:GUEST_QUIET_PAGES
1:  ret

entry ub_guest_on_fault
    movq %rdx, %r13
    movl %edi, %r14d
    cmpl $SIGSEGV, %edi
    jne end_run
    cmpl $SEGV_MAPERR, INFO_CODE(%rsi)
    jne end_run
    movq INFO_ADDRESS(%rsi), %r12
    andq $-PAGE, %r12
    movq %r12, %gs:GUEST_MISSED_PAGE
    movl $GUEST_OUT_OF_PAGES, %r14d
    movq %gs:GUEST_PAGE_COUNT, %rbx
    cmpq %gs:GUEST_PAGE_LIMIT, %rbx
    jae end_run
    movq %rbx, %rbp
    shlq $12, %rbp
    addq %gs:GUEST_POOL, %rbp
    movl $GUEST_UNREADABLE, %r14d
    cmpq %gs:GUEST_CLOCK + 8, %r12
    jae 2f
    movq %r12, %rsi
    subq %gs:GUEST_CLOCK, %rsi
    jb 2f
    addq %gs:GUEST_CLOCK + 16, %rsi
    movq %rbp, %rdi
    movl $PAGE, %ecx
    rep movsb
    jmp map_page
2:  movq %gs:GUEST_RANGES, %rax
1:  cmpq $0, 8(%rax)
    je fresh_stack
    addq $16, %rax
    cmpq -8(%rax), %r12
    jae 1b
    cmpq -16(%rax), %r12
    jb fresh_stack
    movl $SYS_pread64, %eax
    movq %gs:GUEST_MEMORY_FILE, %rdi
    movq %rbp, %rsi
    movl $PAGE, %edx
    movq %r12, %r10
    syscall
    cmpq $PAGE, %rax
    jne end_run
    jmp map_page
fresh_stack:
    cmpq %gs:GUEST_FRESH_STACK, %r12
    jb end_run
    cmpq %gs:GUEST_FRESH_STACK + 8, %r12
    jae end_run
    movq %rbp, %rdi
    movl $PAGE, %ecx
    xorl %eax, %eax
    rep stosb
map_page:
    movl $SYS_mmap, %eax
    movq %r12, %rdi
    movl $PAGE, %esi
    movl $ANY_ACCESS, %edx
    movl $FRESH_PAGE, %r10d
    movq $-1, %r8
    xorl %r9d, %r9d
    syscall
    cmpq %rax, %r12
    jne end_run
    movq %rbp, %rsi
    movl $PAGE, %ecx
    rep movsb
    movq %gs:GUEST_PAGES, %rax
    movq %r12, (%rax,%rbx,8)
    incq %rbx
    movq %rbx, %gs:GUEST_PAGE_COUNT
    ret

end_run:
    movq %r14, %gs:GUEST_ENDING
    movq $0, %gs:GUEST_TICKS_LEFT
    leaq leave_run(%rip), %rax
    movq %rax, CONTEXT_PC(%r13)
    ret

entry ub_guest_signal_return
    movl $SYS_rt_sigreturn, %eax
    syscall
entry ub_guest_code_end

    .section .note.GNU-stack, "", @progbits
