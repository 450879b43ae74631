#include "runner/compare/entry_times.h"

#include <math.h>

#include "runner/account/loop_code.h"
#include "runner/account/naming.h"
#include "runner/compare/match.h"
#include "ubound/backports.h"
#include "ubound/twin.h"

struct UbEntryTimes {
    UbResult *result;
    guint rounds;
    GHashTable *twin_of_loop;  /* for the loops of both sides that a twin stands for */
    GHashTable *place_of_twin; /* UbLoopPlace, in the original */
    GHashTable
        *named_after;     /* for a twin, that of a loop that it calls and whose entry it serves */
    GHashTable *replaced; /* the twins of such called loops, which then go unused */
    GHashTable *mismatch_of_name; /* why a function's twins fit none of its loops */
    GHashTable *entry_of_loop;    /* UbLoopResult, for the original's loops that were sampled */
    GHashTable *place_of_entry;   /* UbLoopPlace */
    GHashTable *blocks_of_entry;  /* GArray of UbTimeBlock */
};

typedef struct {
    UbDirectory *original, *patched;
} Directories;

static void match_twin(UbEntryTimes *times, const Directories *directories,
                       const UbLinkedTwin *twin) {
    g_autoptr(GError) error = NULL;
    UbLoopPlace place;
    if (!ub_match_original(directories->original, twin, &place, &error)) {
        if (g_hash_table_size(times->mismatch_of_name) == 0)
            ub_result_warn(times->result, "%s", error->message);
        g_hash_table_insert(times->mismatch_of_name, (char *)twin->symbol.function,
                            g_strdup(error->message));
        return;
    }
    g_hash_table_insert(times->place_of_twin, (void *)twin, ub_memdup(&place, sizeof place));
    g_hash_table_insert(times->twin_of_loop, (void *)place.loop, (void *)twin);
    const UbLoop *beside =
        twin->symbol.replaces ? NULL
                              : ub_match_beside(directories->original, directories->patched, place);
    if (beside)
        g_hash_table_insert(times->twin_of_loop, (void *)beside, (void *)twin);
}

static void match_twins(UbEntryTimes *times, UbCodeMap *const maps[UB_SIDE_COUNT],
                        UbTwinIndex *index) {
    g_autoptr(UbDirectory) original = ub_directory_new(maps[UB_ORIGINAL]);
    g_autoptr(UbDirectory) patched = ub_directory_new(maps[UB_PATCHED]);
    const GPtrArray *images = ub_code_map_images(maps[UB_PATCHED]);
    for (guint i = 0; i < images->len; i++) {
        const GPtrArray *twins = ub_twin_index_list(index, images->pdata[i]);
        for (guint t = 0; t < twins->len; t++)
            match_twin(times, &(Directories){original, patched}, twins->pdata[t]);
    }
}

UbEntryTimes *ub_entry_times_new(UbResult *result, UbCodeMap *const maps[UB_SIDE_COUNT],
                                 UbTwinIndex *twins, GError **error) {
    g_autoptr(UbEntryTimes) times = g_new(UbEntryTimes, 1);
    *times = (UbEntryTimes){
        .result = result,
        .twin_of_loop = g_hash_table_new(NULL, NULL),
        .place_of_twin = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .named_after = g_hash_table_new(NULL, NULL),
        .replaced = g_hash_table_new(NULL, NULL),
        .mismatch_of_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .entry_of_loop = g_hash_table_new(NULL, NULL),
        .place_of_entry = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .blocks_of_entry = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    match_twins(times, maps, twins);
    if (g_hash_table_size(times->place_of_twin) > 0 ||
        g_hash_table_size(times->mismatch_of_name) == 0)
        return g_steal_pointer(&times);
    g_autoptr(GList) mismatches = g_hash_table_get_values(times->mismatch_of_name);
    ub_fail(error, UB_ERROR_INPUT, "%s and %s do not match: %s",
            result->programs[UB_ORIGINAL].command[0], result->programs[UB_PATCHED].command[0],
            (const char *)mismatches->data);
    return NULL;
}

void ub_entry_times_free(UbEntryTimes *times) {
    if (!times)
        return;
    g_hash_table_unref(times->twin_of_loop);
    g_hash_table_unref(times->place_of_twin);
    g_hash_table_unref(times->named_after);
    g_hash_table_unref(times->replaced);
    g_hash_table_unref(times->mismatch_of_name);
    g_hash_table_unref(times->entry_of_loop);
    g_hash_table_unref(times->place_of_entry);
    g_hash_table_unref(times->blocks_of_entry);
    g_free(times);
}

GHashTable *ub_entry_places(const UbEntryTimes *times) {
    return times->place_of_entry;
}

static const UbLinkedTwin *twin_around(const UbEntryTimes *times, const UbLoop *loop) {
    const UbLinkedTwin *twin = NULL;
    for (; loop && !twin; loop = loop->parent)
        twin = g_hash_table_lookup(times->twin_of_loop, loop);
    return twin;
}

/* The outermost loop around this one that could be judged as a whole, or else itself. */
static const UbLoop *widest_unit(const UbFunction *function, const UbLoop *loop) {
    const UbLoop *widest = loop;
    for (const UbLoop *outer = loop->parent; outer; outer = outer->parent) {
        g_autofree char *reason = NULL;
        if (ub_loop_patchability(function, outer, &reason) != UB_PATCH_REFUSED)
            widest = outer;
    }
    return widest;
}

static void describe_twin(UbLoopResult *entry, const UbTwinSymbol *symbol) {
    entry->method = UB_METHOD_TWIN;
    entry->variant = g_strdup(symbol->variant);
    entry->partial = symbol->partial;
}

static void explain_missing_twin(const UbEntryTimes *times, UbLoopResult *entry,
                                 UbLoopPlace place) {
    g_autofree char *reason = NULL;
    const char *mismatch =
        g_hash_table_lookup(times->mismatch_of_name, place.function->routine->name);
    switch (ub_loop_patchability(place.function, place.loop, &reason)) {
    case UB_PATCH_NO_ARRAYS:
        entry->method = UB_METHOD_STATIC;
        break;
    case UB_PATCH_TWIN:
        ub_set_reason(entry, mismatch ? UB_REASON_TWIN_MISMATCH : UB_REASON_NOT_PATCHED, mismatch);
        break;
    case UB_PATCH_REFUSED:
        ub_set_reason(entry, UB_REASON_NO_TWIN, reason);
        break;
    }
}

static UbLoopResult *add_entry(UbEntryTimes *times, UbLoopPlace place) {
    UbLoopResult *entry = ub_add_named_loop(times->result, place);
    g_hash_table_insert(times->place_of_entry, entry, ub_memdup(&place, sizeof place));
    g_hash_table_insert(times->blocks_of_entry, entry,
                        g_array_new(false, true, sizeof(UbTimeBlock)));

    const UbLinkedTwin *twin = g_hash_table_lookup(times->twin_of_loop, place.loop);
    if (twin)
        describe_twin(entry, &twin->symbol);
    else
        explain_missing_twin(times, entry, place);
    ub_describe_code(place, entry);
    g_hash_table_insert(times->entry_of_loop, (void *)place.loop, entry);
    return entry;
}

static UbLoopResult *entry_of_unit(UbEntryTimes *times, UbLoopPlace unit) {
    UbLoopResult *entry = g_hash_table_lookup(times->entry_of_loop, unit.loop);
    return entry ? entry : add_entry(times, unit);
}

static UbLoopResult *entry_of_twin(UbEntryTimes *times, const UbLinkedTwin *twin) {
    const UbLinkedTwin *callee = g_hash_table_lookup(times->named_after, twin);
    const UbLoopPlace *place = g_hash_table_lookup(times->place_of_twin, callee ? callee : twin);
    return place ? entry_of_unit(times, *place) : NULL;
}

/* NULL unless its time is to be held against that of its loop. */
static UbLoopResult *entry_bounded_by(UbEntryTimes *times, const UbLinkedTwin *twin) {
    return g_hash_table_contains(times->replaced, twin) ? NULL : entry_of_twin(times, twin);
}

/* The twins of the innermost and the outermost loop on the stack that have one. */
static void find_ends(const UbEntryTimes *times, const UbSample *sample,
                      const UbLinkedTwin *ends[2]) {
    ends[0] = ends[1] = NULL;
    for (int i = 0; i < UB_SAMPLED_LOOPS; i++) {
        const UbLinkedTwin *twin = twin_around(times, sample->places[i].loop);
        ends[0] = ends[0] ? ends[0] : twin;
        ends[1] = twin ? twin : ends[1];
    }
}

static int add_one(GHashTable *counts, const void *key) {
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, key)) + 1;
    g_hash_table_insert(counts, (void *)key, GINT_TO_POINTER(count));
    return count;
}

/* Where a loop and one that it calls each have most of their time together, they are one entry. It
 * goes by the called loop, where the time is, and has the caller's twin, which shows the whole. */
static void name_after_callees(UbEntryTimes *times, const UbProfile *original) {
    g_autoptr(GHashTable) as_inner = g_hash_table_new(NULL, NULL),
                          as_outer = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) together =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    const UbLinkedTwin *ends[2];
    for (guint i = 0; i < original->samples->len; i++) {
        find_ends(times, &g_array_index(original->samples, UbSample, i), ends);
        add_one(as_inner, ends[0]);
        if (add_one(as_outer, ends[1]) == 1)
            g_hash_table_insert(together, (void *)ends[1], g_hash_table_new(NULL, NULL));
    }
    for (guint i = 0; i < original->samples->len; i++) {
        find_ends(times, &g_array_index(original->samples, UbSample, i), ends);
        int twice = 2 * add_one(g_hash_table_lookup(together, ends[1]), ends[0]);
        if (ends[0] == ends[1] ||
            twice <= GPOINTER_TO_INT(g_hash_table_lookup(as_inner, ends[0])) ||
            twice <= GPOINTER_TO_INT(g_hash_table_lookup(as_outer, ends[1])) ||
            ends[1]->symbol.partial > ends[0]->symbol.partial ||
            g_hash_table_contains(times->replaced, ends[1]) ||
            g_hash_table_contains(times->named_after, ends[0]) ||
            !g_hash_table_add(times->replaced, (void *)ends[0]))
            continue;
        g_hash_table_insert(times->named_after, (void *)ends[1], (void *)ends[0]);
        const UbLoopPlace *caller = g_hash_table_lookup(times->place_of_twin, ends[1]);
        entry_of_twin(times, ends[1])->measured_with = ub_loop_id(caller->function, caller->loop);
    }
}

static UbLoopResult *entry_around(UbEntryTimes *times, UbLoopPlace place) {
    const UbLinkedTwin *twin = twin_around(times, place.loop);
    if (twin)
        return entry_of_twin(times, twin);
    UbLoopResult *entry = g_hash_table_lookup(times->entry_of_loop, place.loop);
    if (!entry) {
        UbLoopPlace unit = {place.function, widest_unit(place.function, place.loop)};
        entry = entry_of_unit(times, unit);
        g_hash_table_insert(times->entry_of_loop, (void *)place.loop, entry);
    }
    return entry;
}

/* One for each round so far. */
static GArray *blocks_of(const UbEntryTimes *times, const UbLoopResult *entry) {
    return g_array_set_size(g_hash_table_lookup(times->blocks_of_entry, entry), times->rounds);
}

static UbSampledTime *current_time(const UbEntryTimes *times, UbLoopResult *entry,
                                   UbTimeKind kind) {
    return entry
               ? &g_array_index(blocks_of(times, entry), UbTimeBlock, times->rounds - 1).times[kind]
               : NULL;
}

/* A twin stands for all that its loop calls. So the outermost owns the time. */
static UbSampledTime *owner_in_original(const UbSample *sample, void *times) {
    UbLoopPlace owner = sample->places[0];
    for (int i = 1; i < UB_SAMPLED_LOOPS; i++)
        owner = twin_around(times, sample->places[i].loop) ? sample->places[i] : owner;
    return owner.loop ? current_time(times, entry_around(times, owner), UB_TIME_OWN) : NULL;
}

static UbSampledTime *time_of_twin(const UbSample *sample, void *times) {
    return current_time(times, entry_bounded_by(times, sample->twin), UB_TIME_BOUND);
}

static UbSampledTime *time_of_stubs(const UbSample *sample, void *times) {
    return current_time(times, entry_bounded_by(times, sample->in_stubs_of), UB_TIME_STUBS);
}

/* A callee's own twin runs for all its callers, so it is held against the time for all. */
typedef struct {
    UbEntryTimes *times;
    UbTimeKind kind;
    int rank; /* among the loops with twins on the stack, from the outermost */
} Layer;

static UbSampledTime *time_in_layer(const UbSample *sample, void *context) {
    const Layer *layer = context;
    for (int i = UB_SAMPLED_LOOPS - 1, rank = 0; i >= 0 && !sample->twin; i--) {
        const UbLinkedTwin *twin = twin_around(layer->times, sample->places[i].loop);
        if (twin && rank++ == layer->rank)
            return current_time(layer->times, entry_bounded_by(layer->times, twin), layer->kind);
    }
    return NULL;
}

static void withhold_unless_bound(UbLoopResult *entry) {
    const UbVariant *variant = entry->variant ? ub_variant_named(entry->variant, NULL) : NULL;
    if (entry->reason || !variant || variant->is_bound)
        return;
    g_autofree char *detail =
        g_strdup_printf("variant %s gives no bound; it takes %.2fx the time of the loop",
                        variant->name, 1 / entry->measured.estimate);
    ub_set_reason(entry, UB_REASON_VARIANT_IS_NO_BOUND, detail);
    entry->measured = (UbInterval){NAN, NAN, NAN};
}

/* The processor overlaps one short run of a loop with the next, but a twin starts on an empty
 * pipeline. The time spent on entering it shows that it runs briefly. */
static void withhold_if_brief(UbLoopResult *entry, const GArray *blocks) {
    static const double most_in_stubs = 0.02;
    if (!entry->reason && ub_blocks_total(blocks, UB_TIME_STUBS).seconds >
                              most_in_stubs * ub_blocks_total(blocks, UB_TIME_BOUND).seconds) {
        ub_set_reason(entry, UB_REASON_TOO_BRIEF, NULL);
        entry->measured = (UbInterval){NAN, NAN, NAN};
    }
}

void ub_entry_times_add_round(UbEntryTimes *times, const UbProfile *original,
                              const UbProfile *patched) {
    const GPtrArray *entries = times->result->loops;
    if (times->rounds++ == 0)
        name_after_callees(times, original);
    ub_profile_tally(original, owner_in_original, times);
    ub_profile_tally(patched, time_of_twin, times);
    ub_profile_tally(patched, time_of_stubs, times);
    for (int rank = 0; rank < UB_SAMPLED_LOOPS; rank++) {
        ub_profile_tally(original, time_in_layer, &(Layer){times, UB_TIME_ORIGINAL, rank});
        ub_profile_tally(patched, time_in_layer, &(Layer){times, UB_TIME_BESIDE, rank});
    }
    for (guint i = 0; i < entries->len; i++) {
        UbLoopResult *entry = entries->pdata[i];
        const GArray *blocks = blocks_of(times, entry);
        entry->seconds = ub_blocks_total(blocks, UB_TIME_OWN).seconds / times->rounds;
        for (guint round = entry->run_seconds ? entry->run_seconds->len : 0; round < times->rounds;
             round++)
            ub_note_repeat(&entry->run_seconds,
                           g_array_index(blocks, UbTimeBlock, round).times[UB_TIME_OWN].seconds);
        ub_measure_by_blocks(entry, blocks);
        withhold_unless_bound(entry);
        withhold_if_brief(entry, blocks);
    }
}
