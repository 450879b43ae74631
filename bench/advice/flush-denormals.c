/* A filter rings out, and its state is denormal. After: such numbers become 0. */
#include <xmmintrin.h>

#include "harness.h"

enum { STEPS = 1000, PASSES = 300000, FLUSH_AND_READ_AS_ZERO = 0x8040 };

KERNEL double ring(size_t n, const double *input, double state) {
    for (size_t i = 0; i < n; i++)
        state = state * 0.999 + input[i];
    return state;
}

int main(int argc, char **argv) {
    if (wants_after(argc, argv))
        _mm_setcsr(_mm_getcsr() | FLUSH_AND_READ_AS_ZERO);
    const double *silence = zeros(STEPS * sizeof *silence);
    double sum = 1, start = now();
    for (int pass = 0; pass < PASSES; pass++)
        sum += ring(STEPS, silence, 1e-310);
    return report(now() - start, sum);
}
