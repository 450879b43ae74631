/* One run of a program from start to end, and where its time went. */
#ifndef UBOUND_PROFILE_H
#define UBOUND_PROFILE_H

#include "runner/account/blocks.h"
#include "runner/compare/distances.h"
#include "runner/compare/twins.h"

enum { UB_SAMPLED_LOOPS = 6 };

/* A sample outside the kernel is under a twin, in loops, or neither. */
typedef struct {
    const UbLinkedTwin *twin;
    const UbLinkedTwin *in_stubs_of;
    UbLoopPlace places[UB_SAMPLED_LOOPS]; /* of the innermost frames that are in a loop */
    double seconds;                       /* of CPU time that it stands for */
} UbSample;

typedef struct {
    GArray *samples; /* UbSample, in order */
    double cpu_seconds, kernel_seconds, wall_seconds;
    int threads;
    double counts[UB_COUNTER_COUNT];
    char *no_counters_reason;
} UbProfile;

/* Fails if the program crashes, exits with a status other than 0, or runs for more seconds than
 * the timeout, where that is not 0. The samples point into the map and the index.
 * They are noted in `distances`, unless that is NULL. */
UbProfile *ub_profile_run(const UbProgram *program, double timeout, UbCodeMap *map,
                          UbTwinIndex *twins, UbDistances *distances, GError **error);
void ub_profile_free(UbProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbProfile, ub_profile_free)

/* The time that a sample adds to, or NULL. */
typedef UbSampledTime *(*UbSampleOwner)(const UbSample *sample, void *context);

void ub_profile_tally(const UbProfile *profile, UbSampleOwner owner_of, void *context);

#endif
