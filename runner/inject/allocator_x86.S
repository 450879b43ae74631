/* The wrappers of the allocator's functions, as bytes for the program. A small request goes straight
 * on. A large one is made by a call, and leaves a record with the top of its stack. */
#include "runner/inject/allocator_layout.h"

#define MOST_STACK ((1 << ALLOCATOR_RECORD_SHIFT) - ALLOCATOR_RECORD_HEAD)

    .macro mark name
    .globl ub_allocator_\name
ub_allocator_\name:
    .endm

    .macro slot function
    .org ALLOCATOR_SLOT * \function, 0xcc
    .endm

    /* The flags say whether the request is below the least size. */
    .macro wrap function
    jb 1f
    movl $\function, %eax
    leaq 1f(%rip), %r11
    jmp .Lcall
    .org ALLOCATOR_SLOT * \function + ALLOCATOR_MOVED, 0xcc
1:
    .endm

    .macro wrap_by_size function, size
    slot \function
    cmpq $ALLOCATOR_LEAST_BYTES, \size
    wrap \function
    .endm

    .section .rodata.ub_allocator, "a"
    mark code
.Lstart:
    wrap_by_size ALLOCATOR_MALLOC, %rdi

    slot ALLOCATOR_CALLOC
    movq %rdi, %rax
    imulq %rsi, %rax
    cmpq $ALLOCATOR_LEAST_BYTES, %rax
    wrap ALLOCATOR_CALLOC

    wrap_by_size ALLOCATOR_REALLOC, %rsi
    wrap_by_size ALLOCATOR_MEMALIGN, %rsi
    wrap_by_size ALLOCATOR_ALIGNED_ALLOC, %rsi
    wrap_by_size ALLOCATOR_POSIX_MEMALIGN, %rdx

    /* The size lies before the block, where free itself reads it first. */
    slot ALLOCATOR_FREE
    cmpq $1, %rdi
    jb 1f
    cmpq $ALLOCATOR_LEAST_BYTES, -8(%rdi)
    wrap ALLOCATOR_FREE

    wrap_by_size ALLOCATOR_MMAP, %rsi

    slot ALLOCATOR_FUNCTIONS
.Lcall:
    subq $ALLOCATOR_FRAME, %rsp
    mark framed
    movq %rdi, (%rsp)
    movq %rsi, 8(%rsp)
    movq %rdx, 16(%rsp)
    movq %rax, 24(%rsp)
    notrack call *%r11
    mark returned
    movl $1, %edx
    lock xaddq %rdx, .Lstart + ALLOCATOR_COUNT(%rip)
    movzbl %dl, %ecx
    shll $ALLOCATOR_RECORD_SHIFT, %ecx
    leaq .Lstart + ALLOCATOR_RING(%rip), %r8
    addq %rcx, %r8
    movq $0, (%r8)

    movq %rax, %rcx
    cmpq $ALLOCATOR_POSIX_MEMALIGN, 24(%rsp)
    jne 1f
    xorl %ecx, %ecx
    testl %eax, %eax
    jnz 1f
    movq (%rsp), %rcx
    movq (%rcx), %rcx
1:  movq %rcx, 8(%r8)
    movq %rbp, 16(%r8)
    movq %rsp, 24(%r8)

    /* Only the main stack is known to go on past the page of the return address. */
    leaq ALLOCATOR_FRAME(%rsp), %rcx
    orq $4095, %rcx
    incq %rcx
    cmpq .Lmain_stack(%rip), %rsp
    jb 1f
    cmpq .Lmain_stack + 8(%rip), %rsp
    cmovbq .Lmain_stack + 8(%rip), %rcx
1:  subq %rsp, %rcx
    movl $MOST_STACK, %esi
    cmpq %rsi, %rcx
    cmovaq %rsi, %rcx
    movq %rcx, 32(%r8)
    leaq ALLOCATOR_RECORD_HEAD(%r8), %rdi
    movq %rsp, %rsi
    rep movsb

    incq %rdx
    movq %rdx, (%r8)
    addq $ALLOCATOR_FRAME, %rsp
    mark unframed
    ret

    .balign 8
    mark main_stack
.Lmain_stack:
    .quad 0, 0
    mark end

    .section .note.GNU-stack, "", @progbits
