/* The ways from a process's mapping to its file, wherever that is by now. */
#ifndef UBOUND_MAPPED_FILE_H
#define UBOUND_MAPPED_FILE_H

#include "patcher/object/loaded_elf.h"
#include "runner/trace/mappings.h"

/* The caller frees each of these texts, which is NULL where there is none. */

/* What the kernel calls the file now. */
char *ub_mapped_file_name(pid_t tid, const UbMapping *mapping);

/* A path that is likely to open it. */
char *ub_find_mapped_file(pid_t tid, const UbMapping *mapping, struct stat *status);

/* The path to the process's root, if it may see other files than ubound does. */
char *ub_foreign_root(pid_t tid);

/* Finds the loaded file in whose code the mapping lies, whatever backs that now. `all` are the
 * process's mappings. */
bool ub_find_loaded_elf(pid_t tid, const GArray *all, const UbMapping *mapping, UbLoadedElf *elf);

#endif
