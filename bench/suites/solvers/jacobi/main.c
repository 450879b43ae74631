/* Solves a tridiagonal system whose solution is all ones. */
#include <math.h>
#include <stdio.h>

#ifndef ROWS
#define ROWS 1000
#endif

enum { STEPS = 100 };

static double guesses[2][ROWS + 2];

int main(void) {
    guesses[0][0] = guesses[1][0] = guesses[0][ROWS + 1] = guesses[1][ROWS + 1] = 1;
    for (int step = 0; step < STEPS; step++)
        for (int i = 1; i <= ROWS; i++)
            guesses[(step + 1) % 2][i] =
                (2 + guesses[step % 2][i - 1] + guesses[step % 2][i + 1]) / 4;
    printf("Check:   %s\n", fabs(guesses[0][ROWS / 2] - 1) < 1e-9 ? "passed" : "failed");
}
