/* Applies an object's relocations, and puts each back into the terms of assembly text. */
#include <string.h>

#include "patcher/object/object.h"

/* The relocations of one section. libbfd knows the types of only some processors. */
typedef struct {
    GElf_Shdr section;
    const char *name;
    const Elf64_Rela *entries; /* NULL if they are corrupt */
    size_t count;
} Relocations;

static bool read_relocations(const UbElfFile *file, Elf_Scn *table, Relocations *found) {
    GElf_Shdr header;
    if (!gelf_getshdr(table, &header) || header.sh_type != SHT_RELA)
        return false;
    Elf_Scn *section = elf_getscn(file->elf, header.sh_info);
    const Elf_Data *data = elf_getdata(table, NULL);
    found->name = ub_elf_file_section_name(file, section);
    found->entries = data && data->d_type == ELF_T_RELA ? data->d_buf : NULL;
    found->count = found->entries ? data->d_size / sizeof *found->entries : 0;
    return found->name && header.sh_size > 0 && gelf_getshdr(section, &found->section);
}

/* NULL where the entry names none. libbfd's table lacks the null entry. */
static const asymbol *symbol_of(const UbImage *image, const Elf64_Rela *entry) {
    uint64_t index = ELF64_R_SYM(entry->r_info) - 1;
    return index < (uint64_t)image->table_size ? image->table[index] : NULL;
}

static uint64_t got_entry_for(UbImage *image, const asymbol *symbol, uint64_t index) {
    uint64_t address = image->got_address + index * sizeof *image->got;
    if (image->got[index] == 0) {
        image->got[index] = ub_symbol_address(symbol);
        UbSymbol entry = {ub_unversioned_name(image, symbol->name), address, sizeof *image->got};
        g_array_append_val(image->got_names, entry);
    }
    return address;
}

static uint64_t target_of(UbImage *image, const Elf64_Rela *entry, const UbRelocationRule *rule) {
    const asymbol *symbol = symbol_of(image, entry);
    if (rule->target == UB_TO_GOT || !symbol)
        return rule->target == UB_TO_GOT ? image->got_address : 0;
    return rule->target == UB_TO_SYMBOL
               ? ub_symbol_address(symbol)
               : got_entry_for(image, symbol, ELF64_R_SYM(entry->r_info) - 1);
}

/* Returns the rule that it followed, or NULL if it has filled no field. */
static const UbRelocationRule *apply(UbImage *image, const Elf64_Rela *entry, uint64_t base,
                                     uint8_t *bytes, uint64_t size) {
    enum { PAGE = 4096 };
    const UbRelocationRule *rule =
        image->file->conventions->relocation_rule(ELF64_R_TYPE(entry->r_info));
    if (!rule || !bytes || entry->r_offset > size || (uint64_t)rule->size > size - entry->r_offset)
        return NULL;
    uint64_t place = base + entry->r_offset;
    const uint64_t origins[] = {[UB_FROM_FIELD] = place,
                                [UB_FROM_GOT] = image->got_address,
                                [UB_FROM_PAGE] = place - place % PAGE};
    uint64_t value =
        target_of(image, entry, rule) + (uint64_t)entry->r_addend - origins[rule->origin];
    uint8_t *field = bytes + entry->r_offset;
    bfd_put_bits(rule->insert ? rule->insert(rule, (uint32_t)bfd_getl32(field), value) : value,
                 field, rule->size * 8, false);
    return rule;
}

/* The label that stands for a place in a section, of which the assembler kept only the offset. */
static const UbSymbol *label_for(const UbImage *image, const GArray *labels, const asection *home,
                                 uint64_t target, bool from_instruction) {
    static const int exactly[] = {0, 0};
    const int *distances = from_instruction ? image->file->conventions->field_to_end : exactly;
    UbRange bounds = {home->vma, home->vma + home->size + 1};
    const int *distance = distances;
    do {
        const UbSymbol *label = ub_find_address(labels, UB_BY_SYMBOL, target + *distance);
        if (label && ub_range_holds(bounds, label->address))
            return label;
    } while (*++distance);
    /* Distances in code change when it is patched, and in merged constants when they are linked. */
    if (home->flags & (SEC_CODE | SEC_MERGE))
        return NULL;
    target += distances[0];
    unsigned next =
        ub_count_up_to(labels, UB_BY_SYMBOL, CLAMP(target, bounds.start, bounds.end - 1));
    for (unsigned i = next > 0 ? next - 1 : 0; i <= next && i < labels->len; i++)
        if (ub_range_holds(bounds, g_array_index(labels, UbSymbol, i).address))
            return &g_array_index(labels, UbSymbol, i);
    return NULL;
}

static const char *quoted_if_needed(UbImage *image, const char *name) {
    bool plain = !g_ascii_isdigit(name[0]);
    for (const char *c = name; *c && plain; c++)
        plain = g_ascii_isalnum(*c) || strchr("_.$", *c) || (unsigned char)*c >= 0x80;
    if (plain)
        return name;
    g_autofree char *quoted = g_strconcat("\"", name, "\"", NULL);
    return g_string_chunk_insert_const(image->strings, quoted);
}

static UbRelocation describe(UbImage *image, const GArray *labels, const asection *section,
                             const Elf64_Rela *entry, const UbRelocationRule *rule) {
    const asymbol *symbol = symbol_of(image, entry);
    if (!rule || !symbol)
        return (UbRelocation){.modifier = ""};
    UbRelocation relocation = {.symbol = symbol->name,
                               .modifier = rule->modifier,
                               .addend = entry->r_addend,
                               .pc_relative = rule->origin == UB_FROM_FIELD && !rule->insert,
                               .is_local = symbol->flags & (BSF_LOCAL | BSF_SECTION_SYM)};
    if (symbol->flags & BSF_SECTION_SYM) {
        uint64_t target = ub_symbol_address(symbol) + (uint64_t)entry->r_addend;
        const UbSymbol *label = label_for(image, labels, symbol->section, target,
                                          relocation.pc_relative && (section->flags & SEC_CODE));
        relocation.symbol = label ? label->name : NULL;
        if (label)
            relocation.addend = (int64_t)(target - label->address);
    }
    if (relocation.symbol)
        relocation.symbol = quoted_if_needed(image, relocation.symbol);
    return relocation;
}

/* A global symbol cannot stand for its place: another file's definition may override it. */
static GArray *local_labels(const GArray *definitions) {
    GArray *labels = g_array_new(false, false, sizeof(UbSymbol));
    for (unsigned i = 0; i < definitions->len; i++) {
        const UbDefinition *definition = &g_array_index(definitions, UbDefinition, i);
        if (definition->flags & BSF_LOCAL)
            g_array_append_val(labels, definition->symbol);
    }
    return labels;
}

bool ub_relocate_loaded_sections(UbImage *image, const GArray *definitions, GError **error) {
    g_autoptr(GArray) labels = local_labels(definitions);
    g_autoptr(GHashTable) by_offset = g_hash_table_new(NULL, NULL);
    for (asection *section = image->file->bfd->sections; section; section = section->next)
        if ((section->flags & SEC_ALLOC) && (section->flags & SEC_HAS_CONTENTS) &&
            section->size > 0)
            g_hash_table_insert(by_offset, GSIZE_TO_POINTER(section->filepos), section);
    Relocations found;
    for (Elf_Scn *table = NULL; (table = elf_nextscn(image->file->elf, table));) {
        const asection *section =
            read_relocations(image->file, table, &found) && (found.section.sh_flags & SHF_ALLOC)
                ? g_hash_table_lookup(by_offset, GSIZE_TO_POINTER(found.section.sh_offset))
                : NULL;
        if (!section)
            continue;
        if (!found.entries)
            return ub_fail_corrupt(error, image->path, "its relocations cannot be read");
        uint8_t *bytes = ub_elf_file_bytes(image->file, section);
        for (size_t i = 0; i < found.count; i++) {
            const Elf64_Rela entry = found.entries[i];
            const UbRelocationRule *rule = apply(image, &entry, section->vma, bytes, section->size);
            UbPlacedRelocation placed = {section->vma + entry.r_offset,
                                         describe(image, labels, section, &entry, rule)};
            /* Type 0 is for the linker alone. */
            g_array_append_vals(image->relocations, &placed, ELF64_R_TYPE(entry.r_info) != 0);
        }
    }
    ub_sort_by_address(image->relocations, UB_BY_FIRST_FIELD);
    ub_sort_by_address(image->got_names, UB_BY_SYMBOL);
    return true;
}

/* The bytes that libdw will see, which are not the file's if the section is compressed. */
void ub_relocate_debug_sections(UbImage *image) {
    static const char *const needed[] = {
        ".debug_info",     ".debug_line",        ".debug_addr", ".debug_ranges",
        ".debug_rnglists", ".debug_str_offsets", NULL};
    Relocations found;
    for (Elf_Scn *table = NULL; (table = elf_nextscn(image->file->elf, table));) {
        /* libdw ignores sections in groups, which hold type units. */
        if (!read_relocations(image->file, table, &found) || !g_strv_contains(needed, found.name) ||
            (found.section.sh_flags & SHF_GROUP))
            continue;
        const Elf_Data *data = ub_elf_file_data(image->file, found.name);
        for (size_t i = 0; data && i < found.count; i++)
            apply(image, &found.entries[i], 0, data->d_buf, data->d_size);
    }
}

const UbRelocation *ub_image_relocation_at(const UbImage *image, uint64_t address) {
    const UbPlacedRelocation *placed =
        ub_find_address(image->relocations, UB_BY_FIRST_FIELD, address);
    return placed ? &placed->relocation : NULL;
}
