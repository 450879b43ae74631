/* A radix-2 Fourier transform that keeps the norm, with its output in bit-reversed order. */
#include <math.h>

#include "../harness.h"

static size_t n;
static double *re, *im, *cosines, *sines;

void set_up(size_t elements) {
    n = 2;
    while (n * 4 <= elements)
        n *= 2;
    re = random_values(n);
    im = random_values(n + 1);
    cosines = random_values(n / 2);
    sines = random_values(n / 2);
    for (size_t i = 0; i < n / 2; i++) {
        double angle = -2 * M_PI * (double)i / (double)n;
        cosines[i] = cos(angle) * M_SQRT1_2;
        sines[i] = sin(angle) * M_SQRT1_2;
    }
}

void step(void) {
    for (size_t half = n / 2, stride = 1; half > 0; half /= 2, stride *= 2)
        for (size_t block = 0; block < n; block += 2 * half)
            for (size_t k = 0; k < half; k++) {
                size_t low = block + k, high = low + half;
                double real = re[low] - re[high], imaginary = im[low] - im[high];
                re[low] = (re[low] + re[high]) * M_SQRT1_2;
                im[low] = (im[low] + im[high]) * M_SQRT1_2;
                re[high] = real * cosines[k * stride] - imaginary * sines[k * stride];
                im[high] = real * sines[k * stride] + imaginary * cosines[k * stride];
            }
}

double checksum(void) {
    return sum_of(re, n);
}
