/* Tells whether an output is, under any name, a file that the command was given. */
#ifndef UBOUND_INPUTS_H
#define UBOUND_INPUTS_H

#include "ubound/error.h"

/* Each list ends with NULL, or is NULL. */
typedef struct {
    const char *const *paths;
    const char *const *words; /* of a program's command, which may hold a path anywhere */
} UbInputs;

/* The open descriptors count as inputs too. Fails with UB_ERROR_INPUT. */
bool ub_check_not_input(const char *output, const UbInputs *inputs, GError **error);

/* Neither needs to exist. A device such as /dev/null may take any number of outputs. */
bool ub_are_same_output(const char *one, const char *other);

#endif
