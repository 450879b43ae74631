/* The extents of functions according to .eh_frame, which survives stripping. libdw splits the
 * section into entries and leaves their fields, laid down in the Linux Standard Base, to us. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "patcher/object/object.h"

enum { FORMAT_MASK = 0x0f, BASE_MASK = 0x70, PRIMARY_OPCODE_MASK = 0xc0 };

typedef struct {
    const uint8_t *at, *end;
} Cursor;

/* How the entries under one CIE are written. */
typedef struct {
    uint64_t offset;
    uint8_t encoding;
    bool has_augmentation;
} Format;

static uint64_t read_fixed(Cursor *cursor, int width, bool is_signed) {
    if (cursor->end - cursor->at < width) {
        cursor->at = cursor->end;
        return 0;
    }
    uint64_t value = bfd_get_bits(cursor->at, width * 8, false);
    cursor->at += width;
    uint64_t sign = 1ULL << (width * 8 - 1);
    return is_signed ? (value ^ sign) - sign : value;
}

static uint64_t read_unsigned_leb128(Cursor *cursor) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_fixed(cursor, 1, false);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

static uint64_t read_encoded(Cursor *cursor, uint8_t encoding) {
    bool is_signed = encoding & DW_EH_PE_signed;
    switch (encoding & FORMAT_MASK & ~DW_EH_PE_signed) {
    case DW_EH_PE_uleb128:
        return read_unsigned_leb128(cursor);
    case DW_EH_PE_udata2:
        return read_fixed(cursor, 2, is_signed);
    case DW_EH_PE_udata4:
        return read_fixed(cursor, 4, is_signed);
    default:
        return read_fixed(cursor, 8, is_signed);
    }
}

static Format read_format(const Dwarf_CIE *cie, uint64_t offset) {
    Format format = {offset, DW_EH_PE_absptr, cie->augmentation[0] == 'z'};
    if (!format.has_augmentation || !cie->augmentation_data)
        return format;
    Cursor cursor = {cie->augmentation_data, cie->augmentation_data + cie->augmentation_data_size};
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        if (*letter == 'R')
            format.encoding = (uint8_t)read_fixed(&cursor, 1, false);
        else if (*letter == 'L')
            read_fixed(&cursor, 1, false);
        else if (*letter == 'P')
            read_encoded(&cursor, (uint8_t)read_fixed(&cursor, 1, false));
    }
    return format;
}

/* A function's own entry moves past an instruction before it describes a frame. */
static bool describes_frame(uint8_t opcode) {
    return (opcode & PRIMARY_OPCODE_MASK) == DW_CFA_offset || opcode == DW_CFA_def_cfa ||
           opcode == DW_CFA_def_cfa_offset || opcode == DW_CFA_def_cfa_register ||
           opcode == DW_CFA_def_cfa_expression || opcode == DW_CFA_expression;
}

static UbUnwindEntry read_entry(const UbSection *section, const Dwarf_FDE *fde,
                                const Format *format) {
    Cursor cursor = {fde->start, fde->end};
    uint64_t start = read_encoded(&cursor, format->encoding);
    if ((format->encoding & BASE_MASK) == DW_EH_PE_pcrel)
        start += section->range.start + (uint64_t)(fde->start - section->bytes);
    uint64_t size = read_encoded(&cursor, format->encoding);
    if (format->has_augmentation) {
        uint64_t length = read_unsigned_leb128(&cursor);
        cursor.at += MIN(length, (uint64_t)(cursor.end - cursor.at));
    }
    uint8_t first_opcode = (uint8_t)read_fixed(&cursor, 1, false);
    return (UbUnwindEntry){{start, start + size}, describes_frame(first_opcode)};
}

static void read_section(const UbImage *image, const UbSection *section, GArray *entries) {
    const unsigned char *identity = (const unsigned char *)elf_getident(image->file->elf, NULL);
    Elf_Data data = {.d_buf = (void *)section->bytes,
                     .d_size = section->range.end - section->range.start};
    g_autoptr(GArray) formats = g_array_new(false, false, sizeof(Format));
    Dwarf_CFI_Entry entry;
    Dwarf_Off next = 0;
    for (Dwarf_Off offset = 0; dwarf_next_cfi(identity, &data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            Format format = read_format(&entry.cie, offset);
            g_array_append_val(formats, format);
            continue;
        }
        const Format *format = ub_find_address(formats, UB_BY_FIRST_FIELD, entry.fde.CIE_pointer);
        if (!format)
            continue;
        UbUnwindEntry found = read_entry(section, &entry.fde, format);
        if (found.range.start < found.range.end)
            g_array_append_val(entries, found);
    }
}

GArray *ub_read_unwind_entries(const UbImage *image) {
    GArray *entries = g_array_new(false, false, sizeof(UbUnwindEntry));
    for (unsigned i = 0; i < image->sections->len; i++) {
        const UbSection *section = &g_array_index(image->sections, UbSection, i);
        if (section->bytes && strcmp(section->name, ".eh_frame") == 0)
            read_section(image, section, entries);
    }
    return entries;
}
