/* A page fault costs more than most of the work that is then done in the page. */
#ifndef UBOUND_HEAP_H
#define UBOUND_HEAP_H

#include <stddef.h>

/* Grows the calling thread's heap ahead of need, in huge pages where the kernel has them, and makes
 * the process keep what it frees. */
void ub_reserve_heap(void);

/* Takes now the faults for the next that many bytes; for a moment with nothing else to do. */
void ub_touch_heap(size_t size);

#endif
