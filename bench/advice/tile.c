/* Transposes a matrix. One of the two is walked by columns in either order of the loops.
 * After: tile by tile. */
#include "harness.h"

enum { ORDER = 4000, TILE = 80, PASSES = 10 };
_Static_assert(ORDER % TILE == 0, "the tiles cover the matrix");

KERNEL void before(size_t n, double *target, const double *source) {
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            target[i * n + j] = source[j * n + i];
}

KERNEL void after(size_t n, double *target, const double *source) {
    for (size_t top = 0; top < n; top += TILE)
        for (size_t left = 0; left < n; left += TILE)
            for (size_t i = top; i < top + TILE; i++)
                for (size_t j = left; j < left + TILE; j++)
                    target[i * n + j] = source[j * n + i];
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    const size_t count = (size_t)ORDER * ORDER;
    double *target = zeros(count * sizeof *target), *source = random_doubles(count);
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        (is_after ? after : before)(ORDER, target, source);
    double seconds = now() - start;
    return report(seconds, checksum(target, count));
}
