/* Counts the dirty frames of a database's buffer pool, in their order of use. The headers fit in
 * the caches, but each is on a page of its own. After: the pool has transparent huge pages. */
#include "harness.h"

enum { FRAMES = 32768, PASSES = 250 };

typedef struct Frame {
    struct Frame *next;
    bool is_dirty;
    _Alignas(64) char contents[4096];
} Frame;

KERNEL size_t count_dirty(const Frame *frame) {
    size_t count = 0;
    for (; frame; frame = frame->next)
        count += frame->is_dirty;
    return count;
}

int main(int argc, char **argv) {
    Frame *pool = (wants_after(argc, argv) ? zeros_in_huge_pages : zeros)(FRAMES * sizeof *pool);
    for (size_t i = 1; i < FRAMES; i++) {
        Frame *previous = &pool[random_bits() % i];
        pool[i].next = previous->next;
        pool[i].is_dirty = random_fraction() < 0.3;
        previous->next = &pool[i];
    }
    double start = now(), dirty = 0;
    for (int pass = 0; pass < PASSES; pass++)
        dirty += (double)count_dirty(pool);
    return report(now() - start, dirty);
}
