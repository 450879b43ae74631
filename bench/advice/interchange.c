/* Adds one row-major matrix to another, column by column. After: row by row. */
#include "harness.h"

enum { ORDER = 2500, PASSES = 16 };

KERNEL void before(size_t n, double *total, const double *update) {
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++)
            total[i * n + j] += update[i * n + j];
}

KERNEL void after(size_t n, double *total, const double *update) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            total[i * n + j] += update[i * n + j];
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    const size_t count = (size_t)ORDER * ORDER;
    double *total = random_doubles(count), *update = random_doubles(count);
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        (is_after ? after : before)(ORDER, total, update);
    double seconds = now() - start;
    return report(seconds, checksum(total, count));
}
