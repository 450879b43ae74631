/* Each step allocates a large work array and frees it. After: it is allocated once. */
#include <stdlib.h>

#include "harness.h"

enum { COUNT = 5000000, PASSES = 40 };

KERNEL double step(size_t n, double *work, double scale) {
    for (size_t i = 0; i < n; i++)
        work[i] = scale * (double)(int)i;
    return work[n / 2];
}

int main(int argc, char **argv) {
    double *kept = wants_after(argc, argv) ? malloc(COUNT * sizeof *kept) : NULL;
    double sum = 0, start = now();
    for (int pass = 0; pass < PASSES; pass++) {
        double *work = kept ? kept : malloc(COUNT * sizeof *work);
        if (!work)
            return 1;
        sum += step(COUNT, work, pass);
        free(kept ? NULL : work);
    }
    free(kept);
    return report(now() - start, sum);
}
