#include "report.h"

#include <stdio.h>

void report(const char *kernel, int side, double value) {
    printf("%s of side %d: %g\n", kernel, side, value);
}
