/* Anchors for code that no loop's anchor serves. */
#ifndef UBOUND_SITES_H
#define UBOUND_SITES_H

#include "runner/run/live.h"
#include "runner/run/parts.h"

/* Adds some if much of the scope's code in the window runs without meeting one of its anchors. */
void ub_add_sites(UbLive *live, int scope, const UbParts *parts);

/* Retires those of other scopes that the window meets so often that their cost would pass for the
 * scope's misses. They date from before it was found. */
void ub_retire_crowded_sites(UbLive *live, int scope, const UbParts *parts);

#endif
