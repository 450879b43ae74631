#include "runner/account/faults.h"

/* Giving a page back takes at least this much of the time of its fault. */
static const double least_cost_of_return = 0.02;

UbFaultSummary ub_summarise_faults(const UbLog *log) {
    double faults = 0, refaults = 0, returns = 0, by_malloc = 0;
    for (guint i = 0; i < log->samples->len; i++) {
        const UbLogSample *sample = ub_log_sample(log, i);
        faults += sample->use == UB_USE_FAULT ? sample->seconds : 0;
        *(sample->use == UB_USE_FAULT ? &refaults : &returns) +=
            sample->is_refault ? sample->seconds : 0;
        by_malloc += sample->is_refault && sample->is_by_malloc ? sample->seconds : 0;
    }
    return (UbFaultSummary){faults, returns > least_cost_of_return * refaults,
                            by_malloc > returns / 2};
}

void ub_add_fault_sources(const UbLog *log, const UbFaultSummary *summary, const GArray *samples,
                          int runs, UbLoopResult *entry) {
    g_autoptr(GHashTable) by_site = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < samples->len; i++) {
        UbSampleShare share = g_array_index(samples, UbSampleShare, i);
        const UbLogSample *sample = ub_log_sample(log, share.sample);
        if (sample->use != UB_USE_FAULT)
            continue;
        UbFaultSource *source = g_hash_table_lookup(by_site, sample->allocation);
        if (!source)
            g_hash_table_insert(by_site, (void *)sample->allocation,
                                source = g_new0(UbFaultSource, 1));
        source->seconds += share.seconds / runs;
        source->refault_seconds +=
            sample->is_refault && summary->returns_memory ? share.seconds / runs : 0;
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, by_site);
    for (void *key, *value; g_hash_table_iter_next(&iterator, &key, &value);) {
        const UbAllocationSite *site = key;
        UbFaultSource source = *(UbFaultSource *)value;
        source.allocated_at = ub_describe_allocation(site, &source.name);
        source.allocator = site ? (site->is_mapping ? UB_ALLOCATOR_MMAP : UB_ALLOCATOR_MALLOC)
                           : summary->is_by_malloc ? UB_ALLOCATOR_MALLOC
                                                   : UB_ALLOCATOR_UNKNOWN;
        ub_add_fault_source(entry, source);
    }
}
