/* Computes a * b + (a - b) one operation at a time, as array expressions do, on arrays far larger
 * than the caches. After: in one pass. */
#include "harness.h"

enum { COUNT = 8000000, PASSES = 48 };

KERNEL void before(size_t n, double *result, double *difference, const double *a, const double *b) {
    for (size_t i = 0; i < n; i++)
        difference[i] = a[i] - b[i];
    for (size_t i = 0; i < n; i++)
        result[i] = a[i] * b[i] + difference[i];
}

KERNEL void after(size_t n, double *result, const double *a, const double *b) {
    for (size_t i = 0; i < n; i++)
        result[i] = a[i] * b[i] + (a[i] - b[i]);
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    double *a = random_doubles(COUNT), *b = random_doubles(COUNT);
    double *result = zeros(COUNT * sizeof *result), *difference = zeros(COUNT * sizeof *difference);
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        is_after ? after(COUNT, result, a, b) : before(COUNT, result, difference, a, b);
    double seconds = now() - start;
    return report(seconds, checksum(result, COUNT));
}
