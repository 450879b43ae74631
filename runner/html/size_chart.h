/* Headroom against size. */
#ifndef UBOUND_HTML_SIZE_CHART_H
#define UBOUND_HTML_SIZE_CHART_H

#include "ubound/size_chart.h"

/* `charts` holds UbSizeChart; with none, the section says what it would take. */
void ub_append_size_section(GString *out, const GPtrArray *charts);

#endif
