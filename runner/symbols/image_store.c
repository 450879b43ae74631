#include "runner/symbols/image_store.h"

GPtrArray *ub_image_store_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)ub_image_free);
}

UbImage *ub_image_store_find(const GPtrArray *store, const struct stat *status) {
    for (guint i = 0; i < store->len; i++)
        if (ub_image_is_of_file(store->pdata[i], status))
            return store->pdata[i];
    return NULL;
}

UbImage *ub_image_store_add(GPtrArray *store, UbImage *opened) {
    for (guint i = 0; i < store->len; i++) {
        if (ub_image_merge(store->pdata[i], opened)) {
            ub_image_free(opened);
            return store->pdata[i];
        }
    }
    g_ptr_array_add(store, opened);
    return opened;
}
