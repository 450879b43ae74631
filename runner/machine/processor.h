/* What the measurements need from the instruction set. The kernels are assembly, so that neither
 * compiler flags nor sanitizers change the figures. */
#ifndef UBOUND_PROCESSOR_H
#define UBOUND_PROCESSOR_H

#define UB_ADDITIONS_PER_REPEAT 64
#define UB_ARITHMETIC_PER_REPEAT 48 /* instructions */
#define UB_HOPS_PER_REPEAT 16
#define UB_READ_BLOCK_BYTES 512

#ifndef __ASSEMBLER__
#include <stddef.h>

typedef struct {
    void *start;  /* aligned to 64 bytes */
    size_t bytes; /* a multiple of UB_READ_BLOCK_BYTES, and not 0 */
} UbSpan;

/* `repeats` is at least 1. Kernels that touch no memory ignore the span. */
typedef void UbKernel(UbSpan *span, size_t repeats);

/* Each addition waits for the one before, and so takes one cycle. */
UbKernel ub_kernel_add;

/* Follows the pointers from span->start, and leaves it at the last one. */
UbKernel ub_kernel_chase;

/* Reads the span in order, with the widest loads that the processor has. */
UbKernel *ub_read_kernel(void);

/* Independent arithmetic on doubles. NULL if the processor has no vectors of that size. */
UbKernel *ub_arithmetic_kernel(int vector_bytes);

/* Removes the span from every cache. */
void ub_flush(UbSpan span);

/* The caller frees it. */
char *ub_processor_name(void);

/* Family, model and stepping. Virtual machines give many processors one name. */
unsigned ub_processor_signature(void);

#endif
#endif
