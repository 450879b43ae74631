/* A counting sort of random keys. */
#include <math.h>

#include "../harness.h"

static size_t n, limit;
static int *keys, *starts, *sorted;

void set_up(size_t elements) {
    n = elements;
    limit = n / 16;
    keys = random_indices(n, limit);
    starts = zeroed(limit + 1, sizeof *starts);
    sorted = random_indices(n, limit);
}

void step(void) {
    for (size_t key = 0; key < limit + 1; key++)
        starts[key] = 0;
    for (size_t i = 0; i < n; i++)
        starts[keys[i] + 1]++;
    for (size_t key = 0; key < limit; key++)
        starts[key + 1] += starts[key];
    for (size_t i = 0; i < n; i++)
        sorted[starts[keys[i]]++] = keys[i];
}

double checksum(void) {
    for (size_t i = 1; i < n; i++)
        if (sorted[i - 1] > sorted[i])
            return NAN;
    int median = sorted[n / 2];
    return median;
}
