/* A build's private tree: the copies that layout.h chooses. */
#ifndef UBOUND_SWEEP_TREE_H
#define UBOUND_SWEEP_TREE_H

#include "runner/sweep/layout.h"

/* Where its commands run, below the build's own folder. The caller frees it. */
char *ub_tree_path(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build);

/* Leaves no copies behind if it fails. */
bool ub_make_tree(const char *build_folder, const UbSuite *suite, const UbPlannedBuild *build,
                  const UbLayout *layout, GError **error);

/* Follows no link. */
void ub_remove_tree(const char *path);

#endif
