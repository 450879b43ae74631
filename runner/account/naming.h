#ifndef UBOUND_NAMING_H
#define UBOUND_NAMING_H

#include "runner/symbols/code_map.h"
#include "ubound/result.h"

/* Adds an entry with the loop's id, function and source line. */
UbLoopResult *ub_add_named_loop(UbResult *result, UbLoopPlace place);

#endif
