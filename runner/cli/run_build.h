/* Builds a program from assembly, C, C++ and Fortran sources, in a temporary folder. */
#ifndef UBOUND_RUN_BUILD_H
#define UBOUND_RUN_BUILD_H

#include "ubound/error.h"

typedef struct UbBuild UbBuild;

/* By its suffix. Object files and archives count, and go straight to the linker. */
bool ub_is_source(const char *path);

/* `sources` ends with NULL. `flags` is split into words as a shell would, with no expansion. The
 * compilers' messages go to standard error. The folder is removed even if ubound is killed. */
UbBuild *ub_build_new(const char *const sources[], const char *flags, GError **error);

/* Removes the folder. Accepts NULL. */
void ub_build_free(UbBuild *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbBuild, ub_build_free)

const char *ub_build_program(const UbBuild *build);

/* What the compilers say when they compile the sources again with that flag. The caller frees it.
 */
char *ub_build_remarks(const UbBuild *build, const char *flag);

#endif
