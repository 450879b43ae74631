/* Divides a signal that has faded, so that the results are denormal. After: they become 0. */
#include <xmmintrin.h>

#include "harness.h"

enum { COUNT = 1000, PASSES = 300000, FLUSH_AND_READ_AS_ZERO = 0x8040 };

KERNEL void attenuate(size_t n, double *output, const double *loss, double signal) {
    for (size_t i = 0; i < n; i++)
        output[i] = signal / (1 + loss[i]);
}

int main(int argc, char **argv) {
    if (wants_after(argc, argv))
        _mm_setcsr(_mm_getcsr() | FLUSH_AND_READ_AS_ZERO);
    double *output = zeros(COUNT * sizeof *output), *loss = random_doubles(COUNT);
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        attenuate(COUNT, output, loss, 0x1p-1022);
    double seconds = now() - start;
    return report(seconds, 1 + checksum(output, COUNT));
}
