/* Headroom against size, for a sweep's page. */
#ifndef UBOUND_FIT_CHARTS_H
#define UBOUND_FIT_CHARTS_H

#include "ubound/size_chart.h"
#include "ubound/sweep.h"

/* UbSizeChart, which the array owns: one for each hot loop, numeric axis and setting of the other
 * axes that has a headroom at two sizes or more. */
GPtrArray *ub_size_charts(const UbSweep *sweep);

#endif
