/* Seeded choices, the clock, and the hot loop that gives a profiler something to measure. */
#include "blocking.h"

#include <errno.h>
#include <time.h>

/* A linear congruential generator, whose weak low bits are mixed with the high ones. */
uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 32;
}

size_t pick(Trial *trial, size_t low, size_t high) {
    return low + next_random(&trial->random) % (high - low + 1);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

void sleep_ms(long milliseconds) {
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

__attribute__((noinline)) static void mix(uint32_t *values, size_t count) {
    for (size_t i = 1; i < count; i++)
        values[i] += values[i - 1] * 3 + (uint32_t)i;
}

void compute(double seconds) {
    uint32_t values[32 * KB] = {1};
    for (double end = now() + seconds; now() < end;) {
        mix(values, sizeof values / sizeof *values);
        __asm__ volatile("" : : "r"(values) : "memory");
    }
}
