/* Keeps the samples above a threshold, which a random half of them are. After: it stores every
 * sample, and the comparison only moves the end. */
#include "harness.h"

enum { COUNT = 200000, PASSES = 1100 };

KERNEL size_t before(size_t n, double *kept, const double *samples, double threshold) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        if (samples[i] > threshold)
            kept[count++] = samples[i];
    return count;
}

KERNEL size_t after(size_t n, double *kept, const double *samples, double threshold) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++) {
        double sample = samples[i];
        kept[count] = sample;
        count += sample > threshold;
    }
    return count;
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    double *kept = zeros(COUNT * sizeof *kept), *samples = random_doubles(COUNT);
    size_t count = 0;
    double start = now();
    for (int pass = 0; pass < PASSES; pass++)
        count = (is_after ? after : before)(COUNT, kept, samples, 0.5);
    double seconds = now() - start;
    return report(seconds, checksum(kept, count));
}
