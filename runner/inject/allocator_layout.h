/* What allocator_x86.S and allocator.c agree on. The wrappers have one page, and the ring of
 * their records follows it. */
#ifndef UBOUND_ALLOCATOR_LAYOUT_H
#define UBOUND_ALLOCATOR_LAYOUT_H

#define ALLOCATOR_LEAST_BYTES 16384 /* smaller allocations get no record */

#define ALLOCATOR_MALLOC 0
#define ALLOCATOR_CALLOC 1
#define ALLOCATOR_REALLOC 2
#define ALLOCATOR_MEMALIGN 3
#define ALLOCATOR_ALIGNED_ALLOC 4
#define ALLOCATOR_POSIX_MEMALIGN 5
#define ALLOCATOR_FREE 6
#define ALLOCATOR_MMAP 7
#define ALLOCATOR_FUNCTIONS 8

/* Each function has a slot: its entry, and then room for the instructions that its hook covers. */
#define ALLOCATOR_SLOT 128
#define ALLOCATOR_MOVED 64

/* A wrapper's frame holds the first three arguments and the function. */
#define ALLOCATOR_FRAME 40

#define ALLOCATOR_COUNT 4096 /* of all records so far */
#define ALLOCATOR_RING 8192
#define ALLOCATOR_RECORDS 256
#define ALLOCATOR_RECORD_SHIFT 10
#define ALLOCATOR_RECORD_HEAD 40

#endif
