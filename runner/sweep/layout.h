/* What a build without a `directory` takes into its tree from the suite's folder. Copies keep the
 * user's files safe, but cost time and room in every build, so they have a budget. What the
 * commands name comes first, then the rest from the top down. Links stand in for the remainder. */
#ifndef UBOUND_SWEEP_LAYOUT_H
#define UBOUND_SWEEP_LAYOUT_H

#include <sys/stat.h>

#include "runner/sweep/plan.h"

typedef struct {
    char *path; /* of the original */
    struct stat status;
    bool is_linked;
} UbLayoutEntry;

/* A list of UbLayoutEntry that owns them, with each folder before what it holds. The first is the
 * highest folder that the commands reach with ../. Writes nothing. */
GPtrArray *ub_lay_out(const UbSuite *suite, const UbPlannedBuild *build);

/* Changes when a tree made earlier is out of date or out of place. The caller frees it. */
char *ub_hash_layout(const UbSuite *suite, const UbPlannedBuild *build);

/* The end of the suite folder's path that ../ can leave, with its first slash. */
const char *ub_reached_part(const UbSuite *suite, const UbPlannedBuild *build);

#endif
