#include "patcher/object/file_copy.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "patcher/object/memory_file.h"

enum { BLOCK = 8192, LARGEST_READ_AT_ONCE = 4 << 20, HUGE_PAGE = 2 << 20 };
enum { NANOSECONDS = 1000000000, COARSEST_FILE_SECONDS = 2, LONGEST_TICK_MS = 12 };

struct UbFileCopy {
    int descriptor;       /* -1 once all has been read */
    struct stat original; /* of the first file */
    struct stat status;   /* of the one that is read from */
    bool has_telling_time, is_outdated;
    uint8_t *bytes;
    uint64_t size, block_count;
    uint64_t *hashes; /* of each block as it was read; 0 if it was not */
    bool *is_present;
};

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec);
}

static bool has_same_write_time(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino &&
           one->st_size == other->st_size &&
           nanoseconds(one->st_mtim) == nanoseconds(other->st_mtim);
}

bool ub_is_same_file_version(const struct stat *one, const struct stat *other) {
    return has_same_write_time(one, other) &&
           nanoseconds(one->st_ctim) == nanoseconds(other->st_ctim);
}

bool ub_is_file_time_current(const struct stat *status) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); /* the clock that Linux stamps files with */
    int64_t age = nanoseconds(now) - nanoseconds(status->st_ctim);
    int64_t step = status->st_ctim.tv_nsec ? 1 : (int64_t)COARSEST_FILE_SECONDS * NANOSECONDS;
    return age < step && age > -(int64_t)LONGEST_TICK_MS * (NANOSECONDS / 1000);
}

/* Each step can be undone, so blocks that differ in one word never get the same sum. */
static uint64_t hash_block(const uint8_t *bytes) {
    enum { LANES = 4, SHIFT = 29 };
    static const uint64_t multiplier = 0x9e3779b97f4a7c15;
    uint64_t lanes[LANES] = {0}, hash = 0;
    for (size_t at = 0; at < BLOCK; at += sizeof lanes) {
        uint64_t words[LANES];
        memcpy(words, bytes + at, sizeof words);
        for (int i = 0; i < LANES; i++)
            lanes[i] = (lanes[i] ^ (lanes[i] >> SHIFT) ^ words[i]) * multiplier;
    }
    for (int i = 0; i < LANES; i++)
        hash = (hash ^ (hash >> SHIFT) ^ lanes[i]) * multiplier;
    return hash ? hash : 1;
}

static bool read_blocks(const UbFileCopy *copy, uint64_t first, uint64_t end, uint8_t *to) {
    uint64_t offset = first * BLOCK, size = MIN(end * BLOCK, copy->size) - offset;
    for (uint64_t done = 0; done < size;) {
        ssize_t count = pread(copy->descriptor, to + done, size - done, (off_t)(offset + done));
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += (uint64_t)MAX(count, 0);
    }
    return true;
}

/* 0 if it cannot be read. */
static uint64_t hash_of(const UbFileCopy *copy, uint64_t block) {
    uint8_t bytes[BLOCK] = {0};
    return read_blocks(copy, block, block + 1, bytes) ? hash_block(bytes) : 0;
}

static bool is_unwritten(UbFileCopy *copy) {
    struct stat now;
    if (fstat(copy->descriptor, &now) != 0 || !has_same_write_time(&now, &copy->status))
        return false;
    if (ub_is_same_file_version(&now, &copy->status))
        return true;
    /* A write time can be set back, as by cp -p, and the change time cannot. But that also moves
     * when the file is removed or renamed over, which leaves its content as it was. */
    if (now.st_nlink == copy->status.st_nlink)
        return false;
    for (uint64_t block = 0; block < copy->block_count; block++)
        if (copy->hashes[block] && copy->hashes[block] != hash_of(copy, block))
            return false;
    copy->status = now;
    return true;
}

static void prepare_pages(uint8_t *start, uint64_t size) {
    uint64_t skipped = -(uint64_t)start % HUGE_PAGE;
    if (size >= skipped + HUGE_PAGE)
        madvise(start + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

/* A write sets the file's times before it changes any byte, so the check comes last. */
static bool fill(UbFileCopy *copy, uint64_t first, uint64_t end) {
    uint8_t *start = copy->bytes + first * BLOCK;
    if (copy->is_outdated)
        return false;
    prepare_pages(start, (end - first) * BLOCK);
    if (!read_blocks(copy, first, end, start) || !is_unwritten(copy)) {
        madvise(start, (end - first) * BLOCK, MADV_DONTNEED);
        copy->is_outdated = true;
        return false;
    }
    for (uint64_t block = first; block < end; block++) {
        copy->hashes[block] = hash_block(copy->bytes + block * BLOCK);
        copy->is_present[block] = true;
    }
    return true;
}

bool ub_file_copy_read(UbFileCopy *copy, uint64_t offset, uint64_t size) {
    if (offset > copy->size || size > copy->size - offset)
        return false;
    uint64_t end = (offset + size + BLOCK - 1) / BLOCK;
    for (uint64_t first = offset / BLOCK; first < end;) {
        uint64_t next = first;
        while (next < end && !copy->is_present[next])
            next++;
        if (next > first && !fill(copy, first, next))
            return false;
        first = next + 1;
    }
    return true;
}

bool ub_file_copy_hash_all(UbFileCopy *copy) {
    for (uint64_t block = 0; block < copy->block_count; block++)
        if (!copy->hashes[block])
            copy->hashes[block] = hash_of(copy, block);
    copy->is_outdated = copy->descriptor >= 0 && !is_unwritten(copy);
    return !copy->is_outdated;
}

static bool read_at_once(UbFileCopy *copy) {
    bool is_read = ub_file_copy_read(copy, 0, copy->size);
    /* Where the time would not show a write, only a second reading can. */
    for (uint64_t block = 0; is_read && !copy->has_telling_time && block < copy->block_count;
         block++)
        is_read = copy->hashes[block] == hash_of(copy, block);
    close(copy->descriptor);
    copy->descriptor = -1;
    return is_read;
}

/* Once the clock has moved on from the file's time, every further write shows. */
static bool read_status(UbFileCopy *copy) {
    if (fstat(copy->descriptor, &copy->status) != 0)
        return false;
    bool is_sealed = ub_is_sealed(copy->descriptor);
    for (int i = 0; !is_sealed && i < LONGEST_TICK_MS && ub_is_file_time_current(&copy->status);
         i++)
        g_usleep(G_USEC_PER_SEC / 1000);
    copy->has_telling_time = is_sealed || !ub_is_file_time_current(&copy->status);
    copy->original = copy->status;
    copy->size = (uint64_t)copy->status.st_size;
    copy->block_count = MAX((copy->size + BLOCK - 1) / BLOCK, 1);
    return true;
}

static bool reserve(UbFileCopy *copy) {
    void *bytes = mmap(NULL, copy->block_count * BLOCK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    copy->bytes = bytes;
    /* One block must not cost a huge page. */
    madvise(bytes, copy->block_count * BLOCK, MADV_NOHUGEPAGE);
    copy->hashes = g_new0(uint64_t, copy->block_count);
    copy->is_present = g_new0(bool, copy->block_count);
    return true;
}

UbFileCopy *ub_file_copy_new(int descriptor, const char *name, GError **error) {
    UbFileCopy *copy = g_new0(UbFileCopy, 1);
    copy->descriptor = descriptor;
    if (!read_status(copy) || !reserve(copy))
        ub_fail(error, UB_ERROR_INPUT, "%s: %s", name, g_strerror(errno));
    else if (copy->size > LARGEST_READ_AT_ONCE && copy->has_telling_time
                 ? ub_file_copy_read(copy, 0, BLOCK)
                 : read_at_once(copy))
        return copy;
    else
        ub_fail(error, UB_ERROR_INPUT, "%s changed while it was being read", name);
    ub_file_copy_free(copy);
    return NULL;
}

void ub_file_copy_free(UbFileCopy *copy) {
    if (!copy)
        return;
    if (copy->descriptor >= 0)
        close(copy->descriptor);
    if (copy->bytes)
        munmap(copy->bytes, copy->block_count * BLOCK);
    g_free(copy->hashes);
    g_free(copy->is_present);
    g_free(copy);
}

uint8_t *ub_file_copy_bytes(const UbFileCopy *copy) {
    return copy->bytes;
}

const struct stat *ub_file_copy_status(const UbFileCopy *copy) {
    return &copy->original;
}

bool ub_file_copy_is_outdated(const UbFileCopy *copy) {
    return copy->is_outdated;
}

bool ub_file_copy_is_of(const UbFileCopy *copy, const struct stat *status) {
    return copy->has_telling_time && !copy->is_outdated &&
           ub_is_same_file_version(&copy->status, status);
}

static bool agree(UbFileCopy *copy, UbFileCopy *other, bool in_read_blocks) {
    for (uint64_t block = 0; block < copy->block_count; block++) {
        if ((copy->hashes[block] != 0) != in_read_blocks)
            continue;
        uint64_t own = in_read_blocks ? copy->hashes[block] : hash_of(copy, block);
        if (own != (other->hashes[block] ? other->hashes[block] : hash_of(other, block)))
            return false;
    }
    return other->descriptor < 0 || is_unwritten(other);
}

bool ub_file_copy_merge(UbFileCopy *copy, UbFileCopy *other, bool is_thorough) {
    if (copy->size != other->size || !agree(copy, other, true))
        return false;
    bool is_partial = copy->descriptor >= 0;
    if (is_partial && is_thorough && !copy->is_outdated && is_unwritten(copy) &&
        !agree(copy, other, false))
        return false;
    if (is_partial && other->descriptor < 0)
        return true;
    if (is_partial) {
        close(copy->descriptor);
        copy->descriptor = other->descriptor;
        other->descriptor = -1;
        other->is_outdated = true;
    }
    copy->status = other->status;
    copy->has_telling_time = other->has_telling_time;
    copy->is_outdated = false;
    return true;
}
