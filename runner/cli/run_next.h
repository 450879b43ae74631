/* The command to try after a run without --why. */
#ifndef UBOUND_RUN_NEXT_H
#define UBOUND_RUN_NEXT_H

#include "runner/cli/run_options.h"

/* For a shell, on one line. NULL if no loop that matters has a verdict. The caller frees it. */
char *ub_suggest_next_run(const UbResult *result, const UbRunOptions *options);

#endif
