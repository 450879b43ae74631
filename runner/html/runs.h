/* The table of a sweep's runs and their loops. */
#ifndef UBOUND_HTML_RUNS_H
#define UBOUND_HTML_RUNS_H

#include "ubound/sweep.h"

/* Those of a run's loops that a sweep's page shows; none if it failed. They are borrowed. */
GPtrArray *ub_shown_loops(const UbSweepRun *run);

/* Such as "opt=-O2, n=500"; "" without axes. The caller frees it. */
char *ub_format_run_setting(const UbSweep *sweep, const UbSweepRun *run);

/* `anchors` gives, for a UbLoopResult, the id of the element that shows its code. */
void ub_append_run_section(GString *out, const UbSweep *sweep, GHashTable *anchors);

#endif
