#include "runner/bound/census.h"

#include <math.h>

/* With fewer, most of a loop's instances are longer than a recording. */
enum { FEWEST_ENTRIES = 3 };

typedef struct {
    double iterations, entries, instructions;
    int widest;
    UbLoopPlace place;
} Tally;

struct UbCensus {
    GHashTable *tallies; /* by loop; each has only what lies in no loop inside it */
    double iterations, bytes, operations;
};

UbCensus *ub_census_new(void) {
    UbCensus *census = g_new0(UbCensus, 1);
    census->tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return census;
}

void ub_census_free(UbCensus *census) {
    g_hash_table_unref(census->tallies);
    g_free(census);
}

static Tally *tally_of(UbCensus *census, const UbLoop *loop) {
    Tally *tally = g_hash_table_lookup(census->tallies, loop);
    if (!tally)
        g_hash_table_insert(census->tallies, (void *)loop, tally = g_new0(Tally, 1));
    return tally;
}

static void add_accesses(UbCensus *census, const UbStep *step, Tally *tally) {
    for (guint i = 0; i < step->piece->accesses->len; i++) {
        const UbLoggedAccess *access = &g_array_index(step->piece->accesses, UbLoggedAccess, i);
        int width = access->width * MAX(access->lanes, 1);
        double count =
            access->repeats && access->stores ? (double)step->words[access->word + 2] : 1;
        census->bytes += count * width * (access->loads + access->stores);
        if (tally)
            tally->widest = MAX(tally->widest, width);
    }
}

void ub_census_add(UbCensus *census, const UbCourse *course) {
    if (course->iterations == 0)
        return;
    census->iterations += course->iterations;
    const UbLoop *last_loop = NULL;
    Tally *tally = NULL;
    for (int i = ub_arrival(course, 0)->step; i < ub_arrival(course, course->iterations)->step;
         i++) {
        const UbStep *step = ub_step(course->recording, i);
        const UbPiece *piece = step->piece, *before = i > 0 ? step[-1].piece : piece;
        if (!course->is_inside[i] || course->is_in_runtime[i])
            continue;
        if (piece->loop != last_loop)
            tally = piece->loop ? tally_of(census, piece->loop) : NULL;
        last_loop = piece->loop;
        add_accesses(census, step, tally);
        census->operations += piece->float_operations;
        if (!tally)
            continue;
        tally->place = (UbLoopPlace){piece->function, piece->loop};
        tally->instructions += piece->instruction_count;
        tally->iterations += piece->starts_iteration;
        tally->entries += piece->starts_iteration && !(before->function == piece->function &&
                                                       ub_loop_contains(piece->loop, before->loop));
    }
}

bool ub_census_has_seen(const UbCensus *census, const UbLoop *loop) {
    return g_hash_table_contains(census->tallies, loop);
}

static const Tally *busiest_tally(const UbCensus *census) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->tallies);
    const Tally *busiest = NULL;
    for (void *tally; g_hash_table_iter_next(&iterator, NULL, &tally);)
        if (!busiest || ((const Tally *)tally)->instructions > busiest->instructions)
            busiest = tally;
    return busiest;
}

UbLoopPlace ub_census_busiest(const UbCensus *census, double *iterations) {
    const Tally *busiest = busiest_tally(census);
    *iterations = busiest ? busiest->iterations / census->iterations : NAN;
    return busiest ? busiest->place : (UbLoopPlace){0};
}

void ub_census_describe(const UbCensus *census, const UbLoop *counted, double iteration_seconds,
                        double counted_trips, UbLoopResult *result) {
    const Tally *busiest = busiest_tally(census);
    if (!busiest)
        return;
    bool is_counted = busiest->place.loop == counted;
    result->trip_count = is_counted && isfinite(counted_trips) ? counted_trips
                         : busiest->entries >= FEWEST_ENTRIES
                             ? busiest->iterations / busiest->entries
                             : NAN;
    result->iteration_seconds = iteration_seconds * census->iterations / busiest->iterations;
    result->bytes_per_second = census->bytes / census->iterations / iteration_seconds;
    result->operations_per_second = census->operations / census->iterations / iteration_seconds;
    result->vector_bytes = busiest->widest;
}
