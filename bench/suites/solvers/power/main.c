/* Finds the largest eigenvalue of a sparse matrix whose rows all sum to 3. */
#include <math.h>
#include <stdio.h>

#ifndef ROWS
#define ROWS 1000
#endif

enum { STEPS = 60 };

static double vectors[2][ROWS];

int main(void) {
    for (long i = 0; i < ROWS; i++)
        vectors[0][i] = (double)(1 + i % 5);
    for (int step = 0; step < STEPS; step++) {
        const double *from = vectors[step % 2];
        for (long i = 0; i < ROWS; i++)
            vectors[(step + 1) % 2][i] = from[i] + from[(i * 7919 + 1) % ROWS] + from[i / 2];
    }
    printf("Check:   %s\n", fabs(vectors[0][1] / vectors[1][1] - 3) < 1e-2 ? "passed" : "failed");
}
