/* A fit for people, for programs and for Extra-P. docs/fit.md describes all three. The caller owns
 * what these return. */
#ifndef UBOUND_FIT_SHOW_H
#define UBOUND_FIT_SHOW_H

#include <jansson.h>

#include "runner/fit/fit.h"

char *ub_fit_to_text(const UbFit *fit);
json_t *ub_fit_to_json(const UbFit *fit);

/* The measurements behind it, as JSON Lines, and how many of them those cannot hold. */
char *ub_fit_to_extra_p(const UbFit *fit, guint *left_out);

#endif
