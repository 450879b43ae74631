/* Looks up frames of a database's buffer pool, and counts the dirty ones. The headers fit in the
 * caches, but each is on a page of its own. After: the pool has transparent huge pages. */
#include "harness.h"

enum { FRAMES = 32768, REQUESTS = 100000, PASSES = 1800 };

typedef struct {
    bool is_dirty;
    _Alignas(64) char contents[4096];
} Frame;

KERNEL size_t count_dirty(size_t n, const Frame *pool, const uint32_t *requests) {
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        count += pool[requests[i]].is_dirty;
    return count;
}

int main(int argc, char **argv) {
    Frame *pool = (wants_after(argc, argv) ? zeros_in_huge_pages : zeros)(FRAMES * sizeof *pool);
    uint32_t *requests = zeros(REQUESTS * sizeof *requests);
    for (size_t i = 0; i < FRAMES; i++)
        pool[i].is_dirty = random_fraction() < 0.3;
    for (size_t i = 0; i < REQUESTS; i++)
        requests[i] = random_bits() % FRAMES;
    double start = now(), dirty = 0;
    for (int pass = 0; pass < PASSES; pass++)
        dirty += (double)count_dirty(REQUESTS, pool, requests);
    return report(now() - start, dirty);
}
