/* Section headers are not loaded, so they are made up from the segments. */
#include "patcher/object/loaded_elf.h"

#include <dwarf.h>
#include <string.h>

#include "patcher/object/made_up_elf.h"
#include "patcher/object/memory_file.h"
#include "patcher/object/sorted.h"

enum { LARGEST_FILE = 1 << 30, MOST_TAGS = 256 };

bool ub_read_loaded_elf(UbLoadedElf *elf, uint64_t address) {
    const Elf64_Ehdr *header = &elf->header;
    if (!elf->read(elf->process, address, &elf->header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > UB_MOST_SEGMENTS ||
        !elf->read(elf->process, address + header->e_phoff, elf->segments,
                   header->e_phnum * sizeof *elf->segments))
        return false;
    elf->extent = (UbRange){address, 0};
    for (const Elf64_Phdr *at = elf->segments; at < elf->segments + header->e_phnum; at++) {
        if (at->p_type != PT_LOAD)
            continue;
        elf->bias = elf->extent.end ? elf->bias : address - (at->p_vaddr - at->p_offset);
        elf->extent.end = elf->bias + at->p_vaddr + at->p_memsz;
    }
    return elf->extent.end != 0;
}

bool ub_loaded_elf_has_code(const UbLoadedElf *elf, UbRange range) {
    for (const Elf64_Phdr *at = elf->segments; at < elf->segments + elf->header.e_phnum; at++)
        if (at->p_type == PT_LOAD && (at->p_flags & PF_X) && at->p_vaddr + elf->bias < range.end &&
            range.start < at->p_vaddr + elf->bias + at->p_filesz)
            return true;
    return false;
}

static bool is_constant(const Elf64_Phdr *segment) {
    return segment->p_type == PT_LOAD && !(segment->p_flags & PF_W);
}

static bool copy_constant_segments(const UbLoadedElf *elf, GByteArray *file) {
    for (const Elf64_Phdr *at = elf->segments; at < elf->segments + elf->header.e_phnum; at++) {
        guint former = file->len;
        if (!is_constant(at))
            continue;
        if (at->p_offset > LARGEST_FILE || at->p_filesz > LARGEST_FILE - at->p_offset)
            return false;
        g_byte_array_set_size(file, MAX(former, (guint)(at->p_offset + at->p_filesz)));
        memset(file->data + former, 0, file->len - former);
        if (!elf->read(elf->process, elf->bias + at->p_vaddr, file->data + at->p_offset,
                       at->p_filesz))
            return false;
    }
    return file->len >= sizeof elf->header;
}

/* It ends with its segment at the latest, and is empty outside the constant ones. */
static UbMadeUpSection section_at(const UbLoadedElf *elf, const char *name, Elf64_Word type,
                                  uint64_t address, uint64_t size) {
    UbMadeUpSection section = {name, {.sh_type = type, .sh_addr = address}, NULL};
    for (const Elf64_Phdr *at = elf->segments; at < elf->segments + elf->header.e_phnum; at++)
        if (is_constant(at) && address - at->p_vaddr < at->p_filesz) {
            section.header.sh_flags = SHF_ALLOC;
            section.header.sh_offset = at->p_offset + (address - at->p_vaddr);
            section.header.sh_size = MIN(size, at->p_vaddr + at->p_filesz - address);
        }
    return section;
}

static void add_section(GArray *sections, UbMadeUpSection section) {
    g_array_append_vals(sections, &section, section.header.sh_size > 0);
}

/* The records end with one of length 0. */
static void add_unwind_tables(const UbLoadedElf *elf, const GByteArray *file,
                              const Elf64_Phdr *segment, GArray *sections) {
    UbMadeUpSection index =
        section_at(elf, ".eh_frame_hdr", SHT_PROGBITS, segment->p_vaddr, segment->p_filesz);
    const uint8_t *start = file->data + index.header.sh_offset;
    int32_t distance;
    if (index.header.sh_size < 2 * sizeof distance ||
        start[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return;
    memcpy(&distance, start + sizeof distance, sizeof distance);
    UbMadeUpSection records =
        section_at(elf, ".eh_frame", SHT_PROGBITS,
                   segment->p_vaddr + sizeof distance + (uint64_t)(int64_t)distance,
                   distance < 0 ? (uint64_t) - (distance + (int64_t)sizeof distance) : UINT64_MAX);
    uint64_t size = 0;
    for (uint32_t length = 1; length && size + sizeof length <= records.header.sh_size;) {
        memcpy(&length, file->data + records.header.sh_offset + size, sizeof length);
        size += sizeof length + length;
    }
    records.header.sh_size = MIN(size, records.header.sh_size);
    add_section(sections, index);
    add_section(sections, records);
}

/* glibc has added the bias to some, and musl to none. */
static uint64_t address_in_tag(const UbLoadedElf *elf, const Elf64_Dyn *tag) {
    static const Elf64_Sxword tables[] = {DT_HASH,   DT_GNU_HASH, DT_STRTAB,  DT_SYMTAB, DT_RELA,
                                          DT_JMPREL, DT_VERSYM,   DT_VERNEED, DT_VERDEF};
    uint64_t address = tag->d_un.d_ptr;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (tag->d_tag == tables[i])
            return ub_range_holds(elf->extent, address) ? address - elf->bias : address;
    return 0;
}

/* Nothing says how many symbols there are, so they go up to the next table. */
static void add_symbols(const UbLoadedElf *elf, const Elf64_Phdr *segment, GArray *sections) {
    Elf64_Dyn tags[MOST_TAGS + 1] = {0};
    if (!elf->read(elf->process, elf->bias + segment->p_vaddr, tags,
                   MIN(segment->p_filesz, MOST_TAGS * sizeof *tags)))
        return;
    uint64_t start = 0, end = UINT64_MAX, names = 0, names_size = 0;
    for (const Elf64_Dyn *tag = tags; tag->d_tag != DT_NULL; tag++) {
        start = tag->d_tag == DT_SYMTAB ? address_in_tag(elf, tag) : start;
        names = tag->d_tag == DT_STRTAB ? address_in_tag(elf, tag) : names;
        names_size = tag->d_tag == DT_STRSZ ? tag->d_un.d_val : names_size;
    }
    for (const Elf64_Dyn *tag = tags; tag->d_tag != DT_NULL; tag++)
        end = address_in_tag(elf, tag) > start ? MIN(end, address_in_tag(elf, tag)) : end;
    UbMadeUpSection pair[] = {section_at(elf, ".dynstr", SHT_STRTAB, names, names_size),
                              section_at(elf, ".dynsym", SHT_DYNSYM, start, end - start)};
    Elf64_Shdr *symbols = &pair[1].header;
    symbols->sh_entsize = sizeof(Elf64_Sym);
    symbols->sh_size -= symbols->sh_size % sizeof(Elf64_Sym);
    symbols->sh_link = sections->len + 1;
    symbols->sh_info = 1;
    if (start && pair[0].header.sh_size && symbols->sh_size)
        g_array_append_vals(sections, pair, G_N_ELEMENTS(pair));
}

/* What the tables leave of a constant segment. */
static void add_remainder(const UbLoadedElf *elf, const Elf64_Phdr *segment, const GArray *tables,
                          GArray *sections) {
    bool is_code = segment->p_flags & PF_X;
    uint64_t start = segment->p_vaddr, end = start + segment->p_filesz;
    /* The file's header is about to change. */
    start += segment->p_offset == 0 ? sizeof elf->header : 0;
    for (guint i = 0; i <= tables->len && start < end; i++) {
        const Elf64_Shdr *table =
            i < tables->len ? &g_array_index(tables, UbMadeUpSection, i).header : NULL;
        uint64_t next = table ? CLAMP(table->sh_addr, start, end) : end;
        UbMadeUpSection gap =
            section_at(elf, is_code ? ".text" : ".rodata", SHT_PROGBITS, start, next - start);
        gap.header.sh_flags |= is_code ? SHF_EXECINSTR : 0;
        add_section(sections, gap);
        start = table ? MAX(start, table->sh_addr + table->sh_size) : end;
    }
}

static GArray *make_up_sections(const UbLoadedElf *elf, const GByteArray *file) {
    GArray *sections = g_array_new(false, false, sizeof(UbMadeUpSection));
    const Elf64_Phdr *end = elf->segments + elf->header.e_phnum;
    for (const Elf64_Phdr *at = elf->segments; at < end; at++) {
        UbMadeUpSection note = section_at(elf, ".note", SHT_NOTE, at->p_vaddr, at->p_filesz);
        note.header.sh_addralign = at->p_align;
        if (at->p_type == PT_NOTE)
            add_section(sections, note);
        else if (at->p_type == PT_GNU_EH_FRAME)
            add_unwind_tables(elf, file, at, sections);
        else if (at->p_type == PT_DYNAMIC)
            add_symbols(elf, at, sections);
    }
    g_autoptr(GArray) tables = g_array_append_vals(
        g_array_new(false, false, sizeof(UbMadeUpSection)), sections->data, sections->len);
    ub_sort_by_address(tables, offsetof(UbMadeUpSection, header.sh_addr));
    for (const Elf64_Phdr *at = elf->segments; at < end; at++)
        if (is_constant(at))
            add_remainder(elf, at, tables, sections);
        else if (at->p_type == PT_LOAD)
            add_section(sections, (UbMadeUpSection){".bss",
                                                    {.sh_type = SHT_NOBITS,
                                                     .sh_flags = SHF_ALLOC | SHF_WRITE,
                                                     .sh_addr = at->p_vaddr,
                                                     .sh_size = at->p_memsz},
                                                    NULL});
    return sections;
}

/* A symbol has its section's number, which is another now. */
static void renumber_symbols(GByteArray *file, const GArray *list) {
    const UbMadeUpSection *sections = (const UbMadeUpSection *)list->data;
    for (guint s = 0; s < list->len; s++) {
        const Elf64_Shdr *table = &sections[s].header;
        for (uint64_t at = 0; table->sh_type == SHT_DYNSYM && at < table->sh_size;
             at += sizeof(Elf64_Sym)) {
            Elf64_Sym symbol;
            memcpy(&symbol, file->data + table->sh_offset + at, sizeof symbol);
            bool is_placed = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE;
            symbol.st_shndx = SHN_UNDEF;
            for (guint i = 0; is_placed && i < list->len; i++)
                if (symbol.st_value - sections[i].header.sh_addr < sections[i].header.sh_size)
                    symbol.st_shndx = (Elf64_Section)(i + 1);
            memcpy(file->data + table->sh_offset + at, &symbol, sizeof symbol);
        }
    }
}

UbImage *ub_image_of_loaded_elf(const UbLoadedElf *elf, const char *name,
                                const UbSurroundings *surroundings) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!copy_constant_segments(elf, bytes))
        return NULL;
    g_autoptr(GArray) sections = make_up_sections(elf, bytes);
    renumber_symbols(bytes, sections);
    ub_finish_elf(bytes, (const UbMadeUpSection *)sections->data, sections->len);
    g_auto(UbMemoryFile) file = ub_memory_file(bytes->data, bytes->len);
    return ub_image_open_as(file.path, name, surroundings, NULL);
}
