/* Anchors for code that no loop's anchor serves. */
#ifndef UBOUND_SITES_H
#define UBOUND_SITES_H

#include "runner/run/live.h"
#include "runner/run/parts.h"

/* For a scope that needs sites, adds some if much of its code in the window runs without meeting
 * one of its anchors. Retires those of other scopes that the window meets so often that their cost
 * would pass for this scope's misses; they date from before it was found. */
void ub_revise_sites(UbLive *live, int scope, const UbParts *parts, bool needs_sites);

#endif
