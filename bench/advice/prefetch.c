/* Sums a potential over a list of neighbours. The arithmetic fills the processor's window, so few
 * misses overlap; the table has huge pages already. After: it asks for each value well ahead. */
#include "harness.h"

enum { TABLE = 1 << 24, COUNT = 4000000, AHEAD = 32, TERMS = 12, PASSES = 4 };

static inline double potential(double distance) {
    double series = 1;
#pragma GCC unroll 12
    for (int term = TERMS; term > 0; term--)
        series = 1 - series * distance * (1.0 / term);
    return series;
}

KERNEL double before(size_t n, const double *distances, const uint32_t *neighbours) {
    double energy = 0;
    for (size_t i = 0; i < n; i++)
        energy += potential(distances[neighbours[i]]);
    return energy;
}

KERNEL double after(size_t n, const double *distances, const uint32_t *neighbours) {
    double energy = 0;
    for (size_t i = 0; i < n; i++) {
        __builtin_prefetch(&distances[neighbours[i + AHEAD]]);
        energy += potential(distances[neighbours[i]]);
    }
    return energy;
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    double *distances = zeros_in_huge_pages(TABLE * sizeof *distances);
    uint32_t *neighbours = zeros((COUNT + AHEAD) * sizeof *neighbours);
    for (size_t i = 0; i < TABLE; i++)
        distances[i] = random_fraction();
    for (size_t i = 0; i < COUNT; i++)
        neighbours[i] = random_bits() % TABLE;
    double start = now(), energy = 0;
    for (int pass = 0; pass < PASSES; pass++)
        energy += (is_after ? after : before)(COUNT, distances, neighbours);
    return report(now() - start, energy);
}
