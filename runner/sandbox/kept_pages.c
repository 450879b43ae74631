#include "runner/sandbox/kept_pages.h"

enum { RECENT_WINDOWS = 5, FEWEST_USES = 2 };

UbKeptPages ub_kept_pages_new(void) {
    return (UbKeptPages){g_hash_table_new(NULL, NULL), g_array_new(false, false, sizeof(uint64_t)),
                         g_hash_table_new(NULL, NULL)};
}

void ub_kept_pages_clear(UbKeptPages *kept) {
    g_clear_pointer(&kept->code, g_hash_table_unref);
    g_clear_pointer(&kept->data, g_array_unref);
    g_clear_pointer(&kept->uses, g_hash_table_unref);
}

static unsigned uses_of(const UbKeptPages *kept, uint64_t page) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(kept->uses, GSIZE_TO_POINTER(page)));
}

void ub_note_page_use(UbKeptPages *kept, uint64_t page) {
    g_hash_table_insert(kept->uses, GSIZE_TO_POINTER(page),
                        GUINT_TO_POINTER(uses_of(kept, page) | 1));
}

void ub_age_page_uses(UbKeptPages *kept) {
    g_array_set_size(kept->data, 0);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, kept->uses);
    for (void *uses; g_hash_table_iter_next(&iterator, NULL, &uses);) {
        unsigned recent = GPOINTER_TO_UINT(uses) % (1U << RECENT_WINDOWS);
        if (recent)
            g_hash_table_iter_replace(&iterator, GUINT_TO_POINTER(recent << 1));
        else
            g_hash_table_iter_remove(&iterator);
    }
}

bool ub_keep_page(UbKeptPages *kept, uint64_t page, bool is_code) {
    if (is_code)
        return g_hash_table_size(kept->code) < UB_MOST_KEPT_CODE &&
               g_hash_table_add(kept->code, GSIZE_TO_POINTER(page));
    bool stays = __builtin_popcount(uses_of(kept, page)) >= FEWEST_USES &&
                 kept->data->len < UB_MOST_KEPT_DATA;
    g_array_append_vals(kept->data, &page, stays);
    return stays;
}
