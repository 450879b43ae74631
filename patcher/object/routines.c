/* Divides code into routines. Symbols and unwind entries each claim that one starts somewhere;
 * a sweep by address keeps the claims that an earlier routine does not overrule. */
#include <inttypes.h>
#include <string.h>

#include "patcher/object/object.h"

/* From weakest to strongest. */
typedef enum {
    CLAIM_NONE,     /* an assembler-local label, such as the .Lfunc_end before padding */
    CLAIM_LABEL,    /* holds only where no routine is open */
    CLAIM_ENTRY,    /* a global label or an unwind entry: ends a routine that has no size */
    CLAIM_FUNCTION, /* always holds */
} Strength;

typedef struct {
    uint64_t address, size;
    Strength strength;
    const UbDefinition *definition; /* NULL for an unwind entry or the start of a section */
    bool starts_inside_frame;
} Claim;

static Strength strength_of(const UbDefinition *definition) {
    if (definition->flags & (BSF_FUNCTION | BSF_GNU_INDIRECT_FUNCTION))
        return CLAIM_FUNCTION;
    if (!(definition->flags & BSF_LOCAL))
        return CLAIM_ENTRY;
    return g_str_has_prefix(definition->symbol.name, ".L") ? CLAIM_NONE : CLAIM_LABEL;
}

static GArray *collect_claims(const UbImage *image, const GArray *definitions,
                              const GArray *entries) {
    GArray *claims = g_array_new(false, false, sizeof(Claim));
    for (unsigned i = 0; i < definitions->len; i++) {
        const UbDefinition *definition = &g_array_index(definitions, UbDefinition, i);
        Claim claim = {definition->symbol.address, definition->symbol.size, strength_of(definition),
                       definition, false};
        if (claim.strength != CLAIM_NONE && !(definition->flags & BSF_OBJECT))
            g_array_append_val(claims, claim);
    }
    for (unsigned i = 0; i < entries->len; i++) {
        const UbUnwindEntry *entry = &g_array_index(entries, UbUnwindEntry, i);
        Claim claim = {entry->range.start, entry->range.end - entry->range.start, CLAIM_ENTRY, NULL,
                       entry->starts_inside_frame};
        g_array_append_val(claims, claim);
    }
    /* A pasted snippet may have no symbol at all. */
    for (unsigned i = 0; image->relocatable && i < image->sections->len; i++) {
        Claim claim = {.address = g_array_index(image->sections, UbSection, i).range.start,
                       .strength = CLAIM_LABEL};
        g_array_append_val(claims, claim);
    }
    ub_sort_by_address(claims, UB_BY_FIRST_FIELD);
    return claims;
}

static bool is_better_name(const UbDefinition *a, const UbDefinition *b) {
    if (strength_of(a) != strength_of(b))
        return strength_of(a) > strength_of(b);
    if ((a->flags & BSF_LOCAL) != (b->flags & BSF_LOCAL))
        return !(a->flags & BSF_LOCAL);
    size_t a_underscores = strspn(a->symbol.name, "_");
    size_t b_underscores = strspn(b->symbol.name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    if ((a->flags & BSF_WEAK) != (b->flags & BSF_WEAK))
        return !(a->flags & BSF_WEAK);
    return strlen(a->symbol.name) < strlen(b->symbol.name);
}

/* Merges the claims on one address, from *next on, and moves *next past them. */
static Claim merge_claims(const GArray *claims, unsigned *next) {
    Claim merged = g_array_index(claims, Claim, *next);
    for (++*next; *next < claims->len; ++*next) {
        const Claim *claim = &g_array_index(claims, Claim, *next);
        if (claim->address != merged.address)
            break;
        /* Symbols come first, and one without a size may run over several unwind entries. */
        if (claim->definition ? claim->strength > merged.strength : merged.strength < CLAIM_ENTRY)
            merged.size = claim->size > 0 || claim->definition ? claim->size : merged.size;
        else if (claim->definition && claim->strength == merged.strength)
            merged.size = MAX(merged.size, claim->size);
        if (claim->definition && is_better_name(claim->definition, merged.definition))
            merged.definition = claim->definition;
        merged.strength = MAX(merged.strength, claim->strength);
        merged.starts_inside_frame = merged.starts_inside_frame || claim->starts_inside_frame;
    }
    return merged;
}

static UbRoutine routine_for(UbImage *image, const Claim *claim, const UbSection *section) {
    uint64_t room = section->range.end - claim->address;
    uint64_t size = claim->size > 0 ? MIN(claim->size, room) : room;
    UbRoutine routine = {.body = {claim->address, claim->address + size}};
    if (claim->definition) {
        routine.name = claim->definition->symbol.name;
    } else {
        g_autofree char *name = g_strdup_printf("sub_%" PRIx64, claim->address);
        routine.name = g_string_chunk_insert(image->strings, name);
        routine.is_fragment = claim->starts_inside_frame;
    }
    return routine;
}

GArray *ub_divide_code(UbImage *image, const GArray *definitions, const GArray *unwind_entries) {
    g_autoptr(GArray) claims = collect_claims(image, definitions, unwind_entries);
    GArray *routines = g_array_new(false, false, sizeof(UbRoutine));
    Strength needed_inside = CLAIM_NONE;
    for (unsigned next = 0; next < claims->len;) {
        Claim claim = merge_claims(claims, &next);
        const UbSection *section = ub_image_section_at(image, claim.address);
        if (!section || !section->executable || ub_section_holds_stubs(section))
            continue;
        UbRoutine *open =
            routines->len > 0 ? &g_array_index(routines, UbRoutine, routines->len - 1) : NULL;
        if (open && claim.address < open->body.end) {
            if (claim.strength < needed_inside)
                continue;
            open->body.end = claim.address;
        }
        UbRoutine routine = routine_for(image, &claim, section);
        g_array_append_val(routines, routine);
        if (claim.size > 0)
            needed_inside = CLAIM_FUNCTION;
        else
            needed_inside = claim.definition ? CLAIM_ENTRY : CLAIM_LABEL;
    }
    return routines;
}

static GArray *list_parts(const GArray *routines) {
    GArray *all = g_array_sized_new(false, false, sizeof(UbRoutinePart), routines->len);
    for (unsigned i = 0; i < routines->len; i++) {
        UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        UbRoutinePart parts[] = {{routine->body, routine}, {routine->cold, routine}};
        g_array_append_vals(all, parts, routine->cold.end > 0 ? 2 : 1);
    }
    ub_sort_by_address(all, UB_BY_FIRST_FIELD);
    return all;
}

size_t ub_hot_name_length(const char *name, size_t length) {
    size_t end = length, suffix = strlen(".cold");
    while (end > 0 && g_ascii_isdigit(name[end - 1]))
        end--;
    end = end < length && end > 0 && name[end - 1] == '.' ? end - 1 : length;
    return end >= suffix && memcmp(name + end - suffix, ".cold", suffix) == 0 ? end - suffix
                                                                              : length;
}

/* NULL unless it names a cold part. The caller frees it. */
static char *name_of_hot_part(const char *name) {
    size_t length = ub_hot_name_length(name, strlen(name));
    return name[length] ? g_strndup(name, length) : NULL;
}

static unsigned hash_scoped_name(const void *key) {
    const UbDefinition *definition = key;
    return g_str_hash(definition->symbol.name) + definition->unit;
}

static gboolean same_scoped_name(const void *left, const void *right) {
    const UbDefinition *a = left;
    const UbDefinition *b = right;
    return a->unit == b->unit && strcmp(a->symbol.name, b->symbol.name) == 0;
}

static UbRoutine *routine_of(const GArray *routines, const UbDefinition *definition) {
    return definition ? (UbRoutine *)ub_find_address(routines, offsetof(UbRoutine, body),
                                                     definition->symbol.address)
                      : NULL;
}

/* The set of their hot parts' names. */
static GHashTable *list_cold_parts(const GArray *routines, const GArray *definitions,
                                   GPtrArray *cold_parts) {
    GHashTable *hot_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < definitions->len; i++) {
        UbDefinition *definition = &g_array_index(definitions, UbDefinition, i);
        g_autofree char *hot_name = name_of_hot_part(definition->symbol.name);
        if (hot_name && routine_of(routines, definition)) {
            g_ptr_array_add(cold_parts, definition);
            g_hash_table_add(hot_names, g_steal_pointer(&hot_name));
        }
    }
    return hot_names;
}

/* A cold part belongs to the function of that name in its own source file, or else to a global
 * one. The linker lists those, and the hidden ones that it made local, after every file. */
static void join_by_name(GArray *routines, const GArray *definitions) {
    g_autoptr(GHashTable) by_unit = g_hash_table_new(hash_scoped_name, same_scoped_name);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) cold_parts = g_ptr_array_new();
    g_autoptr(GHashTable) hot_names = list_cold_parts(routines, definitions, cold_parts);
    for (unsigned i = 0; cold_parts->len > 0 && i < definitions->len; i++) {
        UbDefinition *definition = &g_array_index(definitions, UbDefinition, i);
        if (!g_hash_table_contains(hot_names, definition->symbol.name) ||
            !routine_of(routines, definition))
            continue;
        g_hash_table_add(by_unit, definition);
        const UbDefinition *rival = g_hash_table_lookup(by_name, definition->symbol.name);
        if (!rival || rival->unit < definition->unit || !(definition->flags & BSF_LOCAL))
            g_hash_table_insert(by_name, (char *)definition->symbol.name, definition);
    }
    for (unsigned i = 0; i < cold_parts->len; i++) {
        const UbDefinition *part = cold_parts->pdata[i];
        g_autofree char *name = name_of_hot_part(part->symbol.name);
        UbDefinition key = {.symbol.name = name, .unit = part->unit};
        const UbDefinition *owner = g_hash_table_lookup(by_unit, &key);
        UbRoutine *hot = routine_of(routines, owner ? owner : g_hash_table_lookup(by_name, name));
        UbRoutine *cold = routine_of(routines, part);
        if (hot && hot != cold && hot->name && cold->name && !hot->cold.end && !cold->cold.end) {
            hot->cold = cold->body;
            cold->name = NULL;
        }
    }
}

static void drop_joined_parts(GArray *routines) {
    unsigned kept = 0;
    for (unsigned i = 0; i < routines->len; i++)
        if (g_array_index(routines, UbRoutine, i).name)
            g_array_index(routines, UbRoutine, kept++) = g_array_index(routines, UbRoutine, i);
    g_array_set_size(routines, kept);
}

GArray *ub_join_cold_parts(GArray *routines, const GArray *definitions) {
    join_by_name(routines, definitions);
    drop_joined_parts(routines);
    return list_parts(routines);
}

void ub_find_routines(UbImage *image, const GArray *definitions) {
    g_autoptr(GArray) entries = ub_read_unwind_entries(image);
    image->routines = ub_divide_code(image, definitions, entries);
    image->parts = ub_join_cold_parts(image->routines, definitions);
}

const GArray *ub_image_routines(const UbImage *image) {
    if (!image->routines) {
        g_autoptr(GArray) definitions = ub_define_symbols((UbImage *)image, NULL);
        ub_find_routines((UbImage *)image, definitions);
    }
    return image->routines;
}
