/* A sweep's axes as numbers, and its runs in groups that differ only in some of them. */
#ifndef UBOUND_FIT_AXES_H
#define UBOUND_FIT_AXES_H

#include "ubound/sweep.h"

/* NAN for NULL, and for anything but a finite number. */
double ub_axis_number(const char *value);

/* Whether the runs all have a number on the axis, and not all the same one. */
bool ub_axis_varies(const GPtrArray *runs, guint axis);

/* Arrays of borrowed runs, in the order of their first: one for each benchmark and setting of the
 * axes that are not among `variables` (guint). With NULL, one for each benchmark. */
GPtrArray *ub_group_runs(const GPtrArray *runs, const GArray *variables);

bool ub_is_variable(const GArray *variables, guint axis);

/* Such as "opt=-O2, p=2", of the axes that are not variables. The caller frees it. */
char *ub_describe_setting(const UbSweep *sweep, const UbSweepRun *run, const GArray *variables);

#endif
