/* What `--why` adds to the report: a section for each hot loop. */
#ifndef UBOUND_WHY_TEXT_H
#define UBOUND_WHY_TEXT_H

#include "ubound/result.h"

/* Of an explained result. Ends with an empty line, or appends nothing if no loop has a section. */
void ub_append_diagnoses(GString *out, const UbResult *result);

#endif
