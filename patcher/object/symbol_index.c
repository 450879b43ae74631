/* Finds a linked file's symbols by address and by name without sorting them: one pass chains each
 * symbol to the others of its page, and another to the others of its name. */
#include <string.h>

#include "patcher/object/object.h"

enum { PAGE_BITS = 10, HASH_SHIFT = 32 };

/* Symbol 0 is no symbol, and ends a chain. */
typedef struct {
    uint32_t *first, *next;
    uint32_t mask;
} Chains;

struct UbSymbolIndex {
    Chains by_page;
    Chains by_name; /* empty if no symbol names a cold part */
    uint64_t largest;
};

static Chains new_chains(uint32_t count) {
    uint32_t size = 1U << g_bit_storage(count / 4);
    return (Chains){g_new0(uint32_t, size), g_new(uint32_t, count), size - 1};
}

static void chain(Chains *chains, uint64_t key, uint32_t symbol) {
    chains->next[symbol] = chains->first[key & chains->mask];
    chains->first[key & chains->mask] = symbol;
}

/* Mangled names are long, and differ most towards their ends. */
static uint64_t hash_name(const char *name, size_t length) {
    static const uint64_t multiplier = 0x9e3779b97f4a7c15;
    uint64_t words[3] = {0}, hash = length;
    if (length < sizeof words) {
        memcpy(words, name, length);
    } else {
        memcpy(words, name + length / 2, sizeof *words);
        memcpy(words + 1, name + length - 2 * sizeof *words, 2 * sizeof *words);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = (hash ^ words[i] ^ (hash >> HASH_SHIFT)) * multiplier;
    return hash >> HASH_SHIFT;
}

/* Without a version, and without what marks a cold part. */
static size_t stem_length(const char *name) {
    size_t length = (size_t)(strchrnul(name + (*name == '@'), '@') - name);
    for (size_t shorter; (shorter = ub_hot_name_length(name, length)) < length;)
        length = shorter;
    return length;
}

static bool may_be_code(const Elf64_Sym *entry) {
    int type = ELF64_ST_TYPE(entry->st_info);
    return entry->st_shndx != SHN_UNDEF && type != STT_OBJECT && type != STT_FILE &&
           type != STT_SECTION && type != STT_TLS;
}

UbSymbolIndex *ub_symbol_index_new(const UbSymbolTable *table) {
    UbSymbolIndex *index = g_new0(UbSymbolIndex, 1);
    index->by_page = new_chains(table->count);
    if (table->count > 0 && memmem(table->names, table->names_size, ".cold", strlen(".cold")))
        index->by_name = new_chains(table->count);
    /* Backwards, so that each chain is in the order of the table. */
    for (uint32_t i = table->count; i-- > 1;) {
        const Elf64_Sym *entry = &table->entries[i];
        if (!may_be_code(entry) || entry->st_name >= table->names_size)
            continue;
        chain(&index->by_page, entry->st_value >> PAGE_BITS, i);
        index->largest = MAX(index->largest, entry->st_size);
        const char *name = table->names + entry->st_name;
        if (index->by_name.first)
            chain(&index->by_name, hash_name(name, stem_length(name)), i);
    }
    return index;
}

void ub_symbol_index_free(UbSymbolIndex *index) {
    if (!index)
        return;
    g_free(index->by_page.first);
    g_free(index->by_page.next);
    g_free(index->by_name.first);
    g_free(index->by_name.next);
    g_free(index);
}

uint64_t ub_largest_code_symbol(const UbImage *image) {
    return image->symbol_index->largest;
}

GArray *ub_code_symbols_in(UbImage *image, UbRange range) {
    const Chains *chains = &image->symbol_index->by_page;
    GArray *definitions = g_array_new(false, false, sizeof(UbDefinition));
    for (uint64_t page = range.start >> PAGE_BITS; page <= (range.end - 1) >> PAGE_BITS; page++) {
        for (uint32_t i = chains->first[page & chains->mask]; i; i = chains->next[i]) {
            uint64_t address = image->symbol_table.entries[i].st_value;
            if (address >> PAGE_BITS == page && ub_range_holds(range, address))
                ub_add_definition(image, i, NULL, definitions);
        }
    }
    ub_sort_by_address(definitions, UB_BY_SYMBOL);
    return definitions;
}

void ub_add_split_namesakes(UbImage *image, const char *name, GArray *definitions) {
    const Chains *chains = &image->symbol_index->by_name;
    const UbSymbolTable *table = &image->symbol_table;
    if (!chains->first)
        return;
    size_t length = stem_length(name);
    unsigned former = definitions->len;
    bool has_cold_part = false;
    for (uint32_t i = chains->first[hash_name(name, length) & chains->mask]; i;
         i = chains->next[i]) {
        const char *other = table->names + table->entries[i].st_name;
        if (strncmp(other, name, length) != 0 || stem_length(other) != length)
            continue;
        has_cold_part = has_cold_part || other[length] == '.';
        ub_add_definition(image, i, NULL, definitions);
    }
    if (!has_cold_part)
        g_array_set_size(definitions, former);
}
