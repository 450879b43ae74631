/* Builds each key byte by byte in memory, and reads it as one word. After: in a register. */
#include "harness.h"

enum { COUNT = 2048, PASSES = 150000 };

typedef union {
    uint8_t bytes[4];
    uint32_t word;
} Key;

KERNEL uint64_t before(size_t n, const uint8_t *text, volatile Key *key) {
    uint64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        key->bytes[0] = text[i];
        key->bytes[1] = text[i + 1];
        sum += key->word;
    }
    return sum;
}

KERNEL uint64_t after(size_t n, const uint8_t *text, volatile Key *key) {
    uint64_t sum = 0;
    for (size_t i = 0; i < n; i++) {
        key->word = text[i] | (uint32_t)text[i + 1] << 8;
        sum += key->word;
    }
    return sum;
}

int main(int argc, char **argv) {
    bool is_after = wants_after(argc, argv);
    const uint8_t *text = (const uint8_t *)random_doubles(COUNT);
    Key key = {.word = 0};
    double sum = 0, start = now();
    for (int pass = 0; pass < PASSES; pass++)
        sum += (double)(is_after ? after : before)(COUNT, text, &key);
    return report(now() - start, sum);
}
