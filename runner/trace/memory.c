#include "runner/trace/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runner/trace/mappings.h"
#include "ubound/target.h"

static size_t read_from_file(pid_t tid, uint64_t address, void *bytes, size_t size) {
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t count = pread(file, bytes, size, (off_t)address);
    close(file);
    return (size_t)MAX(count, 0);
}

/* The call is the faster way, but containers may forbid it. It promises only whole parts. */
size_t ub_peek_some(pid_t tid, uint64_t address, void *bytes, size_t size) {
    enum { PARTS = 16 };
    struct iovec local = {bytes, size}, remote[PARTS];
    size_t count = 0;
    for (uint64_t next = address, left = size; left > 0; left -= remote[count++].iov_len) {
        uint64_t length = count + 1 < PARTS ? MIN(left, UB_PAGE - next % UB_PAGE) : left;
        remote[count] = (struct iovec){GSIZE_TO_POINTER(next), length};
        next += length;
    }
    ssize_t done = process_vm_readv(tid, &local, 1, remote, count, 0);
    return done < 0 && (errno == EPERM || errno == ENOSYS || errno == EACCES)
               ? read_from_file(tid, address, bytes, size)
               : (size_t)MAX(done, 0);
}

bool ub_peek(pid_t tid, uint64_t address, void *bytes, size_t size) {
    return ub_peek_some(tid, address, bytes, size) == size;
}

/* Of a word that holds those bytes, and touches no cache line or page that they do not. */
static uint64_t start_of_word(uint64_t address, size_t size) {
    uint64_t end_of_line = ((address + size - 1) | (uint64_t)(ub_target->line_size - 1)) + 1;
    return MIN(address, end_of_line - sizeof(uint64_t));
}

bool ub_poke(pid_t tid, uint64_t address, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        uint64_t word = 0;
        size_t part = MIN(sizeof word, size - done);
        uint64_t start = start_of_word(address + done, part);
        if (part < sizeof word && !ub_peek(tid, start, &word, sizeof word))
            return false;
        memcpy((uint8_t *)&word + (address + done - start), (const uint8_t *)bytes + done, part);
        if (ptrace(PTRACE_POKEDATA, tid, start, word) != 0)
            return false;
        done += part;
    }
    return true;
}

bool ub_replace_bytes(pid_t tid, uint64_t address, const void *expected, const void *bytes,
                      size_t size) {
    g_autofree void *found = g_malloc(size);
    return ub_peek(tid, address, found, size) && memcmp(found, expected, size) == 0 &&
           ub_poke(tid, address, bytes, size);
}
