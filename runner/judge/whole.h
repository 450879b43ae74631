/* The whole program's headroom, from its entries and the account of its time. */
#ifndef UBOUND_WHOLE_H
#define UBOUND_WHOLE_H

#include "ubound/result.h"

/* NAN if nothing was judged. */
UbInterval ub_whole_headroom(const UbResult *result);

/* The figure of results that were stored without an interval: only judged time shrinks. */
double ub_headroom_of_judged_time(const UbResult *result);

#endif
