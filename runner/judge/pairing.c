/* An edit moves lines and renumbers loops, so neither is compared. Each rule in turn gives the
 * loops that are left a key, and pairs those with the same key. */
#include "runner/judge/pairing.h"

#include "ubound/backports.h"

/* Colder loops come and go by chance, and would upset the order within a function. */
static const double warm_share = 0.02;
static const double hot_share = 0.2;

typedef struct {
    GPtrArray *left[UB_VERSION_COUNT];
    GPtrArray *pairs;
} Pairing;

static UbLoopPair *new_pair(void) {
    UbLoopPair *pair = g_new0(UbLoopPair, 1);
    for (int version = 0; version < UB_VERSION_COUNT; version++)
        pair->loops[version] = g_ptr_array_new();
    return pair;
}

static void free_pair(void *record) {
    for (int version = 0; record && version < UB_VERSION_COUNT; version++)
        g_ptr_array_unref(((UbLoopPair *)record)->loops[version]);
    g_free(record);
}

/* Without the suffix of a compiler's clone, such as ".constprop.0". A pool has none. */
static char *function_key(const UbLoopResult *loop) {
    if (loop->kind == UB_ENTRY_POOL)
        return NULL;
    const char *name = loop->source_function ? loop->source_function : loop->function;
    return g_strndup(name, *name ? 1 + strcspn(name + 1, ".") : 0);
}

/* From the loop statement on, without blanks. The last line lies beyond the loop. */
static char *text_key(const UbLoopResult *loop) {
    const UbLoopCode *code = &loop->code;
    int count = code->source ? (int)g_strv_length(code->source) : 0;
    GString *text = g_string_new(NULL);
    for (int i = MAX(loop->line - code->first_line, 0); i < count - 1; i++)
        for (const char *at = code->source[i]; *at; at++)
            g_string_append_len(text, at, !g_ascii_isspace(*at));
    return g_string_free(text, text->len == 0);
}

static char *function_and_text_key(const UbLoopResult *loop) {
    g_autofree char *function = function_key(loop), *text = text_key(loop);
    return function && text ? g_strconcat(function, "\n", text, NULL) : NULL;
}

static char *pool_key(const UbLoopResult *loop) {
    return loop->kind == UB_ENTRY_POOL ? g_strdup(loop->id) : NULL;
}

static char *warm_function_key(const UbLoopResult *loop) {
    return loop->time_share >= warm_share ? function_key(loop) : NULL;
}

/* UbLoopPair, in the order of their first loops. A loop whose key is NULL is in none. */
static GPtrArray *group_by(const Pairing *pairing, char *(*key_of)(const UbLoopResult *)) {
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_pair);
    for (int version = 0; version < UB_VERSION_COUNT; version++)
        for (guint i = 0; i < pairing->left[version]->len; i++) {
            UbLoopResult *loop = pairing->left[version]->pdata[i];
            char *key = key_of(loop);
            if (!key)
                continue;
            UbLoopPair *group = g_hash_table_lookup(by_key, key);
            if (!group)
                g_ptr_array_add(groups, group = new_pair());
            g_hash_table_insert(by_key, key, group);
            g_ptr_array_add(group->loops[version], loop);
        }
    return groups;
}

static void take(Pairing *pairing, UbLoopPair *pair, UbPairedBy by) {
    pair->by = by;
    for (int version = 0; version < UB_VERSION_COUNT; version++)
        for (guint i = 0; i < pair->loops[version]->len; i++)
            g_ptr_array_remove(pairing->left[version], pair->loops[version]->pdata[i]);
    g_ptr_array_add(pairing->pairs, pair);
}

static int in_source_order(const void *one, const void *other) {
    const UbLoopResult *a = *(UbLoopResult *const *)one, *b = *(UbLoopResult *const *)other;
    return a->line != b->line ? a->line - b->line : strverscmp(a->id, b->id);
}

static void take_in_order(Pairing *pairing, const UbLoopPair *group, UbPairedBy by) {
    for (int version = 0; version < UB_VERSION_COUNT; version++)
        g_ptr_array_sort(group->loops[version], in_source_order);
    for (guint i = 0; i < group->loops[UB_BEFORE]->len; i++) {
        UbLoopPair *pair = new_pair();
        for (int version = 0; version < UB_VERSION_COUNT; version++)
            g_ptr_array_add(pair->loops[version], group->loops[version]->pdata[i]);
        take(pairing, pair, by);
    }
}

static void pair_by(Pairing *pairing, char *(*key_of)(const UbLoopResult *), UbPairedBy by) {
    g_autoptr(GPtrArray) groups = group_by(pairing, key_of);
    for (guint i = 0; i < groups->len; i++) {
        const UbLoopPair *group = groups->pdata[i];
        guint before = group->loops[UB_BEFORE]->len, after = group->loops[UB_AFTER]->len;
        if (before == after)
            take_in_order(pairing, group, by);
        else if (before > 0 && after > 0)
            take(pairing, g_steal_pointer(&groups->pdata[i]), by);
    }
}

static bool is_hot(const GPtrArray *loops) {
    double share = 0;
    for (guint i = 0; i < loops->len; i++)
        share += ((const UbLoopResult *)loops->pdata[i])->time_share;
    return share >= hot_share;
}

static void pair_last_hot_functions(Pairing *pairing) {
    g_autoptr(GPtrArray) groups = group_by(pairing, function_key);
    UbLoopPair *pair = new_pair();
    int hot[UB_VERSION_COUNT] = {0};
    for (guint i = 0; i < groups->len; i++)
        for (int version = 0; version < UB_VERSION_COUNT; version++) {
            GPtrArray *loops = ((UbLoopPair *)groups->pdata[i])->loops[version];
            if (is_hot(loops) && hot[version]++ == 0)
                ub_ptr_array_extend(pair->loops[version], loops);
        }
    if (hot[UB_BEFORE] == 1 && hot[UB_AFTER] == 1)
        take(pairing, pair, UB_PAIRED_AS_LAST);
    else
        free_pair(pair);
}

GPtrArray *ub_pair_loops(const UbResult *const results[UB_VERSION_COUNT]) {
    Pairing pairing = {.pairs = g_ptr_array_new_with_free_func(free_pair)};
    for (int version = 0; version < UB_VERSION_COUNT; version++) {
        pairing.left[version] = g_ptr_array_new();
        ub_ptr_array_extend(pairing.left[version], results[version]->loops);
    }
    pair_by(&pairing, pool_key, UB_PAIRED_AS_POOL);
    pair_by(&pairing, function_and_text_key, UB_PAIRED_BY_TEXT);
    pair_by(&pairing, warm_function_key, UB_PAIRED_BY_FUNCTION);
    pair_by(&pairing, function_key, UB_PAIRED_BY_FUNCTION);
    pair_by(&pairing, text_key, UB_PAIRED_BY_TEXT);
    pair_last_hot_functions(&pairing);
    for (int version = 0; version < UB_VERSION_COUNT; version++) {
        while (pairing.left[version]->len > 0) {
            UbLoopPair *pair = new_pair();
            g_ptr_array_add(pair->loops[version], pairing.left[version]->pdata[0]);
            take(&pairing, pair, UB_PAIRED_NOT);
        }
        g_ptr_array_unref(pairing.left[version]);
    }
    return pairing.pairs;
}
