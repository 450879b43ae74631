/* Finds the loop that a twin stands for, in the original binary and in the patched one. */
#ifndef UBOUND_MATCH_H
#define UBOUND_MATCH_H

#include "runner/compare/twins.h"

/* The functions of all images that a code map has opened so far, by name. */
typedef struct UbDirectory UbDirectory;

UbDirectory *ub_directory_new(UbCodeMap *map);
void ub_directory_free(UbDirectory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbDirectory, ub_directory_free)

/* Fails with UB_ERROR_REFUSED, and a reason that names the function. */
bool ub_match_original(const UbDirectory *original, const UbLinkedTwin *twin, UbLoopPlace *place,
                       GError **error);

/* The loop that runs after the twin in the patched binary, or NULL if it cannot be told. */
const UbLoop *ub_match_beside(const UbDirectory *original, const UbDirectory *patched,
                              UbLoopPlace place);

#endif
