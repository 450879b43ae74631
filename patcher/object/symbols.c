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

static const Elf_Data *read_data(const UbElfFile *file, Elf_Scn *section) {
    const Elf_Data *data =
        ub_elf_file_read_section(file, section) ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? data : NULL;
}

static UbSymbolTable read_table(const UbElfFile *file) {
    UbSymbolTable table = {file, .unit_starts = g_array_new(false, false, sizeof(uint64_t))};
    Elf_Scn *section = section_of_type(file, SHT_SYMTAB);
    if (!section)
        section = section_of_type(file, SHT_DYNSYM);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return table;
    const Elf_Data *entries = read_data(file, section);
    const Elf_Data *names = read_data(file, elf_getscn(file->elf, header.sh_link));
    const char *last = names ? memrchr(names->d_buf, 0, names->d_size) : NULL;
    if (!entries || entries->d_type != ELF_T_SYM || !last)
        return table;
    table.entries = entries->d_buf;
    table.count = (uint32_t)(entries->d_size / sizeof *table.entries);
    table.names = names->d_buf;
    table.names_size = (size_t)(last + 1 - table.names);
    for (uint64_t i = 1; i < table.count; i++)
        if (ELF64_ST_TYPE(table.entries[i].st_info) == STT_FILE)
            g_array_append_val(table.unit_starts, i);
    return table;
}

bool ub_read_symbol_table(UbImage *image, GError **error) {
    bool is_stripped = !section_of_type(image->file, SHT_SYMTAB);
    if (is_stripped)
        ub_find_debug_file(image);
    image->symbol_table = read_table(symbol_file(image));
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

static bool is_mapping_symbol(const UbSymbolTable *table, const Elf64_Sym *entry) {
    const char *name = table->names + entry->st_name;
    return table->file->conventions->has_mapping_symbols && name[0] == '$' && name[1] &&
           (!name[2] || name[2] == '.');
}

void ub_add_definition(UbImage *image, uint32_t number, GArray *marks, GArray *definitions) {
    const UbSymbolTable *table = &image->symbol_table;
    const Elf64_Sym *entry = &table->entries[number];
    flagword flags = flags_of(entry);
    uint64_t address = entry->st_value;
    /* libbfd's table has the same order, but lacks the null entry. */
    bool has_address = image->relocatable
                           ? number <= image->table_size &&
                                 place_in_object(image->table[number - 1], marks, &address)
                           : is_loaded_once_linked(table->file->elf, entry);
    if (!has_address || (flags & (BSF_SECTION_SYM | BSF_FILE)) ||
        entry->st_name >= table->names_size || !table->names[entry->st_name] ||
        is_mapping_symbol(table, entry))
        return;
    UbDefinition definition = {
        {ub_unversioned_name(image, table->names + entry->st_name), address, entry->st_size},
        flags,
        ub_count_up_to(table->unit_starts, UB_BY_FIRST_FIELD, number)};
    g_array_append_val(definitions, definition);
}

GArray *ub_define_symbols(UbImage *image, GArray *marks) {
    GArray *definitions = g_array_new(false, false, sizeof(UbDefinition));
    for (uint32_t i = 1; i < image->symbol_table.count; i++)
        ub_add_definition(image, i, marks, definitions);
    ub_sort_by_address(definitions, UB_BY_SYMBOL);
    if (!image->symbols) {
        image->symbols = g_array_sized_new(false, false, sizeof(UbSymbol), definitions->len);
        for (unsigned i = 0; i < definitions->len; i++)
            g_array_append_val(image->symbols, g_array_index(definitions, UbDefinition, i).symbol);
    }
    return definitions;
}

const GArray *ub_image_symbols(const UbImage *image) {
    if (!image->symbols)
        g_array_unref(ub_define_symbols((UbImage *)image, NULL));
    return image->symbols;
}

static const Elf64_Sym *find_symbol(const UbImage *image, const char *name, bool must_be_defined) {
    const UbSymbolTable *table = &image->symbol_table;
    size_t length = strlen(name);
    for (uint32_t i = 1; i < table->count; i++) {
        const Elf64_Sym *entry = &table->entries[i];
        if ((must_be_defined && entry->st_shndx == SHN_UNDEF) ||
            entry->st_name >= table->names_size)
            continue;
        const char *other = table->names + entry->st_name;
        if (strncmp(other, name, length) == 0 && (!other[length] || other[length] == '@'))
            return entry;
    }
    return NULL;
}

uint64_t ub_image_symbol_address(const UbImage *image, const char *name) {
    const Elf64_Sym *entry = find_symbol(image, name, true);
    return entry ? entry->st_value : 0;
}

bool ub_image_defines(const UbImage *image, const char *name) {
    return find_symbol(image, name, true) != NULL;
}

bool ub_image_mentions(const UbImage *image, const char *name) {
    return find_symbol(image, name, false) != NULL;
}

static GArray *list_objects(UbImage *image) {
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(UbDefinition));
    for (uint32_t i = 1; i < image->symbol_table.count; i++) {
        const Elf64_Sym *entry = &image->symbol_table.entries[i];
        if (entry->st_size > 0 && ELF64_ST_TYPE(entry->st_info) != STT_FUNC)
            ub_add_definition(image, i, NULL, definitions);
    }
    ub_sort_by_address(definitions, UB_BY_SYMBOL);
    GArray *objects = g_array_new(false, false, sizeof(UbSymbol));
    uint64_t objects_end = 0;
    for (unsigned i = 0; i < definitions->len; i++) {
        const UbDefinition *definition = &g_array_index(definitions, UbDefinition, i);
        UbSymbol symbol = definition->symbol;
        const UbSection *section = ub_image_section_at(image, symbol.address);
        bool is_data = (definition->flags & BSF_OBJECT) || (section && !section->executable);
        /* An object inside another would hide the rest of that one from a binary search. */
        if (is_data && symbol.address + symbol.size > objects_end) {
            g_array_append_val(objects, symbol);
            objects_end = symbol.address + symbol.size;
        }
    }
    return objects;
}

const GArray *ub_data_objects(const UbImage *image) {
    if (!image->objects)
        ((UbImage *)image)->objects = list_objects((UbImage *)image);
    return image->objects;
}

const UbSymbol *ub_image_object_at(const UbImage *image, uint64_t address) {
    const UbSymbol *object = ub_last_up_to(ub_data_objects(image), UB_BY_SYMBOL, address);
    return object && address - object->address < object->size ? object : NULL;
}
