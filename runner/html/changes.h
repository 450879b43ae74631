/* What a page opens with: the changes that have most to gain. */
#ifndef UBOUND_CHANGES_H
#define UBOUND_CHANGES_H

#include "ubound/result.h"

/* `shown` are the UbLoopResult that have details, by falling gain. A result without advice has the
 * places where locality can win most. */
void ub_append_changes(GString *out, const UbResult *result, const GPtrArray *shown);

#endif
