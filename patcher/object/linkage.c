/* Names what calls reach through the PLT and the GOT. */
#include <string.h>

#include "patcher/object/object.h"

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
    const UbSymbol *object = ub_find_address(image->objects, UB_BY_SYMBOL, address);
    return object ? object->name : NULL;
}

static const char *dynamic_name(Elf *elf, size_t table_index, size_t symbol_index) {
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)symbol_index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void name_got_entries(UbImage *image, Elf_Data *relocations, size_t table_index) {
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        if (!got_section_at(image, relocation.r_offset))
            continue;
        /* Without a symbol, the addend is the address of the target or of its resolver. */
        size_t symbol = GELF_R_SYM(relocation.r_info);
        UbSymbol entry = {.name = symbol ? dynamic_name(image->file->elf, table_index, symbol)
                                         : defined_name(image, (uint64_t)relocation.r_addend),
                          .address = relocation.r_offset};
        g_array_append_val(image->got_names, entry);
    }
}

static void read_got_names(UbImage *image) {
    image->got_names = g_array_new(false, false, sizeof(UbSymbol));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC))
            name_got_entries(image, elf_getdata(section, NULL), header.sh_link);
    }
    ub_sort_by_address(image->got_names, UB_BY_SYMBOL);
}

const char *ub_image_pointee_name(UbImage *image, uint64_t address) {
    const UbSection *got = got_section_at(image, address);
    if (!got)
        return NULL;
    if (!image->got_names)
        read_got_names(image);
    const UbSymbol *entry = ub_find_address(image->got_names, UB_BY_SYMBOL, address);
    if (entry)
        return entry->name;
    /* The linker has filled it in. */
    if (!got->bytes || got->range.end - address < sizeof(uint64_t))
        return NULL;
    return defined_name(image, bfd_getl64(got->bytes + (address - got->range.start)));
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
    uint64_t entry;
    if (!image->file->machine->stub_got_entry(section->bytes + (address - section->range.start),
                                              section->range.end - address, address, &entry))
        return NULL;
    return ub_image_pointee_name(image, entry);
}
