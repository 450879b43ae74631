/* The kernels use NEON, which every AArch64 processor has. */
#include "runner/machine/processor.h"

#include <glib.h>
#include <stdint.h>
#include <sys/auxv.h>

UbKernel ub_kernel_read_16, ub_kernel_fused_8, ub_kernel_fused_16;
void ub_flush_lines(void *start, size_t bytes);

UbKernel *ub_read_kernel(void) {
    return ub_kernel_read_16;
}

UbKernel *ub_arithmetic_kernel(int vector_bytes) {
    return vector_bytes == 8 ? ub_kernel_fused_8 : vector_bytes == 16 ? ub_kernel_fused_16 : NULL;
}

void ub_flush(UbSpan span) {
    ub_flush_lines(span.start, span.bytes);
}

/* The processor has no name of its own, only these numbers. */
char *ub_processor_name(void) {
    enum { IMPLEMENTER = 24, PART = 4, PART_MASK = 0xfff };
    unsigned signature = ub_processor_signature();
    return g_strdup_printf("AArch64, implementer %#x, part %#x", signature >> IMPLEMENTER,
                           signature >> PART & PART_MASK);
}

unsigned ub_processor_signature(void) {
    uint64_t identity = 0;
    if (getauxval(AT_HWCAP) & HWCAP_CPUID)
        __asm__("mrs %0, midr_el1" : "=r"(identity));
    return (unsigned)identity;
}
