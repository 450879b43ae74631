#include <stdio.h>

#include "kernels.h"

enum { SIDE = 4000, SIZE = SIDE * SIDE, PASSES = 3 };

static double matrix[SIZE], sums[SIDE];

int main(void) {
    for (long i = 0; i < SIZE; i++)
        matrix[i] = (double)(1 + i % 7);
    for (int pass = 0; pass < PASSES; pass++)
        sum_columns(SIDE, matrix, sums);
    for (int pass = 0; pass < PASSES; pass++)
        smooth(SIZE, matrix);
    printf("%.17g %.17g\n", sums[SIDE - 1], matrix[SIZE - 1]);
    return 0;
}
