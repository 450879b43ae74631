/* Names what calls reach through the PLT and the GOT. */
#include <string.h>

#include "patcher/object/object.h"

enum { LONGEST_STUB = 64 };

bool ub_section_holds_stubs(const UbSection *section) {
    return strcmp(section->name, ".plt") == 0 || g_str_has_prefix(section->name, ".plt.") ||
           strcmp(section->name, ".iplt") == 0;
}

static const UbSection *got_section_at(const UbImage *image, uint64_t address) {
    const UbSection *section = ub_image_section_at(image, address);
    return section && g_str_has_prefix(section->name, ".got") ? section : NULL;
}

static const char *defined_name(const UbImage *image, uint64_t address) {
    const UbRoutine *routine = ub_image_routine_at(image, address);
    if (routine && routine->body.start == address)
        return routine->name;
    const UbSymbol *object = ub_find_address(ub_data_objects(image), UB_BY_SYMBOL, address);
    return object ? object->name : NULL;
}

static const char *dynamic_name(const UbElfFile *file, size_t table_index, size_t symbol_index) {
    Elf *elf = file->elf;
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) || !ub_elf_file_read_section(file, table) ||
        !ub_elf_file_read_section(file, elf_getscn(elf, header.sh_link)) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)symbol_index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void list_got_entries(const UbImage *image, const Elf_Data *data, size_t table,
                             GArray *entries) {
    const Elf64_Rela *relocations = data ? data->d_buf : NULL;
    for (size_t i = 0; relocations && i < data->d_size / sizeof *relocations; i++) {
        if (!got_section_at(image, relocations[i].r_offset))
            continue;
        UbGotEntry entry = {relocations[i].r_offset, .relocation = &relocations[i], .table = table};
        g_array_append_val(entries, entry);
    }
}

/* NULL if the file has changed. */
static GArray *read_got_entries(const UbImage *image) {
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(UbGotEntry));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        if (!ub_elf_file_read_section(image->file, section))
            return NULL;
        list_got_entries(image, elf_getdata(section, NULL), header.sh_link, entries);
    }
    ub_sort_by_address(entries, UB_BY_FIRST_FIELD);
    return g_steal_pointer(&entries);
}

static const char *name_in_linked_file(UbImage *image, uint64_t address) {
    if (!image->got_entries)
        image->got_entries = read_got_entries(image);
    if (!image->got_entries)
        return NULL;
    const UbGotEntry *entry = ub_find_address(image->got_entries, UB_BY_FIRST_FIELD, address);
    if (entry) {
        /* Without a symbol, the addend is the address of the target or of its resolver. */
        size_t symbol = ELF64_R_SYM(entry->relocation->r_info);
        return symbol ? dynamic_name(image->file, entry->table, symbol)
                      : defined_name(image, (uint64_t)entry->relocation->r_addend);
    }
    /* The linker has filled it in. */
    const uint8_t *bytes = ub_image_bytes(image, address, sizeof(uint64_t));
    return bytes ? defined_name(image, bfd_getl64(bytes)) : NULL;
}

const char *ub_image_pointee_name(UbImage *image, uint64_t address) {
    if (!got_section_at(image, address))
        return NULL;
    if (!image->relocatable)
        return name_in_linked_file(image, address);
    const UbSymbol *entry = ub_find_address(image->got_names, UB_BY_SYMBOL, address);
    return entry ? entry->name : NULL;
}

const char *ub_image_callee_name(UbImage *image, uint64_t address) {
    const UbSection *section = ub_image_section_at(image, address);
    if (!section) {
        const UbSymbol *external = ub_find_address(image->externals, UB_BY_SYMBOL, address);
        return external ? external->name : NULL;
    }
    if (!section->executable)
        return NULL;
    if (!ub_section_holds_stubs(section))
        return defined_name(image, address);
    uint64_t entry, size = MIN(section->range.end - address, LONGEST_STUB);
    const uint8_t *bytes = ub_image_bytes(image, address, size);
    if (!bytes || !image->file->conventions->stub_got_entry(bytes, size, address, &entry))
        return NULL;
    return ub_image_pointee_name(image, entry);
}
