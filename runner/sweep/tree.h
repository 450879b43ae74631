/* A build's private tree: a copy of the benchmark's directory, or else of the suite's folder, as
 * layout.h limits it. */
#ifndef UBOUND_SWEEP_TREE_H
#define UBOUND_SWEEP_TREE_H

#include "runner/sweep/plan.h"

/* Where its commands run, below the build's own folder. The caller frees it. */
char *ub_tree_path(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build);

/* Sets *linked to the first original that got a link for want of room, if any. The caller frees it.
 */
bool ub_make_tree(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build,
                  char **linked, GError **error);

/* Follows no link. */
void ub_remove_tree(const char *path);

#endif
