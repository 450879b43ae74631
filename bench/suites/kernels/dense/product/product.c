/* The square of a matrix, with its columns read in the innermost loop. */
#include "product.h"

#include "../../shared/report.h"

static double matrix[SIDE][SIDE], square[SIDE][SIDE];

int main(void) {
    for (int i = 0; i < SIDE; i++)
        matrix[i][i * 7 % SIDE] = i;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            for (int k = 0; k < SIDE; k++)
                square[i][j] += matrix[i][k] * matrix[k][j];
    report("product", SIDE, square[1][49]);
}
