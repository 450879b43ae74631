/* Reads the fullest symbol table at hand: the file's own, its debug file's, or the dynamic one. */
#include <stdlib.h>
#include <string.h>

#include "patcher/object/marks.h"
#include "patcher/object/object.h"

static const UbElfFile *symbol_file(const UbImage *image) {
    return image->debug_file && ub_elf_file_section(image->debug_file, ".symtab")
               ? image->debug_file
               : image->file;
}

static Elf_Scn *section_of_type(const UbElfFile *file, Elf64_Word type) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return section;
    }
    return NULL;
}

bool ub_read_symbol_table(UbImage *image, GError **error) {
    bool is_stripped = !section_of_type(image->file, SHT_SYMTAB);
    if (!image->relocatable && is_stripped)
        image->debug_file = ub_elf_file_open_debug(image->file);
    /* libbfd's table copies every name, and only relocation needs it. */
    if (!image->relocatable || is_stripped)
        return true;
    long size = bfd_get_symtab_upper_bound(image->file->bfd);
    if (size > 0) {
        image->table = g_malloc((size_t)size);
        image->table_size = bfd_canonicalize_symtab(image->file->bfd, image->table);
    }
    return (size >= 0 && image->table_size >= 0) ||
           ub_fail_corrupt(error, image->path, "its symbol table cannot be read");
}

const char *ub_unversioned_name(UbImage *image, const char *name) {
    const char *version = strchr(name, '@');
    return version && version != name
               ? g_string_chunk_insert_len(image->strings, name, version - name)
               : name;
}

static bool record_mark(const asymbol *symbol, GArray *marks) {
    if (!marks || strncmp(symbol->name, UB_MARK_PREFIX, strlen(UB_MARK_PREFIX)) != 0)
        return false;
    unsigned long number = strtoul(symbol->name + strlen(UB_MARK_PREFIX), NULL, 10);
    if (number < marks->len)
        g_array_index(marks, uint64_t, number) =
            symbol->section->flags & SEC_ALLOC ? ub_symbol_address(symbol) : UB_MARK_NOT_LOADED;
    return true;
}

static bool place_in_object(const asymbol *symbol, GArray *marks, uint64_t *address) {
    *address = ub_symbol_address(symbol);
    return !record_mark(symbol, marks) &&
           (bfd_is_com_section(symbol->section) || (symbol->section->flags & SEC_ALLOC));
}

static bool is_loaded_once_linked(Elf *elf, const GElf_Sym *entry) {
    GElf_Shdr section;
    /* A thread-local symbol's value is then an offset. */
    return GELF_ST_TYPE(entry->st_info) != STT_TLS && entry->st_shndx < SHN_LORESERVE &&
           gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) &&
           (section.sh_flags & SHF_ALLOC);
}

static flagword flags_of(const GElf_Sym *entry) {
    static const flagword by_type[STT_HIPROC + 1] = {
        [STT_OBJECT] = BSF_OBJECT, [STT_COMMON] = BSF_OBJECT,
        [STT_FUNC] = BSF_FUNCTION, [STT_GNU_IFUNC] = BSF_GNU_INDIRECT_FUNCTION,
        [STT_FILE] = BSF_FILE,     [STT_SECTION] = BSF_SECTION_SYM};
    static const flagword by_binding[STB_HIPROC + 1] = {
        [STB_LOCAL] = BSF_LOCAL, [STB_WEAK] = BSF_WEAK};
    return by_type[GELF_ST_TYPE(entry->st_info)] | by_binding[GELF_ST_BIND(entry->st_info)];
}

static void list_symbols(UbImage *image, const GArray *definitions) {
    uint64_t objects_end = 0;
    for (unsigned i = 0; i < definitions->len; i++) {
        const UbDefinition *definition = &g_array_index(definitions, UbDefinition, i);
        UbSymbol symbol = definition->symbol;
        g_array_append_val(image->symbols, symbol);
        const UbSection *section = ub_image_section_at(image, symbol.address);
        bool is_data = (definition->flags & BSF_OBJECT) || (section && !section->executable);
        /* An object inside another would hide the rest of that one from a binary search. */
        if (is_data && symbol.size > 0 && symbol.address + symbol.size > objects_end) {
            g_array_append_val(image->objects, symbol);
            objects_end = symbol.address + symbol.size;
        }
    }
}

static void read_definitions(UbImage *image, GArray *marks, GArray *definitions) {
    const UbElfFile *file = symbol_file(image);
    Elf_Scn *table = section_of_type(file, SHT_SYMTAB);
    if (!table)
        table = section_of_type(file, SHT_DYNSYM);
    GElf_Shdr header;
    if (!gelf_getshdr(table, &header))
        return;
    Elf_Data *entries = elf_getdata(table, NULL);
    GElf_Sym entry;
    unsigned unit = 0;
    /* libbfd's table has the same order, but lacks the null entry. */
    for (int i = 1; gelf_getsym(entries, i, &entry); i++) {
        flagword flags = flags_of(&entry);
        unit += (flags & BSF_FILE) != 0;
        const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
        uint64_t address = entry.st_value;
        bool has_address =
            image->relocatable
                ? i <= image->table_size && place_in_object(image->table[i - 1], marks, &address)
                : is_loaded_once_linked(file->elf, &entry);
        if (!has_address || (flags & (BSF_SECTION_SYM | BSF_FILE)) || !name || !*name)
            continue;
        UbDefinition definition = {
            {ub_unversioned_name(image, name), address, entry.st_size}, flags, unit};
        g_array_append_val(definitions, definition);
    }
}

GArray *ub_define_symbols(UbImage *image, GArray *marks) {
    GArray *definitions = g_array_new(false, false, sizeof(UbDefinition));
    read_definitions(image, marks, definitions);
    ub_sort_by_address(definitions, UB_BY_SYMBOL);
    list_symbols(image, definitions);
    return definitions;
}

const GArray *ub_image_symbols(const UbImage *image) {
    return image->symbols;
}

const UbSymbol *ub_image_object_at(const UbImage *image, uint64_t address) {
    const UbSymbol *object = ub_last_up_to(image->objects, UB_BY_SYMBOL, address);
    return object && address - object->address < object->size ? object : NULL;
}
