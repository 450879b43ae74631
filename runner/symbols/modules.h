/* Which image lies behind each executable mapping of one process.
 *
 * No event announces that a library has taken another's place, and it may have the same address,
 * path and inode. So a module is checked again whenever the process may have run. */
#ifndef UBOUND_MODULES_H
#define UBOUND_MODULES_H

#include "runner/trace/mappings.h"

typedef struct {
    UbMapping mapping;
    UbImage *image; /* NULL for generated code, the vDSO, or a file that cannot be read */
    uint64_t bias;  /* from the image's addresses to the process's */
} UbModule;

typedef struct UbModules UbModules;

/* The store is that of image_store.h, and the map that of UbSurroundings. Both must outlive the
 * result. */
UbModules *ub_modules_new(GPtrArray *store, const char *const *source_map);
void ub_modules_free(UbModules *modules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbModules, ub_modules_free)

/* Comes before a series of lookups, in which each module is checked once. `tid` is a living thread
 * of the process. */
void ub_modules_begin(UbModules *modules, pid_t tid);

/* NULL where no code is mapped. Valid until the next lookup. */
const UbModule *ub_module_at(UbModules *modules, uint64_t pc);

/* Adds the image of every module to the store. Returns the UbModule that have one; the caller owns
 * the array. */
GArray *ub_modules_open_all(UbModules *modules);

#endif
