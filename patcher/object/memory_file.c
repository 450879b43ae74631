#include "patcher/object/memory_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SEALS = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK };

int ub_above_standard_streams(int descriptor) {
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

UbMemoryFile ub_memory_file(const void *bytes, size_t size) {
    UbMemoryFile file = {ub_above_standard_streams(
        (int)syscall(SYS_memfd_create, "ubound", MFD_CLOEXEC | MFD_ALLOW_SEALING))};
    if (file.descriptor >= 0 && size > 0 && write(file.descriptor, bytes, size) != (ssize_t)size)
        ub_memory_file_close(&file);
    g_snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

void ub_memory_file_close(UbMemoryFile *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

bool ub_memory_file_check(const UbMemoryFile *file, GError **error) {
    if (file->descriptor < 0)
        return ub_fail(error, UB_ERROR_FAILED, "no temporary file: %s", g_strerror(errno));
    return access(file->path, F_OK) == 0 ||
           ub_fail(error, UB_ERROR_FAILED, "no temporary file: /proc is not mounted");
}

void ub_memory_file_pass_on(const UbMemoryFile *file) {
    fcntl(file->descriptor, F_SETFD, 0);
}

void ub_memory_file_seal(const UbMemoryFile *file) {
    fcntl(file->descriptor, F_ADD_SEALS, SEALS);
}

bool ub_is_sealed(int descriptor) {
    int seals = fcntl(descriptor, F_GET_SEALS);
    return seals >= 0 && (seals & SEALS) == SEALS;
}
