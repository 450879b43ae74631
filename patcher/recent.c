#include "patcher/recent.h"

#include <glib.h>

static void free_tables(void *tables) {
    g_slist_free_full(tables, g_free);
}

void *ub_new_thread_table(size_t size) {
    static GPrivate tables = G_PRIVATE_INIT(free_tables);
    void *table = g_malloc0(size);
    g_private_set(&tables, g_slist_prepend(g_private_get(&tables), table));
    return table;
}
