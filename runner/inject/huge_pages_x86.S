/* A wrapper of mmap, as bytes for the program. It is entered just before the system call, and the
 * instructions that its jump replaces follow it. */
#include <asm/unistd.h>
#include <linux/mman.h>

    .section .rodata.ub_huge_pages, "a"
    .globl ub_huge_pages_code, ub_huge_pages_moved
ub_huge_pages_code:
    cmpq $2 << 20, %rsi
    jb .Lmoved
    testl $MAP_ANONYMOUS, %r10d
    jz .Lmoved
    testl $MAP_STACK, %r10d
    jnz .Lmoved
    pushq %rsi
    call .Lmoved
    popq %rsi
    cmpq $-1, %rax
    je 1f
    movq %rax, %rdi
    movl $MADV_HUGEPAGE, %edx
    movl $__NR_madvise, %eax
    syscall
    movq %rdi, %rax
1:  ret
.Lmoved:
ub_huge_pages_moved:
