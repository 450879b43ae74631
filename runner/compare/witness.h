/* The text of a loop does not show what its values do, such as how far apart a store and a load
 * are, nor how far one run of it overlaps the next. So each loop is measured once more in the
 * running original, as `ubound run` does. */
#ifndef UBOUND_WITNESS_H
#define UBOUND_WITNESS_H

#include "runner/symbols/code_map.h"
#include "runner/trace/spawn.h"
#include "ubound/result.h"

typedef struct {
    UbProgram program;
    const char *const *source_map;
    double budget;      /* seconds. One run is always made. */
    GHashTable *places; /* the UbLoopPlace of each entry */
} UbWitnessSetup;

/* For a judged result, which it judges again. Fails only if ubound is interrupted. */
bool ub_check_in_running_program(const UbWitnessSetup *setup, UbResult *result, GError **error);

/* What a judged entry becomes, given what the running program has shown of it: an entry whose
 * `measured` may be NAN. */
void ub_weigh_witness(UbLoopResult *entry, const UbLoopResult *witness);

#endif
