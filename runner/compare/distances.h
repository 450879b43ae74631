/* Where no replay can check a twin, the registers at the samples show whether a load meets what
 * was stored shortly before: a dependence that the text hides, and that the twin has cut. */
#ifndef UBOUND_DISTANCES_H
#define UBOUND_DISTANCES_H

#include "runner/account/blocks.h"
#include "runner/symbols/code_map.h"

typedef struct UbDistances UbDistances;

UbDistances *ub_distances_new(void);
void ub_distances_free(UbDistances *distances);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbDistances, ub_distances_free)

/* For a sample in that loop, with the value of each general register; NULL if it fell in a callee.
 * The function must outlive the distances. */
void ub_note_distances(UbDistances *distances, UbLoopPlace place, const uint64_t *registers);

/* Whether nearly all samples in the loop, and in those inside it, rule such a dependence out. */
bool ub_are_distances_far(const UbDistances *distances, UbLoopPlace place);

#endif
