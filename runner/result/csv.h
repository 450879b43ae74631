/* Results as RFC 4180 text: a row for each loop, and one for a run that has none. */
#ifndef UBOUND_CSV_H
#define UBOUND_CSV_H

#include "ubound/sweep.h"

/* The caller frees these. */
char *ub_result_to_csv(const UbResult *result);
char *ub_sweep_to_csv(const UbSweep *sweep);

/* The parts of the latter, for writing rows as they come. */
void ub_append_csv_head(GString *out, const UbSweep *sweep);
void ub_append_csv_run(GString *out, const UbSweepRun *run);

/* Whether a sweep's table has such a column whatever its axes are. */
bool ub_is_csv_column(const char *name);

#endif
