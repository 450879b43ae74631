#include "runner/bound/residence.h"

#include "runner/bound/first_level.h"

enum { FEWEST_REPEATS = 4 };
static const double smallest_share_of_repeats = 0.6, smallest_share_of_time = 0.9;

struct UbResidence {
    UbFirstLevel cache;
    GHashTable *lines, *pages;
    int in_set[UB_MAX_SETS];
    bool may_miss;
    int recordings, repeats;
    double first_loop_seconds, first_all_seconds;
    double share_of_time; /* since the first recording */
};

UbResidence *ub_residence_new(void) {
    UbResidence residence = {ub_first_level(), .lines = g_hash_table_new(NULL, NULL),
                             .pages = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&residence, sizeof residence);
}

void ub_residence_free(UbResidence *residence) {
    if (!residence)
        return;
    g_hash_table_unref(residence->lines);
    g_hash_table_unref(residence->pages);
    g_free(residence);
}

/* Another process may write to a shared mapping, and so take its lines. */
static bool fits(UbResidence *residence, uint64_t line, const GArray *mappings) {
    if (!g_hash_table_add(residence->lines, GSIZE_TO_POINTER(line)))
        return true;
    const UbMapping *mapping = ub_mapping_at(mappings, line * UB_LINE);
    g_hash_table_add(residence->pages, GSIZE_TO_POINTER(line * UB_LINE / UB_PAGE));
    return ++residence->in_set[line % (uint64_t)residence->cache.sets] <= residence->cache.ways &&
           g_hash_table_size(residence->pages) <= UB_TLB_PAGES && !(mapping && mapping->is_shared);
}

static bool bypasses_cache(const UbPiece *piece) {
    for (int i = 0; i < piece->instruction_count; i++)
        if (ub_has_trait(&piece->instructions[i], UB_TRAIT_BYPASSES_CACHE))
            return true;
    return false;
}

static bool all_fit(UbResidence *residence, const UbRecording *recording, const GArray *mappings) {
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    for (int i = 0; i < (int)recording->steps->len; i++) {
        if (bypasses_cache(ub_step(recording, i)->piece))
            return false;
        ub_list_accesses(recording, ub_step(recording, i), accesses);
        for (guint a = 0; a < accesses->len; a++) {
            const UbAccess *access = &g_array_index(accesses, UbAccess, a);
            uint64_t end = access->address + MIN(access->size, (uint64_t)G_MAXINT);
            for (uint64_t line = access->address / UB_LINE; line * UB_LINE < end; line++)
                if (!fits(residence, line, mappings))
                    return false;
        }
    }
    return true;
}

void ub_residence_observe(UbResidence *residence, const UbLab *lab, double loop_seconds,
                          double all_seconds) {
    guint known_lines = g_hash_table_size(residence->lines);
    residence->may_miss = residence->may_miss || lab->footprints ||
                          !all_fit(residence, lab->recording, ub_sandbox_mappings(lab->sandbox));
    residence->repeats +=
        !lab->recording->obstacle && g_hash_table_size(residence->lines) == known_lines;
    if (residence->recordings++ == 0) {
        residence->first_loop_seconds = loop_seconds;
        residence->first_all_seconds = all_seconds;
    } else {
        residence->share_of_time = (loop_seconds - residence->first_loop_seconds) /
                                   (all_seconds - residence->first_all_seconds);
    }
}

bool ub_stays_in_l1(const UbResidence *residence) {
    return !residence->may_miss && residence->repeats >= FEWEST_REPEATS &&
           residence->repeats >= smallest_share_of_repeats * residence->recordings &&
           residence->share_of_time >= smallest_share_of_time;
}
