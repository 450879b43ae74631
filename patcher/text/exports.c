#include "patcher/text/exports.h"

typedef struct {
    const UbSource *source;
    char *prefix; /* NULL until it is needed */
    GHashTable *names;
    GString *definitions;
} Owner;

struct UbExports {
    Owner *owners;
    guint count;
};

UbExports *ub_exports_new(const GPtrArray *sources) {
    UbExports *exports = g_new(UbExports, 1);
    *exports = (UbExports){g_new(Owner, sources->len), sources->len};
    for (guint i = 0; i < sources->len; i++)
        exports->owners[i] = (Owner){sources->pdata[i], NULL,
                                     g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                                     g_string_new(NULL)};
    return exports;
}

void ub_exports_free(UbExports *exports) {
    for (guint i = 0; i < exports->count; i++) {
        g_free(exports->owners[i].prefix);
        g_hash_table_unref(exports->owners[i].names);
        g_string_free(exports->owners[i].definitions, true);
    }
    g_free(exports->owners);
    g_free(exports);
}

const char *ub_export(UbExports *exports, guint index, const char *symbol) {
    Owner *owner = &exports->owners[index];
    char *name = g_hash_table_lookup(owner->names, symbol);
    if (name)
        return name;
    if (!owner->prefix)
        owner->prefix =
            g_compute_checksum_for_string(G_CHECKSUM_SHA1, ub_source_text(owner->source), -1);
    name =
        g_strdup_printf("ubound.export.%.12s.%u", owner->prefix, g_hash_table_size(owner->names));
    g_hash_table_insert(owner->names, (char *)symbol, name);
    g_string_append_printf(owner->definitions, "\t.globl %s\n\t.hidden %s\n\t.set %s, %s\n", name,
                           name, name, symbol);
    return name;
}

char *ub_export_definitions(const UbExports *exports, guint owner) {
    return g_strdup(exports->owners[owner].definitions->str);
}
