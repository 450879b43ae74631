/* A build's private tree: a copy of the benchmark's directory, or else a folder with a link to each
 * entry of the suite's folder, where relative paths work and new files stay private. */
#ifndef UBOUND_SWEEP_TREE_H
#define UBOUND_SWEEP_TREE_H

#include "runner/sweep/plan.h"

/* Where its commands run, below the build's own folder. The caller frees it. */
char *ub_tree_path(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build);

bool ub_make_tree(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build,
                  GError **error);

/* Follows no link. */
void ub_remove_tree(const char *path);

#endif
