#include "patcher/object/debug_sections.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>

#include "patcher/object/split_units.h"

enum { TOP_ENTRY_BYTES = 2048 };

static const char *const variable_sections[] = {".debug_str", ".debug_loc", ".debug_loclists",
                                                NULL};
static const char *const sections_read_by_unit[] = {".debug_info", ".debug_line", NULL};
static const char *const unused_sections[] = {
    ".debug_macro",        ".debug_macinfo",      ".debug_names",
    ".debug_frame",        ".debug_pubnames",     ".debug_pubtypes",
    ".debug_gnu_pubnames", ".debug_gnu_pubtypes", NULL};

static bool read_named(const UbElfFile *file, const char *name) {
    Elf_Scn *section = ub_elf_file_section(file, name);
    return !section || ub_elf_file_read_section(file, section);
}

static bool is_compressed(const GElf_Shdr *header, const char *name) {
    return (header->sh_flags & SHF_COMPRESSED) || g_str_has_prefix(name, ".zdebug");
}

static bool is_needed_at_once(const GElf_Shdr *header, const char *name) {
    return is_compressed(header, name) || strcmp(name, ".gnu_debugaltlink") == 0 ||
           (g_str_has_prefix(name, ".debug") && !g_strv_contains(variable_sections, name) &&
            !g_strv_contains(sections_read_by_unit, name) &&
            !g_strv_contains(unused_sections, name));
}

static bool read_common_sections(const UbElfFile *file) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        const char *name = ub_elf_file_section_name(file, section);
        if (name && gelf_getshdr(section, &header) && is_needed_at_once(&header, name) &&
            !ub_elf_file_read_section(file, section))
            return false;
    }
    return true;
}

/* Reads up to `most` bytes of the unit at the offset, and moves that to the next. */
static bool read_unit(const UbElfFile *file, const Elf_Data *data, uint64_t *offset,
                      uint64_t most) {
    enum { SHORT_LENGTH = 4, LONG_LENGTH = 12 };
    const uint8_t *start = (const uint8_t *)data->d_buf + *offset;
    uint64_t room = data->d_size - *offset, size = room;
    if (room >= LONG_LENGTH) {
        if (!ub_elf_file_read(file, start, LONG_LENGTH))
            return false;
        size = bfd_getl32(start) == UINT32_MAX
                   ? MIN(bfd_getl64(start + SHORT_LENGTH), room) + LONG_LENGTH
                   : bfd_getl32(start) + SHORT_LENGTH;
        size = MIN(size, room);
    }
    *offset += size;
    return ub_elf_file_read(file, start, MIN(size, most));
}

static const Elf_Data *data_of(const UbElfFile *file, const char *name) {
    const Elf_Data *data = elf_getdata(ub_elf_file_section(file, name), NULL);
    return data && data->d_buf ? data : NULL;
}

static bool read_whole_unit(const UbElfFile *file, const char *section, uint64_t offset) {
    const Elf_Data *data = data_of(file, section);
    return !data || offset >= data->d_size || read_unit(file, data, &offset, UINT64_MAX);
}

static bool read_top_entries(const UbElfFile *file) {
    const Elf_Data *data = data_of(file, ".debug_info");
    for (uint64_t offset = 0; data && offset < data->d_size;)
        if (!read_unit(file, data, &offset, TOP_ENTRY_BYTES))
            return false;
    return true;
}

/* Left to itself, libdw would map the file of that name, and not check its build id. */
static bool open_shared(UbDebugSections *sections, const UbElfFile *file) {
    const char *name;
    const void *id;
    if (dwelf_dwarf_gnu_debugaltlink(sections->dwarf, &name, &id) <= 0)
        return true;
    if (file && ub_elf_file_read_all(file))
        sections->shared = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (sections->shared)
        dwarf_setalt(sections->dwarf, sections->shared);
    return sections->shared || !g_path_is_absolute(name) || access(name, R_OK) != 0;
}

UbDebugSections ub_debug_sections_open(UbImage *image) {
    if (image->relocatable)
        ub_relocate_debug_sections(image);
    const UbDebugFiles *files = ub_debug_files_of(image);
    UbDebugSections sections = {.file = files->main};
    if (read_common_sections(sections.file) &&
        ub_elf_file_inflated_bytes(sections.file) <= UB_MOST_INFLATED_BYTES)
        sections.dwarf = dwarf_begin_elf(sections.file->elf, DWARF_C_READ, NULL);
    if (sections.dwarf &&
        !(read_top_entries(sections.file) && open_shared(&sections, files->shared)))
        ub_debug_sections_close(&sections);
    return sections;
}

void ub_debug_sections_close(UbDebugSections *sections) {
    g_slist_free_full(g_steal_pointer(&sections->split_units), (GDestroyNotify)ub_split_unit_free);
    g_clear_pointer(&sections->dwarf, dwarf_end);
    g_clear_pointer(&sections->shared, dwarf_end);
}

bool ub_debug_read_lines(const UbDebugSections *sections, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    /* libdw puts these two into the table. */
    ub_debug_string(sections, unit, DW_AT_comp_dir);
    ub_debug_string(sections, unit, DW_AT_name);
    return !ub_file_copy_is_outdated(sections->file->copy) &&
           (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
            read_whole_unit(sections->file, ".debug_line", offset));
}

/* As after link-time optimisation or dwz. */
static bool refers_to_other_units(Dwarf_Die *unit) {
    size_t length;
    for (Dwarf_Off offset = 0;; offset += length) {
        Dwarf_Abbrev *abbreviation = dwarf_getabbrev(unit, offset, &length);
        if (!abbreviation || abbreviation == DWARF_END_ABBREV)
            return false;
        unsigned form;
        for (size_t i = 0; dwarf_getabbrevattr(abbreviation, i, NULL, &form, NULL) == 0; i++)
            if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8)
                return true;
    }
}

bool ub_debug_read_entries(UbImage *image, UbDebugSections *sections, Dwarf_Die *unit,
                           Dwarf_Die *root) {
    uint64_t offset = dwarf_dieoffset(unit) - dwarf_cuoffset(unit);
    /* libdw looks up references to the shared file of DWARF 5 in the wrong one. */
    if (ub_elf_file_section(sections->file, ".debug_sup"))
        return false;
    if (refers_to_other_units(unit) ? !read_named(sections->file, ".debug_info")
                                    : !read_whole_unit(sections->file, ".debug_info", offset))
        return false;
    *root = *unit;
    if (!dwarf_hasattr(unit, DW_AT_dwo_name) && !dwarf_hasattr(unit, DW_AT_GNU_dwo_name))
        return true;
    UbSplitUnit *split = ub_split_unit_open(image, sections, unit, root);
    if (split)
        sections->split_units = g_slist_prepend(sections->split_units, split);
    return split != NULL;
}

bool ub_debug_read_variables(const UbDebugSections *sections) {
    for (const char *const *name = variable_sections; *name; name++)
        if (!read_named(sections->file, *name))
            return false;
    return true;
}

const char *ub_debug_string(const UbDebugSections *sections, Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute value;
    const char *text = dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
    for (const char *at = text; at; at++) {
        if (!ub_elf_file_read(sections->file, at, 1))
            return NULL;
        if (!*at)
            break;
    }
    return text;
}
