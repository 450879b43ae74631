/* Each trial is timed beside its own reference, and the median of their ratios is kept, because the
 * machine's speed changes from one moment to the next. */
#include "runner/why/causes.h"

#include <math.h>

#include "runner/why/array_results.h"
#include "runner/why/dataflow.h"
#include "ubound/balance.h"
#include "ubound/source_search.h"

enum { MOST_TIMED_ARRAYS = 8, MOST_KEPT = 255 };

static const char *const variant_of[UB_TRIAL_COUNT] = {
    [UB_TRIAL_REGISTERS_ONLY] = "reg",   [UB_TRIAL_ACCESSES_ONLY] = "mem",
    [UB_TRIAL_NO_DIVISIONS] = "no-div",  [UB_TRIAL_NO_REDUCTIONS] = "no-reduction",
    [UB_TRIAL_CONTROL_ONLY] = "control",
};

struct UbCauses {
    const UbMachine *machine;
    GArray *ratios[UB_TRIAL_COUNT];
    UbArrays *arrays;
    UbSharing *sharing;
    UbDataflow dataflow;
    double iterations, observed_iterations; /* of the unit, in those timed and in all recordings */
    double longest_instance;
};

UbCauses *ub_causes_new(const UbMachine *machine) {
    UbCauses *causes = g_new0(UbCauses, 1);
    causes->machine = machine;
    causes->arrays = ub_arrays_new();
    causes->sharing = ub_sharing_new();
    for (int trial = 0; trial < UB_TRIAL_COUNT; trial++)
        causes->ratios[trial] = g_array_new(false, false, sizeof(double));
    return causes;
}

void ub_causes_free(UbCauses *causes) {
    if (!causes)
        return;
    for (int trial = 0; trial < UB_TRIAL_COUNT; trial++)
        g_array_unref(causes->ratios[trial]);
    ub_arrays_free(causes->arrays);
    ub_sharing_free(causes->sharing);
    g_free(causes);
}

/* In a long run, a new value takes the place of a random old one. */
static void keep(GArray *values, double value) {
    if (isfinite(value) && values->len == MOST_KEPT)
        g_array_remove_index_fast(values, (guint)g_random_int_range(0, MOST_KEPT));
    g_array_append_vals(values, &value, isfinite(value) != 0);
}

/* A timing can be shorter than what is taken off it for reading the clock. */
static void keep_ratio(UbCauses *causes, UbTrial trial, double ratio) {
    keep(causes->ratios[trial], ratio > 0 ? ratio : NAN);
}

static double time_variant(const UbSubject *subject, const char *variant) {
    return ub_time_variant(subject->twin, variant, subject->snapshot, subject->trace);
}

static void time_variants(UbCauses *causes, const UbSubject *subject) {
    double before = time_variant(subject, "l1");
    for (int trial = 0; trial < UB_TRIAL_COUNT; trial++) {
        if (!variant_of[trial])
            continue;
        double seconds = time_variant(subject, variant_of[trial]),
               after = time_variant(subject, "l1");
        keep_ratio(causes, (UbTrial)trial, seconds / sqrt(before * after));
        before = after;
    }
}

/* A stream is seen only in part at any one time, but it is as long as the loop's instance. */
static double least_footprint(const UbCauses *causes, const UbArray *array) {
    return fabs(ub_site_stride(ub_array_site(array))) * causes->longest_instance;
}

/* An array that turns out to be larger was timed too near before. */
static void keep_stall(UbArray *array, const UbReplay *replay, double in_l1) {
    if (replay->level != array->timed_level)
        g_array_set_size(array->stalls, 0);
    array->timed_level = replay->level;
    keep(array->stalls, replay->level == UB_LEVEL_L1 ? 0 : replay->seconds - in_l1);
}

static void time_places(UbCauses *causes, const UbSubject *subject) {
    enum { WARM_UP, BEFORE, IN_L2, IN_L3, FIRST_ARRAY };
    const GPtrArray *arrays = ub_arrays_list(causes->arrays);
    bool has_l3 = !isnan(causes->machine->levels[UB_LEVEL_L3].bytes);
    UbReplay replays[FIRST_ARRAY + MOST_TIMED_ARRAYS + 1] = {
        [IN_L2].level = UB_LEVEL_L2, [IN_L3].level = has_l3 ? UB_LEVEL_L3 : UB_LEVEL_L1};
    int count = FIRST_ARRAY;
    for (guint i = 0; i < MIN(arrays->len, MOST_TIMED_ARRAYS); i++)
        replays[count++] = (UbReplay){
            arrays->pdata[i], .level = ub_array_level(arrays->pdata[i], causes->machine,
                                                      least_footprint(causes, arrays->pdata[i]))};
    ub_time_replays(subject, causes->arrays, causes->machine, replays, count + 1);
    double in_l1 = (replays[BEFORE].seconds + replays[count].seconds) / 2;
    keep_ratio(causes, UB_TRIAL_IN_L2, replays[IN_L2].seconds / in_l1);
    keep_ratio(causes, UB_TRIAL_IN_L3, has_l3 ? replays[IN_L3].seconds / in_l1 : NAN);
    for (int i = FIRST_ARRAY; i < count; i++)
        keep_stall(arrays->pdata[i - FIRST_ARRAY], &replays[i], in_l1);
}

static void time_with_scout(UbCauses *causes, const UbSubject *subject) {
    if (!subject->scout ||
        !ub_scout_prepare(subject->scout, subject->snapshot, subject->trace, NULL))
        return;
    if (subject->mispredicts && !ub_has_one_path(subject->trace))
        keep_ratio(causes, UB_TRIAL_LEARNT_BRANCHES,
                   ub_time_learnt_path(subject) / subject->scout_seconds);
    if (subject->trace->recording->met_denormals)
        keep_ratio(causes, UB_TRIAL_FLUSHED_DENORMALS, ub_time_flushed_denormals(subject));
    time_places(causes, subject);
}

void ub_causes_observe(UbCauses *causes, const UbSnapshot *snapshot, const UbLoopTrace *trace) {
    causes->observed_iterations += trace->iterations;
    if (trace->iterations > 0)
        ub_arrays_observe(causes->arrays, trace,
                          &(UbMemoryView){snapshot->thread, ub_sandbox_mappings(snapshot->sandbox),
                                          snapshot->allocations});
    if (snapshot->footprints)
        ub_sharing_observe(causes->sharing, snapshot->footprints, snapshot->thread, trace);
}

void ub_causes_time(UbCauses *causes, const UbSubject *subject) {
    causes->iterations += subject->trace->iterations;
    causes->longest_instance = fmax(causes->longest_instance, subject->trip_count);
    ub_add_dataflow(&causes->dataflow, subject->trace);
    if (subject->twin)
        time_variants(causes, subject);
    time_with_scout(causes, subject);
}

static void describe_work(const UbCauses *causes, double recorded, UbDiagnosis *diagnosis) {
    const UbDataflow *flow = &causes->dataflow;
    diagnosis->instructions = flow->instructions / recorded;
    diagnosis->float_operations = flow->float_operations / recorded;
    diagnosis->chain_cycles = flow->chain_cycles / recorded;
    diagnosis->divider_cycles = flow->divider_cycles / recorded;
    diagnosis->forwarding_stalls = flow->forwarding_stalls / recorded;
    diagnosis->has_vector_arithmetic = 2 * flow->vector_operations > flow->float_operations;
    diagnosis->has_reduction =
        flow->float_operations > 0 && 2 * flow->reduction_cycles > flow->chain_cycles;
    diagnosis->has_calls = 2 * flow->calls > recorded;
}

UbDiagnosis *ub_causes_diagnosis(const UbCauses *causes, const UbWork *work,
                                 const UbLoopResult *loop, double iterations) {
    double per_unit = 0;
    UbLoopPlace busiest = ub_work_busiest(work, &per_unit);
    if (causes->iterations == 0 || !busiest.loop)
        return NULL;
    UbDiagnosis *diagnosis = ub_diagnosis_new();
    for (int trial = 0; trial < UB_TRIAL_COUNT; trial++)
        diagnosis->trials[trial] = ub_median(causes->ratios[trial]);
    describe_work(causes, causes->iterations * per_unit, diagnosis);
    diagnosis->iterations = iterations * per_unit;
    diagnosis->compiler = g_strdup(ub_image_compiler(
        busiest.function->image, ub_loop_address(busiest.function, busiest.loop)));
    diagnosis->has_outer_loop = busiest.loop->parent != NULL;
    UbBalance balance = ub_loop_balance(busiest.function, busiest.loop, causes->machine->balance);
    diagnosis->balance = balance.balance;
    diagnosis->reusable_loads = balance.reusable_loads;
    diagnosis->jam_factor = balance.jam_factor;
    diagnosis->balance_after_jam = balance.balance_after_jam;
    UbArrayScale scale = {causes->machine, causes->observed_iterations, per_unit, loop->trip_count};
    ub_describe_arrays(causes->arrays, &scale, diagnosis);
    ub_describe_sharing(causes->sharing, diagnosis);
    return diagnosis;
}
