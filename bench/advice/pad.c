/* Sums the 19 populations of each cell of a lattice-Boltzmann grid. The planes are a power of two
 * apart, so a cell's values share one set of the cache. After: each plane is a line longer. */
#include "harness.h"

enum { CELLS = 4096, PLANES = 19, PADDING = 8, PASSES = 16000 };

KERNEL void sum_planes(size_t cells, size_t pitch, double *density, const double *populations) {
    for (size_t cell = 0; cell < cells; cell++) {
        double sum = 0;
#pragma GCC unroll 19
        for (size_t plane = 0; plane < PLANES; plane++)
            sum += populations[plane * pitch + cell];
        density[cell] = sum;
    }
}

int main(int argc, char **argv) {
    size_t pitch = wants_after(argc, argv) ? CELLS + PADDING : CELLS;
    double *density = zeros(CELLS * sizeof *density);
    double *populations = zeros(PLANES * pitch * sizeof *populations);
    for (size_t plane = 0; plane < PLANES; plane++)
        for (size_t cell = 0; cell < CELLS; cell++)
            populations[plane * pitch + cell] = random_fraction();
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        sum_planes(CELLS, pitch, density, populations);
    double seconds = now() - start;
    return report(seconds, checksum(density, CELLS));
}
