#include "patcher/text/exports.h"

#include <string.h>

typedef struct {
    const UbSource *source;
    char *prefix; /* NULL until it is needed */
    GHashTable *names;
} Owner;

struct UbExports {
    Owner *owners;
    guint count;
    GMutex lock;
};

UbExports *ub_exports_new(const GPtrArray *sources) {
    UbExports *exports = g_new(UbExports, 1);
    *exports = (UbExports){g_new(Owner, sources->len), .count = sources->len};
    g_mutex_init(&exports->lock);
    for (guint i = 0; i < sources->len; i++)
        exports->owners[i] = (Owner){sources->pdata[i], NULL,
                                     g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    return exports;
}

void ub_exports_free(UbExports *exports) {
    for (guint i = 0; i < exports->count; i++) {
        g_free(exports->owners[i].prefix);
        g_hash_table_unref(exports->owners[i].names);
    }
    g_mutex_clear(&exports->lock);
    g_free(exports->owners);
    g_free(exports);
}

const char *ub_export(UbExports *exports, guint index, const char *symbol) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&exports->lock);
    Owner *owner = &exports->owners[index];
    if (!owner->prefix)
        owner->prefix =
            g_compute_checksum_for_string(G_CHECKSUM_SHA1, ub_source_text(owner->source), -1);
    if (!g_hash_table_contains(owner->names, symbol)) {
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, symbol, -1);
        g_hash_table_insert(owner->names, (char *)symbol,
                            g_strdup_printf("ubound.export.%.12s.%.12s", owner->prefix, digest));
    }
    return g_hash_table_lookup(owner->names, symbol);
}

char *ub_export_definitions(const UbExports *exports, guint owner) {
    GHashTable *names = exports->owners[owner].names;
    GString *lines = g_string_new(NULL);
    g_autoptr(GList) symbols = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
    for (const GList *symbol = symbols; symbol; symbol = symbol->next) {
        const char *name = g_hash_table_lookup(names, symbol->data);
        g_string_append_printf(lines, "\t.globl %s\n\t.hidden %s\n\t.set %s, %s\n", name, name,
                               name, (const char *)symbol->data);
    }
    return g_string_free(lines, false);
}
