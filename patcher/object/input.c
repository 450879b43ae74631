#include "patcher/object/input.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *magic, *complaint;
} foreign_formats[] = {
    {"!<arch>\n", "is an archive; extract its object files with `ar x` and give one of them"},
    {"!<thin>\n", "is a thin archive; give one of its object files"},
    {"BC\xc0\xde", "is LLVM bitcode, which holds no machine code; compile without -flto"},
    {"\xde\xc0\x17\x0b", "is LLVM bitcode, which holds no machine code; compile without -flto"},
    {"\xcf\xfa\xed\xfe", "is a Mach-O file; only ELF is supported"},
    {"MZ\x90", "is a Windows program; only ELF is supported"},
    {"\x1f\x8b", "is compressed with gzip; unpack it first"},
};

static bool starts_with(const char *bytes, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

bool ub_input_is_elf(const char *bytes, size_t size) {
    return starts_with(bytes, size, ELFMAG);
}

const char *ub_input_foreign_format(const char *bytes, size_t size) {
    for (size_t i = 0; i < G_N_ELEMENTS(foreign_formats); i++)
        if (starts_with(bytes, size, foreign_formats[i].magic))
            return foreign_formats[i].complaint;
    return NULL;
}

static bool check_file(const char *path, const char *name, uint64_t limit_mib, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return ub_fail(error, UB_ERROR_INPUT, "%s: %s", name, g_strerror(errno));
    if (S_ISDIR(status.st_mode))
        return ub_fail(error, UB_ERROR_INPUT, "%s is a directory", name);
    if (!S_ISREG(status.st_mode))
        return ub_fail(error, UB_ERROR_INPUT, "%s is a %s, not a regular file", name,
                       S_ISFIFO(status.st_mode) ? "pipe" : "device or socket");
    if (status.st_size == 0)
        return ub_fail(error, UB_ERROR_INPUT, "%s is empty", name);
    if ((uint64_t)status.st_size > limit_mib << 20)
        return ub_fail(error, UB_ERROR_INPUT,
                       "%s is larger than the limit of %" G_GUINT64_FORMAT " MiB", name, limit_mib);
    return true;
}

int ub_input_open(const char *path, const char *name, uint64_t limit_mib, GError **error) {
    if (!check_file(path, name, limit_mib, error))
        return -1;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        ub_fail(error, UB_ERROR_INPUT, "%s: %s", name, g_strerror(errno));
    return descriptor;
}
