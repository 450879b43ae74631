/* Times the real code on its real data, once that is in the L1 cache.
 *
 * The recording was the scout: it ran ahead at other addresses, so the branch predictor has not
 * learnt its path. For each slice, the lines that it touched are loaded, and then the real code
 * runs it between two readings of the clock. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "runner/bound/bound.h"
#include "runner/bound/first_level.h"
#include "ubound/backports.h"
#include "ubound/stopper.h"

/* A short path is cheap to repeat, and takes many passes to learn. The last third are timed. */
enum { FEWEST_PASSES = 3, MOST_PASSES = 12, INSTRUCTIONS_IN_ALL_PASSES = 100000 };

/* The program does not repeat a path through cold code either. After one pass the processor knows
 * all of its branches and pages, which is the best that the program could meet. */
enum { PASSES_OF_COLD_CODE = 2 };

/* The first slices bring the code into the processor's caches. */
enum { LEAD_IN_FRACTION = 4 };

/* Slices that all start from one branch history leave the predictor less to learn: else Zen 3 takes
 * hundreds of passes for an interpreter's jumps. But it no longer tells where a slice ends, which
 * only long ones can bear. */
enum { LONG_BESIDE_MISPREDICTION = 3000 /* instructions */ };

/* A slice that takes this many times longer than is usual was interrupted. */
static const double interrupted = 4;

/* From here on, the mispredicted end of an instance is too small a part to need timing. */
enum { LONG_INSTANCE = 400 /* iterations */ };

static const UbStopperCells stopper_cells = {GUEST_COUNT, GUEST_STOP};

typedef enum { FRESH, LEARNT, PASS_KINDS } PassKind;

struct UbScout {
    UbStopper *stopper;           /* NULL without a loop */
    uint64_t limited_entry;       /* where it was placed last */
    double overheads[PASS_KINDS]; /* cycles that timing a slice costs; NAN until one has shown it */
    double iterations, entries;   /* in all its windows */
};

UbScout *ub_scout_new(UbLoopPlace place, bool prefers_copy) {
    UbScout scout = {.stopper = place.loop ? ub_loop_stopper_new(place.function, place.loop,
                                                                 prefers_copy, stopper_cells)
                                           : NULL,
                     .overheads = {NAN, NAN}};
    return scout.stopper || !place.loop ? ub_memdup(&scout, sizeof scout) : NULL;
}

void ub_scout_free(UbScout *scout) {
    if (scout)
        ub_stopper_free(scout->stopper);
    g_free(scout);
}

void ub_scout_observe(UbScout *scout, const UbLoopTrace *trace) {
    scout->iterations += trace->iterations;
    scout->entries += trace->entries;
}

/* A window with one entry may be shorter than the instances. */
bool ub_scout_is_exact(const UbScout *scout, const UbLoopTrace *trace) {
    return scout->stopper && scout->stopper->limit_step != 0 &&
           (trace->iterations >= LONG_INSTANCE * trace->entries ||
            (trace->entries == 1 && scout->iterations > LONG_INSTANCE * scout->entries));
}

UbSlicePlan *ub_scout_plan(const UbScout *scout, const UbSnapshot *snapshot,
                           const UbLoopTrace *trace) {
    return ub_plan_slices(trace, snapshot->sandbox, ub_scout_is_exact(scout, trace));
}

static const UbPiece *piece_at(const UbLoopTrace *trace, int arrival) {
    return ub_step(trace->recording, ub_arrival(trace, arrival)->step)->piece;
}

/* Returns the address of its code, or 0. */
static uint64_t install_stopper(const UbStopper *stopper, UbSandbox *sandbox, uint64_t place,
                                uint64_t bias) {
    uint64_t code = ub_sandbox_install(sandbox, stopper->code, bias, place);
    uint8_t jump[UB_HOOK_SIZE];
    ub_encode_hook(place, code + (uint64_t)ub_code_label(stopper->code, stopper->entry)->offset,
                   jump);
    if (code)
        ub_sandbox_alter_code(sandbox, place, jump, sizeof jump);
    return code;
}

static bool install_at_places(UbSandbox *sandbox, const UbLoopTrace *trace) {
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    for (int i = 0; i <= trace->iterations; i++) {
        const UbPiece *piece = piece_at(trace, i);
        if (!g_hash_table_add(done, (void *)piece))
            continue;
        g_autoptr(UbStopper) stopper = ub_place_stopper_new(
            piece->instructions, ub_count_covered(piece->instructions, piece->instruction_count),
            stopper_cells);
        if (!install_stopper(stopper, sandbox, piece->range.start, 0))
            return false;
    }
    return true;
}

static void undo_hooks(const UbSnapshot *snapshot) {
    for (guint i = 0; snapshot->hooks && i < snapshot->hooks->len; i++) {
        const UbHookedBytes *hook = &g_array_index(snapshot->hooks, UbHookedBytes, i);
        for (int b = 0; b < UB_HOOK_SIZE; b++)
            if (ub_sandbox_has_page(snapshot->sandbox, hook->address + (uint64_t)b))
                ub_sandbox_write(snapshot->sandbox, hook->address + (uint64_t)b, &hook->original[b],
                                 1);
    }
}

bool ub_scout_prepare(UbScout *scout, const UbSnapshot *snapshot, const UbLoopTrace *trace,
                      GError **error) {
    const UbStopper *stopper = scout->stopper;
    undo_hooks(snapshot);
    if (!stopper)
        return install_at_places(snapshot->sandbox, trace) || ub_refuse(error, UB_REASON_NO_ROOM);
    const UbPiece *header = piece_at(trace, 0);
    uint64_t code = install_stopper(stopper, snapshot->sandbox, header->range.start, header->bias);
    scout->limited_entry =
        code + (uint64_t)ub_code_label(stopper->code, stopper->limited_entry)->offset;
    return code || ub_refuse(error, UB_REASON_NO_ROOM);
}

const UbGuestCommand *ub_scout_run(const UbScout *scout, const UbSnapshot *snapshot,
                                   const UbLoopTrace *trace, const UbSlice *slice) {
    if (slice->kind == UB_SLICE_UNTIMED || slice->iterations == 0 ||
        !ub_scout_is_exact(scout, trace))
        return ub_sandbox_run(snapshot->sandbox, piece_at(trace, slice->first)->range.start,
                              (uint64_t)slice->iterations, GUEST_STOPPED);
    return ub_sandbox_run(snapshot->sandbox, scout->limited_entry,
                          (uint64_t)slice->iterations * (uint64_t)scout->stopper->limit_step,
                          GUEST_STOPPED);
}

double ub_scout_overhead_cycles(const UbScout *scout) {
    return scout->overheads[LEARNT];
}

typedef struct {
    UbSlice slice;
    const UbGuestCommand *step;
} Trial;

/* The program's own copy of the code is in its core's caches, and the sandbox's is not yet. Returns
 * the coldness. */
static double load_code(const UbSnapshot *snapshot) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(uint64_t));
    int steps = (int)snapshot->recording->steps->len, lead_in = steps / LEAD_IN_FRACTION, cold = 0;
    for (int i = 0; i < steps; i++) {
        const UbPiece *piece = ub_step(snapshot->recording, i)->piece;
        if (!g_hash_table_add(seen, (void *)piece))
            continue;
        cold += i >= lead_in;
        for (uint64_t line = piece->range.start & -(uint64_t)UB_LINE; line < piece->range.end;
             line += UB_LINE)
            g_array_append_val(lines, line);
    }
    ub_sandbox_touch(snapshot->sandbox, (uint64_t *)lines->data, (int)lines->len);
    return (double)cold / (steps - lead_in);
}

/* `trials` may be NULL. It gets what follows the first `lead_in` instructions. */
static void script_pass(const UbScout *scout, const UbSnapshot *snapshot, const UbLoopTrace *trace,
                        const UbSlicePlan *plan, int lead_in, GArray *trials) {
    ub_recorder_seek(snapshot->recorder, ub_arrival(trace, 0)->step);
    for (guint s = 0; s < plan->slices->len; s++) {
        UbSlice slice = g_array_index(plan->slices, UbSlice, s);
        if (!ub_sandbox_has_room(snapshot->sandbox, GUEST_POOL_PAGES,
                                 (size_t)slice.line_count * sizeof(uint64_t)))
            return;
        if (slice.line_count > 0)
            ub_sandbox_touch(snapshot->sandbox,
                             &g_array_index(plan->lines, uint64_t, slice.first_line),
                             slice.line_count);
        bool is_lead_in = lead_in > 0 && 4 * lead_in >= 3 * slice.instructions;
        int instructions = slice.instructions;
        if (slice.kind == UB_SLICE_LONG && lead_in > 0 && !is_lead_in && slice.iterations > 1) {
            UbSlice start = ub_take_from_slice(&slice, trace, lead_in);
            ub_scout_run(scout, snapshot, trace, &start);
        }
        lead_in -= instructions;
        Trial trial = {slice, ub_scout_run(scout, snapshot, trace, &slice)};
        if (plan->longest >= LONG_BESIDE_MISPREDICTION)
            ub_sandbox_fix_branch_history(snapshot->sandbox);
        if (trials && slice.kind != UB_SLICE_UNTIMED && !is_lead_in)
            g_array_append_val(trials, trial);
    }
}

static bool followed_recording(const UbLoopTrace *trace, const Trial *trial) {
    const UbArrival *end = ub_arrival(trace, trial->slice.first + trial->slice.iterations);
    return trial->step->run.stack_pointer == ub_step(trace->recording, end->step)->stack_pointer &&
           trial->step->run.new_pages == 0;
}

/* Even an empty slice takes about as long as this many instructions. */
static double cycles_per_instruction(const Trial *trial) {
    enum { OVERHEAD = 200 };
    return (double)trial->step->run.cycles / (trial->slice.instructions + OVERHEAD);
}

static UbSliceTimes sum_trials(const UbLoopTrace *trace, const GArray *trials, UbSliceKind kind) {
    g_autofree double *rates = g_new(double, trials->len + 1);
    size_t count = 0;
    for (guint i = 0; i < trials->len; i++)
        if (g_array_index(trials, Trial, i).slice.kind == kind)
            rates[count++] = cycles_per_instruction(&g_array_index(trials, Trial, i));
    double usual = gsl_stats_median(rates, 1, count);
    UbSliceTimes sum = {0};
    for (guint i = 0; i < trials->len; i++) {
        const Trial *trial = &g_array_index(trials, Trial, i);
        if (trial->slice.kind == kind && followed_recording(trace, trial) &&
            cycles_per_instruction(trial) <= interrupted * usual)
            sum = (UbSliceTimes){sum.cycles + (double)trial->step->run.cycles,
                                 sum.instructions + trial->slice.instructions, sum.count + 1};
    }
    return sum;
}

static double time_of_instruction(double *overhead, const UbSnapshot *snapshot,
                                  const UbLoopTrace *trace, const GArray *trials) {
    UbSliceTimes longs = sum_trials(trace, trials, UB_SLICE_LONG);
    *overhead = ub_slice_overhead(*overhead, longs, sum_trials(trace, trials, UB_SLICE_SHORT));
    double cycles = longs.cycles - longs.count * *overhead;
    return cycles > 0
               ? cycles / longs.instructions * ub_sandbox_seconds_per_cycle(snapshot->sandbox)
               : NAN;
}

bool ub_time_scout(UbScout *scout, const UbSnapshot *snapshot, const UbLoopTrace *trace,
                   const UbSlicePlan *plan, UbScoutTiming *timing, GError **error) {
    g_autoptr(GArray) fresh = g_array_new(false, false, sizeof(Trial));
    g_autoptr(GArray) learnt = g_array_new(false, false, sizeof(Trial));
    if (!ub_scout_prepare(scout, snapshot, trace, error))
        return false;
    double coldness = load_code(snapshot);
    int passes =
        coldness >= UB_COLD_CODE
            ? PASSES_OF_COLD_CODE
            : CLAMP(INSTRUCTIONS_IN_ALL_PASSES / MAX(trace->inside, 1), FEWEST_PASSES, MOST_PASSES);
    script_pass(scout, snapshot, trace, plan, trace->inside / LEAD_IN_FRACTION, fresh);
    for (int pass = 1; pass < passes; pass++)
        script_pass(scout, snapshot, trace, plan, 0,
                    pass == passes - 1 || 3 * pass >= 2 * passes ? learnt : NULL);
    if (!ub_sandbox_execute(snapshot->sandbox, error))
        return false;
    *timing =
        (UbScoutTiming){time_of_instruction(&scout->overheads[FRESH], snapshot, trace, fresh),
                        time_of_instruction(&scout->overheads[LEARNT], snapshot, trace, learnt),
                        plan->is_partial, coldness};
    return timing->learnt > 0 || ub_refuse(error, UB_REASON_TOO_BRIEF);
}
