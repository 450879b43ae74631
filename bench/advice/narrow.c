/* Sums small counts that are kept in 64 bits, far more than the caches hold. After: in 32. */
#include "harness.h"

enum { COUNT = 1 << 24, PASSES = 200 };

KERNEL uint64_t before(const uint64_t *counts) {
    uint64_t sum = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < COUNT; i++)
        sum += counts[i];
    return sum;
}

KERNEL uint64_t after(const uint32_t *counts) {
    uint32_t sum = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < COUNT; i++)
        sum += counts[i];
    return sum;
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    uint64_t *wide = zeros(COUNT * sizeof *wide);
    uint32_t *narrow = zeros(COUNT * sizeof *narrow);
    for (size_t i = 0; i < COUNT; i++)
        wide[i] = narrow[i] = random_bits() % 100;
    double sum = 0, start = now();
    for (int pass = 0; pass < PASSES; pass++)
        sum += (double)(is_after ? after(narrow) : before(wide));
    return report(now() - start, sum);
}
