#include "ubound/reason.h"

/* Scripts match these texts, so a released one keeps its words. */
static const struct {
    const char *text;
    bool detail_stands_alone; /* otherwise it follows the text */
} reasons[UB_REASON_COUNT] = {
    [UB_REASON_TOO_LITTLE_TIME] = {"has too little time to be measured"},
    [UB_REASON_POOLED] = {"has its own time among the small loops"},
    [UB_REASON_NOT_SELECTED] = {"was not selected"},
    [UB_REASON_ENDED_SOON] = {"ended soon after its measurement began"},
    [UB_REASON_SYSTEM_CALLS] = {"makes system calls"},
    [UB_REASON_GENERATED_CODE] = {"runs code that comes from no file"},
    [UB_REASON_UNCOPYABLE] = {"touches memory that cannot be copied"},
    [UB_REASON_SPINS] = {"waits for another thread"},
    [UB_REASON_NO_COUNTING_PLACE] = {"has no place where its iterations can be counted safely"},
    [UB_REASON_COPY_FAULTS] = {"its copy faults"},
    [UB_REASON_COPY_ENDLESS] = {"its copy does not end"},
    [UB_REASON_COPY_DIVERGES] = {"its copy takes another path than the one recorded"},
    [UB_REASON_TOO_MUCH_DATA] =
        {"touches more in one iteration than the L1 cache or the TLB holds"},
    [UB_REASON_TOO_BRIEF] = {"runs too briefly, between other work, to be timed"},
    [UB_REASON_RSEQ] = {"lies in a file with restartable sequences, which a hook could break"},
    [UB_REASON_USES_GS] = {"its program uses the %gs register"},
    [UB_REASON_OWN_FILTER] = {"its program filters its own system calls"},
    [UB_REASON_CHANGED_CODE] = {"has code that is changed at run time"},
    [UB_REASON_NO_ROOM] = {"has no free addresses near its code"},
    [UB_REASON_NO_SANDBOX] = {"ubound's sandbox cannot start here"},
    [UB_REASON_UNDECODED] = {"has instructions that cannot be decoded"},
    [UB_REASON_UNCONFIRMED] = {"only its twin says memory, and no replay has confirmed that"},
    [UB_REASON_MAY_DEPEND] = {"may load what it has just stored, which its twin does not"},
    [UB_REASON_NO_TWIN] = {"can have no twin", .detail_stands_alone = true},
    [UB_REASON_TOO_FEW_SAMPLES] = {"too few samples"},
    [UB_REASON_MIXED_CALLS] = {"alternates too quickly with calls that were not selected"},
    [UB_REASON_NOT_PATCHED] = {"was not patched"},
    [UB_REASON_TWIN_MISMATCH] = {"its twin fits no loop of the original",
                                 .detail_stands_alone = true},
    [UB_REASON_VARIANT_IS_NO_BOUND] = {"its variant gives no bound", .detail_stands_alone = true},
    [UB_REASON_NOT_MEASURED] = {"was not measured"},
    [UB_REASON_SIGNALS] = {"gets so many signals that their cost would pass for misses"},
    [UB_REASON_TOO_NOISY] = {"too noisy: the interval holds every verdict"},
    [UB_REASON_UNFAITHFUL_TWIN] = {"unfaithful twin"},
    [UB_REASON_UNFAITHFUL_SCOUT] = {"unfaithful scout"},
    [UB_REASON_PARTIAL_BOUND] = {"partial bound: the loads that stayed may hide more headroom"},
    [UB_REASON_SHARED_ACCESS] = {"spends most of its time in shared-access calls"},
    [UB_REASON_OTHER] = {"has no verdict", .detail_stands_alone = true},
};

static const char before_detail[] = ": ";

const char *ub_reason_text(UbReason reason) {
    return reasons[reason].text;
}

char *ub_reason_sentence(UbReason reason, const char *detail) {
    if (!reason || !detail)
        return g_strdup(reasons[reason].text);
    if (reasons[reason].detail_stands_alone)
        return g_strdup(detail);
    return g_strconcat(reasons[reason].text, before_detail, detail, NULL);
}

UbReason ub_parse_reason(const char *sentence, const char **detail) {
    *detail = NULL;
    for (UbReason reason = UB_REASON_NONE + 1; reason < UB_REASON_COUNT; reason++) {
        if (!g_str_has_prefix(sentence, reasons[reason].text))
            continue;
        const char *rest = sentence + strlen(reasons[reason].text);
        if (!*rest)
            return reason;
        if (!reasons[reason].detail_stands_alone && g_str_has_prefix(rest, before_detail)) {
            *detail = rest + strlen(before_detail);
            return reason;
        }
    }
    *detail = sentence;
    return UB_REASON_OTHER;
}

GQuark ub_reason_error_quark(void) {
    return g_quark_from_static_string("ubound-reason");
}

bool ub_refuse(GError **error, UbReason reason) {
    g_set_error_literal(error, UB_REASON_ERROR, (int)reason, ub_reason_text(reason));
    return false;
}
