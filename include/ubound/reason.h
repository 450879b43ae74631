/* Why an entry of a result has no verdict. docs/report.md explains each. */
#ifndef UBOUND_REASON_H
#define UBOUND_REASON_H

#include <glib.h>
#include <stdbool.h>

typedef enum {
    UB_REASON_NONE,

    /* From measuring a running program. */
    UB_REASON_TOO_LITTLE_TIME,
    UB_REASON_POOLED,
    UB_REASON_NOT_SELECTED,
    UB_REASON_ENDED_SOON,
    UB_REASON_SYSTEM_CALLS,
    UB_REASON_GENERATED_CODE,
    UB_REASON_UNCOPYABLE,
    UB_REASON_SPINS,
    UB_REASON_NO_COUNTING_PLACE,
    UB_REASON_COPY_FAULTS,
    UB_REASON_COPY_ENDLESS,
    UB_REASON_COPY_DIVERGES,
    UB_REASON_TOO_MUCH_DATA,
    UB_REASON_TOO_BRIEF,
    UB_REASON_RSEQ,
    UB_REASON_USES_GS,
    UB_REASON_OWN_FILTER,
    UB_REASON_CHANGED_CODE,
    UB_REASON_NO_ROOM,
    UB_REASON_NO_SANDBOX,
    UB_REASON_UNDECODED,
    UB_REASON_UNCONFIRMED,
    UB_REASON_MAY_DEPEND,
    UB_REASON_NO_TWIN, /* the detail is the patcher's refusal */
    UB_REASON_TOO_FEW_SAMPLES,
    UB_REASON_MIXED_CALLS,

    /* From comparing two binaries. */
    UB_REASON_NOT_PATCHED,
    UB_REASON_TWIN_MISMATCH,       /* the detail says why no loop fits the twin */
    UB_REASON_VARIANT_IS_NO_BOUND, /* the detail names it, and gives its time */

    /* From the verdict rules. ub_judge replaces these, and knows them by the first and the last. */
    UB_REASON_NOT_MEASURED,
    UB_REASON_SIGNALS,
    UB_REASON_TOO_NOISY,
    UB_REASON_UNFAITHFUL_TWIN,
    UB_REASON_UNFAITHFUL_SCOUT,
    UB_REASON_PARTIAL_BOUND,
    UB_REASON_SHARED_ACCESS,

    /* From a stored result. */
    UB_REASON_OTHER, /* the detail is a sentence that is in no table */
    UB_REASON_COUNT
} UbReason;

/* NULL for UB_REASON_NONE. */
const char *ub_reason_text(UbReason reason);

/* What the user reads and a result file holds. The detail may be NULL. The caller owns the result,
 * which is NULL for UB_REASON_NONE. */
char *ub_reason_sentence(UbReason reason, const char *detail);

/* The reverse, which loses nothing. The detail points into the sentence, or is NULL. */
UbReason ub_parse_reason(const char *sentence, const char **detail);

/* An error's code is a UbReason, and its message that reason's text. */
#define UB_REASON_ERROR (ub_reason_error_quark())
GQuark ub_reason_error_quark(void);

/* Sets such an error and returns false. */
bool ub_refuse(GError **error, UbReason reason);

#endif
