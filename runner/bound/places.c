#include "runner/bound/places.h"

#include "runner/bound/cache_load.h"
#include "ubound/stopper.h"

/* In instructions. */
enum { LONGEST_GAP = 2000, LONGEST_LEAD = 300 };

typedef struct {
    const UbRecording *recording;
    int *runs;   /* by piece */
    bool *stops; /* likewise */
} Chooser;

/* Returns the step to stop at, from `first` up to `end`; the latest of the best. */
static int choose_stop(const Chooser *chooser, int first, int end) {
    int best = UB_NONE, fewest = G_MAXINT;
    for (int i = first; i < end; i++) {
        const UbPiece *piece = ub_step(chooser->recording, i)->piece;
        int runs = chooser->stops[piece->number] ? 0 : chooser->runs[piece->number];
        if (runs <= fewest && ub_count_covered(piece->instructions, piece->instruction_count)) {
            best = i;
            fewest = runs;
        }
    }
    if (best != UB_NONE)
        chooser->stops[ub_step(chooser->recording, best)->piece->number] = true;
    return best;
}

static int end_of_fit(UbCacheLoad *load, const UbRecording *recording, int first, int most) {
    int end = first;
    ub_cache_load_empty(load);
    for (int instructions = 0; end + 1 < (int)recording->steps->len && instructions < most &&
                               ub_cache_load_add(load, end) == UB_LOAD_FITS;)
        instructions += ub_step(recording, end++)->piece->instruction_count;
    return end;
}

UbLoopTrace *ub_trace_by_places(const UbRecording *recording, const UbSandbox *sandbox) {
    int count = (int)recording->steps->len, numbers = 1;
    for (int i = 0; i < count; i++)
        numbers = MAX(numbers, ub_step(recording, i)->piece->number + 1);
    g_autofree int *runs = g_new0(int, numbers);
    g_autofree bool *stops = g_new0(bool, numbers);
    for (int i = 0; i < count; i++)
        runs[ub_step(recording, i)->piece->number]++;
    const Chooser chooser = {recording, runs, stops};
    g_autoptr(UbCacheLoad) load = ub_cache_load_new(recording, sandbox, NULL);
    int at = MAX(choose_stop(&chooser, 0, end_of_fit(load, recording, 0, LONGEST_LEAD)), 0);
    while (at + 1 < count) {
        int end = MAX(end_of_fit(load, recording, at, LONGEST_GAP), at + 1);
        int next = choose_stop(&chooser, (at + end) / 2 + 1, end + 1);
        at = end + 1 == count ? count : next == UB_NONE ? end : next;
    }
    return ub_loop_trace_at_stops(recording, stops);
}
