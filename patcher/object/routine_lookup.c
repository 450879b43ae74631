/* Finds the routine at an address from the symbols and unwind entries around it, so that a large
 * file need not be divided as a whole. The answers are those of the whole table. */
#include "patcher/object/object.h"

enum { FIRST_REACH = 512, GROWTH = 4 };

/* An address, at or below this one, that starts a routine whatever comes before it. */
static uint64_t certain_start(UbImage *image, const UbSection *section, uint64_t address) {
    uint64_t entry = MAX(ub_unwind_start_up_to(image, address), section->range.start);
    uint64_t lowest = entry - MIN(ub_largest_code_symbol(image), entry - section->range.start);
    uint64_t start = entry;
    for (uint64_t end = address + 1, reach = FIRST_REACH; end > lowest; reach *= GROWTH) {
        UbRange range = {end - MIN(reach, end - lowest), end};
        g_autoptr(GArray) definitions = ub_code_symbols_in(image, range);
        uint64_t function = 0;
        for (unsigned i = definitions->len; i-- > 0;) {
            const UbDefinition *definition = &g_array_index(definitions, UbDefinition, i);
            UbSymbol symbol = definition->symbol;
            if (symbol.address < function)
                break;
            if (symbol.address < start && symbol.size > start - symbol.address)
                start = symbol.address;
            if (definition->flags & (BSF_FUNCTION | BSF_GNU_INDIRECT_FUNCTION))
                function = symbol.address;
        }
        if (function)
            return MAX(function, start);
        end = range.start;
    }
    return start;
}

/* Before cold parts are joined. */
static bool find_part(UbImage *image, uint64_t address, UbRoutine *part) {
    const UbSection *section = ub_image_section_at(image, address);
    if (!section || !section->executable || ub_section_holds_stubs(section))
        return false;
    uint64_t start = certain_start(image, section, address);
    for (uint64_t reach = FIRST_REACH;; reach *= GROWTH) {
        UbRange range = {start, address + MIN(reach, section->range.end - address)};
        g_autoptr(GArray) definitions = ub_code_symbols_in(image, range);
        g_autoptr(GArray) entries = ub_unwind_entries_in(image, range);
        g_autoptr(GArray) routines = ub_divide_code(image, definitions, entries);
        const UbRoutine *found = ub_find_range(routines, offsetof(UbRoutine, body), address);
        if (!found)
            return false;
        *part = *found;
        if (found->body.end <= range.end)
            return true;
    }
}

static void insert_sorted(GArray *array, size_t key, uint64_t address, const void *element) {
    g_array_insert_vals(array, ub_count_up_to(array, key, address), element, 1);
}

/* Adds the part, and every other that names could join to it. */
static void add_relatives(UbImage *image, UbRoutine part, GArray *routines, GArray *definitions) {
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(UbDefinition));
    g_autoptr(GHashTable) stems = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned next = 0;;) {
        uint64_t start = part.body.start;
        insert_sorted(routines, offsetof(UbRoutine, body), start, &part);
        g_autoptr(GArray) names = ub_code_symbols_in(image, (UbRange){start, start + 1});
        g_array_append_vals(definitions, names->data, names->len);
        for (unsigned i = 0; i < names->len; i++) {
            const char *name = g_array_index(names, UbDefinition, i).symbol.name;
            if (g_hash_table_add(stems, (char *)name))
                ub_add_split_namesakes(image, name, wanted);
        }
        do {
            if (next == wanted->len)
                return;
            start = g_array_index(wanted, UbDefinition, next++).symbol.address;
        } while (ub_find_address(routines, offsetof(UbRoutine, body), start) ||
                 !find_part(image, start, &part) || part.body.start != start);
    }
}

static void look_up(UbImage *image, uint64_t address) {
    if (!image->symbol_index)
        image->symbol_index = ub_symbol_index_new(&image->symbol_table);
    UbRoutine part;
    if (!find_part(image, address, &part))
        return;
    g_autoptr(GArray) routines = g_array_new(false, false, sizeof(UbRoutine));
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(UbDefinition));
    add_relatives(image, part, routines, definitions);
    /* Unwind entries may have been missing, and a wrong extent would stay for good. */
    if (ub_image_is_outdated(image))
        return;
    ub_sort_by_address(definitions, UB_BY_SYMBOL);
    g_autoptr(GArray) parts = ub_join_cold_parts(routines, definitions);
    g_ptr_array_add(image->found_routines, g_array_ref(routines));
    for (unsigned i = 0; i < parts->len; i++) {
        const UbRoutinePart *found = &g_array_index(parts, UbRoutinePart, i);
        if (!ub_find_address(image->found_parts, UB_BY_FIRST_FIELD, found->range.start))
            insert_sorted(image->found_parts, UB_BY_FIRST_FIELD, found->range.start, found);
    }
}

const UbRoutine *ub_image_routine_at(const UbImage *image, uint64_t address) {
    const UbRoutinePart *part = ub_find_range(image->found_parts, UB_BY_FIRST_FIELD, address);
    if (!part && !image->parts)
        look_up((UbImage *)image, address);
    if (!part)
        part = ub_find_range(image->parts ? image->parts : image->found_parts, UB_BY_FIRST_FIELD,
                             address);
    return part ? part->routine : NULL;
}
