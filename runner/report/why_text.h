/* What `--why` adds to the report: a section for each hot loop. */
#ifndef UBOUND_WHY_TEXT_H
#define UBOUND_WHY_TEXT_H

#include "ubound/result.h"

/* Of an explained result. Ends with an empty line, or appends nothing if no loop has a section. */
void ub_append_diagnoses(GString *out, const UbResult *result);

/* In a few words each; NULL for UB_LIMIT_UNKNOWN. */
extern const char *const ub_limit_meanings[UB_LIMIT_COUNT];

/* Such as "1.5 MiB", and "?" for NAN. The caller frees it. */
char *ub_format_bytes(double bytes);

#endif
