/* Opens an ELF file with libbfd and libelf, or says why it is not one that we can read. */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "patcher/object/input.h"
#include "patcher/object/object.h"

enum { SIZE_LIMIT_MIB = 16384 };

static const struct {
    int machine;
    const char *name;
} machine_names[] = {
    {EM_386, "32-bit x86"},   {EM_X86_64, "x32 (32-bit x86-64)"},
    {EM_AARCH64, "AArch64"},  {EM_ARM, "32-bit Arm"},
    {EM_RISCV, "RISC-V"},     {EM_PPC64, "PowerPC64"},
    {EM_PPC, "PowerPC"},      {EM_S390, "IBM Z"},
    {EM_MIPS, "MIPS"},        {EM_SPARCV9, "SPARC"},
    {EM_CUDA, "NVIDIA GPUs"}, {EM_AMDGPU, "AMD GPUs"},
    {EM_BPF, "BPF"},          {EM_LOONGARCH, "LoongArch"},
};

bool ub_fail_corrupt(GError **error, const char *name, const char *detail) {
    return ub_fail(error, UB_ERROR_INPUT, "%s is a truncated or corrupt ELF file: %s", name,
                   detail);
}

static bool refuse_machine(int machine, const char *name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(machine_names); i++)
        if (machine_names[i].machine == machine)
            return ub_fail(error, UB_ERROR_INPUT, "%s is for %s; only x86-64 is supported", name,
                           machine_names[i].name);
    return ub_fail(error, UB_ERROR_INPUT,
                   "%s is for another architecture (ELF machine %d); only x86-64 is supported",
                   name, machine);
}

/* libbfd would call all of these "file format not recognized". */
static bool check_header(const UbElfFile *file, const char *name, GError **error) {
    const char *bytes = g_mapped_file_get_contents(file->mapping);
    size_t size = g_mapped_file_get_length(file->mapping);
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
    if (machine != file->machine->elf_machine || header.e_ident[EI_CLASS] == ELFCLASS32)
        return refuse_machine(machine, name, error);
    if (header.e_type == ET_CORE)
        return ub_fail(error, UB_ERROR_INPUT, "%s is a core dump; give the program itself", name);
    if (header.e_shoff == 0)
        return ub_fail(error, UB_ERROR_INPUT, "%s has no section headers; is it packed?", name);
    if (header.e_shoff > size || header.e_shnum * sizeof(Elf64_Shdr) > size - header.e_shoff)
        return ub_fail_corrupt(error, name, "its section headers lie beyond its end");
    return true;
}

static bool check_sections(const UbElfFile *file, const char *name, GError **error) {
    uint64_t size = g_mapped_file_get_length(file->mapping);
    for (const asection *section = file->bfd->sections; section; section = section->next) {
        uint64_t offset = (uint64_t)section->filepos;
        if ((section->flags & SEC_HAS_CONTENTS) && (offset > size || section->size > size - offset))
            return ub_fail_corrupt(error, name, "a section lies beyond its end");
    }
    return true;
}

static void ignore_message(const char *format G_GNUC_UNUSED, va_list arguments G_GNUC_UNUSED) {
}

/* Takes over the descriptor. */
static bool open_with_libraries(UbElfFile *file, int descriptor, const char *name, GError **error) {
    bfd_init();
    bfd_set_error_handler(ignore_message);
    file->bfd = bfd_fdopenr(name, file->machine->bfd_target, descriptor);
    if (!file->bfd || !bfd_check_format(file->bfd, bfd_object) ||
        bfd_get_flavour(file->bfd) != bfd_target_elf_flavour)
        return ub_fail_corrupt(error, name, "its headers make no sense");
    elf_version(EV_CURRENT);
    file->elf = elf_memory(g_mapped_file_get_contents(file->mapping),
                           g_mapped_file_get_length(file->mapping));
    if (!file->elf)
        return ub_fail_corrupt(error, name, elf_errmsg(-1));
    return check_sections(file, name, error);
}

static bool map_file(UbElfFile *file, int descriptor, const char *name, GError **error) {
    g_autoptr(GError) cause = NULL;
    file->mapping = g_mapped_file_new_from_fd(descriptor, true, &cause);
    return file->mapping || ub_fail(error, UB_ERROR_INPUT, "%s: %s", name, cause->message);
}

UbElfFile *ub_elf_file_open(const char *path, const char *name, GError **error) {
    int descriptor = ub_input_open(path, name, SIZE_LIMIT_MIB, error);
    if (descriptor < 0)
        return NULL;
    UbElfFile *file = g_new0(UbElfFile, 1);
    file->machine = &ub_x86_elf_machine;
    if (!map_file(file, descriptor, name, error) || !check_header(file, name, error))
        close(descriptor);
    else if (open_with_libraries(file, descriptor, name, error))
        return file;
    ub_elf_file_free(file);
    return NULL;
}

UbElfFile *ub_elf_file_open_debug(const UbElfFile *file) {
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
    if (size < 2)
        return NULL;
    const uint8_t *id = bytes;
    g_autoptr(GString) path = g_string_new("/usr/lib/debug/.build-id/");
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(path, i == 0 ? "%02x/" : "%02x", id[i]);
    g_string_append(path, ".debug");
    return ub_elf_file_open(path->str, path->str, NULL);
}

void ub_elf_file_free(UbElfFile *file) {
    if (!file)
        return;
    elf_end(file->elf);
    g_clear_pointer(&file->bfd, bfd_close);
    g_clear_pointer(&file->mapping, g_mapped_file_unref);
    g_free(file);
}

uint8_t *ub_elf_file_bytes(const UbElfFile *file, const asection *section) {
    if (!(section->flags & SEC_HAS_CONTENTS))
        return NULL;
    return (uint8_t *)g_mapped_file_get_contents(file->mapping) + section->filepos;
}

Elf_Scn *ub_elf_file_section(const UbElfFile *file, const char *name) {
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && !(header.sh_flags & SHF_GROUP) &&
            g_strcmp0(elf_strptr(file->elf, names, header.sh_name), name) == 0)
            return section;
    }
    return NULL;
}

void ub_elf_file_drop_pages(const UbElfFile *file) {
    uint64_t page = (uint64_t)getpagesize(), size = g_mapped_file_get_length(file->mapping);
    Elf64_Ehdr header;
    char *bytes = g_mapped_file_get_contents(file->mapping);
    memcpy(&header, bytes, sizeof header);
    /* libelf writes to the section headers when it decompresses a section. */
    uint64_t after_headers = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr) + page - 1;
    after_headers -= after_headers % page;
    madvise(bytes, header.e_shoff - header.e_shoff % page, MADV_DONTNEED);
    if (header.e_shnum > 0 && after_headers < size)
        madvise(bytes + after_headers, size - after_headers, MADV_DONTNEED);
}

uint64_t ub_elf_file_inflated_bytes(const UbElfFile *file) {
    uint64_t total = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Chdr header;
        if (gelf_getchdr(section, &header))
            total += MIN(header.ch_size, UINT32_MAX);
    }
    return total;
}
