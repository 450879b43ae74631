#include "patcher/object/sorted.h"

static const void *field(const void *element, size_t key) {
    return (const char *)element + key;
}

static uint64_t address_of(const void *element, size_t key) {
    return *(const uint64_t *)field(element, key);
}

static int compare_addresses(const void *left, const void *right, void *key) {
    uint64_t a = address_of(left, *(size_t *)key);
    uint64_t b = address_of(right, *(size_t *)key);
    return (a > b) - (a < b);
}

void ub_sort_by_address(GArray *array, size_t key) {
    size_t size = g_array_get_element_size(array);
    for (guint i = 1; i < array->len; i++)
        if (address_of(array->data + i * size, key) <
            address_of(array->data + (i - 1) * size, key)) {
            g_array_sort_with_data(array, compare_addresses, &key);
            return;
        }
}

unsigned ub_count_up_to(const GArray *array, size_t key, uint64_t address) {
    size_t size = g_array_get_element_size((GArray *)array);
    unsigned low = 0;
    unsigned high = array->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (address_of(array->data + middle * size, key) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const void *ub_last_up_to(const GArray *array, size_t key, uint64_t address) {
    size_t size = g_array_get_element_size((GArray *)array);
    unsigned count = ub_count_up_to(array, key, address);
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
