/* A library for reload.c. Each SHAPE has another hot loop under the same name. FACTOR changes only
 * a constant in it, so that stale code gives a wrong result and no crash. */
#include <stddef.h>
#include <stdint.h>

#ifndef SHAPE
#define SHAPE 0
#endif
#ifndef FACTOR
#define FACTOR 1001
#endif

uint64_t work(uint64_t *values, size_t count);

uint64_t work(uint64_t *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 1; i < count; i++) {
#if SHAPE == 0
        sum += values[i] += i ^ FACTOR;
#elif SHAPE == 1
        sum ^= values[i] = values[i - 1] * FACTOR + values[i];
#else
        sum = sum * FACTOR + values[i * 4099 & (count - 1)];
#endif
    }
    return sum;
}
