#include "runner/compare/twins.h"

#include <stdlib.h>

typedef struct {
    UbRange range;
    const UbLinkedTwin *twin;
} Piece;

typedef struct {
    GPtrArray *twins;
    GArray *pieces, *stubs; /* by address */
} ImageTwins;

struct UbTwinIndex {
    GHashTable *by_image;
};

static void free_image_twins(void *record) {
    ImageTwins *found = record;
    g_ptr_array_unref(found->twins);
    g_array_unref(found->pieces);
    g_array_unref(found->stubs);
    g_free(found);
}

UbTwinIndex *ub_twin_index_new(void) {
    UbTwinIndex *index = g_new(UbTwinIndex, 1);
    index->by_image = g_hash_table_new_full(NULL, NULL, NULL, free_image_twins);
    return index;
}

void ub_twin_index_free(UbTwinIndex *index) {
    g_hash_table_unref(index->by_image);
    g_free(index);
}

typedef struct {
    UbImage *image;
    ImageTwins *found;
    GHashTable *times_seen; /* by the name of a piece */
    GHashTable *namesakes;  /* lists of UbLinkedTwin, by the name of their first piece */
} Reading;

static GPtrArray *namesakes_of(Reading *reading, const UbTwinSymbol *symbol) {
    g_autofree char *name = ub_twin_symbol_name(symbol, 0);
    GPtrArray *namesakes = g_hash_table_lookup(reading->namesakes, name);
    if (!namesakes) {
        namesakes = g_ptr_array_new();
        g_hash_table_insert(reading->namesakes, g_steal_pointer(&name), namesakes);
    }
    return namesakes;
}

/* The linker keeps the order of its files in every section, so the nth piece of one name belongs
 * to the nth twin. */
static const UbLinkedTwin *twin_of_piece(Reading *reading, const char *name,
                                         const UbTwinSymbol *symbol) {
    guint rank = GPOINTER_TO_UINT(g_hash_table_lookup(reading->times_seen, name));
    g_hash_table_insert(reading->times_seen, (char *)name, GUINT_TO_POINTER(rank + 1));
    GPtrArray *namesakes = namesakes_of(reading, symbol);
    if (rank == namesakes->len) {
        UbLinkedTwin *twin = g_new(UbLinkedTwin, 1);
        *twin = (UbLinkedTwin){.symbol = *symbol, .image = reading->image, .rank = (int)rank};
        g_ptr_array_add(reading->found->twins, twin);
        g_ptr_array_add(namesakes, twin);
        for (guint i = 0; i < namesakes->len; i++)
            ((UbLinkedTwin *)namesakes->pdata[i])->namesakes = (int)namesakes->len;
    }
    return namesakes->pdata[rank];
}

static void note_stubs(ImageTwins *found, UbRange range) {
    const Piece *before = &g_array_index(found->pieces, Piece, found->pieces->len - 1);
    Piece stubs = {range, before->twin};
    if (before->range.end == range.start)
        g_array_append_val(found->stubs, stubs);
}

static ImageTwins *read_twins(UbImage *image) {
    ImageTwins *found = g_new(ImageTwins, 1);
    found->twins = g_ptr_array_new_with_free_func(g_free);
    found->pieces = g_array_new(false, false, sizeof(Piece));
    found->stubs = g_array_new(false, false, sizeof(Piece));
    g_autoptr(GHashTable) times_seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) namesakes =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    Reading reading = {image, found, times_seen, namesakes};

    const GArray *symbols = ub_image_symbols(image);
    for (guint i = 0; i < symbols->len; i++) {
        const UbSymbol *symbol = &g_array_index(symbols, UbSymbol, i);
        UbRange range = {symbol->address, symbol->address + symbol->size};
        if (found->pieces->len > 0 && g_str_has_prefix(symbol->name, UB_STUBS_PREFIX))
            note_stubs(found, range);
        UbTwinSymbol description;
        if (symbol->size == 0 || !ub_twin_symbol_parse(symbol->name, &description))
            continue;
        Piece piece = {range, twin_of_piece(&reading, symbol->name, &description)};
        g_array_append_val(found->pieces, piece);
    }
    return found;
}

static const ImageTwins *twins_of(UbTwinIndex *index, UbImage *image) {
    ImageTwins *found = g_hash_table_lookup(index->by_image, image);
    if (!found) {
        found = read_twins(image);
        g_hash_table_insert(index->by_image, image, found);
    }
    return found;
}

const GPtrArray *ub_twin_index_list(UbTwinIndex *index, UbImage *image) {
    return twins_of(index, image)->twins;
}

static int compare_with_piece(const void *address, const void *piece) {
    uint64_t wanted = *(const uint64_t *)address;
    UbRange range = ((const Piece *)piece)->range;
    return (wanted >= range.end) - (wanted < range.start);
}

static const UbLinkedTwin *twin_at(const GArray *pieces, uint64_t address) {
    const Piece *piece = pieces->len > 0 ? bsearch(&address, pieces->data, pieces->len,
                                                   sizeof(Piece), compare_with_piece)
                                         : NULL;
    return piece ? piece->twin : NULL;
}

const UbLinkedTwin *ub_twin_index_find(UbTwinIndex *index, UbCodePlace place) {
    return place.image ? twin_at(twins_of(index, place.image)->pieces, place.address) : NULL;
}

const UbLinkedTwin *ub_twin_index_find_by_stubs(UbTwinIndex *index, UbCodePlace place) {
    return place.image ? twin_at(twins_of(index, place.image)->stubs, place.address) : NULL;
}
