/* A dot product in the L1 cache, where each addition waits for the one before. After: four sums. */
#include "harness.h"

enum { COUNT = 1600, PASSES = 750000 };
_Static_assert(COUNT % 4 == 0, "no element is left over");

KERNEL double before(size_t n, const double *x, const double *y) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

KERNEL double after(size_t n, const double *x, const double *y) {
    double first = 0, second = 0, third = 0, fourth = 0;
    for (size_t i = 0; i < n; i += 4) {
        first += x[i] * y[i];
        second += x[i + 1] * y[i + 1];
        third += x[i + 2] * y[i + 2];
        fourth += x[i + 3] * y[i + 3];
    }
    return (first + second) + (third + fourth);
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    double *x = random_doubles(COUNT), *y = random_doubles(COUNT);
    double start = now(), total = 0;
    for (int pass = 0; pass < PASSES; pass++)
        total += (is_after ? after : before)(COUNT, x, y);
    return report(now() - start, total);
}
