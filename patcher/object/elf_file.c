/* Opens an ELF file with libbfd and libelf, or says why it is not one that we can read. */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>

#include "patcher/object/input.h"
#include "patcher/object/object.h"

enum { SIZE_LIMIT_MIB = 16384 };

/* A larger file without a build id is known only by the parts that get used. */
enum { LARGEST_HASHED = 48 << 20 };

enum { LOONGARCH = 258 }; /* which older headers lack */

static const struct {
    int machine;
    const char *name;
} machine_names[] = {
    {EM_386, "32-bit x86"},
    {EM_X86_64, "x32 (32-bit x86-64)"},
    {EM_AARCH64, "32-bit or big-endian AArch64"},
    {EM_ARM, "32-bit Arm"},
    {EM_RISCV, "RISC-V"},
    {EM_PPC64, "PowerPC64"},
    {EM_PPC, "PowerPC"},
    {EM_S390, "IBM Z"},
    {EM_MIPS, "MIPS"},
    {EM_SPARCV9, "SPARC"},
    {EM_CUDA, "NVIDIA GPUs"},
    {EM_AMDGPU, "AMD GPUs"},
    {EM_BPF, "BPF"},
    {LOONGARCH, "LoongArch"},
};

static char *contents(const UbElfFile *file) {
    return (char *)ub_file_copy_bytes(file->copy);
}

static uint64_t length(const UbElfFile *file) {
    return (uint64_t)ub_file_copy_status(file->copy)->st_size;
}

bool ub_fail_corrupt(GError **error, const char *name, const char *detail) {
    return ub_fail(error, UB_ERROR_INPUT, "%s is a truncated or corrupt ELF file: %s", name,
                   detail);
}

static bool refuse_machine(int machine, const char *name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(machine_names); i++)
        if (machine_names[i].machine == machine)
            return ub_fail(error, UB_ERROR_INPUT, "%s is for %s" UB_ONLY_THESE_TARGETS, name,
                           machine_names[i].name);
    return ub_fail(error, UB_ERROR_INPUT,
                   "%s is for another architecture (ELF machine %d)" UB_ONLY_THESE_TARGETS, name,
                   machine);
}

static const UbTarget *target_of(const Elf64_Ehdr *header) {
    const UbTarget *const *target = ub_targets;
    while (*target && (*target)->elf->machine != header->e_machine)
        target++;
    return header->e_ident[EI_CLASS] == ELFCLASS32 ? NULL : *target;
}

void ub_select_target_of_elf(const char *path) {
    Elf64_Ehdr header;
    int descriptor = ub_input_open(path, path, SIZE_LIMIT_MIB, NULL);
    if (descriptor < 0)
        return;
    if (read(descriptor, &header, sizeof header) == sizeof header && target_of(&header))
        ub_target = target_of(&header);
    close(descriptor);
}

/* libbfd would call all of these "file format not recognized". */
static bool check_header(const UbElfFile *file, const char *name, GError **error) {
    const char *bytes = contents(file);
    size_t size = length(file);
    const char *complaint = ub_input_foreign_format(bytes, size);
    if (complaint)
        return ub_fail(error, UB_ERROR_INPUT, "%s %s", name, complaint);
    if (!ub_input_is_elf(bytes, size))
        return ub_fail(error, UB_ERROR_INPUT, "%s is not an ELF file", name);
    Elf64_Ehdr header;
    if (size < sizeof header)
        return ub_fail_corrupt(error, name, "it ends inside its header");
    memcpy(&header, bytes, sizeof header);

    bool big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    int machine = big_endian ? GUINT16_SWAP_LE_BE(header.e_machine) : header.e_machine;
    if (!target_of(&header))
        return refuse_machine(machine, name, error);
    if (target_of(&header) != ub_target)
        return ub_fail(error, UB_ERROR_INPUT, "%s is for %s, so it cannot run on this %s machine",
                       name, target_of(&header)->name, ub_target->name);
    if (header.e_type == ET_CORE)
        return ub_fail(error, UB_ERROR_INPUT, "%s is a core dump; give the program itself", name);
    if (header.e_shoff == 0)
        return ub_fail(error, UB_ERROR_INPUT, "%s has no section headers; is it packed?", name);
    if (header.e_shoff > size || header.e_shnum * sizeof(Elf64_Shdr) > size - header.e_shoff)
        return ub_fail_corrupt(error, name, "its section headers lie beyond its end");
    return true;
}

static bool check_sections(const UbElfFile *file, const char *name, GError **error) {
    uint64_t size = length(file);
    for (const asection *section = file->bfd->sections; section; section = section->next) {
        uint64_t offset = (uint64_t)section->filepos;
        if ((section->flags & SEC_HAS_CONTENTS) && (offset > size || section->size > size - offset))
            return ub_fail_corrupt(error, name, "a section lies beyond its end");
    }
    return true;
}

static void ignore_message(const char *format G_GNUC_UNUSED, va_list arguments G_GNUC_UNUSED) {
}

static void *open_stream(G_GNUC_UNUSED bfd *unused, void *file) {
    return file;
}

static file_ptr read_stream(G_GNUC_UNUSED bfd *unused, void *stream, void *to, file_ptr wanted,
                            file_ptr offset) {
    const UbElfFile *file = stream;
    if ((uint64_t)offset >= length(file))
        return 0;
    uint64_t size = MIN((uint64_t)wanted, length(file) - (uint64_t)offset);
    if (!ub_file_copy_read(file->copy, (uint64_t)offset, size))
        return -1;
    memcpy(to, contents(file) + offset, size);
    return (file_ptr)size;
}

static int stat_stream(G_GNUC_UNUSED bfd *unused, void *file, struct stat *status) {
    *status = *ub_file_copy_status(((UbElfFile *)file)->copy);
    return 0;
}

/* What libelf looks at unasked. libbfd has read the headers and the names of sections. */
static bool read_basics(const UbElfFile *file) {
    if (!(file->bfd->flags & (EXEC_P | DYNAMIC)))
        return ub_elf_file_read_all(file);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            ub_elf_file_read_section(file, section);
    }
    const void *id;
    if (ub_file_copy_is_outdated(file->copy))
        return false;
    return dwelf_elf_gnu_build_id(file->elf, &id) > 0 || length(file) > LARGEST_HASHED ||
           ub_file_copy_hash_all(file->copy);
}

/* A distribution's libbfd may know only its own processor. It then reads the file as plain ELF,
 * but refuses the section types of other processors. */
static const char *choose_bfd_target(const UbElfFile *file) {
    if (bfd_find_target(file->conventions->bfd_target, NULL))
        return file->conventions->bfd_target;
    Elf64_Ehdr header;
    memcpy(&header, contents(file), sizeof header);
    for (uint64_t i = 0; i < header.e_shnum; i++) {
        uint64_t offset = header.e_shoff + i * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_type);
        char *type = contents(file) + offset;
        if (ub_file_copy_read(file->copy, offset, sizeof(Elf64_Word)) &&
            bfd_getl32(type) >= SHT_LOPROC)
            bfd_putl32(SHT_PROGBITS, type);
    }
    return "elf64-little";
}

static bool open_with_libraries(UbElfFile *file, const char *name, GError **error) {
    bfd_init();
    bfd_set_error_handler(ignore_message);
    file->bfd = bfd_openr_iovec(name, choose_bfd_target(file), open_stream, file, read_stream, NULL,
                                stat_stream);
    if (!file->bfd || !bfd_check_format(file->bfd, bfd_object) ||
        bfd_get_flavour(file->bfd) != bfd_target_elf_flavour)
        return ub_fail_corrupt(error, name, "its headers make no sense");
    elf_version(EV_CURRENT);
    file->elf = elf_memory(contents(file), length(file));
    if (!file->elf)
        return ub_fail_corrupt(error, name, elf_errmsg(-1));
    return check_sections(file, name, error) &&
           (read_basics(file) ||
            ub_fail(error, UB_ERROR_INPUT, "%s changed while it was being read", name));
}

UbElfFile *ub_elf_file_open(const char *path, const char *name, GError **error) {
    int descriptor = ub_input_open(path, name, SIZE_LIMIT_MIB, error);
    if (descriptor < 0)
        return NULL;
    UbElfFile *file = g_new0(UbElfFile, 1);
    file->conventions = ub_target->elf;
    file->copy = ub_file_copy_new(descriptor, name, error);
    if (file->copy && check_header(file, name, error) && open_with_libraries(file, name, error))
        return file;
    ub_elf_file_free(file);
    return NULL;
}

void ub_elf_file_free(UbElfFile *file) {
    if (!file)
        return;
    elf_end(file->elf);
    g_clear_pointer(&file->bfd, bfd_close);
    ub_file_copy_free(file->copy);
    g_free(file);
}

uint8_t *ub_elf_file_bytes(const UbElfFile *file, const asection *section) {
    if (!(section->flags & SEC_HAS_CONTENTS))
        return NULL;
    return (uint8_t *)contents(file) + section->filepos;
}

const char *ub_elf_file_section_name(const UbElfFile *file, Elf_Scn *section) {
    size_t names;
    GElf_Shdr header;
    return elf_getshdrstrndx(file->elf, &names) == 0 && gelf_getshdr(section, &header)
               ? elf_strptr(file->elf, names, header.sh_name)
               : NULL;
}

Elf_Scn *ub_elf_file_section(const UbElfFile *file, const char *name) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && !(header.sh_flags & SHF_GROUP) &&
            g_strcmp0(ub_elf_file_section_name(file, section), name) == 0)
            return section;
    }
    return NULL;
}

bool ub_elf_file_read(const UbElfFile *file, const void *bytes, uint64_t size) {
    uint64_t offset = (uintptr_t)bytes - (uintptr_t)contents(file);
    return offset >= length(file) || ub_file_copy_read(file->copy, offset, size);
}

bool ub_elf_file_read_section(const UbElfFile *file, Elf_Scn *section) {
    GElf_Shdr header;
    /* One that libelf has inflated has kept its offset, but not its size. */
    return gelf_getshdr(section, &header) &&
           (header.sh_type == SHT_NOBITS || header.sh_offset >= length(file) ||
            ub_file_copy_read(file->copy, header.sh_offset,
                              MIN(header.sh_size, length(file) - header.sh_offset)));
}

bool ub_elf_file_read_all(const UbElfFile *file) {
    return ub_file_copy_read(file->copy, 0, length(file));
}
