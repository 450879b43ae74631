/* A library for reload.c. Each SHAPE has another hot loop under the same name. */
#include <stddef.h>
#include <stdint.h>

#ifndef SHAPE
#define SHAPE 0
#endif

uint64_t work(uint64_t *values, size_t count);

uint64_t work(uint64_t *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 1; i < count; i++) {
#if SHAPE == 0
        sum += values[i] += i;
#elif SHAPE == 1
        sum ^= values[i] = values[i - 1] * 5 + values[i];
#else
        sum = sum * 3 + values[i * 4099 & (count - 1)];
#endif
    }
    return sum;
}
