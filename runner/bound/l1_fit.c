#include "runner/bound/l1_fit.h"

#include "runner/bound/first_level.h"
#include "ubound/backports.h"

enum { FEWEST_REPEATS = 4 };
static const double smallest_share_of_repeats = 0.6, smallest_share_of_time = 0.9;

struct UbL1Fit {
    UbCoreKind cache;
    GHashTable *lines, *pages;
    int in_set[UB_MAX_SETS];
    bool may_miss;
    int recordings, repeats;
    double first_loop_seconds, first_all_seconds;
    double share_of_time; /* since the first recording */
};

UbL1Fit *ub_l1_fit_new(void) {
    UbL1Fit fit = {.lines = g_hash_table_new(NULL, NULL), .pages = g_hash_table_new(NULL, NULL)};
    return ub_memdup(&fit, sizeof fit);
}

void ub_l1_fit_free(UbL1Fit *fit) {
    if (!fit)
        return;
    g_hash_table_unref(fit->lines);
    g_hash_table_unref(fit->pages);
    g_free(fit);
}

/* Another process may write to a shared mapping, and so take its lines. */
static bool fits(UbL1Fit *fit, uint64_t line, const GArray *mappings) {
    if (!g_hash_table_add(fit->lines, GSIZE_TO_POINTER(line)))
        return true;
    const UbMapping *mapping = ub_mapping_at(mappings, line * UB_LINE);
    g_hash_table_add(fit->pages, GSIZE_TO_POINTER(line * UB_LINE / UB_PAGE));
    return ++fit->in_set[line % (uint64_t)fit->cache.sets] <= fit->cache.ways &&
           g_hash_table_size(fit->pages) <= UB_TLB_PAGES && !(mapping && mapping->is_shared);
}

static bool all_fit(UbL1Fit *fit, const UbRecording *recording, const GArray *mappings) {
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    for (int i = 0; i < (int)recording->steps->len; i++) {
        if (ub_step(recording, i)->piece->bypasses_cache)
            return false;
        ub_list_accesses(recording, ub_step(recording, i), accesses);
        for (guint a = 0; a < accesses->len; a++) {
            const UbAccess *access = &g_array_index(accesses, UbAccess, a);
            uint64_t end = access->address + MIN(access->size, (uint64_t)G_MAXINT);
            for (uint64_t line = access->address / UB_LINE; line * UB_LINE < end; line++)
                if (!fits(fit, line, mappings))
                    return false;
        }
    }
    return true;
}

void ub_l1_fit_observe(UbL1Fit *fit, const UbSnapshot *snapshot, double loop_seconds,
                       double all_seconds) {
    guint known_lines = g_hash_table_size(fit->lines);
    UbCoreKind kind = ub_sandbox_core_kind(snapshot->sandbox);
    fit->may_miss |= fit->recordings > 0 && !ub_is_same_core_kind(kind, fit->cache);
    fit->cache = kind;
    fit->may_miss = fit->may_miss || snapshot->footprints ||
                    !all_fit(fit, snapshot->recording, ub_sandbox_mappings(snapshot->sandbox));
    fit->repeats += !snapshot->recording->obstacle && !snapshot->recording->ran_out &&
                    g_hash_table_size(fit->lines) == known_lines;
    if (fit->recordings++ == 0) {
        fit->first_loop_seconds = loop_seconds;
        fit->first_all_seconds = all_seconds;
    } else {
        fit->share_of_time =
            (loop_seconds - fit->first_loop_seconds) / (all_seconds - fit->first_all_seconds);
    }
}

bool ub_stays_in_l1(const UbL1Fit *fit) {
    return !fit->may_miss && fit->repeats >= FEWEST_REPEATS &&
           fit->repeats >= smallest_share_of_repeats * fit->recordings &&
           fit->share_of_time >= smallest_share_of_time;
}
