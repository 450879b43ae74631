#include "runner/cli/descriptors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool leads_to(const char *path, int descriptor) {
    struct stat named, opened;
    if (g_strcmp0(path, "-") == 0)
        return descriptor == STDOUT_FILENO;
    return path && stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* Their numbers stay taken, so that nothing meant for standard output goes to another file. */
void ub_give_up_descriptors(const UbResultFiles *files) {
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int descriptor = (int)g_ascii_strtoll(name, NULL, 10);
        bool is_inherited = fcntl(descriptor, F_GETFD) == 0;
        if (is_inherited && descriptor != STDERR_FILENO && !leads_to(files->json, descriptor) &&
            !leads_to(files->html, descriptor))
            dup2(nothing, descriptor);
    }
    close(nothing);
}
