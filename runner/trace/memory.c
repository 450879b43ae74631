#include "runner/trace/memory.h"

#include <glib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "ubound/target.h"

bool ub_peek(pid_t tid, uint64_t address, void *bytes, size_t size) {
    struct iovec local = {bytes, size}, remote = {GSIZE_TO_POINTER(address), size};
    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* Of a word that holds those bytes, and touches no cache line or page that they do not. */
static uint64_t start_of_word(uint64_t address, size_t size) {
    uint64_t end_of_line = ((address + size - 1) | (uint64_t)(ub_target.line_size - 1)) + 1;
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
