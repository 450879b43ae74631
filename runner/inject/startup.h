/* Changes to a process at UB_EVENT_LOADED, when none of its own code has run. They stay for good.
 */
#ifndef UBOUND_STARTUP_H
#define UBOUND_STARTUP_H

#include "runner/inject/space.h"
#include "runner/symbols/code_map.h"
#include "ubound/prefetch.h"

/* glibc, among those UbModule; or NULL. */
const UbModule *ub_find_c_library(const GArray *modules);

/* Maps pages within a jump's reach of the module: executable ones, and then writable ones. Returns
 * 0 where that, or changing the module, would not be safe. */
uint64_t ub_map_beside(UbTracer *tracer, pid_t pid, const UbModule *module, uint64_t code_bytes,
                       uint64_t data_bytes);

/* Writes the code at `place`, and a jump to `entry` over the module's `covered` bytes. */
bool ub_divert(pid_t pid, const UbModule *module, UbRange covered, const UbCode *code,
               uint64_t place, uint64_t entry);

bool ub_insert_prefetch(UbTracer *tracer, pid_t pid, const UbModule *module,
                        const UbPrefetch *prefetch);

/* Asks for huge pages for large static data, and for all large anonymous memory that glibc's mmap
 * will map. */
bool ub_advise_huge_pages(UbTracer *tracer, pid_t pid, const GArray *modules);

#endif
