#include "runner/cli/repeated_input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/result/output.h"

static bool copy_pipe(int file) {
    enum { CHUNK = 1 << 20 };
    ssize_t moved;
    fputs("Reading standard input to its end, for all runs.\n", stderr);
    while ((moved = splice(STDIN_FILENO, NULL, file, NULL, CHUNK, 0)) > 0)
        continue;
    return moved == 0 && lseek(file, 0, SEEK_SET) == 0;
}

bool ub_make_input_repeatable(GError **error) {
    struct stat status = {0};
    fstat(STDIN_FILENO, &status);
    if (S_ISREG(status.st_mode))
        return true;
    bool is_pipe = S_ISFIFO(status.st_mode);
    int file = is_pipe ? ub_open_nameless_file() : open("/dev/null", O_RDONLY);
    bool is_done = file >= 0 && (!is_pipe || copy_pipe(file)) && dup2(file, STDIN_FILENO) >= 0;
    if (!is_done)
        ub_fail(error, UB_ERROR_FAILED, "cannot keep standard input: %s", g_strerror(errno));
    if (file > STDIN_FILENO)
        close(file);
    return is_done;
}
