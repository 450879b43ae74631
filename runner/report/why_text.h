/* What `--why` adds to the report: a section for each hot loop. */
#ifndef UBOUND_WHY_TEXT_H
#define UBOUND_WHY_TEXT_H

#include "ubound/result.h"

/* Of an explained result. Ends with an empty line, or appends nothing if no loop has a section. */
void ub_append_diagnoses(GString *out, const UbResult *result);

/* The start of the whole program's advice, likewise. */
enum { UB_FIRST_CHANGES = 3 };
void ub_append_first_changes(GString *out, const UbResult *result);

/* Where the array was allocated; and why a loop is scalar, unless its advice says that. NULL if
 * there is nothing to say. The caller frees them. */
char *ub_describe_origin(const UbArrayResult *array);
char *ub_describe_scalar(const UbLoopResult *loop);

/* In a few words each; NULL for UB_LIMIT_UNKNOWN. */
extern const char *const ub_limit_meanings[UB_LIMIT_COUNT];

/* Such as "1.5 MiB", and "?" for NAN. The caller frees it. */
char *ub_format_bytes(double bytes);

#endif
