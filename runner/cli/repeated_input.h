/* Standard input, for a command that runs a program several times without its output. */
#ifndef UBOUND_REPEATED_INPUT_H
#define UBOUND_REPEATED_INPUT_H

#include "ubound/error.h"

/* Makes it a file that can be rewound: what a pipe holds is read first, and a terminal or the like
 * gives way to /dev/null. */
bool ub_make_input_repeatable(GError **error);

#endif
