#include "ubound/source_search.h"

#include <dwarf.h>
#include <string.h>

#include "patcher/object/lines.h"

bool ub_is_path_tail(const char *tail, const char *path) {
    size_t before = strlen(path) - strlen(tail);
    return g_str_has_suffix(path, tail) && (before == 0 || path[before - 1] == '/');
}

static void note_rows(UbImage *image, Dwarf_Die *unit, const char *tail, int wanted,
                      GHashTable *distances) {
    Dwarf_Lines *rows;
    size_t count = 0;
    dwarf_getsrclines(unit, &rows, &count);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        const char *file = dwarf_linesrc(row, NULL, NULL);
        Dwarf_Addr address;
        int line;
        if (!file || !ub_is_path_tail(tail, file) || dwarf_lineaddr(row, &address) != 0 ||
            dwarf_lineno(row, &line) != 0 || line <= 0)
            continue;
        void *routine = (void *)ub_image_routine_at(image, address), *known;
        if (routine && (!g_hash_table_lookup_extended(distances, routine, NULL, &known) ||
                        ABS(line - wanted) < GPOINTER_TO_INT(known)))
            g_hash_table_insert(distances, routine, GINT_TO_POINTER(ABS(line - wanted)));
    }
}

static int nearest_first(const void *one, const void *other) {
    return ((const UbRoutineNearLine *)one)->distance -
           ((const UbRoutineNearLine *)other)->distance;
}

GArray *ub_find_routines_of_file(UbImage *image, const char *tail, int line, bool in_all_units) {
    g_autoptr(GArray) units = ub_debug_list_units(image);
    g_autoptr(GHashTable) distances = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < units->len; i++) {
        UbDebugUnit unit = g_array_index(units, UbDebugUnit, i);
        Dwarf_Die die;
        if ((in_all_units || (unit.name && ub_is_path_tail(tail, unit.name))) &&
            ub_debug_unit_at(image, unit.address, &die))
            note_rows(image, &die, tail, line, distances);
    }
    GArray *routines = g_array_new(false, false, sizeof(UbRoutineNearLine));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, distances);
    for (void *routine, *distance; g_hash_table_iter_next(&iterator, &routine, &distance);)
        g_array_append_val(routines, ((UbRoutineNearLine){routine, GPOINTER_TO_INT(distance)}));
    g_array_sort(routines, nearest_first);
    return routines;
}

void ub_add_source_functions(UbImage *image, GHashTable *names) {
    static const unsigned attributes[] = {DW_AT_name, DW_AT_linkage_name};
    g_autoptr(GArray) units = ub_debug_list_units(image);
    for (guint u = 0; u < units->len; u++) {
        g_autoptr(GArray) dies =
            ub_debug_list_functions(image, g_array_index(units, UbDebugUnit, u).address);
        for (guint d = 0; d < dies->len; d++)
            for (size_t a = 0; a < G_N_ELEMENTS(attributes); a++) {
                const char *name =
                    ub_debug_text(image, &g_array_index(dies, Dwarf_Die, d), attributes[a]);
                if (name)
                    g_hash_table_add(names, (void *)name);
            }
    }
}

/* With split debug information, only the unit around a function has it. */
const char *ub_image_compiler(UbImage *image, uint64_t address) {
    g_autoptr(GArray) frames = ub_debug_frames_at(image, address);
    Dwarf_Die unit;
    bool has_unit = frames->len > 0 ? dwarf_diecu(&g_array_index(frames, UbDebugFrame, 0).die,
                                                  &unit, NULL, NULL) != NULL
                                    : ub_debug_unit_at(image, address, &unit);
    return has_unit ? ub_debug_text(image, &unit, DW_AT_producer) : NULL;
}
