/* libdw reads unwind information only from an ELF file, and parses all of it unless the index
 * comes first among the sections. So it is given a made-up file with the one entry that matters. */
#include "patcher/object/unwind_table.h"

#include <string.h>

#include "patcher/object/object.h"

#define SECTION_NAMES "\0.eh_frame"

typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
} Headers;

static Headers headers_for(const UbImage *image, uint64_t address, uint64_t size) {
    Headers headers = {.names = SECTION_NAMES};
    headers.header = (Elf64_Ehdr){.e_type = ET_DYN,
                                  .e_machine = (Elf64_Half)image->file->machine->elf_machine,
                                  .e_version = EV_CURRENT,
                                  .e_shoff = offsetof(Headers, sections),
                                  .e_ehsize = sizeof(Elf64_Ehdr),
                                  .e_shentsize = sizeof(Elf64_Shdr),
                                  .e_shnum = G_N_ELEMENTS(headers.sections),
                                  .e_shstrndx = 2};
    memcpy(headers.header.e_ident, elf_getident(image->file->elf, NULL), EI_NIDENT);
    headers.sections[1] = (Elf64_Shdr){.sh_name = 1,
                                       .sh_type = SHT_PROGBITS,
                                       .sh_addr = address,
                                       .sh_offset = sizeof headers,
                                       .sh_size = size};
    headers.sections[2] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                       .sh_offset = offsetof(Headers, names),
                                       .sh_size = sizeof headers.names};
    return headers;
}

UbUnwindTable ub_image_unwind_table(UbImage *image, uint64_t address) {
    UbUnwindRecord cie, fde;
    if (!ub_unwind_records_up_to(image, address, &cie, &fde))
        return (UbUnwindTable){0};
    /* The FDE keeps its address, as it holds the function's relative to that. */
    Headers headers = headers_for(image, fde.address - cie.size, cie.size + fde.size);
    size_t size = sizeof headers + cie.size + fde.size;
    char *bytes = g_malloc(size);
    char *entry = mempcpy(mempcpy(bytes, &headers, sizeof headers), cie.bytes, cie.size);
    memcpy(entry, fde.bytes, fde.size);
    uint32_t distance_to_cie = (uint32_t)(cie.size + sizeof(uint32_t));
    memcpy(entry + sizeof(uint32_t), &distance_to_cie, sizeof distance_to_cie);
    Elf *elf = elf_memory(bytes, size);
    return (UbUnwindTable){elf ? dwarf_getcfi_elf(elf) : NULL, elf, bytes};
}

void ub_unwind_table_clear(UbUnwindTable *table) {
    g_clear_pointer(&table->cfi, dwarf_cfi_end);
    g_clear_pointer(&table->elf, elf_end);
    g_clear_pointer(&table->bytes, g_free);
}
