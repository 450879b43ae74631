/* Evaluates a polynomial at each of many points, one at a time. After: the compiler is told to use
 * vectors. */
#include "harness.h"

enum { COUNT = 2000, PASSES = 350000 };

static inline float exponential(float x) {
    return 1 + x * (1 + x * (1.0F / 2 + x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120)))));
}

KERNEL void before(size_t n, float *values, const float *points) {
    for (size_t i = 0; i < n; i++)
        values[i] = exponential(points[i]);
}

KERNEL void after(size_t n, float *values, const float *points) {
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        values[i] = exponential(points[i]);
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    float *values = zeros(COUNT * sizeof *values), *points = zeros(COUNT * sizeof *points);
    for (size_t i = 0; i < COUNT; i++)
        points[i] = (float)random_fraction();
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        (is_after ? after : before)(COUNT, values, points);
    double seconds = now() - start, sum = 0;
    for (size_t i = 0; i < COUNT; i++)
        sum += values[i];
    return report(seconds, sum);
}
