#include "runner/account/account.h"

#include <math.h>

#include "runner/account/portion.h"

enum {
    FEWEST_SAMPLES = 12,
    FEWEST_OTHER_WINDOWS = 4,
    FEWEST_WINDOWS_TO_GIVE_UP = 3,
    FEWEST_MEMBERS_TO_STAND_FOR_MORE = 5,
    FEWEST_WINDOWS_TO_TAKE_IN = 8
};

/* With this share of the time, a scope always has its own entry. A smaller one needs an interval
 * whose ends are less than that factor apart, or that lies above such a headroom. */
static const double share_of_own_entry = 0.25, widest_own_interval = 2, plain_headroom = 1.5;

/* A pool's member stays in the report for this much time in the kernel. */
static const double share_of_own_kernel_time = 0.02;

static const double doubt_of_cold_code = 0.3;

static const double fewest_successes = 0.3;

static const double much_outside = 0.05;

/* A signal under a tracer costs about this many stops. */
enum { STOPS_PER_SIGNAL = 2 };

/* Where only a twin has been timed, so little headroom would not change what a user does. */
static const double most_unconfirmed_headroom = 1.2;

static void add_times(const UbSortedLog *sorted, int scope, UbAccountEntry *entry) {
    const GArray *samples = sorted->records[scope].samples;
    for (guint i = 0; i < samples->len; i++) {
        const UbLogSample *sample = ub_log_sample(sorted->log, g_array_index(samples, int, i));
        bool is_kernel = ub_is_in_kernel(sample);
        *(is_kernel ? &entry->kernel_seconds : &entry->seconds) += sample->seconds;
        entry->access_seconds += sample->use == UB_USE_ACCESS ? sample->seconds : 0;
        entry->fault_seconds += sample->use == UB_USE_FAULT ? sample->seconds : 0;
        entry->refault_seconds += sample->is_refault ? sample->seconds : 0;
        entry->signal_seconds += sample->signals * STOPS_PER_SIGNAL * sorted->log->stop_seconds;
        entry->samples += !is_kernel;
    }
}

typedef struct {
    int count;
    UbReason commonest;
} Failures;

static Failures count_failures(const UbSortedLog *sorted, int scope) {
    const GArray *windows = sorted->records[scope].windows;
    int counts[UB_REASON_COUNT] = {0};
    Failures failures = {0};
    for (guint i = 0; i < windows->len; i++) {
        UbReason reason = ub_log_window(sorted->log, g_array_index(windows, int, i))->failure;
        failures.count += reason != UB_REASON_NONE;
        if (reason && ++counts[reason] > counts[failures.commonest])
            failures.commonest = reason;
    }
    return failures;
}

static UbReason find_reason(const UbSortedLog *sorted, int number, const UbEstimate *estimate) {
    const UbScope *scope = ub_log_scope(sorted->log, number);
    Failures failures = count_failures(sorted, number);
    if (scope->obstacle || scope->is_static)
        return scope->obstacle;
    /* A window can start at a loop's very end, and other places to count at take some to find. */
    bool is_early = estimate->windows + failures.count < FEWEST_WINDOWS_TO_GIVE_UP;
    if (is_early &&
        (failures.commonest == UB_REASON_TOO_BRIEF
             ? estimate->windows == 0
             : scope->counting_failure == UB_REASON_NO_COUNTING_PLACE && !(estimate->ratio > 0)))
        return UB_REASON_TOO_LITTLE_TIME;
    if (estimate->windows < fewest_successes * (estimate->windows + failures.count))
        return failures.commonest;
    if (estimate->windows < (scope->kind == UB_SCOPE_LOOP ? 1 : FEWEST_OTHER_WINDOWS))
        return UB_REASON_TOO_LITTLE_TIME;
    if (!(estimate->ratio > 0))
        return scope->counting_failure ? scope->counting_failure : UB_REASON_ENDED_SOON;
    if (estimate->counted_samples < FEWEST_SAMPLES)
        return UB_REASON_TOO_FEW_SAMPLES;
    /* Where no replay can fit L1, the addresses themselves show that the loop misses. */
    const UbWitnesses *witnesses = &estimate->witnesses;
    bool has_only_twin = witnesses->twins > 0 && !witnesses->follows_scout &&
                         witnesses->pairs + witnesses->overflows == 0;
    return sorted->choice == UB_CHOOSE_BEST && has_only_twin &&
                   1 / estimate->ratio >= most_unconfirmed_headroom
               ? UB_REASON_UNCONFIRMED
               : UB_REASON_NONE;
}

static UbPortion estimate_selected(const UbSortedLog *sorted, int scope) {
    const UbScopeRecords *records = &sorted->records[scope];
    if (records->outside_seconds == 0 || records->samples->len == 0)
        return (UbPortion){ub_estimate_scope(sorted, scope, UB_ALL_RANKS), false};
    g_autofree bool *is_member = g_new(bool, sorted->log->samples->len);
    for (guint i = 0; i < sorted->log->samples->len; i++)
        is_member[i] = ub_log_sample(sorted->log, i)->use == UB_USE_OWN;
    return ub_estimate_portion(sorted, scope, is_member);
}

static UbAccountEntry entry_of_scope(const UbSortedLog *sorted, int scope) {
    UbPortion selected = estimate_selected(sorted, scope);
    UbAccountEntry entry = {scope, .rest_share = scope == UB_REST_SCOPE,
                            .estimate = selected.estimate};
    add_times(sorted, scope, &entry);
    entry.runs_outside = sorted->records[scope].outside_seconds > much_outside * entry.seconds;
    entry.reason = find_reason(sorted, scope, &entry.estimate);
    UbInterval headroom = entry.reason ? (UbInterval){0} : ub_headroom_of(&entry.estimate);
    if (selected.is_mixed && headroom.low < most_unconfirmed_headroom &&
        headroom.high > plain_headroom)
        entry.reason = UB_REASON_MIXED_CALLS;
    /* Its windows say nothing of the code in which they fail. */
    if (ub_log_scope(sorted->log, scope)->kind == UB_SCOPE_FUNCTION) {
        int failures = count_failures(sorted, scope).count;
        entry.estimate.doubt.above += log1p((double)failures / entry.estimate.windows);
    }
    return entry;
}

static bool lacks_evidence(const UbSortedLog *sorted, const UbAccountEntry *entry) {
    const UbScope *scope = ub_log_scope(sorted->log, entry->scope);
    if (entry->scope <= UB_GENERATED_SCOPE || scope->is_static || entry->access_seconds > 0 ||
        entry->seconds == 0)
        return false;
    if (entry->reason)
        return entry->reason == UB_REASON_ENDED_SOON ||
               entry->reason == UB_REASON_TOO_FEW_SAMPLES ||
               entry->reason == UB_REASON_TOO_LITTLE_TIME;
    UbInterval headroom = ub_headroom_of(&entry->estimate);
    return headroom.high > widest_own_interval * headroom.low && headroom.low < plain_headroom;
}

/* Of the windows that started in the rest, these found a loop that none has met since. They are as
 * frequent as loops that none has met at all (Good and Turing). */
static int count_loops_met_once(const UbSortedLog *sorted) {
    int count = 0;
    for (guint i = 0; i < sorted->log->scopes->len; i++)
        count += ub_log_scope(sorted->log, i)->was_rest && sorted->records[i].windows->len == 1;
    return count;
}

/* Code that is no loop is priced by whatever its windows run, so those of its callees serve it too.
 * A rest that is mostly loops has none that would count those. Cold code is measured as the rest
 * is, and so brings its own. */
static bool can_take_in(const UbSortedLog *sorted, int scope, int cold_windows) {
    int fewest = MAX(FEWEST_WINDOWS_TO_TAKE_IN,
                     scope == UB_REST_SCOPE ? count_loops_met_once(sorted) / 2 : 0);
    return scope != UB_NONE && ub_log_scope(sorted->log, scope)->kind != UB_SCOPE_LOOP &&
           sorted->records[scope].witnesses.windows + (scope == UB_REST_SCOPE ? cold_windows : 0) >=
               fewest;
}

/* A function can have much time in turns so short that it cannot be told from that of the loops
 * between them, as in a merge sort. Returns the function's scope if that holds for the loop. */
static int find_interwoven_function(const UbLog *log, const UbAccountEntry *entries, int loop) {
    static const double fewest_share = 0.15, least_doubt = 0.4;
    for (int scope = 0; scope < (int)log->scopes->len; scope++)
        if (ub_log_scope(log, scope)->kind == UB_SCOPE_FUNCTION &&
            ub_log_scope(log, scope)->routine == ub_log_scope(log, loop)->routine &&
            entries[scope].seconds >= fewest_share * entries[loop].seconds &&
            entries[scope].estimate.doubt.above >= least_doubt)
            return scope;
    return UB_NONE;
}

UbSortedLog *ub_join_weak_scopes(const UbSortedLog *sorted) {
    int count = (int)sorted->log->scopes->len;
    g_autofree bool *is_weak = g_new0(bool, count);
    g_autofree UbAccountEntry *entries = g_new(UbAccountEntry, count);
    for (int scope = 0; scope < count; scope++) {
        UbAccountEntry entry = entries[scope] = entry_of_scope(sorted, scope);
        is_weak[scope] =
            (lacks_evidence(sorted, &entry) && entry.kernel_seconds <= entry.seconds) ||
            entry.reason == UB_REASON_NO_COUNTING_PLACE || entry.reason == UB_REASON_TOO_BRIEF;
    }
    is_weak[UB_REST_SCOPE] = false;
    for (int loop = 0; loop < count; loop++) {
        int function =
            ub_log_scope(sorted->log, loop)->kind == UB_SCOPE_LOOP && !entries[loop].reason
                ? find_interwoven_function(sorted->log, entries, loop)
                : UB_NONE;
        if (function != UB_NONE) {
            is_weak[loop] = true;
            is_weak[function] = false;
        }
    }
    int cold_windows = 0;
    for (int scope = 0; scope < count; scope++)
        if (is_weak[scope] && entries[scope].estimate.doubt.of_coldness >= doubt_of_cold_code)
            cold_windows += entries[scope].estimate.windows;
    /* Functions first: one that has to stay may still take in its loops. */
    for (UbScopeKind kind = UB_SCOPE_FUNCTION; kind <= UB_SCOPE_LOOP; kind++) {
        g_autofree int *owners = ub_list_owners(sorted->log, is_weak);
        for (int scope = 0; scope < count; scope++)
            is_weak[scope] &= ub_log_scope(sorted->log, scope)->kind != kind ||
                              can_take_in(sorted, ub_heir_of(sorted, scope, owners), cold_windows);
    }
    return ub_sort_log_without(sorted, is_weak);
}

static void add_share(UbAccountEntry *sum, const UbAccountEntry *part, double share) {
    sum->seconds += share * part->seconds;
    sum->access_seconds += share * part->access_seconds;
    sum->kernel_seconds += share * part->kernel_seconds;
    sum->fault_seconds += share * part->fault_seconds;
    sum->refault_seconds += share * part->refault_seconds;
    sum->signal_seconds += share * part->signal_seconds;
    sum->samples += (int)lround(share * part->samples);
    sum->rest_share += share * part->rest_share;
}

/* What its samples hold of another member's time stays in the pool. Of any other's they can hold
 * only what they have beyond its bound. */
static UbEstimate estimate_of_member(const UbSortedLog *sorted, const UbAccountEntry *entry,
                                     const bool *is_member) {
    UbEstimate estimate = entry->estimate;
    double most = fmax(log(estimate.counted_seconds / estimate.bound_seconds), 0);
    estimate.doubt.above =
        fmax(estimate.doubt.above - ub_doubt_of_turns(sorted, entry->scope, NULL), 0) +
        fmin(ub_doubt_of_turns(sorted, entry->scope, is_member), most);
    return estimate;
}

/* Moves their time to the pool, unless they are too few to make one. */
static UbAccountEntry pool_small_loops(const UbSortedLog *sorted, GArray *entries, double total) {
    UbAccountEntry pool = {UB_NONE, .members = g_array_new(false, false, sizeof(int))};
    g_autoptr(GArray) estimates = g_array_new(false, false, sizeof(UbEstimate));
    g_autofree bool *is_member = g_new(bool, entries->len);
    for (guint i = 0; i < entries->len; i++) {
        const UbAccountEntry *entry = &g_array_index(entries, UbAccountEntry, i);
        is_member[i] = entry->seconds < share_of_own_entry * total && lacks_evidence(sorted, entry);
    }
    for (int i = 0; i < (int)entries->len; i++) {
        if (!is_member[i])
            continue;
        UbEstimate member =
            estimate_of_member(sorted, &g_array_index(entries, UbAccountEntry, i), is_member);
        g_array_append_val(estimates, member);
    }
    pool.estimate = ub_estimate_pool((const UbEstimate *)estimates->data, (int)estimates->len);
    if (!(pool.estimate.ratio > 0) || pool.estimate.counted_samples < FEWEST_SAMPLES / 2)
        return pool;
    for (guint i = entries->len; i-- > 0;) {
        if (!is_member[i])
            continue;
        UbAccountEntry *entry = &g_array_index(entries, UbAccountEntry, i);
        UbAccountEntry left = {entry->scope, .reason = UB_REASON_POOLED};
        if (entry->kernel_seconds >= share_of_own_kernel_time * total) {
            left.kernel_seconds = entry->kernel_seconds;
            left.fault_seconds = entry->fault_seconds;
            left.refault_seconds = entry->refault_seconds;
            entry->kernel_seconds = entry->fault_seconds = entry->refault_seconds = 0;
        }
        add_share(&pool, entry, 1);
        g_array_append_val(pool.members, entry->scope);
        *entry = left;
    }
    return pool;
}

/* The rest holds loops that were never found, code in which windows fail, and other code. Its
 * windows tell how much of each, and the price of the last. */
static void divide_rest(const UbSortedLog *sorted, GArray *entries, UbAccountEntry *pool) {
    const UbAccountEntry whole = g_array_index(entries, UbAccountEntry, UB_REST_SCOPE);
    Failures failures = count_failures(sorted, UB_REST_SCOPE);
    double loops = count_loops_met_once(sorted), others = whole.estimate.windows;
    double all = loops + others + failures.count;
    if (all == 0 || whole.reason == UB_REASON_NOT_SELECTED)
        return;
    if (pool->members->len >= FEWEST_MEMBERS_TO_STAND_FOR_MORE)
        add_share(pool, &whole, loops / all);
    UbAccountEntry judged = {UB_REST_SCOPE, .estimate = whole.estimate};
    if (!whole.reason) {
        add_share(&judged, &whole, others / all);
        judged.estimate.ratio /= others / all;
        judged.estimate.variance += (1 - others / all) / others;
    }
    UbAccountEntry left = {UB_REST_SCOPE, .reason = whole.reason};
    add_share(&left, &whole, 1 - pool->rest_share - judged.rest_share);
    if (!left.reason || failures.count > others)
        left.reason = failures.count > 0 ? failures.commonest : UB_REASON_TOO_LITTLE_TIME;
    g_array_index(entries, UbAccountEntry, UB_REST_SCOPE) = left;
    g_array_append_val(entries, judged);
}

static void clear_entry(void *entry) {
    g_clear_pointer(&((UbAccountEntry *)entry)->members, g_array_unref);
}

GArray *ub_account(const UbSortedLog *sorted, bool may_pool) {
    static const double negligible = 1e-9;
    GArray *entries = g_array_new(false, false, sizeof(UbAccountEntry));
    g_array_set_clear_func(entries, clear_entry);
    double total = 0;
    for (int scope = 0; scope < (int)sorted->log->scopes->len; scope++) {
        UbAccountEntry entry = entry_of_scope(sorted, scope);
        total += entry.seconds;
        g_array_append_val(entries, entry);
    }
    UbAccountEntry pool = pool_small_loops(sorted, entries, may_pool ? total : 0);
    divide_rest(sorted, entries, &pool);
    g_array_append_val(entries, pool);
    for (guint i = entries->len; i-- > 0;) {
        const UbAccountEntry *entry = &g_array_index(entries, UbAccountEntry, i);
        if (entry->seconds + entry->kernel_seconds < negligible)
            g_array_remove_index(entries, i);
    }
    return entries;
}

static void add_samples(const UbSortedLog *sorted, int scope, double of_user, double of_kernel,
                        GArray *shares) {
    const GArray *samples = sorted->records[scope].samples;
    for (guint i = 0; i < samples->len; i++) {
        int number = g_array_index(samples, int, i);
        const UbLogSample *sample = ub_log_sample(sorted->log, number);
        UbSampleShare share = {number,
                               sample->seconds * (ub_is_in_kernel(sample) ? of_kernel : of_user)};
        g_array_append_vals(shares, &share, share.seconds > 0);
    }
}

static bool has_entry(const GArray *entries, int scope) {
    for (guint i = 0; i < entries->len; i++)
        if (g_array_index(entries, UbAccountEntry, i).scope == scope)
            return true;
    return false;
}

GArray *ub_list_samples(const UbSortedLog *sorted, const GArray *entries,
                        const UbAccountEntry *entry) {
    GArray *shares = g_array_new(false, false, sizeof(UbSampleShare));
    add_samples(sorted, UB_REST_SCOPE, entry->rest_share, entry->rest_share, shares);
    if (entry->scope > UB_REST_SCOPE)
        add_samples(sorted, entry->scope, entry->reason != UB_REASON_POOLED, 1, shares);
    for (guint i = 0; entry->members && i < entry->members->len; i++) {
        int member = g_array_index(entry->members, int, i);
        add_samples(sorted, member, 1, !has_entry(entries, member), shares);
    }
    return shares;
}
