/* A V-cycle for Poisson's equation in one dimension. */
#include "../harness.h"

static size_t n;
/* Each level follows the finer one. */
static double *solution, *load;

static void relax(double *u, const double *f, size_t cells) {
    for (size_t colour = 1; colour < 3; colour++)
        for (size_t i = colour; i < cells; i += 2)
            u[i] = 0.5 * (u[i - 1] + u[i + 1] + f[i]);
}

static void cycle(double *u, const double *f, size_t cells) {
    relax(u, f, cells);
    if (cells == 2)
        return;
    double *error = u + cells + 1, *defect = load + (error - solution);
    for (size_t i = 1; i < cells / 2; i++) {
        size_t odd = 2 * i - 1;
        error[i] = 0;
        defect[i] = f[odd] + f[odd + 2] + u[odd - 1] + 2 * u[odd + 1] + u[odd + 3] -
                    2 * (u[odd] + u[odd + 2]);
    }
    cycle(error, defect, cells / 2);
    for (size_t i = 0; i < cells / 2; i++) {
        u[2 * i] += error[i];
        u[2 * i + 1] += 0.5 * (error[i] + error[i + 1]);
    }
    relax(u, f, cells);
}

void set_up(size_t elements) {
    n = 2;
    while (n * 2 <= elements)
        n *= 2;
    solution = zeroed(3 * n, sizeof *solution);
    load = random_values(3 * n);
}

void step(void) {
    cycle(solution, load, n);
}

double checksum(void) {
    return sum_of(solution, n);
}
