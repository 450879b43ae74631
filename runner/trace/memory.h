/* The memory of a traced thread. */
#ifndef UBOUND_TRACE_MEMORY_H
#define UBOUND_TRACE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The thread may be running. */
bool ub_peek(pid_t tid, uint64_t address, void *bytes, size_t size);

/* The same, up to the first page that cannot be read. Returns how many bytes that are. */
size_t ub_peek_some(pid_t tid, uint64_t address, void *bytes, size_t size);

/* The thread must be stopped. This writes to code too, which some systems forbid by other ways.
 * Up to 8 bytes in one page are written whole or not at all, even if ubound is killed. */
bool ub_poke(pid_t tid, uint64_t address, const void *bytes, size_t size);

/* The same, but only over the bytes that the caller expects there. */
bool ub_replace_bytes(pid_t tid, uint64_t address, const void *expected, const void *bytes,
                      size_t size);

#endif
