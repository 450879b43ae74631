/* Compressed sections. libelf knows zstd only from elfutils 0.189 on, and only if built with it. */
#include <zstd.h>

#include "patcher/object/made_up_elf.h"
#include "patcher/object/memory_file.h"
#include "patcher/object/object.h"

enum { ZSTD = 2, LARGEST_REWRITTEN_FILE = 1 << 30 };

uint64_t ub_elf_file_inflated_bytes(const UbElfFile *file) {
    uint64_t total = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Chdr header;
        if (gelf_getchdr(section, &header))
            total += MIN(header.ch_size, UINT32_MAX);
    }
    return total;
}

const Elf_Data *ub_elf_file_data(const UbElfFile *file, const char *name) {
    return ub_elf_section_data(file, ub_elf_file_section(file, name));
}

const Elf_Data *ub_elf_section_data(const UbElfFile *file, Elf_Scn *section) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !ub_elf_file_read_section(file, section) ||
        ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0))
        return NULL;
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

static bool is_zstd(const UbElfFile *file, Elf_Scn *section, GElf_Chdr *compression) {
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && (header.sh_flags & SHF_COMPRESSED) &&
           ub_elf_file_read_section(file, section) && gelf_getchdr(section, compression) &&
           compression->ch_type == ZSTD;
}

/* Appends the section's plain bytes to the file, and points its header to them. */
static bool inflate(GByteArray *bytes, uint64_t header_offset, const GElf_Chdr *compression) {
    Elf64_Shdr header;
    memcpy(&header, bytes->data + header_offset, sizeof header);
    uint64_t offset = (bytes->len + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    g_byte_array_set_size(bytes, (guint)(offset + compression->ch_size));
    size_t size = ZSTD_decompress(bytes->data + offset, compression->ch_size,
                                  bytes->data + header.sh_offset + sizeof(Elf64_Chdr),
                                  header.sh_size - sizeof(Elf64_Chdr));
    header.sh_flags &= ~(Elf64_Xword)SHF_COMPRESSED;
    header.sh_offset = offset;
    header.sh_size = size;
    header.sh_addralign = 1;
    memcpy(bytes->data + header_offset, &header, sizeof header);
    return size == compression->ch_size;
}

UbElfFile *ub_elf_file_without_zstd(const UbElfFile *file) {
    GElf_Chdr compression;
    GElf_Ehdr header;
    Elf_Scn *section = NULL;
    while ((section = elf_nextscn(file->elf, section)) && !is_zstd(file, section, &compression))
        continue;
    off_t size = ub_file_copy_status(file->copy)->st_size;
    if (!section || size > LARGEST_REWRITTEN_FILE || !ub_elf_file_read_all(file) ||
        ub_elf_file_inflated_bytes(file) > UB_MOST_INFLATED_BYTES ||
        !gelf_getehdr(file->elf, &header))
        return NULL;
    g_autoptr(GByteArray) bytes =
        g_byte_array_append(g_byte_array_new(), ub_file_copy_bytes(file->copy), (guint)size);
    for (; section; section = elf_nextscn(file->elf, section))
        if (is_zstd(file, section, &compression) &&
            !inflate(bytes, header.e_shoff + elf_ndxscn(section) * sizeof(Elf64_Shdr),
                     &compression))
            return NULL;
    g_auto(UbMemoryFile) plain = ub_memory_file(bytes->data, bytes->len);
    return ub_elf_file_open(plain.path, bfd_get_filename(file->bfd), NULL);
}

UbElfFile *ub_elf_file_inflate(UbElfFile *file) {
    UbElfFile *plain = file ? ub_elf_file_without_zstd(file) : NULL;
    if (plain)
        ub_elf_file_free(file);
    return plain ? plain : file;
}
