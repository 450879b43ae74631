/* The extents of functions according to .eh_frame, which survives stripping. libdw splits the
 * section into entries and leaves their fields, laid down in the Linux Standard Base, to us.
 * Single entries are found through the sorted table in .eh_frame_hdr. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "patcher/object/object.h"

enum { FORMAT_MASK = 0x0f, BASE_MASK = 0x70, PRIMARY_OPCODE_MASK = 0xc0, ROW_BYTES = 8 };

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

static UbUnwindEntry read_entry(const UbUnwindRecord *record, const Dwarf_FDE *fde,
                                const Format *format) {
    Cursor cursor = {fde->start, fde->end};
    uint64_t start = read_encoded(&cursor, format->encoding);
    if ((format->encoding & BASE_MASK) == DW_EH_PE_pcrel)
        start += record->address + (uint64_t)(fde->start - record->bytes);
    uint64_t size = read_encoded(&cursor, format->encoding);
    if (format->has_augmentation) {
        uint64_t length = read_unsigned_leb128(&cursor);
        cursor.at += MIN(length, (uint64_t)(cursor.end - cursor.at));
    }
    uint8_t first_opcode = (uint8_t)read_fixed(&cursor, 1, false);
    return (UbUnwindEntry){{start, start + size}, describes_frame(first_opcode), record->address};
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
        UbUnwindRecord record = {section->range.start + offset, next - offset,
                                 section->bytes + offset};
        UbUnwindEntry found = read_entry(&record, &entry.fde, format);
        if (found.range.start < found.range.end)
            g_array_append_val(entries, found);
    }
}

GArray *ub_read_unwind_entries(const UbImage *image) {
    GArray *entries = g_array_new(false, false, sizeof(UbUnwindEntry));
    for (unsigned i = 0; i < image->sections->len; i++) {
        const UbSection *section = &g_array_index(image->sections, UbSection, i);
        if (strcmp(section->name, ".eh_frame") == 0 &&
            ub_image_bytes(image, section->range.start, section->range.end - section->range.start))
            read_section(image, section, entries);
    }
    return entries;
}

/* Linkers write only this form of the table. */
static bool read_header(const UbImage *image, UbUnwindIndex *index) {
    enum { COUNT_OFFSET = 8, TABLE_OFFSET = 12 };
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const asection *section = bfd_get_section_by_name(image->file->bfd, ".eh_frame_hdr");
    const uint8_t *bytes = section && section->size >= TABLE_OFFSET
                               ? ub_image_bytes(image, section->vma, section->size)
                               : NULL;
    if (!bytes || memcmp(bytes, usual, sizeof usual) != 0)
        return false;
    uint64_t count =
        MIN(bfd_getl32(bytes + COUNT_OFFSET), (section->size - TABLE_OFFSET) / ROW_BYTES);
    *index = (UbUnwindIndex){bytes + TABLE_OFFSET, section->vma, (unsigned)count, NULL};
    return true;
}

static const UbUnwindIndex *index_of(UbImage *image) {
    UbUnwindIndex *index = &image->unwind_index;
    if (index->table || index->entries || read_header(image, index))
        return index;
    g_autoptr(GArray) entries = ub_read_unwind_entries(image);
    if (!ub_image_is_outdated(image)) {
        ub_sort_by_address(entries, UB_BY_FIRST_FIELD);
        index->count = entries->len;
        index->entries = g_steal_pointer(&entries);
    }
    return index;
}

typedef struct {
    uint64_t start, fde;
} Row;

static Row row_of(const UbUnwindIndex *index, unsigned number) {
    if (index->entries) {
        const UbUnwindEntry *entry = &g_array_index(index->entries, UbUnwindEntry, number);
        return (Row){entry->range.start, entry->address};
    }
    int32_t fields[2];
    memcpy(fields, index->table + (size_t)number * ROW_BYTES, sizeof fields);
    return (Row){index->base + (uint64_t)(int64_t)fields[0],
                 index->base + (uint64_t)(int64_t)fields[1]};
}

static unsigned count_rows_below(const UbUnwindIndex *index, uint64_t address) {
    unsigned low = 0, high = index->count;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (row_of(index, middle).start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool read_record(const UbImage *image, uint64_t address, UbUnwindRecord *record) {
    const uint8_t *length = ub_image_bytes(image, address, sizeof(uint32_t));
    uint64_t size = length ? bfd_getl32(length) + sizeof(uint32_t) : 0;
    *record = (UbUnwindRecord){address, size, ub_image_bytes(image, address, size)};
    return record->bytes && size >= 2 * sizeof(uint32_t);
}

static bool read_records(const UbImage *image, Row row, UbUnwindRecord *cie, UbUnwindRecord *fde) {
    return read_record(image, row.fde, fde) &&
           read_record(image,
                       row.fde + sizeof(uint32_t) - bfd_getl32(fde->bytes + sizeof(uint32_t)), cie);
}

static bool read_row(const UbImage *image, Row row, UbUnwindEntry *found) {
    UbUnwindRecord cie, fde;
    if (!read_records(image, row, &cie, &fde))
        return false;
    const unsigned char *identity = (const unsigned char *)elf_getident(image->file->elf, NULL);
    Elf_Data data = {.d_buf = (void *)cie.bytes, .d_size = cie.size};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (dwarf_next_cfi(identity, &data, true, 0, &next, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
        return false;
    Format format = read_format(&entry.cie, 0);
    Dwarf_FDE fields = {.start = fde.bytes + 2 * sizeof(uint32_t), .end = fde.bytes + fde.size};
    *found = read_entry(&fde, &fields, &format);
    return found->range.start < found->range.end;
}

GArray *ub_unwind_entries_in(UbImage *image, UbRange range) {
    const UbUnwindIndex *index = index_of(image);
    GArray *entries = g_array_new(false, false, sizeof(UbUnwindEntry));
    UbUnwindEntry entry;
    for (unsigned i = count_rows_below(index, range.start),
                  end = count_rows_below(index, range.end);
         i < end; i++)
        if (read_row(image, row_of(index, i), &entry))
            g_array_append_val(entries, entry);
    return entries;
}

/* Passes over entries that cover nothing. */
static bool find_row(UbImage *image, uint64_t address, Row *row) {
    const UbUnwindIndex *index = index_of(image);
    UbUnwindEntry entry;
    for (unsigned i = count_rows_below(index, address + 1); i-- > 0;) {
        *row = row_of(index, i);
        if (read_row(image, *row, &entry))
            return row->start <= address;
        if (ub_image_is_outdated(image))
            break;
    }
    return false;
}

uint64_t ub_unwind_start_up_to(UbImage *image, uint64_t address) {
    Row row;
    return find_row(image, address, &row) ? row.start : 0;
}

bool ub_unwind_records_up_to(UbImage *image, uint64_t address, UbUnwindRecord *cie,
                             UbUnwindRecord *fde) {
    Row row;
    return find_row(image, address, &row) && read_records(image, row, cie, fde);
}
