/* Chooses the kernels that this x86-64 processor can run. */
#include "runner/machine/processor.h"

#include <cpuid.h>
#include <glib.h>
#include <stdbool.h>

UbKernel ub_kernel_read_16, ub_kernel_read_32, ub_kernel_read_64;
UbKernel ub_kernel_fused_8, ub_kernel_fused_16, ub_kernel_fused_32, ub_kernel_fused_64;
UbKernel ub_kernel_unfused_8, ub_kernel_unfused_16, ub_kernel_unfused_32;
void ub_flush_ordered(void *start, size_t bytes);
void ub_flush_unordered(void *start, size_t bytes);

UbKernel *ub_read_kernel(void) {
    if (__builtin_cpu_supports("avx512f"))
        return ub_kernel_read_64;
    return __builtin_cpu_supports("avx") ? ub_kernel_read_32 : ub_kernel_read_16;
}

UbKernel *ub_arithmetic_kernel(int vector_bytes) {
    bool fuses = __builtin_cpu_supports("fma");
    switch (vector_bytes) {
    case 8:
        return fuses ? ub_kernel_fused_8 : ub_kernel_unfused_8;
    case 16:
        return fuses ? ub_kernel_fused_16 : ub_kernel_unfused_16;
    case 32:
        if (!__builtin_cpu_supports("avx"))
            return NULL;
        return fuses ? ub_kernel_fused_32 : ub_kernel_unfused_32;
    case 64:
        return __builtin_cpu_supports("avx512f") ? ub_kernel_fused_64 : NULL;
    default:
        return NULL;
    }
}

void ub_flush(UbSpan span) {
    enum { EXTENDED_FEATURES = 7 };
    unsigned a, b, c, d;
    if (__get_cpuid_count(EXTENDED_FEATURES, 0, &a, &b, &c, &d) && (b & bit_CLFLUSHOPT))
        ub_flush_unordered(span.start, span.bytes);
    else
        ub_flush_ordered(span.start, span.bytes);
}

char *ub_processor_name(void) {
    const unsigned first_leaf = 0x80000002;
    unsigned text[3][4] = {0};
    for (unsigned i = 0; i < G_N_ELEMENTS(text); i++)
        __get_cpuid(first_leaf + i, &text[i][0], &text[i][1], &text[i][2], &text[i][3]);
    return g_strstrip(g_strndup((const char *)text, sizeof text));
}

unsigned ub_processor_signature(void) {
    unsigned signature = 0, b, c, d;
    __get_cpuid(1, &signature, &b, &c, &d);
    return signature;
}
