/* For tables of the answers that LLVM has recently given, since it is slow and a program has few
 * different instructions. Each thread has its own tables, and a new answer replaces an old one. */
#ifndef PATCHER_RECENT_H
#define PATCHER_RECENT_H

#include <stddef.h>
#include <stdint.h>

/* Zeroed, and freed when the calling thread ends. */
void *ub_new_thread_table(size_t size);

static inline uint64_t ub_add_to_hash(uint64_t hash, uint64_t word) {
    return ((hash ^ hash >> 32) + word) * 0x9e3779b97f4a7c15;
}

/* In a table of 2^bits entries. */
static inline size_t ub_entry_of_hash(uint64_t hash, int bits) {
    return hash >> (64 - bits);
}

#endif
