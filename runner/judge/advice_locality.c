/* Advice on the costliest array. No gain here is more than the loop's headroom. */
#include <math.h>

#include "runner/judge/advice.h"
#include "runner/judge/fusion.h"
#include "runner/judge/misses.h"
#include "runner/result/derived.h"

enum { PERCENT = 100, KIBIBYTE = 1024, TILE_STEP = 8, LARGEST_ELEMENT = 8, FARTHEST_PREFETCH = 64 };

/* A longer step is taken for a row of a matrix. */
enum { LARGEST_STRUCTURE = 1024 };

static const double little_of_a_line = 0.5;

/* A tile leaves this much of its cache to conflicts and to other data. */
static const double spare_cache = 0.5;

/* A nest like a matrix product makes about as many passes as its inner loop makes steps. A loop
 * that only repeats a sweep makes far fewer. */
static const double passes_a_step = 0.25;

/* Where L2 gains less than this, the data is there already. */
static const double least_l2_gain = 1.2;

typedef struct {
    const UbResult *result;
    const UbLoopResult *loop;
    const UbDiagnosis *diagnosis;
    const UbMachine *machine;
    const UbArrayResult *array;
    const char *name; /* the array's */
} Subject;

static UbGain whole_headroom(const Subject *subject) {
    return (UbGain){subject->loop->headroom.estimate, true};
}

/* If that share of the time that misses cost were gone. */
static UbGain gain_of_share(const Subject *subject, double share) {
    double headroom = subject->loop->headroom.estimate;
    return (UbGain){fmin(1 / (1 - share * (1 - 1 / headroom)), headroom), false};
}

/* Of the arrays that miss as the costliest does, which the same change would cure. */
static double share_of_its_like(const Subject *subject) {
    if (!ub_is_costly(subject->array))
        return 1;
    double share = 0;
    for (guint i = 0; i < subject->diagnosis->arrays->len; i++) {
        const UbArrayResult *other = subject->diagnosis->arrays->pdata[i];
        if (other->pattern == subject->array->pattern && other->cause == subject->array->cause)
            share += fmax(other->stall_share, 0);
    }
    return fmin(share, 1);
}

static bool has_short_outer_step(const Subject *subject, const UbArrayResult *array) {
    return fabs(array->outer_stride) < subject->machine->line_bytes;
}

static bool walks_columns(const Subject *subject) {
    const UbArrayResult *array = subject->array;
    return array->pattern == UB_PATTERN_STRIDED && array->outer_stride != 0 &&
           has_short_outer_step(subject, array);
}

/* An array that leaves L1, and would skip lines if the loop around were the inner one. */
static const UbArrayResult *find_row_walker(const Subject *subject) {
    for (guint i = 0; i < subject->diagnosis->arrays->len; i++) {
        const UbArrayResult *other = subject->diagnosis->arrays->pdata[i];
        if (other->pattern == UB_PATTERN_SEQUENTIAL && other->cause != UB_CAUSE_NONE &&
            other->stride != 0 && !has_short_outer_step(subject, other))
            return other;
    }
    return NULL;
}

static bool is_reused_by_nest(const Subject *subject) {
    bool has_fixed_array = false;
    for (guint i = 0; i < subject->diagnosis->arrays->len; i++)
        has_fixed_array |=
            ((const UbArrayResult *)subject->diagnosis->arrays->pdata[i])->outer_stride == 0;
    return subject->diagnosis->has_outer_loop && has_fixed_array &&
           subject->array->pattern <= UB_PATTERN_STRIDED &&
           ub_count_passes(subject->loop, subject->array, subject->machine) >=
               passes_a_step * subject->loop->trip_count;
}

static bool should_tile(const Subject *subject) {
    return (walks_columns(subject) && find_row_walker(subject)) || is_reused_by_nest(subject);
}

static void advise_interchange(const Subject *subject) {
    if (!walks_columns(subject) || find_row_walker(subject))
        return;
    ub_add_advice(subject->loop, subject->array, "interchange", whole_headroom(subject),
                  "interchange this loop with the one around it, if the dependences allow: %s "
                  "moves %.0f bytes a step here, and %.0f there.",
                  subject->name, fabs(subject->array->stride), fabs(subject->array->outer_stride));
}

/* Of a square tile of every array. A vector's width is not its elements'. */
static double tile_side(const Subject *subject, double cache_bytes) {
    double element_bytes = CLAMP(subject->array->element_bytes, 1, LARGEST_ELEMENT);
    double side =
        sqrt(cache_bytes * (1 - spare_cache) / subject->diagnosis->arrays->len / element_bytes);
    return fmax(floor(side / TILE_STEP), 1) * TILE_STEP;
}

static void advise_tile(const Subject *subject) {
    if (!should_tile(subject))
        return;
    UbGain gain = whole_headroom(subject);
    double in_l2 = gain.factor / fmax(subject->diagnosis->trials[UB_TRIAL_IN_L2], 1);
    bool is_for_l2 = in_l2 >= least_l2_gain && subject->machine->levels[UB_LEVEL_L2].bytes > 0 &&
                     subject->array->footprint > subject->machine->levels[UB_LEVEL_L2].bytes;
    double bytes = subject->machine->levels[is_for_l2 ? UB_LEVEL_L2 : UB_LEVEL_L1].bytes;
    if (is_for_l2)
        gain.factor = in_l2;
    g_autofree char *size =
        bytes > 0 ? g_strdup_printf(" Tiles of %.0f by %.0f elements fit the %.0f KiB of L%d.",
                                    tile_side(subject, bytes), tile_side(subject, bytes),
                                    bytes / KIBIBYTE, 1 + is_for_l2)
                  : g_strdup("");
    ub_add_advice(subject->loop, subject->array, "tile", gain,
                  "tile the nest: an outer loop uses the lines of %s again after they have left "
                  "the cache.%s",
                  subject->name, size);
}

/* Arrays are timed with their lines in the level that their size suggests. A conflict pushes them
 * further out, and so shows as a loss that no array's timing has. */
static double unexplained_share(const Subject *subject) {
    double share = 1;
    for (guint i = 0; i < subject->diagnosis->arrays->len; i++)
        share -=
            fmax(((const UbArrayResult *)subject->diagnosis->arrays->pdata[i])->stall_share, 0);
    return fmax(share, 0);
}

static void advise_pad(const Subject *subject) {
    const UbArrayResult *array = subject->array;
    if (array->cause != UB_CAUSE_CONFLICT)
        return;
    UbGain gain =
        gain_of_share(subject, fmin(share_of_its_like(subject) + unexplained_share(subject), 1));
    int line_bytes = subject->machine->line_bytes;
    if (array->pattern == UB_PATTERN_SEQUENTIAL)
        ub_add_advice(subject->loop, array, "pad", gain,
                      "pad the arrays, or their planes, so that each starts %d bytes further into "
                      "its page: %s and %s are among %d streams in the same sets, which hold %d.",
                      line_bytes, subject->name,
                      array->shares_sets_with ? array->shares_sets_with : "its neighbours",
                      array->set_sharers, subject->machine->levels[UB_LEVEL_L1].ways);
    else
        ub_add_advice(subject->loop, array, "pad", gain,
                      "pad each row or record of %s by %d bytes: its lines would fit the cache, "
                      "but crowd into the same sets.",
                      subject->name, line_bytes);
}

static bool is_sparse_structure(const Subject *subject) {
    const UbArrayResult *array = subject->array;
    return array->pattern <= UB_PATTERN_STRIDED && array->line_use <= little_of_a_line &&
           fabs(array->stride) <= LARGEST_STRUCTURE && !walks_columns(subject);
}

static void advise_split(const Subject *subject) {
    if (!is_sparse_structure(subject))
        return;
    double use = subject->array->line_use;
    ub_add_advice(subject->loop, subject->array, "split",
                  gain_of_share(subject, share_of_its_like(subject) * (1 - use)),
                  "split %s into an array for each field: the loop uses %.0f%% of each line that "
                  "it fetches.",
                  subject->name, use * PERCENT);
}

static bool only_streams(const Subject *subject) {
    return subject->array->pattern == UB_PATTERN_SEQUENTIAL &&
           subject->diagnosis->limit != UB_LIMIT_CONFLICT && !should_tile(subject) &&
           !is_sparse_structure(subject);
}

static void advise_fuse(const Subject *subject) {
    UbPartner partner =
        only_streams(subject) ? ub_find_partner(subject->result, subject->loop) : (UbPartner){0};
    if (!partner.loop)
        return;
    g_autofree char *place = ub_format_frame_place(
        &(UbCallFrame){partner.loop->id, partner.loop->file, .line = partner.loop->line});
    const UbArrayResult *shared = partner.own;
    const char *name = shared->allocated_as && shared->storage->len == 1 ? shared->allocated_as
                                                                         : ub_array_label(shared);
    UbAdvice *advice = ub_add_advice(
        subject->loop, NULL, "fuse", gain_of_share(subject, partner.share),
        "fuse this loop with %s%s%s, if the dependences allow: both stream through %s, which "
        "leaves the cache between them.",
        partner.loop->id, partner.loop->file ? " at " : "", partner.loop->file ? place : "", name);
    if (advice)
        advice->with = g_strdup(partner.loop->id);
}

/* Half the bytes take half the time. */
static void advise_narrow(const Subject *subject) {
    if (!only_streams(subject) || subject->array->element_bytes < LARGEST_ELEMENT / 2)
        return;
    double share = ub_bandwidth_share(subject->loop, subject->machine);
    g_autofree char *rate =
        isfinite(share) ? g_strdup_printf(", at %.0f%% of the memory's bandwidth", share * PERCENT)
                        : g_strdup("");
    ub_add_advice(subject->loop, subject->array, "narrow", gain_of_share(subject, 0.5),
                  "store %s%s in a type of half the size, if the values allow: the loop only "
                  "streams through its data%s.",
                  subject->name,
                  subject->diagnosis->arrays->len > 1 ? " and the loop's other arrays" : "", rate);
}

static void advise_prefetch(const Subject *subject) {
    enum { SHORTEST_LOOP = 8 };
    if (subject->array->pattern != UB_PATTERN_SCATTERED)
        return;
    const UbLoopResult *loop = subject->loop;
    double ahead = subject->machine->levels[UB_LEVEL_MEMORY].latency_seconds /
                   (loop->iteration_seconds / loop->headroom.estimate);
    double farthest = fmin(floor(loop->trip_count / 2), FARTHEST_PREFETCH);
    g_autofree char *distance =
        loop->trip_count < SHORTEST_LOOP ? g_strdup("from the loop around this short one")
        : isfinite(ahead)
            ? g_strdup_printf("about %.0f iterations ahead", fmin(ceil(ahead), farthest))
            : g_strdup("some iterations ahead");
    ub_add_advice(loop, subject->array, "prefetch",
                  gain_of_share(subject, share_of_its_like(subject)),
                  "prefetch %s %s, or sort the accesses: the hardware cannot foresee their order.",
                  subject->name, distance);
}

static void advise_reorder(const Subject *subject) {
    if (subject->array->pattern != UB_PATTERN_CHAINED)
        return;
    ub_add_advice(subject->loop, subject->array, "reorder",
                  gain_of_share(subject, share_of_its_like(subject)),
                  "store %s in the order of its visits, or follow several chains at once: each "
                  "address waits for the load before.",
                  subject->name);
}

/* Interchange or tiling cures a walk down columns of its TLB misses too. */
static void advise_huge_pages(const Subject *subject) {
    if (subject->array->cause != UB_CAUSE_TLB || walks_columns(subject))
        return;
    ub_add_advice(subject->loop, subject->array, "huge-pages",
                  gain_of_share(subject, share_of_its_like(subject)),
                  "put %s on huge pages, with madvise(MADV_HUGEPAGE), unless it is there: most "
                  "steps meet a new page, of more than a TLB holds.",
                  subject->name);
}

void ub_advise_on_locality(const UbResult *result, const UbLoopResult *loop) {
    static void (*const rules[])(const Subject *) = {
        advise_pad,    advise_interchange, advise_tile,    advise_split,     advise_fuse,
        advise_narrow, advise_prefetch,    advise_reorder, advise_huge_pages};
    const UbArrayResult *array = ub_costliest_array(loop->diagnosis);
    if (!array)
        return;
    const Subject subject = {result,          loop,  loop->diagnosis,
                             result->machine, array, ub_array_label(array)};
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        rules[i](&subject);
}
