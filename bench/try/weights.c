/* Looks up a weight for each item, and works on it for so long that the next miss has to wait. With
 * -DSTRIDED the weights are a column of a matrix. */
#include <stdio.h>
#include <stdlib.h>

#ifndef PASSES
#define PASSES 400
#endif

enum { WEIGHTS = 1 << 24, ITEMS = 1 << 14, ROW = WEIGHTS / ITEMS - 8 };

__attribute__((noinline)) double weigh(const double *weights, const int *items, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) {
        /* EDIT */
#ifdef STRIDED
        double x = weights[(long)i * ROW + items[0] % ROW];
#else
        double x = weights[items[i]];
#endif
#pragma GCC unroll 24
        for (int k = 0; k < 24; k++)
            x = x * (1 - x) + 0.125;
        sum += x;
    }
    return sum;
}

int main(void) {
    static double weights[WEIGHTS];
    static int items[ITEMS];
    unsigned number = 1;
    double sum = 0;
    for (int i = 0; i < WEIGHTS; i++)
        weights[i] = i % 7 * 0.1;
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < ITEMS; i++)
            items[i] = (int)((number = number * 1664525 + 1013904223) >> 8);
        sum += weigh(weights, items, ITEMS);
    }
    printf("%.3f\n", sum);
}
