/* Standardises samples, with one division each. After: it multiplies by the reciprocal. */
#include "harness.h"

enum { COUNT = 1500, PASSES = 500000 };

KERNEL void before(size_t n, double *scores, const double *samples, double mean, double deviation) {
    for (size_t i = 0; i < n; i++)
        scores[i] = (samples[i] - mean) / deviation;
}

KERNEL void after(size_t n, double *scores, const double *samples, double mean, double deviation) {
    double scale = 1 / deviation;
    for (size_t i = 0; i < n; i++)
        scores[i] = (samples[i] - mean) * scale;
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    double *scores = zeros(COUNT * sizeof *scores), *samples = random_doubles(COUNT);
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        (is_after ? after : before)(COUNT, scores, samples, 0.4, 0.29);
    double seconds = now() - start;
    return report(seconds, checksum(scores, COUNT));
}
