/* Decides which entry of the result each sample of a comparison belongs to, and adds up the
 * entries' times. A twin, its loop and all loops inside that are one entry. */
#ifndef UBOUND_LEDGER_H
#define UBOUND_LEDGER_H

#include "runner/compare/profile.h"

typedef struct UbLedger UbLedger;

/* Matches the twins in the patched side's images with the loops of the original side's. Fails with
 * UB_ERROR_INPUT if none fits. The arguments must outlive the ledger. */
UbLedger *ub_ledger_new(UbResult *result, UbCodeMap *const maps[UB_SIDE_COUNT], UbTwinIndex *twins,
                        GError **error);
void ub_ledger_free(UbLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbLedger, ub_ledger_free)

/* Adds a block to every entry, and an entry for each loop that has its first sample. */
void ub_ledger_add_round(UbLedger *ledger, const UbProfile *original, const UbProfile *patched);

#endif
