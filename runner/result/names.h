/* The words for the values of a result's enumerations, as in the result file. A value that stands
 * for "none" or "not known" has NULL, except among the verdicts. */
#ifndef UBOUND_NAMES_H
#define UBOUND_NAMES_H

#include "ubound/result.h"

extern const char *const ub_kind_names[UB_ENTRY_KIND_COUNT];
extern const char *const ub_outcome_names[UB_OUTCOME_COUNT];
extern const char *const ub_verdict_names[UB_VERDICT_COUNT];
extern const char *const ub_method_names[UB_METHOD_COUNT];
extern const char *const ub_limit_names[UB_LIMIT_COUNT];
extern const char *const ub_pattern_names[UB_PATTERN_COUNT];
extern const char *const ub_cause_names[UB_CAUSE_COUNT];
extern const char *const ub_sharing_names[UB_SHARING_COUNT];
extern const char *const ub_allocator_names[UB_ALLOCATOR_COUNT];

/* NULL where the array's addresses are not known. */
const char *ub_cause_name(const UbArrayResult *array);

/* Never NULL. */
const char *ub_array_label(const UbArrayResult *array);

#endif
