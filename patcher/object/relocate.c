/* Applies an object's relocations, and puts each back into the terms of assembly text. */
#include <string.h>

#include "patcher/object/object.h"

/* arelent pointers. The caller frees the array. NULL if they are corrupt. */
static GPtrArray *read_relocations(const UbImage *image, asection *section) {
    long size = bfd_get_reloc_upper_bound(image->file->bfd, section);
    if (size < 0)
        return NULL;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_ptr_array_set_size(entries, (int)((size_t)size / sizeof(arelent *)));
    long count =
        bfd_canonicalize_reloc(image->file->bfd, section, (arelent **)entries->pdata, image->table);
    if (count < 0)
        return NULL;
    g_ptr_array_set_size(entries, (int)count);
    return g_steal_pointer(&entries);
}

static uint64_t got_entry_for(UbImage *image, asymbol **symbol) {
    /* libbfd stands in a symbol of its own where the entry names none. */
    uintptr_t index = ((uintptr_t)symbol - (uintptr_t)image->table) / sizeof(asymbol *);
    if (index >= (uintptr_t)image->table_size)
        return 0;
    uint64_t address = image->got_address + index * sizeof *image->got;
    if (image->got[index] == 0) {
        image->got[index] = ub_symbol_address(*symbol);
        UbSymbol entry = {ub_unversioned_name(image, (*symbol)->name), address, sizeof *image->got};
        g_array_append_val(image->got_names, entry);
    }
    return address;
}

static uint64_t target_of(UbImage *image, const arelent *entry, const UbRelocationRule *rule) {
    switch (rule->target) {
    case UB_TO_GOT_ENTRY:
        return got_entry_for(image, entry->sym_ptr_ptr);
    case UB_TO_GOT:
        return image->got_address;
    default:
        return ub_symbol_address(*entry->sym_ptr_ptr);
    }
}

/* Returns the rule that it followed, or NULL if there is no field to fill. */
static const UbRelocationRule *apply(UbImage *image, const arelent *entry, uint64_t base,
                                     uint8_t *bytes, uint64_t size) {
    if (!entry->howto || !bytes)
        return NULL;
    const UbRelocationRule *rule = image->file->machine->relocation_rule(entry->howto->type);
    unsigned width = bfd_get_reloc_size(entry->howto);
    if (!rule || entry->address > size || width > size - entry->address)
        return NULL;
    uint64_t value = target_of(image, entry, rule) + entry->addend;
    if (entry->howto->pc_relative)
        value -= base + entry->address;
    if (rule->from_got)
        value -= image->got_address;
    bfd_put_bits(value, bytes + entry->address, (int)width * 8, false);
    return rule;
}

/* The label that stands for a place in a section, of which the assembler kept only the offset. */
static const UbSymbol *label_for(const UbImage *image, const GArray *labels, const asection *home,
                                 uint64_t target, bool from_instruction) {
    static const int exactly[] = {0, 0};
    const int *distances = from_instruction ? image->file->machine->field_to_end : exactly;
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
                             const arelent *entry, const UbRelocationRule *rule) {
    const asymbol *symbol = *entry->sym_ptr_ptr;
    UbRelocation relocation = {.symbol = symbol->name,
                               .modifier = rule->modifier,
                               .addend = (int64_t)entry->addend,
                               .pc_relative = entry->howto->pc_relative,
                               .is_local = symbol->flags & (BSF_LOCAL | BSF_SECTION_SYM)};
    if (symbol->flags & BSF_SECTION_SYM) {
        uint64_t target = ub_symbol_address(symbol) + entry->addend;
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
    for (asection *section = image->file->bfd->sections; section; section = section->next) {
        if (!(section->flags & SEC_ALLOC) || !(section->flags & SEC_RELOC))
            continue;
        g_autoptr(GPtrArray) entries = read_relocations(image, section);
        if (!entries)
            return ub_fail_corrupt(error, image->path, "its relocations cannot be read");
        uint8_t *bytes = ub_elf_file_bytes(image->file, section);
        for (unsigned i = 0; i < entries->len; i++) {
            const arelent *entry = entries->pdata[i];
            const UbRelocationRule *rule = apply(image, entry, section->vma, bytes, section->size);
            if (!rule)
                continue;
            UbPlacedRelocation placed = {section->vma + entry->address,
                                         describe(image, labels, section, entry, rule)};
            g_array_append_val(image->relocations, placed);
        }
    }
    ub_sort_by_address(image->relocations, UB_BY_FIRST_FIELD);
    ub_sort_by_address(image->got_names, UB_BY_SYMBOL);
    return true;
}

/* The bytes that libdw will see, which are not the file's if the section is compressed. */
void ub_relocate_debug_sections(UbImage *image) {
    static const char *const needed[] = {".debug_info",   ".debug_line",     ".debug_addr",
                                         ".debug_ranges", ".debug_rnglists", ".debug_str_offsets"};
    for (asection *section = image->file->bfd->sections; section; section = section->next) {
        bool is_needed = false;
        for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
            is_needed = is_needed || strcmp(section->name, needed[i]) == 0;
        /* libdw ignores sections in groups, which hold type units. */
        if (!is_needed || bfd_group_name(image->file->bfd, section))
            continue;
        const Elf_Data *data = ub_elf_file_data(image->file, section->name);
        g_autoptr(GPtrArray) entries = data ? read_relocations(image, section) : NULL;
        for (unsigned i = 0; entries && i < entries->len; i++)
            apply(image, entries->pdata[i], 0, data->d_buf, data->d_size);
    }
}

const UbRelocation *ub_image_relocation_at(const UbImage *image, uint64_t address) {
    const UbPlacedRelocation *placed =
        ub_find_address(image->relocations, UB_BY_FIRST_FIELD, address);
    return placed ? &placed->relocation : NULL;
}
