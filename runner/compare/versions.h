/* The experiment behind `ubound diff --run`: two commands, measured in turn. */
#ifndef UBOUND_VERSIONS_H
#define UBOUND_VERSIONS_H

#include "runner/judge/pairing.h"
#include "ubound/error.h"

/* Gives judged results whose repeats are pairs. The caller owns them. Fails if a run does. */
bool ub_run_versions(char **const commands[UB_VERSION_COUNT], double budget,
                     void (*show_progress)(const char *line), UbResult *results[UB_VERSION_COUNT],
                     GError **error);

#endif
