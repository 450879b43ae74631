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

void ub_unwind_table_clear(UbUnwindTable *table) {
    g_clear_pointer(&table->cfi, dwarf_cfi_end);
    g_clear_pointer(&table->elf, elf_end);
    g_clear_pointer(&table->bytes, g_free);
}
