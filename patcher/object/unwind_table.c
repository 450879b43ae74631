/* libdw reads unwind information only from an ELF file, and parses all of it unless the index
 * comes first among the sections. So it is given a made-up file with the one entry that matters. */
#include "patcher/object/unwind_table.h"

#include <string.h>

#include "patcher/object/made_up_elf.h"
#include "patcher/object/object.h"

UbUnwindTable ub_image_unwind_table(UbImage *image, uint64_t address) {
    UbUnwindRecord cie, fde;
    if (!ub_unwind_records_up_to(image, address, &cie, &fde))
        return (UbUnwindTable){0};
    g_autofree char *records = g_malloc(cie.size + fde.size);
    char *entry = memcpy(mempcpy(records, cie.bytes, cie.size), fde.bytes, fde.size);
    uint32_t distance_to_cie = (uint32_t)(cie.size + sizeof(uint32_t));
    memcpy(entry + sizeof(uint32_t), &distance_to_cie, sizeof distance_to_cie);
    /* The FDE keeps its address, as it holds the function's relative to that. */
    UbMadeUpSection section = {
        ".eh_frame", {.sh_addr = fde.address - cie.size, .sh_size = cie.size + fde.size}, records};
    GByteArray *file = ub_start_elf(image->file->conventions->machine);
    ub_finish_elf(file, &section, 1);
    Elf *elf = elf_memory((char *)file->data, file->len);
    return (UbUnwindTable){elf ? dwarf_getcfi_elf(elf) : NULL, elf, g_byte_array_free(file, false)};
}

/* With the file itself, libdw would inflate all its other debug sections too. */
static UbUnwindTable read_debug_frames(const UbElfFile *source) {
    const Elf_Data *data = ub_elf_file_inflated_bytes(source) <= UB_MOST_INFLATED_BYTES
                               ? ub_elf_file_data(source, ".debug_frame")
                               : NULL;
    if (!data)
        return (UbUnwindTable){0};
    GByteArray *file = ub_start_elf(source->conventions->machine);
    ub_finish_elf(file, &(UbMadeUpSection){".debug_frame", {.sh_size = data->d_size}, data->d_buf},
                  1);
    Elf *elf = elf_memory((char *)file->data, file->len);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    return (UbUnwindTable){dwarf_getcfi(dwarf), elf, g_byte_array_free(file, false), dwarf};
}

Dwarf_CFI *ub_image_debug_frames(UbImage *image) {
    if (!image->debug_frames) {
        image->debug_frames = g_new(UbUnwindTable, 1);
        *image->debug_frames = read_debug_frames(image->file);
    }
    return image->debug_frames->cfi;
}

void ub_unwind_table_clear(UbUnwindTable *table) {
    if (!table->dwarf)
        dwarf_cfi_end(table->cfi);
    table->cfi = NULL;
    g_clear_pointer(&table->dwarf, dwarf_end);
    g_clear_pointer(&table->elf, elf_end);
    g_clear_pointer(&table->bytes, g_free);
}
