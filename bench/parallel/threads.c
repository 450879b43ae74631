/* OpenMP kernels. Usage: threads KERNEL PASSES [IDLE_THREADS]
 * Prints a checksum that does not depend on the order in which the threads run. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KERNEL static __attribute__((noinline)) double

enum { LARGE = 1 << 23, SMALL = 1000, STEPS = 1 << 20, MOST_THREADS = 1024, LINE_LONGS = 16 };

static double *filled(long count) {
    double *values = malloc((size_t)count * sizeof *values);
#pragma omp parallel for
    for (long i = 0; i < count; i++)
        values[i] = (double)(i % 7) / 8;
    return values;
}

KERNEL stream(long passes) {
    double *a = filled(LARGE), *b = filled(LARGE), *c = filled(LARGE);
    for (long pass = 0; pass < passes; pass++) {
#pragma omp parallel for simd
        for (long i = 0; i < LARGE; i++)
            a[i] = b[i] + 3 * c[i];
    }
    return a[LARGE - 1];
}

static inline double horner(double x) {
    double sum = x;
#pragma GCC unroll 24
    for (int degree = 0; degree < 24; degree++)
        sum = sum * x + 0.125;
    return sum;
}

KERNEL polynomial(long passes) {
    double *x = filled(STEPS), *y = filled(STEPS);
    for (long pass = 0; pass < passes; pass++) {
#pragma omp parallel for
        for (long i = 0; i < STEPS; i++)
            y[i] = horner(x[i]);
    }
    return y[STEPS - 1];
}

/* The first thread has four times the work of each other one. */
KERNEL uneven(long passes) {
    double *x = filled(SMALL), total = 0;
#pragma omp parallel reduction(max : total)
    for (long pass = 0; pass < passes; pass++) {
        for (long i = 0, count = omp_get_thread_num() == 0 ? STEPS / 4 : STEPS / 16; i < count; i++)
            total += horner(x[i % SMALL]);
#pragma omp barrier
    }
    return total;
}

static _Alignas(128) long counts[MOST_THREADS * LINE_LONGS];

KERNEL count_apart(long passes, long distance) {
#pragma omp parallel
    {
        long own = omp_get_thread_num() * distance;
        for (long i = 0; i < passes * STEPS; i++) {
#pragma omp atomic
            counts[own] += i & 1;
        }
    }
    return (double)counts[0];
}

KERNEL neighbours(long passes) {
    return count_apart(passes, 1);
}

KERNEL padded(long passes) {
    return count_apart(passes, LINE_LONGS);
}

KERNEL together(long passes) {
    return count_apart(passes, 0);
}

static void *doze(void *unused) {
    enum { TENTH_OF_A_SECOND = 100000 };
    for (;;)
        usleep(TENTH_OF_A_SECOND);
    return unused;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        double (*run)(long passes);
    } kernels[] = {{"stream", stream},         {"polynomial", polynomial}, {"uneven", uneven},
                   {"neighbours", neighbours}, {"padded", padded},         {"together", together}};
    pthread_t idle;
    for (long left = argc > 3 ? strtol(argv[3], NULL, 10) : 0; left > 0; left--)
        pthread_create(&idle, NULL, doze, NULL);
    for (size_t i = 0; argc > 2 && i < sizeof kernels / sizeof *kernels; i++)
        if (strcmp(argv[1], kernels[i].name) == 0)
            return printf("%a\n", kernels[i].run(strtol(argv[2], NULL, 10))) < 0;
    fputs("usage: threads KERNEL PASSES [IDLE_THREADS]\n", stderr);
    return 2;
}
