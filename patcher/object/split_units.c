/* libdw takes no split unit from its caller. It maps the file that a skeleton unit names, which
 * must neither have moved nor change, and it reads packages only from elfutils 0.191 on. So it is
 * given a made-up skeleton that names a copy of the unit in memory. */
#include "patcher/object/split_units.h"

#include <dwarf.h>
#include <string.h>

#include "patcher/object/made_up_elf.h"
#include "patcher/object/memory_file.h"

struct UbSplitUnit {
    GByteArray *skeleton;
    Elf *elf;
    Dwarf *dwarf;
};

typedef struct {
    Dwarf_Half version;
    uint64_t id;
} Identity;

enum { STRING_OFFSETS, STRINGS, ENTRIES };

static const struct {
    const char *name;
    unsigned column, version; /* in a package's index; 0 for any version */
} parts[] = {{".debug_str_offsets.dwo", 6, 0}, {".debug_str.dwo", 0, 0},
             {".debug_info.dwo", 1, 0},        {".debug_abbrev.dwo", 3, 0},
             {".debug_loc.dwo", 5, 4},         {".debug_loclists.dwo", 5, 5},
             {".debug_rnglists.dwo", 8, 5}};

static UbMadeUpSection section_of(const char *name, const Elf_Data *data, UbRange range) {
    range.end = data ? MIN(range.end, data->d_size) : 0;
    range.start = MIN(range.start, range.end);
    return (UbMadeUpSection){name,
                             {.sh_size = range.end - range.start},
                             data ? (const char *)data->d_buf + range.start : ""};
}

/* 0 beyond the end. */
static uint64_t word_at(const Elf_Data *data, uint64_t number) {
    return number < data->d_size / sizeof(uint32_t)
               ? bfd_getl32((const uint32_t *)data->d_buf + number)
               : 0;
}

/* The index is a header, a table of ids, one of their rows, a row that names the columns, rows of
 * offsets and rows of sizes. Gives an empty range where the unit has no such part. */
static UbRange find_in_index(const Elf_Data *index, uint64_t id, unsigned wanted_column) {
    enum { HEADER = 4 };
    uint64_t columns = word_at(index, 1), rows = word_at(index, 2), slots = word_at(index, 3);
    uint64_t row = 0, heading = HEADER + 3 * slots;
    if (heading + columns > index->d_size / sizeof(uint32_t))
        return (UbRange){0, 0};
    for (uint64_t slot = 0; slot < slots && !row; slot++)
        if ((word_at(index, HEADER + 2 * slot) | word_at(index, HEADER + 2 * slot + 1) << 32) == id)
            row = word_at(index, HEADER + 2 * slots + slot);
    for (uint64_t column = 0; row && column < columns; column++) {
        uint64_t cell = heading + row * columns + column, offset = word_at(index, cell);
        if (word_at(index, heading + column) == wanted_column)
            return (UbRange){offset, offset + word_at(index, cell + rows * columns)};
    }
    return (UbRange){0, 0};
}

/* A package has one table of strings, which may be huge. Returns those of the unit. */
static GString *take_strings(const UbMadeUpSection *all, GByteArray *offsets, Identity identity) {
    enum { HEADER_OF_VERSION_5 = 8 };
    GString *own = g_string_new(NULL);
    for (guint at = identity.version >= 5 ? HEADER_OF_VERSION_5 : 0;
         at + sizeof(uint32_t) <= offsets->len; at += sizeof(uint32_t)) {
        uint64_t start = MIN(bfd_getl32(offsets->data + at), all->header.sh_size);
        const char *text = (const char *)all->bytes + start;
        bfd_putl32(own->len, offsets->data + at);
        g_string_append_len(own, text, (gssize)strnlen(text, all->header.sh_size - start));
        g_string_append_c(own, '\0');
    }
    return own;
}

/* gcc gives each unit of a type a section of its own, under the same name. */
static GByteArray *join_sections(const UbElfFile *file, const char *name) {
    GByteArray *joined = g_byte_array_new();
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const Elf_Data *data = g_strcmp0(ub_elf_file_section_name(file, section), name) == 0
                                   ? ub_elf_section_data(file, section)
                                   : NULL;
        if (data)
            g_byte_array_append(joined, data->d_buf, (guint)data->d_size);
    }
    return joined;
}

static GByteArray *copy_unit(const UbElfFile *file, Identity identity) {
    const Elf_Data *index = ub_elf_file_data(file, ".debug_cu_index");
    UbMadeUpSection sections[G_N_ELEMENTS(parts)];
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        bool is_of_version = !parts[i].version || parts[i].version == MAX(identity.version, 4);
        sections[i] =
            section_of(parts[i].name, is_of_version ? ub_elf_file_data(file, parts[i].name) : NULL,
                       index && parts[i].column ? find_in_index(index, identity.id, parts[i].column)
                                                : (UbRange){0, UINT64_MAX});
    }
    g_autoptr(GByteArray) offsets =
        g_byte_array_append(g_byte_array_new(), sections[STRING_OFFSETS].bytes,
                            (guint)sections[STRING_OFFSETS].header.sh_size);
    g_autoptr(GString) strings = index ? take_strings(&sections[STRINGS], offsets, identity) : NULL;
    if (strings) {
        sections[STRING_OFFSETS].bytes = offsets->data;
        sections[STRINGS].bytes = strings->str;
        sections[STRINGS].header.sh_size = strings->len;
    }
    g_autoptr(GByteArray) entries = index ? NULL : join_sections(file, parts[ENTRIES].name);
    if (entries) {
        sections[ENTRIES].bytes = entries->data;
        sections[ENTRIES].header.sh_size = entries->len;
    }
    GByteArray *copy = ub_start_elf(file->conventions->machine);
    ub_finish_elf(copy, sections, G_N_ELEMENTS(sections));
    return copy;
}

static uint64_t base_of(Dwarf_Die *unit, unsigned name, unsigned other_name) {
    Dwarf_Attribute attribute;
    bool has_one = dwarf_attr(unit, name, &attribute) || dwarf_attr(unit, other_name, &attribute);
    return has_one && attribute.form == DW_FORM_sec_offset ? bfd_getl32(attribute.valp) : 0;
}

/* From the skeleton's base in one of the program's own sections up to the next unit's. */
static UbMadeUpSection part_from_base(const UbDebugSections *sections, Dwarf_Die *skeleton,
                                      const char *section, unsigned name, unsigned other_name) {
    UbRange range = {base_of(skeleton, name, other_name), UINT64_MAX};
    Dwarf_Die other;
    for (Dwarf_CU *cursor = NULL;
         dwarf_get_units(sections->dwarf, cursor, &cursor, NULL, NULL, &other, NULL) == 0;) {
        uint64_t base = other.addr ? base_of(&other, name, other_name) : 0;
        range.end = base > range.start ? MIN(base, range.end) : range.end;
    }
    return section_of(section, ub_elf_file_data(sections->file, section), range);
}

static void append_number(GByteArray *bytes, uint64_t number, guint size) {
    number = GUINT64_TO_LE(number);
    g_byte_array_append(bytes, (const uint8_t *)&number, size);
}

static GByteArray *skeleton_entry(Identity identity, Dwarf_Addr low, const char *path) {
    enum { ADDRESS = 8, OFFSET = 4 };
    GByteArray *unit = g_byte_array_new();
    append_number(unit, 0, OFFSET);
    append_number(unit, identity.version, sizeof identity.version);
    if (identity.version >= 5) {
        append_number(unit, DW_UT_skeleton | ADDRESS << 8, 2 + OFFSET);
        append_number(unit, identity.id, sizeof identity.id);
    } else {
        append_number(unit, 0, OFFSET);
        append_number(unit, ADDRESS, 1);
    }
    append_number(unit, 1, 1);
    append_number(unit, identity.id, sizeof identity.id);
    append_number(unit, low, ADDRESS);
    g_byte_array_append(unit, (const uint8_t *)path, (guint)strlen(path) + 1);
    bfd_putl32(unit->len - OFFSET, unit->data);
    return unit;
}

#define TWO_BYTES(code) 0x80 | (code) % 0x80, (code) / 0x80

static GByteArray *make_skeleton(const UbDebugSections *sections, Dwarf_Die *skeleton,
                                 Identity identity, const char *path) {
    static const uint8_t abbreviation[] = {1,
                                           DW_TAG_compile_unit,
                                           DW_CHILDREN_no,
                                           TWO_BYTES(DW_AT_GNU_dwo_id),
                                           DW_FORM_data8,
                                           DW_AT_low_pc,
                                           DW_FORM_addr,
                                           TWO_BYTES(DW_AT_GNU_dwo_name),
                                           DW_FORM_string,
                                           0,
                                           0,
                                           0};
    Dwarf_Addr low = 0;
    dwarf_lowpc(skeleton, &low);
    g_autoptr(GByteArray) entry = skeleton_entry(identity, low, path);
    const UbMadeUpSection made[] = {
        {".debug_abbrev", {.sh_size = sizeof abbreviation}, abbreviation},
        {".debug_info", {.sh_size = entry->len}, entry->data},
        part_from_base(sections, skeleton, ".debug_addr", DW_AT_addr_base, DW_AT_GNU_addr_base),
        part_from_base(sections, skeleton, ".debug_ranges", DW_AT_GNU_ranges_base,
                       DW_AT_GNU_ranges_base)};
    GByteArray *file = ub_start_elf(sections->file->conventions->machine);
    ub_finish_elf(file, made, G_N_ELEMENTS(made) - (identity.version >= 5));
    return file;
}

static UbSplitUnit *open_in(const UbElfFile *file, const UbDebugSections *sections,
                            Dwarf_Die *skeleton, Dwarf_Die *root) {
    Identity identity;
    if (!file || ub_elf_file_inflated_bytes(file) > UB_MOST_INFLATED_BYTES ||
        dwarf_cu_info(skeleton->cu, &identity.version, NULL, NULL, NULL, &identity.id, NULL, NULL))
        return NULL;
    g_autoptr(GByteArray) bytes = copy_unit(file, identity);
    g_auto(UbMemoryFile) copy = ub_memory_file(bytes->data, bytes->len);
    UbSplitUnit *unit = g_new0(UbSplitUnit, 1);
    unit->skeleton = make_skeleton(sections, skeleton, identity, copy.path);
    unit->elf = elf_memory((char *)unit->skeleton->data, unit->skeleton->len);
    unit->dwarf = unit->elf ? dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *made;
    if (dwarf_get_units(unit->dwarf, NULL, &made, NULL, NULL, NULL, root) == 0 && root->addr)
        return unit;
    ub_split_unit_free(unit);
    return NULL;
}

/* The package comes first. Then where the unit was compiled, and beside the program. */
UbSplitUnit *ub_split_unit_open(UbImage *image, const UbDebugSections *sections,
                                Dwarf_Die *skeleton, Dwarf_Die *root) {
    const char *name = ub_debug_string(sections, skeleton, DW_AT_dwo_name);
    name = name ? name : ub_debug_string(sections, skeleton, DW_AT_GNU_dwo_name);
    UbSplitUnit *unit = open_in(ub_debug_files_of(image)->package, sections, skeleton, root);
    if (unit || !name)
        return unit;
    g_autofree char *folder = g_path_get_dirname(image->path), *base = g_path_get_basename(name);
    char *paths[] = {
        ub_locate_source(image, ub_debug_string(sections, skeleton, DW_AT_comp_dir), name, NULL),
        g_build_filename(folder, name, NULL), g_build_filename(folder, base, NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); g_free(paths[i++])) {
        UbElfFile *file = unit ? NULL : ub_open_related_file(image, paths[i]);
        unit = file ? open_in(file, sections, skeleton, root) : unit;
        ub_elf_file_free(file);
    }
    if (!unit)
        ub_note_missing_debug_file(image, name);
    return unit;
}

void ub_split_unit_free(UbSplitUnit *unit) {
    dwarf_end(unit->dwarf);
    elf_end(unit->elf);
    g_byte_array_unref(unit->skeleton);
    g_free(unit);
}
