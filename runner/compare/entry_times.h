/* Decides which entry of the result each sample of a comparison belongs to, and adds up the
 * entries' times. A twin, its loop and all loops inside that are one entry. */
#ifndef UBOUND_ENTRY_TIMES_H
#define UBOUND_ENTRY_TIMES_H

#include "runner/compare/profile.h"

typedef struct UbEntryTimes UbEntryTimes;

/* Matches the twins in the patched side's images with the loops of the original side's. Fails with
 * UB_ERROR_INPUT if none fits. The arguments must outlive it. */
UbEntryTimes *ub_entry_times_new(UbResult *result, UbCodeMap *const maps[UB_SIDE_COUNT],
                                 UbTwinIndex *twins, GError **error);
void ub_entry_times_free(UbEntryTimes *times);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbEntryTimes, ub_entry_times_free)

/* Adds a block to every entry, and an entry for each loop that has its first sample. */
void ub_entry_times_add_round(UbEntryTimes *times, const UbProfile *original,
                              const UbProfile *patched);

/* The UbLoopPlace of each entry, in the original. Borrowed. */
GHashTable *ub_entry_places(const UbEntryTimes *times);

#endif
