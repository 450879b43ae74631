#include "runner/bound/work.h"

#include <math.h>

/* With fewer, most of a loop's instances are longer than a recording. */
enum { FEWEST_ENTRIES = 3 };

typedef struct {
    double iterations, entries, instructions;
    int widest;
    UbLoopPlace place;
} Tally;

struct UbWork {
    GHashTable *tallies; /* by loop; each has only what lies in no loop inside it */
    double iterations, bytes, operations;
};

UbWork *ub_work_new(void) {
    UbWork *work = g_new0(UbWork, 1);
    work->tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return work;
}

void ub_work_free(UbWork *work) {
    g_hash_table_unref(work->tallies);
    g_free(work);
}

static Tally *tally_of(UbWork *work, const UbLoop *loop) {
    Tally *tally = g_hash_table_lookup(work->tallies, loop);
    if (!tally)
        g_hash_table_insert(work->tallies, (void *)loop, tally = g_new0(Tally, 1));
    return tally;
}

static void add_accesses(UbWork *work, const UbStep *step, Tally *tally) {
    for (guint i = 0; i < step->piece->accesses->len; i++) {
        const UbLoggedAccess *access = &g_array_index(step->piece->accesses, UbLoggedAccess, i);
        int width = access->width * MAX(access->lanes, 1);
        double count =
            access->repeats && access->stores ? (double)step->words[access->word + 2] : 1;
        work->bytes += count * width * (access->loads + access->stores);
        if (tally)
            tally->widest = MAX(tally->widest, width);
    }
}

void ub_work_add(UbWork *work, const UbLoopTrace *trace, const bool *is_own) {
    if (trace->iterations == 0)
        return;
    work->iterations += trace->iterations;
    const UbLoop *last_loop = NULL;
    Tally *tally = NULL;
    for (int i = ub_arrival(trace, 0)->step; i < ub_arrival(trace, trace->iterations)->step; i++) {
        const UbStep *step = ub_step(trace->recording, i);
        const UbPiece *piece = step->piece, *before = i > 0 ? step[-1].piece : piece;
        if (!trace->is_inside[i] || !is_own[i])
            continue;
        if (piece->loop != last_loop)
            tally = piece->loop ? tally_of(work, piece->loop) : NULL;
        last_loop = piece->loop;
        add_accesses(work, step, tally);
        work->operations += piece->float_operations;
        if (!tally)
            continue;
        tally->place = (UbLoopPlace){piece->function, piece->loop};
        tally->instructions += piece->instruction_count;
        tally->iterations += piece->starts_iteration;
        tally->entries += piece->starts_iteration && !(before->function == piece->function &&
                                                       ub_loop_contains(piece->loop, before->loop));
    }
}

static const Tally *busiest_tally(const UbWork *work) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, work->tallies);
    const Tally *busiest = NULL;
    for (void *tally; g_hash_table_iter_next(&iterator, NULL, &tally);)
        if (!busiest || ((const Tally *)tally)->instructions > busiest->instructions)
            busiest = tally;
    return busiest;
}

UbLoopPlace ub_work_busiest(const UbWork *work, double *iterations) {
    const Tally *busiest = busiest_tally(work);
    *iterations = busiest ? busiest->iterations / work->iterations : NAN;
    return busiest ? busiest->place : (UbLoopPlace){0};
}

void ub_work_describe(const UbWork *work, const UbLoop *counted, double iteration_seconds,
                      double counted_trips, UbLoopResult *result) {
    const Tally *busiest = busiest_tally(work);
    if (!busiest)
        return;
    bool is_counted = busiest->place.loop == counted;
    result->trip_count = is_counted && isfinite(counted_trips) ? counted_trips
                         : busiest->entries >= FEWEST_ENTRIES
                             ? busiest->iterations / busiest->entries
                             : NAN;
    result->iteration_seconds = iteration_seconds * work->iterations / busiest->iterations;
    result->bytes_per_second = work->bytes / work->iterations / iteration_seconds;
    result->operations_per_second = work->operations / work->iterations / iteration_seconds;
    result->vector_bytes = busiest->widest;
}
