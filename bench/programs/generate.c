/* Usage: generate SEED
 * Prints random kernels for tests/fixtures/property/driver.c: few, so that each gets hot. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/generator.h"

enum { KERNELS = 3 };

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)strtoul(argv[1], NULL, 10));
    g_autofree char *kernels = ub_generate_kernels(random, KERNELS);
    return fputs(kernels, stdout) == EOF;
}
