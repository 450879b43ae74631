/* Anchors for code that no loop's anchor serves. */
#ifndef UBOUND_SITES_H
#define UBOUND_SITES_H

#include "runner/run/live.h"
#include "runner/run/parts.h"

/* Adds some if much of the scope's code in the window runs without meeting one of its anchors. */
void ub_add_sites(UbLive *live, int scope, const UbParts *parts);

#endif
