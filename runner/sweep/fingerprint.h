/* Notices what has changed since an earlier sweep.
 *
 * A fingerprint covers what is surely an input: commands, sources, their headers and a directory.
 * Any other file that a command names, such as the compiler or a data file, may as well be an
 * output. So each gets a mark before and after the job, and counts as an input if they agree. */
#ifndef UBOUND_SWEEP_FINGERPRINT_H
#define UBOUND_SWEEP_FINGERPRINT_H

#include <jansson.h>

#include "runner/sweep/plan.h"

/* Remembers each file's hash for as long as its size and times stay. */
typedef struct UbHasher UbHasher;
UbHasher *ub_hasher_new(void);
void ub_hasher_free(UbHasher *hasher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbHasher, ub_hasher_free)

/* Fills in those of all builds and runs. */
void ub_take_fingerprints(UbHasher *hasher, UbPlan *plan);

/* Lists of strings, which the caller owns. A run's include its build's. */
json_t *ub_build_marks(UbHasher *hasher, const UbSuite *suite, const UbPlannedBuild *build);
json_t *ub_run_marks(UbHasher *hasher, const UbSuite *suite, const UbPlannedRun *run);

/* Those that both lists have. */
json_t *ub_common_marks(const json_t *one, const json_t *other);
bool ub_has_marks(const json_t *marks, const json_t *wanted);

#endif
