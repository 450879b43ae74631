#include "runner/bound/arbiter.h"

#include <math.h>

/* A twin does no more work than its loop, so a slower one has met a quirk of the processor. */
static const double suspect_headroom = 0.85;

/* On a logarithmic scale: a difference that is of no account, the noise in one pair, and the
 * difference beyond which one of the two was probably interrupted. */
static const double tolerance = 0.08, noise = 0.2, largest_quirk = 0.6;

/* A pair costs as much as four twins. So one comes in this many experiments, or in that many once
 * the two agree. */
enum { FIRST_PAIRS = 2, SPACING_IN_DOUBT = 3, SPACING_IN_AGREEMENT = 16 };

UbArbiter ub_arbiter_new(UbMethodChoice choice, const UbNest *nest) {
    UbArbiter arbiter = {.choice = choice};
    for (int r = 0; r < nest->reference_count; r++)
        arbiter.has_indirect_loads |= nest->references[r].stride_kind == UB_STRIDE_INDIRECT;
    return arbiter;
}

static double mean_disagreement(const UbArbiter *arbiter) {
    return fabs(arbiter->log_disagreement) / arbiter->pairs;
}

static bool overrules_twin(const UbArbiter *arbiter) {
    return mean_disagreement(arbiter) > tolerance + noise / sqrt(arbiter->pairs);
}

static bool is_pair_due(const UbArbiter *arbiter) {
    bool agree = arbiter->pairs >= FIRST_PAIRS && mean_disagreement(arbiter) <= tolerance;
    return overrules_twin(arbiter) ||
           arbiter->experiments % (agree ? SPACING_IN_AGREEMENT : SPACING_IN_DOUBT) == 0;
}

bool ub_arbiter_wants_scout(UbArbiter *arbiter, double headroom) {
    if (arbiter->choice != UB_CHOOSE_BEST)
        return arbiter->choice != UB_CHOOSE_TWIN;
    arbiter->experiments++;
    arbiter->is_close_call = headroom < UB_CLEARLY_MEMORY;
    if (arbiter->has_exact_scout)
        return arbiter->is_close_call && is_pair_due(arbiter);
    arbiter->doubts_twin |= headroom < suspect_headroom;
    return arbiter->doubts_twin || (arbiter->is_close_call && arbiter->has_indirect_loads);
}

/* A twin's indirect loads need not wait for their indices, which flatters it; a scout's countdown
 * slows it. Where so small an error could change the verdict, the bound lies between the two. */
static double compromise(UbArbiter *arbiter, double twin, double scout) {
    arbiter->doubts_twin &= scout < twin;
    if (arbiter->doubts_twin)
        return scout;
    return arbiter->is_close_call && arbiter->has_indirect_loads ? sqrt(twin * scout) : twin;
}

UbMethod ub_arbiter_weigh(UbArbiter *arbiter, UbTiming *timing, UbTiming by_scout) {
    if (arbiter->choice == UB_CHOOSE_BEST && !arbiter->has_exact_scout) {
        timing->seconds = compromise(arbiter, timing->seconds, by_scout.seconds);
        return UB_METHOD_TWIN;
    }
    double disagreement = log(timing->seconds / by_scout.seconds);
    arbiter->log_disagreement += arbiter->choice == UB_CHOOSE_BOTH
                                     ? disagreement
                                     : CLAMP(disagreement, -largest_quirk, largest_quirk);
    arbiter->pairs++;
    if (arbiter->choice == UB_CHOOSE_BOTH || by_scout.is_partial || !overrules_twin(arbiter))
        return UB_METHOD_TWIN;
    *timing = by_scout;
    return UB_METHOD_SCOUT;
}

double ub_arbiter_disagreement(const UbArbiter *arbiter) {
    return arbiter->choice == UB_CHOOSE_BOTH && arbiter->pairs > 0
               ? exp(arbiter->log_disagreement / arbiter->pairs)
               : NAN;
}
