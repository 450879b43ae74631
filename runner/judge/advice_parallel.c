/* Advice on data that threads or ranks share. */
#include <math.h>

#include "runner/judge/advice.h"
#include "runner/judge/misses.h"

enum { PERCENT = 100 };

/* Of a loop's shared-access calls. */
static const double worthwhile_share = 0.1;

static void advise_on_lines(const UbLoopResult *loop, const UbMachine *machine) {
    const UbArrayResult *array = ub_costliest_array(loop->diagnosis);
    if (!array || array->cause != UB_CAUSE_SHARING)
        return;
    UbGain gain = {fmin(1 / fmax(1 - array->sharing_seconds / loop->iteration_seconds, 0),
                        loop->headroom.estimate),
                   true};
    const char *name = ub_array_label(array), *other = array->shares_lines_with;
    if (array->is_of_runtime)
        ub_add_advice(
            loop, array, "coarsen", gain,
            "call %s less often, as with larger chunks: the threads contend for its data.", name);
    else if (array->sharing == UB_SHARING_FALSE)
        ub_add_advice(loop, array, "pad", gain,
                      "give each thread's part of %s%s%s its own %d-byte lines, by padding or "
                      "larger chunks: threads use different bytes of one line (false sharing).",
                      name, other ? " and " : "", other ? other : "", machine->line_bytes);
    else
        ub_add_advice(loop, array, "privatise", gain,
                      "give each thread a copy of %s, and combine those after the loop: one "
                      "writes it%s while another uses it (true sharing).",
                      name, array->is_atomic ? " atomically" : "");
}

/* As if that share of the calls cost nothing. */
static UbGain gain_without_calls(const UbLoopResult *loop, double share) {
    return (UbGain){loop->seconds / (loop->seconds - share * loop->access_seconds), false};
}

static void advise_on_accesses(const UbLoopResult *loop) {
    double local = loop->diagnosis->local_accesses, small = loop->diagnosis->small_accesses;
    if (local >= worthwhile_share)
        ub_add_advice(loop, NULL, "privatise", gain_without_calls(loop, local),
                      "reach local data through a private pointer, or without a coindex: %.0f%% "
                      "of the shared-access calls go to the caller's own rank.",
                      local * PERCENT);
    if (small >= worthwhile_share)
        ub_add_advice(loop, NULL, "bulk-transfer", gain_without_calls(loop, small),
                      "move whole blocks before or after the loop: %.0f%% of the shared-access "
                      "calls move a few elements to or from another rank.",
                      small * PERCENT);
}

void ub_advise_on_parallelism(const UbLoopResult *loop, const UbMachine *machine) {
    advise_on_lines(loop, machine);
    advise_on_accesses(loop);
}
