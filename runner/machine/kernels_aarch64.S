/* The loops that measure the machine. A kernel has its span in x0 and its repeats in x1. */
#include "runner/machine/processor.h"

#define SHORTEST_LINE 64
/* Four pipes with a latency of up to four cycles stay full. None of these has to be saved. */
#define ACCUMULATORS 16
#define EACH_ACCUMULATOR 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

    .macro begin name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 6
\name:
    .cfi_startproc
    .endm

    .macro finish name
    ret
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text

    begin ub_kernel_add
1:  .rept UB_ADDITIONS_PER_REPEAT
    add x2, x2, x0
    .endr
    subs x1, x1, 1
    b.ne 1b
    finish ub_kernel_add

    begin ub_kernel_chase
    ldr x2, [x0]
1:  .rept UB_HOPS_PER_REPEAT
    ldr x2, [x2]
    .endr
    subs x1, x1, 1
    b.ne 1b
    str x2, [x0]
    finish ub_kernel_chase

    begin ub_kernel_read_16
1:  ldp x2, x3, [x0]
2:  .set offset, 0
    .rept UB_READ_BLOCK_BYTES / 32
    ldp q0, q1, [x2, offset]
    .set offset, offset + 32
    .endr
    add x2, x2, UB_READ_BLOCK_BYTES
    subs x3, x3, UB_READ_BLOCK_BYTES
    b.ne 2b
    subs x1, x1, 1
    b.ne 1b
    finish ub_kernel_read_16

    .macro fused_8 n
    fmadd d\n, d0, d0, d\n
    .endm

    .macro fused_16 n
    fmla v\n\().2d, v0.2d, v0.2d
    .endm

/* All values are zero, so none becomes denormal. */
    .macro arithmetic_kernel bytes
    begin ub_kernel_fused_\bytes
    .irp n, 0, EACH_ACCUMULATOR
    movi d\n, 0
    .endr
1:  .rept UB_ARITHMETIC_PER_REPEAT / ACCUMULATORS
    .irp n, EACH_ACCUMULATOR
    fused_\bytes \n
    .endr
    .endr
    subs x1, x1, 1
    b.ne 1b
    finish ub_kernel_fused_\bytes
    .endm

    arithmetic_kernel 8
    arithmetic_kernel 16

    begin ub_flush_lines
1:  dc civac, x0
    add x0, x0, SHORTEST_LINE
    subs x1, x1, SHORTEST_LINE
    b.hi 1b
    dsb sy
    finish ub_flush_lines
