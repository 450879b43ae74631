/* The reports of `ubound diff`. The caller owns both. */
#ifndef UBOUND_REPORT_DIFFERENCE_H
#define UBOUND_REPORT_DIFFERENCE_H

#include <jansson.h>

#include "runner/judge/difference.h"

char *ub_difference_to_text(const UbDifference *difference);
json_t *ub_difference_to_json(const UbDifference *difference);

#endif
