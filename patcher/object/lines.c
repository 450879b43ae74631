/* Source places from DWARF. Units are indexed by address on first use, and a unit's functions
 * when the first is asked for: libdw's own searches miss clang's units or take linear time. */
#include <dwarf.h>
#include <string.h>

#include "patcher/object/debug_sections.h"
#include "patcher/object/lines.h"

enum { DEEPEST_SCOPE = 1000, NO_SCOPE = -1 };

/* libdw keeps some 80 bytes for each row of every line table that it has read until it is closed.
 */
enum { MOST_ROWS = 500000 };

/* One address range of a function, inlined or not. */
typedef struct {
    UbRange range;
    Dwarf_Die die;
    int outer; /* the scope that was open where this one starts */
} Scope;

typedef struct {
    Dwarf_Die die;
    const char *name, *directory; /* read with its lines */
    GArray *scopes;               /* NULL until first used */
    bool has_lines;               /* they have been read */
} Unit;

typedef struct {
    UbRange range;
    unsigned unit;
} UnitRange;

struct UbDebugInfo {
    UbDebugSections sections;
    GArray *units, *unit_ranges;
    size_t rows;
    bool has_variables; /* they have been read */
};

static const char *string_attribute(const UbImage *image, Dwarf_Die *die, unsigned name) {
    return ub_debug_string(&image->debug_info->sections, die, name);
}

/* Moves to the DIE's next range, passing over those of code that the linker discarded. */
static bool next_range(const UbImage *image, Dwarf_Die *die, ptrdiff_t *position, Dwarf_Addr *base,
                       UbRange *range) {
    while ((*position = dwarf_ranges(die, *position, base, &range->start, &range->end)) > 0) {
        const UbSection *section = ub_image_section_at(image, range->start);
        if (section && section->executable && range->start < range->end)
            return true;
    }
    return false;
}

static void index_units(const UbImage *image, UbDebugInfo *info) {
    Dwarf_CU *cursor = NULL;
    Dwarf_Die die;
    while (dwarf_get_units(info->sections.dwarf, cursor, &cursor, NULL, NULL, &die, NULL) == 0) {
        if (!die.addr)
            continue; /* of a version that libdw does not know */
        UnitRange found = {.unit = info->units->len};
        Dwarf_Addr base = 0;
        for (ptrdiff_t position = 0; next_range(image, &die, &position, &base, &found.range);)
            g_array_append_val(info->unit_ranges, found);
        Unit unit = {.die = die};
        g_array_append_val(info->units, unit);
    }
    ub_sort_by_address(info->unit_ranges, UB_BY_FIRST_FIELD);
}

static Unit *find_unit(UbImage *image, uint64_t address) {
    UbDebugInfo *info = image->debug_info;
    if (!info) {
        info = image->debug_info = g_new0(UbDebugInfo, 1);
        info->units = g_array_new(false, false, sizeof(Unit));
        info->unit_ranges = g_array_new(false, false, sizeof(UnitRange));
        info->sections = ub_debug_sections_open(image);
        if (info->sections.dwarf)
            index_units(image, info);
    }
    const UnitRange *found = ub_find_range(info->unit_ranges, UB_BY_FIRST_FIELD, address);
    return found ? &g_array_index(info->units, Unit, found->unit) : NULL;
}

static Unit *unit_at(UbImage *image, uint64_t address) {
    Unit *unit = find_unit(image, address);
    if (!unit || unit->has_lines)
        return unit;
    if (image->debug_info->rows > MOST_ROWS && !image->relocatable) {
        g_clear_pointer(&image->debug_info, ub_debug_info_free);
        unit = find_unit(image, address);
    }
    if (!unit || !ub_debug_read_lines(&image->debug_info->sections, &unit->die))
        return NULL;
    unit->name = string_attribute(image, &unit->die, DW_AT_name);
    unit->directory = string_attribute(image, &unit->die, DW_AT_comp_dir);
    Dwarf_Lines *lines;
    size_t rows;
    if (dwarf_getsrclines(&unit->die, &lines, &rows) == 0) {
        unit->has_lines = true;
        image->debug_info->rows += rows;
    }
    return unit;
}

void ub_debug_info_free(UbDebugInfo *info) {
    if (!info)
        return;
    for (unsigned i = 0; i < info->units->len; i++)
        g_clear_pointer(&g_array_index(info->units, Unit, i).scopes, g_array_unref);
    g_array_unref(info->units);
    g_array_unref(info->unit_ranges);
    ub_debug_sections_close(&info->sections);
    g_free(info);
}

/* libdw puts the compiler's working directory in front of a relative name. */
static const char *as_given(const Unit *unit, const char *path) {
    if (!path || !unit->directory || g_strcmp0(path, unit->name) == 0)
        return path;
    size_t length = strlen(unit->directory);
    bool inside = strncmp(path, unit->directory, length) == 0 && path[length] == '/';
    return inside ? path + length + 1 : path;
}

/* libdw's own strings go when it is closed. */
static UbSourcePlace lasting(UbImage *image, UbSourcePlace place) {
    if (place.file)
        place.file = g_string_chunk_insert_const(image->strings, place.file);
    if (place.function)
        place.function = g_string_chunk_insert_const(image->strings, place.function);
    return place;
}

UbSourcePlace ub_image_line(UbImage *image, uint64_t address) {
    UbSourcePlace place = {0};
    Unit *unit = unit_at(image, address);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    /* Line 0 marks code that belongs to no line. */
    if (line && dwarf_lineno(line, &place.line) == 0 && place.line > 0)
        place.file = as_given(unit, dwarf_linesrc(line, NULL, NULL));
    return lasting(image, place);
}

static void collect_scopes(const UbImage *image, Dwarf_Die *parent, int depth, GArray *scopes) {
    Dwarf_Die die;
    if (depth > DEEPEST_SCOPE || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
            Scope scope = {.die = die};
            Dwarf_Addr base = 0;
            for (ptrdiff_t position = 0; next_range(image, &die, &position, &base, &scope.range);)
                g_array_append_val(scopes, scope);
        }
        collect_scopes(image, &die, depth + 1, scopes);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static int innermost_scope(const GArray *scopes, int last, uint64_t address) {
    while (last != NO_SCOPE && address >= g_array_index(scopes, Scope, last).range.end)
        last = g_array_index(scopes, Scope, last).outer;
    return last;
}

static GArray *index_scopes(UbImage *image, Unit *unit) {
    GArray *scopes = g_array_new(false, false, sizeof(Scope));
    Dwarf_Die root;
    if (ub_debug_read_entries(image, &image->debug_info->sections, &unit->die, &root))
        collect_scopes(image, &root, 0, scopes);
    ub_sort_by_address(scopes,
                       UB_BY_FIRST_FIELD); /* stable, so outer scopes stay ahead of inner ones */
    for (int i = 0; i < (int)scopes->len; i++) {
        Scope *scope = &g_array_index(scopes, Scope, i);
        scope->outer = innermost_scope(scopes, i - 1, scope->range.start);
    }
    return scopes;
}

static int scope_at(UbImage *image, Unit *unit, uint64_t address) {
    if (!unit->scopes)
        unit->scopes = index_scopes(image, unit);
    int last = (int)ub_count_up_to(unit->scopes, UB_BY_FIRST_FIELD, address) - 1;
    return innermost_scope(unit->scopes, last, address);
}

bool ub_debug_function_at(UbImage *image, uint64_t address, Dwarf_Die *function) {
    Unit *unit = find_unit(image, address);
    UbDebugInfo *info = image->debug_info;
    if (!unit || !(info->has_variables || ub_debug_read_variables(&info->sections)))
        return false;
    info->has_variables = true;
    for (int index = scope_at(image, unit, address); index != NO_SCOPE;) {
        const Scope *scope = &g_array_index(unit->scopes, Scope, index);
        *function = scope->die;
        if (dwarf_tag(function) == DW_TAG_subprogram)
            return true;
        index = scope->outer;
    }
    return false;
}

Dwarf_Line *ub_debug_line_at(UbImage *image, uint64_t address, const char **directory) {
    Unit *unit = unit_at(image, address);
    *directory = unit ? unit->directory : NULL;
    return unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
}

/* Where an inlined function was called; without a file for any other. */
static UbSourcePlace call_site(Unit *unit, Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &line) != 0 || line == 0 ||
        dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
        return (UbSourcePlace){0};
    return (UbSourcePlace){.file = as_given(unit, dwarf_filesrc(files, file, NULL, NULL)),
                           .line = (int)line};
}

const char *ub_debug_text(UbImage *image, Dwarf_Die *die, unsigned attribute) {
    const char *text = string_attribute(image, die, attribute);
    return text ? g_string_chunk_insert_const(image->strings, text) : NULL;
}

bool ub_debug_type_of(Dwarf_Die *die, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

GArray *ub_debug_frames_at(UbImage *image, uint64_t address) {
    GArray *frames = g_array_new(false, false, sizeof(UbDebugFrame));
    UbDebugFrame frame = {.place = ub_image_line(image, address)};
    Unit *unit = unit_at(image, address);
    for (int index = unit ? scope_at(image, unit, address) : NO_SCOPE; index != NO_SCOPE;) {
        const Scope *scope = &g_array_index(unit->scopes, Scope, index);
        frame.die = scope->die;
        frame.place.function = ub_debug_text(image, &frame.die, DW_AT_name);
        g_array_append_val(frames, frame);
        frame.place = lasting(image, call_site(unit, &frame.die));
        index = dwarf_tag(&frame.die) == DW_TAG_subprogram ? NO_SCOPE : scope->outer;
    }
    return frames;
}

bool ub_debug_unit_at(UbImage *image, uint64_t address, Dwarf_Die *die) {
    const Unit *unit = unit_at(image, address);
    if (unit)
        *die = unit->die;
    return unit != NULL;
}

GArray *ub_debug_list_units(UbImage *image) {
    find_unit(image, 0);
    const UbDebugInfo *info = image->debug_info;
    GArray *units = g_array_new(false, false, sizeof(UbDebugUnit));
    g_autofree bool *is_listed = g_new0(bool, info->units->len + 1);
    for (unsigned i = 0; i < info->unit_ranges->len; i++) {
        const UnitRange *range = &g_array_index(info->unit_ranges, UnitRange, i);
        Dwarf_Die *die = &g_array_index(info->units, Unit, range->unit).die;
        if (!is_listed[range->unit])
            g_array_append_val(
                units, ((UbDebugUnit){range->range.start, ub_debug_text(image, die, DW_AT_name)}));
        is_listed[range->unit] = true;
    }
    return units;
}

GArray *ub_debug_list_functions(UbImage *image, uint64_t address) {
    GArray *dies = g_array_new(false, false, sizeof(Dwarf_Die));
    Unit *unit = find_unit(image, address);
    if (unit)
        scope_at(image, unit, address);
    for (unsigned i = 0; unit && i < unit->scopes->len; i++)
        g_array_append_val(dies, g_array_index(unit->scopes, Scope, i).die);
    return dies;
}
