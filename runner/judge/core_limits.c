#include "runner/judge/core_limits.h"

#include <math.h>

/* A smaller gain than this may be the noise of a trial. */
static const double clear_gain = 1.2;

/* Latencies come from a table, so they need only explain most of the bound's cycles. */
static const double most_cycles = 0.6;

/* Every loop has a chain of one cycle, in its counter. */
static const double shortest_chain = 2;

static const double instructions_per_cycle = 4;

static const UbLimit candidates[] = {UB_LIMIT_BRANCHES, UB_LIMIT_DIVIDER, UB_LIMIT_DEPENDENCE};

static double trial_without(const UbDiagnosis *diagnosis, UbLimit limit) {
    if (limit == UB_LIMIT_BRANCHES)
        return diagnosis->trials[UB_TRIAL_LEARNT_BRANCHES];
    if (limit == UB_LIMIT_DIVIDER)
        return diagnosis->trials[UB_TRIAL_NO_DIVISIONS];
    return diagnosis->trials[UB_TRIAL_NO_REDUCTIONS];
}

/* NAN where a trial has settled the matter. Breaking reductions says nothing about other chains. */
static double untested_cycles(const UbDiagnosis *diagnosis, UbLimit limit) {
    bool has_trial = !isnan(trial_without(diagnosis, limit));
    if (limit == UB_LIMIT_DIVIDER && !has_trial)
        return diagnosis->divider_cycles;
    if (limit == UB_LIMIT_DEPENDENCE && !(has_trial && diagnosis->has_reduction) &&
        diagnosis->chain_cycles >= shortest_chain)
        return diagnosis->chain_cycles;
    return NAN;
}

UbCoreLimit ub_weigh_core_limit(const UbLoopResult *loop, const UbMachine *machine, UbLimit limit) {
    const UbDiagnosis *diagnosis = loop->diagnosis;
    double trial = trial_without(diagnosis, limit);
    if (trial > 0 && trial * clear_gain <= 1)
        return (UbCoreLimit){limit, trial, true};
    double bound_cycles =
        loop->iteration_seconds / fmax(loop->headroom.estimate, 1) * machine->hertz;
    double share = untested_cycles(diagnosis, limit) / bound_cycles;
    double issue_share = diagnosis->instructions / instructions_per_cycle / bound_cycles;
    if (share >= most_cycles && issue_share > 0 && issue_share < share)
        return (UbCoreLimit){limit, fmin(fmax(1 - share, issue_share), 1), false};
    return (UbCoreLimit){limit, NAN, false};
}

static bool outweighs(UbCoreLimit one, UbCoreLimit other) {
    if (isnan(one.remaining) || isnan(other.remaining))
        return !isnan(one.remaining);
    return one.is_timed == other.is_timed ? one.remaining < other.remaining : one.is_timed;
}

UbCoreLimit ub_find_core_limit(const UbLoopResult *loop, const UbMachine *machine) {
    UbCoreLimit best = {UB_LIMIT_THROUGHPUT, NAN, false};
    bool has_trial = false;
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        UbCoreLimit candidate = ub_weigh_core_limit(loop, machine, candidates[i]);
        has_trial = has_trial || !isnan(trial_without(loop->diagnosis, candidates[i]));
        if (outweighs(candidate, best))
            best = candidate;
    }
    /* Throughput is what is left when the others are ruled out, which takes evidence. */
    if (best.limit == UB_LIMIT_THROUGHPUT && !has_trial && isnan(loop->diagnosis->chain_cycles))
        best.limit = UB_LIMIT_UNKNOWN;
    return best;
}
