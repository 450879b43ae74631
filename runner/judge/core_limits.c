#include "runner/judge/core_limits.h"

#include <math.h>

/* A smaller gain than this may be the noise of a trial. */
static const double clear_gain = 1.2;

/* Latencies come from a table, so they need only explain most of the bound's cycles. */
static const double most_cycles = 0.6;

/* Every loop has a chain of one cycle, in its counter. */
static const double shortest_chain = 2;

static const double instructions_per_cycle = 4;

/* The most that a load waits which no single store can be forwarded to, and the least that a loop
 * can then take for it. A faster one shows that the stores had reached the cache. */
static const double forwarding_cycles = 24, fewest_forwarding_cycles = 3;

static const UbLimit candidates[] = {UB_LIMIT_BRANCHES, UB_LIMIT_DIVIDER, UB_LIMIT_DEPENDENCE,
                                     UB_LIMIT_FORWARDING, UB_LIMIT_DENORMALS};

static double trial_without(const UbDiagnosis *diagnosis, UbLimit limit) {
    if (limit == UB_LIMIT_BRANCHES)
        return diagnosis->trials[UB_TRIAL_LEARNT_BRANCHES];
    if (limit == UB_LIMIT_DIVIDER)
        return diagnosis->trials[UB_TRIAL_NO_DIVISIONS];
    if (limit == UB_LIMIT_DENORMALS)
        return diagnosis->trials[UB_TRIAL_FLUSHED_DENORMALS];
    return limit == UB_LIMIT_DEPENDENCE ? diagnosis->trials[UB_TRIAL_NO_REDUCTIONS] : NAN;
}

/* NAN where a trial has settled the matter. Breaking reductions says nothing about other chains. */
static double untested_cycles(const UbDiagnosis *diagnosis, UbLimit limit, double bound_cycles) {
    bool has_trial = !isnan(trial_without(diagnosis, limit));
    if (limit == UB_LIMIT_FORWARDING &&
        bound_cycles >= diagnosis->forwarding_stalls * fewest_forwarding_cycles)
        return diagnosis->forwarding_stalls * forwarding_cycles;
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
    double share = untested_cycles(diagnosis, limit, bound_cycles) / bound_cycles;
    double issue_share = diagnosis->instructions / instructions_per_cycle / bound_cycles;
    if (share >= most_cycles && issue_share > 0 && issue_share < share)
        return (UbCoreLimit){limit, fmin(fmax(1 - share, issue_share), 1), false};
    return (UbCoreLimit){limit, NAN, false};
}

static bool outweighs(UbCoreLimit one, UbCoreLimit other) {
    if (isnan(one.remaining) || isnan(other.remaining))
        return !isnan(one.remaining);
    /* A chain through such stalls, or a divider on such numbers, is slow because of them. */
    if (one.limit == UB_LIMIT_DENORMALS || one.is_timed != other.is_timed)
        return one.is_timed;
    return one.remaining < other.remaining ||
           (one.limit == UB_LIMIT_FORWARDING && other.limit == UB_LIMIT_DEPENDENCE);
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
