/* Advice that lowers the bound itself. */
#include <math.h>

#include "runner/judge/advice.h"
#include "runner/judge/core_limits.h"
#include "runner/judge/toolchain.h"

/* Dividers are seldom wider than two doubles, whatever the vectors are. */
static const double divider_lanes = 2;

/* If that share of the bound's time remained, and the misses cost what they do now. */
static UbGain gain_of_bound(const UbLoopResult *loop, double remaining, bool is_timed) {
    return (UbGain){1 / (1 - (1 - remaining) / fmax(loop->headroom.estimate, 1)), is_timed};
}

/* A loop that waits for memory gains little from its core. */
static bool weigh(const UbLoopResult *loop, const UbMachine *machine, UbLimit limit, UbGain *gain) {
    UbCoreLimit core = ub_weigh_core_limit(loop, machine, limit);
    *gain = gain_of_bound(loop, core.remaining, core.is_timed);
    return loop->verdict != UB_VERDICT_MEMORY && !isnan(core.remaining);
}

static void advise_on_branches(const UbLoopResult *loop, const UbMachine *machine) {
    UbGain gain;
    if (weigh(loop, machine, UB_LIMIT_BRANCHES, &gain))
        ub_add_advice(loop, NULL, "remove-branch", gain,
                      "replace the branch on data with a select or a mask, or sort the data: it "
                      "is often mispredicted.");
}

static void advise_on_divisions(const UbLoopResult *loop, const UbMachine *machine) {
    UbGain gain;
    if (weigh(loop, machine, UB_LIMIT_DIVIDER, &gain))
        ub_add_advice(loop, NULL, "remove-division", gain,
                      "multiply by a reciprocal, or merge divisions and roots: the loop waits for "
                      "the divider. Rounding may change.");
}

static void advise_on_chain(const UbLoopResult *loop, const UbMachine *machine) {
    UbGain gain;
    if (loop->diagnosis->limit == UB_LIMIT_FORWARDING ||
        !weigh(loop, machine, UB_LIMIT_DEPENDENCE, &gain))
        return;
    const char *openmp = ub_openmp_prefix(loop);
    g_autofree char *directive =
        openmp ? g_strdup_printf(", or allow them with `%s simd reduction`", openmp) : g_strdup("");
    if (loop->diagnosis->has_reduction)
        ub_add_advice(loop, NULL, "accumulators", gain,
                      "use several accumulators%s: each step of the reduction waits for the last. "
                      "Rounding may change.",
                      directive);
    else
        ub_add_advice(loop, NULL, "interleave", gain,
                      "interleave independent recurrences, or keep this one in a register: each "
                      "iteration waits about %.0f cycles for the last.",
                      loop->diagnosis->chain_cycles);
}

static void advise_on_forwarding(const UbLoopResult *loop, const UbMachine *machine) {
    UbGain gain;
    if (weigh(loop, machine, UB_LIMIT_FORWARDING, &gain))
        ub_add_advice(loop, NULL, "match-accesses", gain,
                      "%s: a load spans more than one recent store, and waits until those have "
                      "reached the cache.",
                      loop->vector_bytes > (int)sizeof(double)
                          ? "make the distance of the dependence a multiple of the vector's "
                            "length, or keep this loop scalar"
                          : "build the value in a register, or store it as wide as it is read");
}

static void advise_on_denormals(const UbLoopResult *loop, const UbMachine *machine) {
    static const char intrinsic[] = "call _mm_setcsr(_mm_getcsr() | 0x8040) in each thread";
    static const char *const cures[] = {
        [UB_LANGUAGE_C] = intrinsic,
        [UB_LANGUAGE_CXX] = intrinsic,
        [UB_LANGUAGE_FORTRAN] = "call ieee_set_underflow_mode(.false.) in each thread",
        [UB_LANGUAGE_RUST] = "set values below f64::MIN_POSITIVE to 0"};
    UbGain gain;
    if (weigh(loop, machine, UB_LIMIT_DENORMALS, &gain))
        ub_add_advice(loop, NULL, "flush-denormals", gain,
                      "%s, or scale the data: the processor is slow on denormal numbers. The "
                      "smallest values become 0.",
                      cures[ub_language_of(loop)]);
}

static double vector_speedup(const UbMachine *machine) {
    double peak = NAN;
    for (int width = 1; width < UB_VECTOR_WIDTHS; width++)
        peak = fmax(peak, machine->operations_per_second[width]);
    return peak / machine->operations_per_second[0];
}

static void advise_vectorise(const UbLoopResult *loop, const UbMachine *machine) {
    const UbDiagnosis *diagnosis = loop->diagnosis;
    bool divides = diagnosis->limit == UB_LIMIT_DIVIDER;
    if (diagnosis->has_vector_arithmetic || !(diagnosis->float_operations > 0) ||
        !(divides || diagnosis->limit == UB_LIMIT_THROUGHPUT))
        return;
    double speedup = divides ? divider_lanes : vector_speedup(machine);
    g_autofree char *means =
        diagnosis->has_calls
            ? g_strdup(" Its calls need inlining or vector versions, such as libmvec's.")
            : ub_suggest_for_vectors(loop);
    g_autofree char *cause = ub_explain_scalar(loop);
    ub_add_advice(loop, NULL, "vectorise", gain_of_bound(loop, 1 / speedup, false),
                  "vectorise: the arithmetic is scalar.%s %s", means, cause);
}

/* Fewer accesses help where they, or a chain through them, take the time. */
static bool gains_from_fewer_accesses(const UbDiagnosis *diagnosis) {
    return diagnosis->limit == UB_LIMIT_THROUGHPUT || diagnosis->limit == UB_LIMIT_DEPENDENCE ||
           diagnosis->limit == UB_LIMIT_BANDWIDTH;
}

static void advise_scalar_replacement(const UbLoopResult *loop, const UbMachine *machine) {
    const UbDiagnosis *diagnosis = loop->diagnosis;
    if (diagnosis->reusable_loads <= 0 || !gains_from_fewer_accesses(diagnosis))
        return;
    double accesses = diagnosis->balance * diagnosis->float_operations;
    double remaining =
        accesses > diagnosis->reusable_loads ? 1 - diagnosis->reusable_loads / accesses : NAN;
    if (diagnosis->limit == UB_LIMIT_DEPENDENCE && !diagnosis->has_reduction)
        remaining = ub_weigh_core_limit(loop, machine, UB_LIMIT_DEPENDENCE).remaining;
    const char *keyword = ub_restrict_keyword(loop);
    ub_add_advice(
        loop, NULL, "scalar-replacement", gain_of_bound(loop, remaining, false),
        "keep values in local variables%s%s: %d load%s what the loop has had in a register.",
        keyword ? ", or declare the pointers " : "", keyword ? keyword : "",
        diagnosis->reusable_loads, diagnosis->reusable_loads == 1 ? " reads" : "s read");
}

static void advise_unroll_and_jam(const UbLoopResult *loop,
                                  G_GNUC_UNUSED const UbMachine *machine) {
    const UbDiagnosis *diagnosis = loop->diagnosis;
    if (diagnosis->jam_factor <= 1 || !gains_from_fewer_accesses(diagnosis))
        return;
    UbGain gain = {diagnosis->balance / diagnosis->balance_after_jam, false};
    ub_add_advice(loop, NULL, "unroll-and-jam", gain,
                  "unroll the loop around by %d and jam the copies: the balance falls from %.2f "
                  "to %.2f. Whether that is legal is yours to check.",
                  diagnosis->jam_factor, diagnosis->balance, diagnosis->balance_after_jam);
}

void ub_advise_on_core(const UbLoopResult *loop, const UbMachine *machine) {
    static void (*const rules[])(const UbLoopResult *, const UbMachine *) = {
        advise_on_denormals,       advise_on_forwarding, advise_on_branches, advise_on_divisions,
        advise_scalar_replacement, advise_on_chain,      advise_vectorise,   advise_unroll_and_jam};
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        rules[i](loop, machine);
}
