/* The address space of a process, as /proc lists it. */
#ifndef UBOUND_MAPPINGS_H
#define UBOUND_MAPPINGS_H

#include <sys/types.h>

#include "ubound/image.h"

enum { UB_PAGE = 4096 };

typedef struct {
    UbRange range;
    uint64_t offset;
    const char *name; /* interned; a path, one such as "[stack]", or "" */
    bool is_readable, is_writable, is_executable, is_shared;
    dev_t device;
    ino_t inode;
} UbMapping;

/* UbMapping, by address; empty if the thread has gone. The caller owns it. */
GArray *ub_read_mappings(pid_t tid);

/* The first mapping that ends above the address, or NULL. */
const UbMapping *ub_mapping_from(const GArray *mappings, uint64_t address);

/* NULL where nothing is mapped. */
const UbMapping *ub_mapping_at(const GArray *mappings, uint64_t address);

/* A mapping's name without the mark that the kernel adds to a removed file's. The caller frees it.
 */
char *ub_name_before_removal(const char *name);

/* The other may be NULL. */
bool ub_is_same_mapping(const UbMapping *one, const UbMapping *other);

#endif
