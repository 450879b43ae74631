#include "runner/compare/match.h"

struct UbDirectory {
    UbCodeMap *map;
    GHashTable *by_name; /* arrays of UbCodePlace, in order of image and address */
};

static void add_routine(UbDirectory *directory, UbImage *image, const UbRoutine *routine) {
    GArray *places = g_hash_table_lookup(directory->by_name, routine->name);
    if (!places) {
        places = g_array_new(false, false, sizeof(UbCodePlace));
        g_hash_table_insert(directory->by_name, (char *)routine->name, places);
    }
    UbCodePlace place = {.image = image, .address = routine->body.start};
    g_array_append_val(places, place);
}

UbDirectory *ub_directory_new(UbCodeMap *map) {
    UbDirectory *directory = g_new(UbDirectory, 1);
    directory->map = map;
    directory->by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    const GPtrArray *images = ub_code_map_images(map);
    for (guint i = 0; i < images->len; i++) {
        const GArray *routines = ub_image_routines(images->pdata[i]);
        for (guint r = 0; r < routines->len; r++)
            add_routine(directory, images->pdata[i], &g_array_index(routines, UbRoutine, r));
    }
    return directory;
}

void ub_directory_free(UbDirectory *directory) {
    g_hash_table_unref(directory->by_name);
    g_free(directory);
}

/* Of UbFunction. The caller owns the array. */
static GPtrArray *functions_named(const UbDirectory *directory, const char *name) {
    GPtrArray *functions = g_ptr_array_new();
    const GArray *places = g_hash_table_lookup(directory->by_name, name);
    for (guint i = 0; places && i < places->len; i++) {
        const UbFunction *function =
            ub_code_map_function(directory->map, g_array_index(places, UbCodePlace, i));
        if (function)
            g_ptr_array_add(functions, (void *)function);
    }
    return functions;
}

static const UbLoop *described_loop(const UbFunction *function, const UbTwinSymbol *symbol) {
    if (symbol->loop_number < 1 || symbol->loop_number > function->loop_count)
        return NULL;
    const UbLoop *loop = &function->loops[symbol->loop_number - 1];
    return loop->instruction_count == symbol->instruction_count ? loop : NULL;
}

bool ub_match_original(const UbDirectory *original, const UbLinkedTwin *twin, UbLoopPlace *place,
                       GError **error) {
    g_autofree char *name = ub_demangle(twin->symbol.function);
    g_autoptr(GPtrArray) functions = functions_named(original, twin->symbol.function);
    if (functions->len == 0)
        return ub_fail(error, UB_ERROR_REFUSED,
                       "the original has no function %s: it is stripped, or another program", name);
    int fitting = 0;
    for (guint i = 0; i < functions->len; i++) {
        const UbLoop *loop = described_loop(functions->pdata[i], &twin->symbol);
        if (loop && fitting++ == twin->rank)
            *place = (UbLoopPlace){.function = functions->pdata[i], .loop = loop};
    }
    if (fitting == 0)
        return ub_fail(error, UB_ERROR_REFUSED,
                       "the twin of %s:%d was made from another build of that function", name,
                       twin->symbol.loop_number);
    return fitting == twin->namesakes ||
           ub_fail(error, UB_ERROR_REFUSED,
                   "%d functions named %s have the same loop and %d of them a twin; patch them all",
                   fitting, name, twin->namesakes);
}

/* Sums up what a loop computes, in a way that does not depend on where anything lies. */
static uint64_t fingerprint(const UbFunction *function, const UbLoop *loop) {
    static const uint64_t multiplier = 0x9e3779b97f4a7c15;
    uint64_t hash = 0;
    for (int b = 0; b < loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        for (int i = block->first; i <= block->last; i++) {
            const UbInstruction *at = &function->instructions[i];
            if (at->flow == UB_FLOW_NEXT && !ub_has_trait(at, UB_TRAIT_NO_OPERATION))
                hash = ((hash + ub_input_registers(at)) * multiplier + at->writes) * multiplier +
                       at->access_width;
        }
    }
    return hash;
}

/* Of UbLoop: those with the fingerprint, in all functions of the name. The caller owns the array.
 */
static GPtrArray *look_alikes(const UbDirectory *directory, const char *name, uint64_t wanted) {
    GPtrArray *loops = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = functions_named(directory, name);
    for (guint i = 0; i < functions->len; i++) {
        const UbFunction *function = functions->pdata[i];
        for (int l = 0; l < function->loop_count; l++)
            if (fingerprint(function, &function->loops[l]) == wanted)
                g_ptr_array_add(loops, &function->loops[l]);
    }
    return loops;
}

/* Numbers do not help here: the jump to a twin cuts the loops around it, which renumbers others. */
const UbLoop *ub_match_beside(const UbDirectory *original, const UbDirectory *patched,
                              UbLoopPlace place) {
    const char *name = place.function->routine->name;
    uint64_t wanted = fingerprint(place.function, place.loop);
    g_autoptr(GPtrArray) before = look_alikes(original, name, wanted);
    g_autoptr(GPtrArray) after = look_alikes(patched, name, wanted);
    guint rank = 0;
    return before->len == after->len && g_ptr_array_find(before, place.loop, &rank)
               ? after->pdata[rank]
               : NULL;
}
