/* Gives a relocatable object the addresses that a linker would, but with wide gaps, so that an
 * offset from one symbol does not land in another. Whatever has no bytes in the file may be huge
 * and comes last, where it cannot push code beyond the reach of a 32-bit field. */
#include "patcher/object/object.h"

enum {
    FIRST_ADDRESS = 16 << 20,
    WIDEST_GAP = 16 << 20,
    ALIGNMENT = 64,
    WIDEST_ALIGNMENT_LOG = 21,
};

typedef struct {
    uint64_t next, gap;
} Space;

static uint64_t allot(Space *space, uint64_t size, uint64_t alignment) {
    uint64_t address = (space->next + alignment - 1) & ~(alignment - 1);
    space->next = address + size + space->gap;
    return address;
}

static void place_sections(const UbImage *image, Space *space, flagword contents) {
    for (asection *section = image->file->bfd->sections; section; section = section->next) {
        if (!(section->flags & SEC_ALLOC)) {
            bfd_set_section_vma(section, 0); /* debug sections refer to each other by offset */
        } else if ((section->flags & SEC_HAS_CONTENTS) == contents) {
            uint64_t alignment = 1ULL << MIN(section->alignment_power, WIDEST_ALIGNMENT_LOG);
            bfd_set_section_vma(section, allot(space, section->size, MAX(alignment, ALIGNMENT)));
        }
    }
}

static void place_got(UbImage *image, Space *space) {
    uint64_t size = (uint64_t)image->table_size * sizeof *image->got;
    image->got = g_new0(uint64_t, image->table_size);
    image->got_names = g_array_new(false, false, sizeof(UbSymbol));
    image->got_address = allot(space, size, ALIGNMENT);
    UbSection got = {.name = ".got",
                     .range = {image->got_address, image->got_address + size},
                     .bytes = (const uint8_t *)image->got,
                     .constant = true};
    g_array_append_val(image->sections, got);
}

static void place_undefined_symbols(UbImage *image, Space *space) {
    for (long i = 0; i < image->table_size; i++) {
        asymbol *symbol = image->table[i];
        if (!bfd_is_und_section(symbol->section))
            continue;
        symbol->udata.i = allot(space, 1, ALIGNMENT);
        UbSymbol external = {ub_unversioned_name(image, symbol->name), symbol->udata.i, 0};
        g_array_append_val(image->externals, external);
    }
}

static void place_common_symbols(UbImage *image, Space *space) {
    for (long i = 0; i < image->table_size; i++) {
        asymbol *symbol = image->table[i];
        if (!bfd_is_com_section(symbol->section))
            continue;
        uint64_t size = MAX(symbol->value, 1); /* libbfd keeps a common's size there */
        symbol->udata.i = allot(space, size, ALIGNMENT);
        UbSection common = {.name = "COMMON", .range = {symbol->udata.i, symbol->udata.i + size}};
        g_array_append_val(image->sections, common);
    }
}

static bool lacks_section(const asymbol *symbol) {
    return bfd_is_und_section(symbol->section) || bfd_is_com_section(symbol->section);
}

void ub_lay_out_object(UbImage *image) {
    uint64_t count = bfd_count_sections(image->file->bfd) + 1;
    for (long i = 0; i < image->table_size; i++)
        count += lacks_section(image->table[i]);
    Space space = {FIRST_ADDRESS, MIN(image->file->conventions->room_for_gaps / count, WIDEST_GAP)};
    place_sections(image, &space, SEC_HAS_CONTENTS);
    place_got(image, &space);
    place_undefined_symbols(image, &space);
    place_sections(image, &space, 0);
    place_common_symbols(image, &space);
}

uint64_t ub_symbol_address(const asymbol *symbol) {
    return lacks_section(symbol) ? symbol->udata.i : bfd_asymbol_value(symbol);
}
