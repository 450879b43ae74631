#include "runner/try/candidates.h"

#include <math.h>

#include "runner/judge/advice.h"
#include "runner/result/derived.h"
#include "runner/try/edits.h"
#include "ubound/prefetch.h"

const char *const ub_kinds_to_try[] = {UB_KEEP_MEMORY, UB_HUGE_PAGES, UB_PREFETCH, NULL};

enum { MOST_PREFETCHES = 3, FARTHEST = 96, SHORTEST_LOOP = 6, FEW_HUGE_PAGES = 4 << 20 };

/* Of the program's time. Less could not be told from noise. */
static const double least_share = 0.03;

typedef struct {
    UbResult *result;
    UbCodeMap *map;
    GPtrArray *candidates;
    bool is_wanted_anyway;
} Listing;

static void free_candidate(void *candidate) {
    ub_changes_clear(&((UbCandidate *)candidate)->changes);
    g_free(candidate);
}

static UbCandidate *add_candidate(UbResult *result, GPtrArray *candidates, const char *kind,
                                  const char *reason) {
    UbCandidate *candidate = g_new0(UbCandidate, 1);
    candidate->record = ub_tried_change_new(kind);
    candidate->record->reason = g_strdup(reason);
    g_ptr_array_add(result->trials, candidate->record);
    g_ptr_array_add(candidates, candidate);
    return candidate;
}

static bool is_worth(const Listing *listing, double seconds) {
    return listing->is_wanted_anyway ||
           seconds >= least_share * ub_working_seconds(listing->result);
}

static void list_keeping(const Listing *listing) {
    UbCandidate *candidate =
        add_candidate(listing->result, listing->candidates, UB_KEEP_MEMORY,
                      is_worth(listing, ub_refault_seconds(listing->result))
                          ? NULL
                          : "the program gives next to no memory back to the kernel");
    ub_add_setting(&candidate->changes, "MALLOC_TRIM_THRESHOLD_=%.0f",
                   ub_bytes_to_keep(listing->result));
    ub_add_setting(&candidate->changes, "MALLOC_MMAP_THRESHOLD_=%.0f",
                   ub_bytes_to_keep(listing->result));
}

/* What has no verdict may miss too. */
static const char *find_obstacle_to_huge_pages(const Listing *listing, const char *setting) {
    const UbResult *result = listing->result;
    double seconds = result->kernel_seconds;
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        seconds += loop->verdict == UB_VERDICT_UNKNOWN ? loop->seconds : loop->gain_seconds;
    }
    if (!listing->is_wanted_anyway && result->data_bytes < FEW_HUGE_PAGES)
        return "the program has too little data for huge pages";
    if (!is_worth(listing, seconds))
        return "misses and page faults cost the program next to nothing";
    if (!setting)
        return "this kernel has no transparent huge pages; ask for one with "
               "CONFIG_TRANSPARENT_HUGEPAGE";
    if (strstr(setting, "[always]"))
        return "the system already gives every program huge pages";
    return strstr(setting, "[madvise]")
               ? NULL
               : "the system forbids them; ask its administrator for 'echo madvise > "
                 "/sys/kernel/mm/transparent_hugepage/enabled'";
}

static void list_huge_pages(const Listing *listing, const char *setting) {
    UbCandidate *candidate = add_candidate(listing->result, listing->candidates, UB_HUGE_PAGES,
                                           find_obstacle_to_huge_pages(listing, setting));
    const char *others = g_getenv("GLIBC_TUNABLES");
    ub_add_setting(&candidate->changes, "GLIBC_TUNABLES=%s%sglibc.malloc.hugetlb=1",
                   others ? others : "", others && *others ? ":" : "");
}

UbCandidate *ub_add_madvise_candidate(UbResult *result, GPtrArray *candidates) {
    UbCandidate *candidate = add_candidate(result, candidates, UB_HUGE_PAGES, NULL);
    candidate->changes.advises_huge_pages = true;
    candidate->record->edits = g_new0(char *, 2);
    candidate->record->edits[0] = ub_describe_madvise(result);
    return candidate;
}

/* The hardware foresees streams. */
static const UbArrayResult *find_array_to_prefetch(const UbLoopResult *loop) {
    for (guint i = 0; loop->diagnosis && i < loop->diagnosis->arrays->len; i++) {
        const UbArrayResult *array = loop->diagnosis->arrays->pdata[i];
        if (array->object && array->pattern != UB_PATTERN_SEQUENTIAL &&
            array->cause != UB_CAUSE_NONE && array->cause != UB_CAUSE_SHARING)
            return array;
    }
    return NULL;
}

static bool plan_prefetch(const Listing *listing, UbCandidate *candidate, GError **error) {
    const UbArrayResult *array = candidate->array;
    UbCodePlace access = {ub_code_map_open(listing->map, array->object, NULL), array->address};
    const UbFunction *function = access.image ? ub_code_map_function(listing->map, access) : NULL;
    int instruction = function ? ub_function_instruction_at(function, access.address) : UB_NONE;
    if (instruction == UB_NONE)
        return ub_fail(error, UB_ERROR_REFUSED, "lies in a file that cannot be read");
    if (candidate->loop->trip_count < SHORTEST_LOOP)
        return ub_fail(error, UB_ERROR_REFUSED, "has too few iterations to look ahead in");
    g_autoptr(UbPrefetch) prefetch = ub_prefetch_new(function, instruction, 1, error);
    if (!prefetch)
        return false;
    candidate->unrolling = prefetch->unrolling;
    candidate->farthest = (int)fmin(candidate->loop->trip_count / 2, FARTHEST);
    ub_add_prefetch(&candidate->changes, (UbPrefetchOrder){access, 1});
    return true;
}

static void list_prefetches(const Listing *listing) {
    int considered = 0, planned = 0;
    for (guint i = 0; i < listing->result->loops->len && planned < MOST_PREFETCHES; i++) {
        const UbLoopResult *loop = listing->result->loops->pdata[i];
        const UbArrayResult *array = find_array_to_prefetch(loop);
        if (!array || !is_worth(listing, loop->gain_seconds))
            continue;
        UbCandidate *candidate =
            add_candidate(listing->result, listing->candidates, UB_PREFETCH, NULL);
        g_autoptr(GError) refusal = NULL;
        candidate->loop = loop;
        candidate->array = array;
        candidate->record->loop = g_strdup(loop->id);
        considered++;
        if (plan_prefetch(listing, candidate, &refusal))
            planned++;
        else
            candidate->record->reason = g_strconcat("the loop ", refusal->message, NULL);
    }
    if (considered == 0)
        add_candidate(listing->result, listing->candidates, UB_PREFETCH,
                      "no hot loop waits for an indirect or widely strided access");
}

GPtrArray *ub_list_candidates(UbResult *result, UbCodeMap *map, const char *const *only,
                              const char *huge_pages) {
    const Listing listing = {result, map, g_ptr_array_new_with_free_func(free_candidate),
                             only != NULL};
    if (!only || g_strv_contains(only, UB_KEEP_MEMORY))
        list_keeping(&listing);
    if (!only || g_strv_contains(only, UB_HUGE_PAGES))
        list_huge_pages(&listing, huge_pages);
    if (!only || g_strv_contains(only, UB_PREFETCH))
        list_prefetches(&listing);
    return listing.candidates;
}
