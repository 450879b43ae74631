/* Times a window without misses, for its scope, and sees to it that the scope has anchors. */
#ifndef UBOUND_PRICING_H
#define UBOUND_PRICING_H

#include "runner/run/window.h"

/* Fills in the price and the parts, or the failure. `logged` has its sample and scope. */
void ub_price_window(UbLive *live, const UbOpenWindow *window, UbWindow *logged);

#endif
