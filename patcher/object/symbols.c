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

/* The entries behind libbfd's table, which has them in the same order but for the null entry. */
static Elf_Data *raw_symbols(const UbElfFile *file, Elf64_Word type) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return elf_getdata(section, NULL);
    }
    return NULL;
}

bool ub_read_symbol_table(UbImage *image, GError **error) {
    if (!image->relocatable && !raw_symbols(image->file, SHT_SYMTAB))
        image->debug_file = ub_elf_file_open_debug(image->file);
    const UbElfFile *file = symbol_file(image);
    bool dynamic = !raw_symbols(file, SHT_SYMTAB);
    if (dynamic && !raw_symbols(file, SHT_DYNSYM))
        return true;
    long size = dynamic ? bfd_get_dynamic_symtab_upper_bound(file->bfd)
                        : bfd_get_symtab_upper_bound(file->bfd);
    if (size > 0) {
        image->table = g_malloc((size_t)size);
        image->table_size = dynamic ? bfd_canonicalize_dynamic_symtab(file->bfd, image->table)
                                    : bfd_canonicalize_symtab(file->bfd, image->table);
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

static bool has_address(const UbImage *image, const asymbol *symbol) {
    if ((symbol->flags & (BSF_SECTION_SYM | BSF_FILE)) || symbol->name[0] == '\0')
        return false;
    if (image->relocatable && bfd_is_com_section(symbol->section))
        return true;
    /* Once linked, a thread-local symbol's value is an offset. */
    return (symbol->section->flags & SEC_ALLOC) &&
           (image->relocatable || !(symbol->flags & BSF_THREAD_LOCAL));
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

GArray *ub_define_symbols(UbImage *image, GArray *marks) {
    const UbElfFile *file = symbol_file(image);
    Elf_Data *raw = raw_symbols(file, SHT_SYMTAB);
    if (!raw)
        raw = raw_symbols(file, SHT_DYNSYM);
    GArray *definitions = g_array_new(false, false, sizeof(UbDefinition));
    unsigned unit = 0;
    for (long i = 0; i < image->table_size; i++) {
        const asymbol *symbol = image->table[i];
        unit += (symbol->flags & BSF_FILE) != 0;
        GElf_Sym entry;
        if (record_mark(symbol, marks) || !has_address(image, symbol) ||
            !gelf_getsym(raw, (int)i + 1, &entry))
            continue;
        UbDefinition definition = {
            .symbol = {.name = ub_unversioned_name(image, symbol->name),
                       .address = ub_symbol_address(symbol),
                       .size = entry.st_size},
            .flags = symbol->flags,
            .unit = unit,
        };
        g_array_append_val(definitions, definition);
    }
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
