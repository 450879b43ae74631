/* Reports as web pages. Each is one file that needs no network, and reads without JavaScript. */
#ifndef UBOUND_HTML_H
#define UBOUND_HTML_H

#include "ubound/sweep.h"

/* Of a judged result. The caller frees it. */
char *ub_result_to_html(const UbResult *result);

/* `charts` holds UbSizeChart, and may be empty. The links to logs work from the sweep's folder. The
 * caller frees the page. */
char *ub_sweep_to_html(const UbSweep *sweep, const GPtrArray *charts);

#endif
