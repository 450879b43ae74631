/* What `ubound run` tells its user, on standard error and in the result file. */
#ifndef UBOUND_RUN_REPORT_H
#define UBOUND_RUN_REPORT_H

#include "runner/cli/run_options.h"

/* These write only to a terminal, and only while ubound is its foreground job. */
void ub_show_run_progress(double elapsed_seconds, int measured_loops);
void ub_clear_run_progress(void);

/* Judges and explains the result first. */
bool ub_report_run(UbResult *result, const UbRunOptions *options, const UbRunEnding *ending,
                   GError **error);

/* A launcher kills the other ranks when one dies, so each keeps its file up to date. The context is
 * the UbRunOptions. */
void ub_save_run_so_far(UbResult *result, const void *context);

#endif
