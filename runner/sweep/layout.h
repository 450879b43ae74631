/* Which of the user's files a build gets copies of. Each copy lies at its original's absolute path
 * below a private root, so that neither ../ nor a link leads to an original.
 *
 * What the suite names is copied whole. A program may also open files that nothing names, so the
 * rest of the folder follows from the top down, within a budget. What exceeds that is left out. */
#ifndef UBOUND_SWEEP_LAYOUT_H
#define UBOUND_SWEEP_LAYOUT_H

#include <sys/stat.h>

#include "runner/sweep/plan.h"

typedef enum {
    UB_LEFT_OUT,
    UB_COPIED,
    UB_LINKED /* it stores nothing: a device, a pipe, a socket, /proc or /sys */
} UbPlacement;

typedef struct {
    char *path;   /* of the original, with no link on the way */
    char *target; /* of a link, likewise; else NULL */
    struct stat status;
    UbPlacement placement;
} UbLayoutEntry;

typedef struct {
    GPtrArray *entries; /* UbLayoutEntry, with each folder before what it holds */
    char *top;          /* the highest folder that the commands reach with ../ */
    char *left_out;     /* the first file or folder that is missing from the copy, or NULL */
    GError *excess;     /* set if what the suite names is too large to copy */
} UbLayout;

/* Writes nothing. The caller owns the result. */
UbLayout *ub_lay_out(const UbSuite *suite, const UbPlannedBuild *build);
void ub_layout_free(UbLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbLayout, ub_layout_free)

/* Changes when a tree made earlier is out of date or out of place. The caller frees it. */
char *ub_hash_layout(const UbSuite *suite, const UbLayout *layout);

/* The folder in whose copy the commands run. Borrowed. */
const char *ub_origin_of(const UbSuite *suite, const UbBenchmark *benchmark);

#endif
