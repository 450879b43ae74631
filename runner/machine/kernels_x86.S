/* The loops that measure the machine. A kernel has its span in %rdi and its repeats in %rsi. */
#include "runner/machine/processor.h"

#define SPAN_START (%rdi)
#define SPAN_BYTES 8(%rdi)
#define LINE 64
/* Two pipes with a latency of up to six cycles stay full. */
#define ACCUMULATORS 12
#define EACH_ACCUMULATOR 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11

    .macro begin name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
    .endm

    .macro finish name, epilogue
    \epilogue
    ret
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text

/* Adds a register: some processors fold a chain of small constants when they rename it. */
    begin ub_kernel_add
    mov %rsi, %rax
    .p2align 6
1:  .rept UB_ADDITIONS_PER_REPEAT
    add %rdi, %rax
    .endr
    dec %rsi
    jnz 1b
    finish ub_kernel_add

    begin ub_kernel_chase
    mov SPAN_START, %rax
    .p2align 6
1:  .rept UB_HOPS_PER_REPEAT
    mov (%rax), %rax
    .endr
    dec %rsi
    jnz 1b
    mov %rax, SPAN_START
    finish ub_kernel_chase

    .macro read_kernel bytes, load, register, epilogue
    begin ub_kernel_read_\bytes
    mov SPAN_START, %rdx
    add SPAN_BYTES, %rdx
1:  mov SPAN_START, %rax
    .p2align 6
2:  .set offset, 0
    .rept UB_READ_BLOCK_BYTES / \bytes
    \load offset(%rax), %\register
    .set offset, offset + \bytes
    .endr
    add $UB_READ_BLOCK_BYTES, %rax
    cmp %rdx, %rax
    jb 2b
    dec %rsi
    jnz 1b
    finish ub_kernel_read_\bytes, \epilogue
    .endm

    read_kernel 16, movaps, xmm0
    read_kernel 32, vmovaps, ymm0, vzeroupper
    read_kernel 64, vmovaps, zmm0, vzeroupper

    .macro fused kind, bank
    .irp n, EACH_ACCUMULATOR
    vfmadd231\kind %\bank\()14, %\bank\()15, %\bank\n
    .endr
    .endm

/* Processors without a fused multiply-add have one pipe that multiplies and one that adds. */
    .macro unfused kind, bank
    .irp n, EACH_ACCUMULATOR
    .if \n % 2
    unfused_\bank mul\kind, \n
    .else
    unfused_\bank add\kind, \n
    .endif
    .endr
    .endm

    .macro unfused_xmm operation, n
    \operation %xmm15, %xmm\n
    .endm

    .macro unfused_ymm operation, n
    v\operation %ymm15, %ymm\n, %ymm\n
    .endm

/* All values are zero, so none becomes denormal. */
    .macro arithmetic_kernel body, bytes, kind, bank, epilogue
    begin ub_kernel_\body\()_\bytes
    .irp n, EACH_ACCUMULATOR, 14, 15
    .ifb \epilogue
    xorps %xmm\n, %xmm\n
    .else
    vxorps %xmm\n, %xmm\n, %xmm\n
    .endif
    .endr
    .p2align 6
1:  .rept UB_ARITHMETIC_PER_REPEAT / ACCUMULATORS
    \body \kind, \bank
    .endr
    dec %rsi
    jnz 1b
    finish ub_kernel_\body\()_\bytes, \epilogue
    .endm

    arithmetic_kernel fused, 8, sd, xmm, vzeroupper
    arithmetic_kernel fused, 16, pd, xmm, vzeroupper
    arithmetic_kernel fused, 32, pd, ymm, vzeroupper
    arithmetic_kernel fused, 64, pd, zmm, vzeroupper
    arithmetic_kernel unfused, 8, sd, xmm
    arithmetic_kernel unfused, 16, pd, xmm
    arithmetic_kernel unfused, 32, pd, ymm, vzeroupper

    .macro flusher name, instruction
    begin \name
1:  \instruction (%rdi)
    add $LINE, %rdi
    sub $LINE, %rsi
    ja 1b
    finish \name, mfence
    .endm

    flusher ub_flush_ordered, clflush
    flusher ub_flush_unordered, clflushopt
