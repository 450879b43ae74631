#include "patcher/object/made_up_elf.h"

#include <string.h>

GByteArray *ub_start_elf(int machine) {
    Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         ET_DYN,
                         (Elf64_Half)machine,
                         EV_CURRENT,
                         .e_ehsize = sizeof header};
    return g_byte_array_append(g_byte_array_new(), (const uint8_t *)&header, sizeof header);
}

/* Returns their offset. */
static uint64_t append_aligned(GByteArray *file, const void *bytes, uint64_t size) {
    static const uint8_t zeros[sizeof(uint64_t)];
    uint64_t offset = g_byte_array_append(file, zeros, -file->len % sizeof zeros)->len;
    g_byte_array_append(file, bytes, (guint)size);
    return offset;
}

void ub_finish_elf(GByteArray *file, const UbMadeUpSection *sections, unsigned count) {
    g_autofree Elf64_Shdr *headers = g_new0(Elf64_Shdr, count + 2);
    g_autoptr(GString) names = g_string_new_len("", 1);
    for (unsigned i = 0; i < count; i++) {
        Elf64_Shdr *header = &headers[i + 1];
        *header = sections[i].header;
        header->sh_name = (Elf64_Word)names->len;
        header->sh_type = header->sh_type ? header->sh_type : SHT_PROGBITS;
        g_string_append_c(g_string_append(names, sections[i].name), '\0');
        if (sections[i].bytes)
            header->sh_offset = append_aligned(file, sections[i].bytes, header->sh_size);
    }
    headers[count + 1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                      .sh_offset = append_aligned(file, names->str, names->len),
                                      .sh_size = names->len};
    uint64_t offset = append_aligned(file, headers, (count + 2) * sizeof *headers);
    Elf64_Ehdr *header = (Elf64_Ehdr *)file->data;
    header->e_shoff = offset;
    header->e_shentsize = sizeof *headers;
    header->e_shnum = (Elf64_Half)(count + 2);
    header->e_shstrndx = (Elf64_Half)(count + 1);
}
