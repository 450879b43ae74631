/* Each step takes a work array from malloc and gives it back. */
#include <stdio.h>
#include <stdlib.h>

#ifndef STEPS
#define STEPS 16
#endif

enum { COUNT = 5000000 };

static __attribute__((noinline)) long step(long *work, long scale) {
    for (long i = 0; i < COUNT; i++)
        work[i] = scale * i;
    return work[COUNT / 2];
}

int main(void) {
    long sum = 0;
    for (long i = 0; i < STEPS; i++) {
        long *work = malloc(COUNT * sizeof *work);
        if (!work)
            return EXIT_FAILURE;
        sum += step(work, i);
        free(work);
    }
    printf("%ld\n", sum);
}
