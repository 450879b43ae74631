/* Heat spreads through a plate. docs/tutorial.md makes this program faster. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 2200, STEPS = 24 };

static __attribute__((noinline)) void step(double (*plate)[N]) {
    double(*old)[N] = malloc(N * sizeof *old);
    if (!old)
        exit(EXIT_FAILURE);
    memcpy(old, plate, N * sizeof *old);
    for (int x = 1; x < N - 1; x++)
        for (int y = 1; y < N - 1; y++)
            plate[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
    free(old);
}

int main(void) {
    double(*plate)[N] = calloc(N, sizeof *plate);
    if (!plate)
        return EXIT_FAILURE;
    for (int x = 0; x < N; x++)
        plate[0][x] = 100;
    for (int i = 0; i < STEPS; i++)
        step(plate);
    printf("%.6f\n", plate[3][N / 2]);
    free(plate);
    return EXIT_SUCCESS;
}
