#include "patcher/object/sorted.h"

#include <string.h>

#include "ubound/backports.h"

static const void *field(const void *element, size_t key) {
    return (const char *)element + key;
}

static uint64_t address_of(const void *element, size_t key) {
    return *(const uint64_t *)field(element, key);
}

typedef struct {
    uint64_t address;
    guint index;
} Key;

/* By one byte of the address. */
static void distribute(const Key *from, Key *to, guint count, int shift) {
    guint starts[UINT8_MAX + 2] = {0};
    for (guint i = 0; i < count; i++)
        starts[(uint8_t)(from[i].address >> shift) + 1]++;
    for (int value = 1; value <= UINT8_MAX; value++)
        starts[value] += starts[value - 1];
    for (guint i = 0; i < count; i++)
        to[starts[(uint8_t)(from[i].address >> shift)]++] = from[i];
}

/* A radix sort, because a library's sort calls a function for each comparison, and took a tenth of
 * the time to open an object. */
void ub_sort_by_address(GArray *array, size_t key) {
    size_t size = g_array_get_element_size(array);
    g_autofree Key *from = g_new(Key, array->len), *to = g_new(Key, array->len);
    uint64_t differing = 0;
    bool is_sorted = true;
    for (guint i = 0; i < array->len; i++) {
        from[i] = (Key){address_of(array->data + i * size, key), i};
        differing |= from[i].address ^ from[0].address;
        is_sorted &= i == 0 || from[i - 1].address <= from[i].address;
    }
    if (is_sorted)
        return;
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(differing >> shift))
            continue;
        Key *sorted = to;
        distribute(from, sorted, array->len, shift);
        to = from;
        from = sorted;
    }
    g_autofree char *elements = ub_memdup(array->data, array->len * size);
    for (guint i = 0; i < array->len; i++)
        memcpy(array->data + i * size, elements + from[i].index * size, size);
}

/* The processor could not predict a branch on the comparison. */
static unsigned count_up_to(const GArray *array, size_t size, size_t key, uint64_t address) {
    size_t low = 0;
    for (size_t left = array->len; left > 1; left -= left / 2)
        low += address_of(array->data + (low + left / 2) * size, key) <= address ? left / 2 : 0;
    return (unsigned)low + (array->len > 0 && address_of(array->data + low * size, key) <= address);
}

unsigned ub_count_up_to(const GArray *array, size_t key, uint64_t address) {
    return count_up_to(array, g_array_get_element_size((GArray *)array), key, address);
}

const void *ub_last_up_to(const GArray *array, size_t key, uint64_t address) {
    size_t size = g_array_get_element_size((GArray *)array);
    unsigned count = count_up_to(array, size, key, address);
    return count > 0 ? array->data + (count - 1) * size : NULL;
}

const void *ub_find_address(const GArray *array, size_t key, uint64_t address) {
    const void *found = ub_last_up_to(array, key, address);
    return found && address_of(found, key) == address ? found : NULL;
}

const void *ub_find_range(const GArray *array, size_t key, uint64_t address) {
    const void *found = ub_last_up_to(array, key, address);
    return found && ub_range_holds(*(const UbRange *)field(found, key), address) ? found : NULL;
}
