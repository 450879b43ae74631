/* Long calls that never sleep, but that the kernel cuts short when a signal is pending. Each is
 * repeated, so that a sample or a signal is likely to fall inside one. */
#include "blocking.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#define REPEAT_SECONDS 0.04

static long call_pread(Trial *trial, int fd, size_t size) {
    return or_errno(pread(fd, trial->buffer, size, 0));
}

static long call_getrandom(Trial *trial, int fd, size_t size) {
    (void)fd;
    return or_errno(getrandom(trial->buffer, size, 0));
}

static long call_copy_file_range(Trial *trial, int fd, size_t size) {
    off64_t offset = 0;
    return or_errno(copy_file_range(trial->source, &offset, fd, NULL, size, 0));
}

static long call_sendfile(Trial *trial, int fd, size_t size) {
    off_t offset = 0;
    return or_errno(sendfile(fd, trial->source, &offset, size));
}

static bool is_repeating(const Trial *trial) {
    return now() < trial->began + REPEAT_SECONDS;
}

static void read_device(Trial *trial, const char *path, bool gives_zeros) {
    const uint64_t unwritten = UINT64_MAX, *words = (const uint64_t *)trial->buffer;
    size_t count = pick(trial, DATA_BYTES / 2, DATA_BYTES - KB) / sizeof *words;
    size_t size = count * sizeof *words;
    int fd = (int)MUST(open(path, O_RDONLY));
    begin_call(trial);
    do {
        memset(trial->buffer, 0xff, size + sizeof *words);
        expect_result(trial, trial->kind->call(trial, fd, size), (long)size);
        size_t good = 0;
        while (good < count && words[good] != unwritten && (words[good] == 0) == gives_zeros)
            good++;
        expect(trial, good == count, "word %zu of %zu is wrong", good, count);
        expect(trial, words[count] == unwritten, "it wrote past the end");
    } while (is_repeating(trial));
    end_call(trial);
    close(fd);
}

static void run_zero(Trial *trial) {
    read_device(trial, "/dev/zero", true);
}

static void run_random(Trial *trial) {
    read_device(trial, "/dev/urandom", false);
}

static void run_copy(Trial *trial) {
    size_t size = pick(trial, DATA_BYTES / 2, DATA_BYTES);
    begin_call(trial);
    do {
        int copy = (int)MUST(memfd_create("copy", 0));
        expect_result(trial, trial->kind->call(trial, copy, size), (long)size);
        expect_result(trial, lseek(copy, 0, SEEK_CUR), (long)size);
        expect_result(trial, call_pread(trial, copy, DATA_BYTES), (long)size);
        expect_data(trial, 0, size);
        close(copy);
    } while (is_repeating(trial));
    end_call(trial);
}

/* Lists /proc/self/fd, a long folder that leaves nothing behind after a failure. */
static void run_getdents(Trial *trial) {
    enum { FIRST = 200, COUNT = 700 };
    int folder = (int)MUST(open("/proc/self/fd", O_RDONLY | O_DIRECTORY));
    for (int i = 0; i < COUNT; i++)
        MUST(dup2(folder, FIRST + i));
    begin_call(trial);
    do {
        MUST(lseek(folder, 0, SEEK_SET));
        long size = MUST(getdents64(folder, trial->buffer, MB)), listed = 0;
        for (long offset = 0; offset < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(trial->buffer + offset);
            listed += listed < COUNT && strtol(entry->d_name, NULL, 10) == FIRST + listed;
            offset += entry->d_reclen;
        }
        expect_result(trial, listed, COUNT);
        expect_result(trial, or_errno(getdents64(folder, trial->buffer, MB)), 0);
    } while (is_repeating(trial));
    end_call(trial);
    for (int i = 0; i < COUNT; i++)
        close(FIRST + i);
    close(folder);
}

const Case file_cases[] = {
    {"read-zero", .run = run_zero, .call = call_read},
    {"readv-zero", .run = run_zero, .call = call_readv},
    {"pread-zero", .run = run_zero, .call = call_pread},
    {"read-urandom", .run = run_random, .call = call_read},
    {"readv-urandom", .run = run_random, .call = call_readv},
    {"pread-urandom", .run = run_random, .call = call_pread},
    {"getrandom", .run = run_random, .call = call_getrandom},
    {"copy_file_range", .run = run_copy, .call = call_copy_file_range},
    {"sendfile-file", .run = run_copy, .call = call_sendfile},
    {"getdents64", .run = run_getdents},
    {0},
};
