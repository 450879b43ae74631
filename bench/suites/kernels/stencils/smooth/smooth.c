/* Smooths a grid in place. */
#include "smooth.h"

#include "../../shared/report.h"

enum { STEPS = 40 };

static double grid[SIDE][SIDE];

int main(void) {
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            grid[i][j] = 1 + (i + j) % 3;
    for (int step = 0; step < STEPS; step++)
        for (int i = 1; i < SIDE - 1; i++)
            for (int j = 1; j < SIDE - 1; j++)
                grid[i][j] =
                    (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]) / 4;
    report("smooth", SIDE, grid[1][1]);
}
