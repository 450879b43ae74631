#include "runner/account/entries.h"

#include <math.h>

#include "runner/account/call_paths.h"
#include "runner/account/faults.h"
#include "runner/account/loop_code.h"
#include "runner/account/naming.h"
#include "runner/account/scope_names.h"
#include "runner/account/timeline.h"
#include "ubound/twin.h"

/* Colder loops would make a result file large, and reading their debug information slow. */
static const double share_for_code = 0.01, share_for_timeline = 0.005;

static const double tolerable_signal_share = 0.1;

enum { FEWEST_SAMPLES_OF_RANK = 20 };

static void describe_bound(const UbSortedLog *sorted, const UbAccountEntry *account,
                           UbLoopResult *entry) {
    const UbEstimate *estimate = &account->estimate;
    const UbWitnesses *witnesses = &estimate->witnesses;
    const UbScope *scope =
        account->scope == UB_NONE ? NULL : ub_log_scope(sorted->log, account->scope);
    if (scope && account->reason) {
        ub_set_reason(entry, account->reason,
                      account->reason == UB_REASON_NO_TWIN ? scope->why_no_twin : NULL);
        entry->is_waiting = scope->obstacle == UB_REASON_SPINS;
        return;
    }
    if (scope && scope->is_static) {
        entry->method = UB_METHOD_STATIC;
        return;
    }
    bool by_twin = !witnesses->follows_scout && witnesses->twins > 0;
    entry->method = by_twin ? UB_METHOD_TWIN : UB_METHOD_SCOUT;
    entry->variant = by_twin ? g_strdup(ub_variants[0].name) : NULL;
    entry->measured = ub_headroom_of(estimate);
    entry->partial = 2 * estimate->partial_windows > estimate->windows && !by_twin;
    entry->is_disturbed = account->signal_seconds > tolerable_signal_share * account->seconds;
    if (witnesses->pairs > 0 && (sorted->choice == UB_CHOOSE_BOTH || witnesses->follows_scout))
        entry->other_headroom = entry->measured.estimate * (by_twin ? 1 / witnesses->scout_over_twin
                                                                    : witnesses->scout_over_twin);
}

static void add_seconds(GArray *seconds, int index, double more) {
    g_array_set_size(seconds, MAX(seconds->len, (guint)index + 1));
    g_array_index(seconds, double, index) += more;
}

static double headroom_of_rank(const UbSortedLog *sorted, const UbAccountEntry *account, int rank) {
    if (account->reason || account->rest_share > 0 || account->members || account->runs_outside)
        return NAN;
    UbEstimate estimate = ub_estimate_scope(sorted, account->scope, rank);
    return estimate.counted_samples >= FEWEST_SAMPLES_OF_RANK ? ub_headroom_of(&estimate).estimate
                                                              : NAN;
}

static void describe_workers(const UbSortedLog *sorted, const UbAccountEntry *account,
                             const GArray *samples, const UbResult *result, UbLoopResult *entry) {
    g_autoptr(GArray) of_seats = g_array_new(false, true, sizeof(double));
    g_autoptr(GArray) of_ranks = g_array_new(false, true, sizeof(double));
    for (guint i = 0; i < samples->len; i++) {
        UbSampleShare share = g_array_index(samples, UbSampleShare, i);
        const UbLogSample *sample = ub_log_sample(sorted->log, share.sample);
        if (!ub_is_in_kernel(sample))
            add_seconds(of_seats, sample->seat, share.seconds);
        if (sample->use == UB_USE_OWN && sample->rank != UB_NONE)
            add_seconds(of_ranks, sample->rank, share.seconds);
    }
    for (guint i = 0; i < of_seats->len; i++) {
        double seconds = g_array_index(of_seats, double, i) / result->runs;
        if (seconds <= 0)
            continue;
        entry->threads++;
        entry->elapsed_seconds = fmax(entry->elapsed_seconds, seconds);
        entry->least_seconds = fmin(entry->least_seconds, seconds);
    }
    entry->rank_parts = of_ranks->len > 0 ? g_array_new(false, false, sizeof(UbRankPart)) : NULL;
    for (guint i = 0; i < of_ranks->len; i++) {
        UbRankPart part = {result->ranks->pdata[i],
                           g_array_index(of_ranks, double, i) / result->runs,
                           of_ranks->len > 1 ? headroom_of_rank(sorted, account, (int)i) : NAN};
        g_array_append_val(entry->rank_parts, part);
    }
}

typedef struct {
    const UbEntrySource *source;
    const UbSortedLog *sorted;
    const GArray *entries;
    UbFaultSummary faults;
    double length; /* of a run */
} Account;

static void describe_kernel_time(const Account *all, const UbAccountEntry *account,
                                 const GArray *samples, UbResult *result, UbLoopResult *entry) {
    entry->kernel_seconds = account->kernel_seconds / result->runs;
    entry->page_faults = round(result->page_faults * account->fault_seconds / all->faults.seconds);
    entry->refault_seconds =
        all->faults.returns_memory ? account->refault_seconds / result->runs : 0;
    if (all->source->knows_allocations)
        ub_add_fault_sources(all->sorted->log, &all->faults, samples, result->runs, entry);
    ub_add_to_timeline(&result->kernel_timeline, all->sorted->log, samples, true, all->length,
                       result->runs);
}

static void add_entry(const Account *all, const UbAccountEntry *account, UbResult *result) {
    const UbEntrySource *source = all->source;
    const UbSortedLog *sorted = all->sorted;
    g_autoptr(GArray) samples = ub_list_samples(sorted, all->entries, account);
    UbEntryName name = {.routine = UB_NONE};
    UbLoopResult *entry = ub_add_named_entry(result, sorted, source->map, account, &name);
    entry->seconds = account->seconds / result->runs;
    entry->access_seconds = account->access_seconds / result->runs;
    entry->samples = account->samples;
    describe_kernel_time(all, account, samples, result, entry);
    describe_bound(sorted, account, entry);
    describe_workers(sorted, account, samples, result, entry);
    ub_add_callers(sorted, account, samples, &name, result, entry);
    if (account->scope != UB_NONE && ub_log_scope(sorted->log, account->scope)->place.loop)
        source->describe(account, entry, source->context);
    double share = entry->seconds / result->programs[UB_ORIGINAL].cpu_seconds;
    if (share >= share_for_timeline)
        ub_add_to_timeline(&entry->timeline, sorted->log, samples, false, all->length,
                           result->runs);
    if (share >= share_for_timeline && result->runs > 1)
        ub_add_run_seconds(entry, sorted->log, samples, result->runs);
    if (name.place.loop && share >= share_for_code)
        ub_describe_code(name.place, entry);
}

void ub_add_entries(const UbEntrySource *source, UbResult *result) {
    g_autoptr(UbSortedLog) apart = ub_sort_log(source->log, source->choice);
    g_autoptr(UbSortedLog) joined = source->may_pool ? ub_join_weak_scopes(apart) : NULL;
    const UbSortedLog *sorted = joined ? joined : apart;
    g_autoptr(GArray) entries = ub_account(sorted, source->may_pool);
    const Account all = {source, sorted, entries, ub_summarise_faults(source->log),
                         ub_length_of_run(source->log)};
    for (guint i = 0; i < entries->len; i++)
        add_entry(&all, &g_array_index(entries, UbAccountEntry, i), result);
}
