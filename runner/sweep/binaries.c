#include "runner/sweep/binaries.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/sweep/digest.h"
#include "runner/sweep/files.h"

static void add_sections(Elf *elf, GChecksum *digest) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            header.sh_type == SHT_NOTE)
            continue;
        g_checksum_update(digest, (const guchar *)&header.sh_size, sizeof header.sh_size);
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf)
            g_checksum_update(digest, data->d_buf, (gssize)data->d_size);
    }
}

static bool add_file(const char *path, GChecksum *digest) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    GElf_Ehdr header;
    bool is_linked = gelf_getehdr(elf, &header) && header.e_type != ET_REL;
    if (is_linked)
        add_sections(elf, digest);
    elf_end(elf);
    close(file);
    return is_linked;
}

static int add_folder(const char *folder, GChecksum *digest) {
    int count = 0;
    g_auto(GStrv) names = ub_list_folder(folder);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            count += add_folder(path, digest);
        else if (S_ISREG(status.st_mode))
            count += add_file(path, digest);
    }
    return count;
}

char *ub_hash_binaries(const char *folder) {
    g_autoptr(GChecksum) digest = ub_digest_new();
    elf_version(EV_CURRENT);
    return add_folder(folder, digest) > 0 ? g_strdup(g_checksum_get_string(digest)) : NULL;
}
