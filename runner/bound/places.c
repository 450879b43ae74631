#include "runner/bound/places.h"

#include "runner/bound/cache_load.h"
#include "ubound/stopper.h"

/* In instructions. */
enum { USUAL_GAP = 2000, USUAL_LEAD = 300, LONGEST_GAP = 8000, LONGEST_LEAD = 2000 };

/* A stop slows the replay at each run of its piece, so it is worth looking further for one that
 * runs this many times less often than a frequent one. */
enum { FREQUENT_RUNS = 50, MUCH_RARER = 4 };

typedef struct {
    const UbRecording *recording;
    UbCacheLoad *load;
    int *runs;   /* by piece; 0 for one that is a stop already */
    bool *stops; /* likewise */
} Chooser;

static int runs_at(const Chooser *chooser, int step) {
    return step == UB_NONE ? G_MAXINT
                           : chooser->runs[ub_step(chooser->recording, step)->piece->number];
}

/* From `first` to `last`; the latest of the best. */
static int find_rarest(const Chooser *chooser, int first, int last) {
    int best = UB_NONE;
    for (int i = first; i <= last; i++) {
        const UbPiece *piece = ub_step(chooser->recording, i)->piece;
        if (runs_at(chooser, i) <= runs_at(chooser, best) &&
            ub_count_covered(piece->instructions, piece->instruction_count))
            best = i;
    }
    return best;
}

static int end_of_fit(const Chooser *chooser, int first, int most) {
    const UbRecording *recording = chooser->recording;
    int end = first;
    ub_cache_load_empty(chooser->load);
    for (int instructions = 0; end + 1 < (int)recording->steps->len && instructions < most &&
                               ub_cache_load_add(chooser->load, end) == UB_LOAD_FITS;)
        instructions += ub_step(recording, end++)->piece->instruction_count;
    return end;
}

/* Returns the step, which is `near` or lies at most that many instructions after `at`. */
static int add_stop(const Chooser *chooser, int near, int at, int most) {
    int best = near;
    if (runs_at(chooser, near) >= FREQUENT_RUNS) {
        int far = find_rarest(chooser, at + 1, end_of_fit(chooser, at, most));
        best = runs_at(chooser, far) < runs_at(chooser, near) / MUCH_RARER ? far : near;
    }
    if (best != UB_NONE) {
        int number = ub_step(chooser->recording, best)->piece->number;
        chooser->stops[number] = true;
        chooser->runs[number] = 0;
    }
    return best;
}

UbLoopTrace *ub_trace_by_places(const UbRecording *recording, const UbSandbox *sandbox) {
    int count = (int)recording->steps->len, numbers = 1;
    for (int i = 0; i < count; i++)
        numbers = MAX(numbers, ub_step(recording, i)->piece->number + 1);
    g_autofree int *runs = g_new0(int, numbers);
    g_autofree bool *stops = g_new0(bool, numbers);
    for (int i = 0; i < count; i++)
        runs[ub_step(recording, i)->piece->number]++;
    g_autoptr(UbCacheLoad) load = ub_cache_load_new(recording, sandbox, NULL);
    const Chooser chooser = {recording, load, runs, stops};
    int first = find_rarest(&chooser, 0, end_of_fit(&chooser, 0, USUAL_LEAD) - 1);
    int at = add_stop(&chooser, first, 0, LONGEST_LEAD);
    at = MAX(at, 0);
    while (at + 1 < count) {
        int end = end_of_fit(&chooser, at, USUAL_GAP);
        end = MAX(end, at + 1);
        int near = find_rarest(&chooser, (at + end) / 2 + 1, end);
        /* The last steps are not worth a frequent stop. */
        if (end + 1 == count && 2 * at > count && runs_at(&chooser, near) >= FREQUENT_RUNS)
            break;
        int next = add_stop(&chooser, near, at, LONGEST_GAP);
        at = end + 1 == count ? count : next == UB_NONE ? end : next;
    }
    return ub_loop_trace_at_stops(recording, stops);
}
