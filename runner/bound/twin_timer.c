/* Times a twin. It runs from a recorded state, and starts again whenever the loop would end. A
 * timer interrupts it a few times, and its count then says how far it has come. */
#include <math.h>

#include "runner/bound/bound.h"
#include "ubound/target.h"
#include "ubound/twin.h"

enum { INTERVALS = 2, INTERVAL_MICROSECONDS = 80, FEWEST_ITERATIONS = 20 };

/* A load this many instructions after a store to its address may have to wait for it. Even where
 * few do, the processor learns to hold them all back. */
enum { RECENT = 512, RECENT_STORES = 1024 };
static const double rare_dependence = 0.01;

enum { SAME_SPLITS = 3 }; /* in 64 */

/* Below this many iterations, how an instance ends is a noticeable part of its time. */
enum { SHORT_INSTANCE = 200 };
static const double same_trip_count = 1.25;

/* Slower intervals than this, against the fastest, were interrupted by something else. */
static const double disturbed = 2;

struct UbTwinTimer {
    UbNest *nest;
    UbCounting counting;
    UbTwin *twin;
};

UbTwinTimer *ub_twin_timer_new(UbLoopPlace place) {
    UbTwinTimer *timer = g_new0(UbTwinTimer, 1);
    timer->nest = ub_nest_analyze(place.function, place.loop, UB_MODE_APART);
    timer->counting = ub_choose_counting(place.function, place.loop, GUEST_COUNT, true);
    return timer;
}

void ub_twin_timer_free(UbTwinTimer *timer) {
    ub_twin_free(timer->twin);
    ub_nest_free(timer->nest);
    g_free(timer);
}

const UbNest *ub_twin_timer_nest(const UbTwinTimer *timer) {
    return timer->nest;
}

typedef struct {
    int count, splits, after_store;
} Habits;

typedef struct {
    uint64_t word;
    int time;
} Store;

static void note_access(const UbAccess *access, int time, Habits *habits, Store *stores) {
    uint64_t line = (uint64_t)ub_target->line_size, word = access->address / sizeof(uint32_t);
    Store *last = &stores[word % RECENT_STORES];
    habits->count++;
    habits->splits += access->address % line + access->size > line;
    habits->after_store +=
        access->logged->loads && last->word == word && time - last->time < RECENT;
    if (access->logged->stores)
        *last = (Store){word, time};
}

static Habits *observe_references(const UbNest *nest, const UbLoopTrace *trace) {
    Habits *habits = g_new0(Habits, nest->reference_count + 1);
    g_autofree Store *stores = g_new0(Store, RECENT_STORES);
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    for (int i = 0, time = 0; i < (int)trace->recording->steps->len; i++) {
        const UbStep *step = ub_step(trace->recording, i);
        time += step->piece->instruction_count;
        if (!trace->is_inside[i] || step->piece->function != nest->function)
            continue;
        ub_list_accesses(trace->recording, step, accesses);
        for (guint a = 0; a < accesses->len; a++) {
            const UbAccess *access = &g_array_index(accesses, UbAccess, a);
            int instruction = ub_function_instruction_at(nest->function,
                                                         access->logged->site - step->piece->bias);
            const UbReference *reference =
                instruction == UB_NONE ? NULL : ub_nest_reference(nest, instruction);
            if (reference && reference->role == UB_ROLE_ARRAY)
                note_access(access, time, &habits[reference - nest->references], stores);
        }
    }
    return habits;
}

static bool follow_habits(UbTwinTimer *timer, const UbLoopTrace *trace, GError **error) {
    UbNest *nest = timer->nest;
    g_autofree Habits *habits = observe_references(nest, trace);
    for (int r = 0; r < nest->reference_count; r++) {
        UbReference *reference = &nest->references[r];
        if (reference->feeder == UB_NONE &&
            habits[r].after_store > rare_dependence * habits[r].count)
            return ub_fail(error, UB_ERROR_REFUSED, "has a dependence that only its data shows");
        int splits =
            (int)lround((double)habits[r].splits * ub_target->line_size / MAX(habits[r].count, 1));
        if (ABS(splits - reference->splits) > SAME_SPLITS) {
            g_clear_pointer(&timer->twin, ub_twin_free);
            reference->splits = (uint8_t)splits;
        }
    }
    return true;
}

/* A twin repeats one instance, whose end the processor would soon predict. */
static bool has_varying_short_instances(const UbLoopTrace *trace) {
    int length = 0;
    for (int i = 0, start = UB_NONE; i < (int)trace->arrivals->len; i++) {
        if (!ub_arrival(trace, i)->is_entry)
            continue;
        if (start != UB_NONE && length && i - start != length && i - start < SHORT_INSTANCE)
            return true;
        length = start == UB_NONE ? 0 : i - start;
        start = i;
    }
    return false;
}

bool ub_twin_is_faithful(UbTwinTimer *timer, const UbLoopTrace *trace, GError **error) {
    const UbReference *pinned = ub_nest_first_pinned(timer->nest);
    if (timer->nest->refusal)
        return ub_fail(error, UB_ERROR_REFUSED, "%s", timer->nest->refusal);
    if (pinned)
        return ub_fail(error, UB_ERROR_REFUSED, "has a load that a twin cannot redirect: %s",
                       ub_pin_reason(pinned->pin));
    if (trace->recording->met_denormals)
        return ub_fail(error, UB_ERROR_REFUSED,
                       "works on denormal numbers, which a twin would not");
    if (has_varying_short_instances(trace))
        return ub_fail(error, UB_ERROR_REFUSED, "has short trip counts that vary");
    if (!follow_habits(timer, trace, error))
        return false;
    if (!timer->twin)
        timer->twin = ub_twin_build(
            timer->nest, &(UbTwinOptions){ub_variants, .counting = &timer->counting}, error);
    return timer->twin != NULL;
}

static const UbArrival *choose_start(const UbLoopTrace *trace) {
    for (int i = 0; i < (int)trace->arrivals->len; i++)
        if (ub_arrival(trace, i)->is_entry)
            return ub_arrival(trace, i);
    return ub_arrival(trace, 0);
}

static UbCountCells cells_at(const UbTwinTimer *timer, uint64_t address, const UbGuestTick *tick) {
    const UbOp *op = ub_code_op_at(timer->twin->code, ub_tick_pc(tick) - address);
    return ub_settled_cells(&timer->counting, op, tick->cells,
                            ub_tick_register(tick, timer->counting.reg));
}

typedef struct {
    double cycles, iterations, entries;
    int intervals;
} Totals;

static Totals sum_intervals(const UbTwinTimer *timer, uint64_t address, const UbGuestTick *ticks,
                            double tick_cost) {
    Totals each[INTERVALS], sum = {0};
    double fastest = INFINITY;
    for (int i = 0; i < INTERVALS; i++) {
        UbCountCells before = cells_at(timer, address, &ticks[i]),
                     after = cells_at(timer, address, &ticks[i + 1]);
        each[i] = (Totals){(double)(ticks[i + 1].time - ticks[i].time) - tick_cost,
                           ub_iterations_between(&timer->counting, &before, &after),
                           (double)(after.entries - before.entries), 1};
        /* A tick that comes late leaves the next interval too short for its cost to be known. */
        if (ticks[i].page_count != ticks[i + 1].page_count || each[i].cycles < 2 * tick_cost ||
            each[i].iterations < FEWEST_ITERATIONS)
            each[i].intervals = 0;
        else
            fastest = fmin(fastest, each[i].cycles / each[i].iterations);
    }
    for (int i = 0; i < INTERVALS; i++)
        if (each[i].intervals && each[i].cycles < disturbed * fastest * each[i].iterations)
            sum = (Totals){sum.cycles + each[i].cycles, sum.iterations + each[i].iterations,
                           sum.entries + each[i].entries, sum.intervals + 1};
    return sum;
}

/* The twin repeats the instance that it starts in, or the rest of that. */
static bool has_real_trip_count(const UbArrival *start, Totals totals, double real) {
    double own = totals.iterations / totals.entries, ratio = fmax(own / real, real / own);
    if (own < SHORT_INSTANCE && !start->is_entry)
        return ratio <= same_trip_count;
    return !(fmin(own, real) < SHORT_INSTANCE / 2.0 && ratio > same_trip_count);
}

double ub_time_twin(UbTwinTimer *timer, const UbSnapshot *snapshot, const UbLoopTrace *trace,
                    double trip_count) {
    UbSandbox *sandbox = snapshot->sandbox;
    const UbArrival *start = choose_start(trace);
    const UbPiece *header = ub_step(snapshot->recording, start->step)->piece;
    const UbCode *code = timer->twin->code;
    double tick_cost = 0;
    if (!ub_sandbox_tick_cost(sandbox, &tick_cost, NULL))
        return NAN;
    uint64_t address = ub_sandbox_install(sandbox, code, header->bias, header->range.start);
    if (!address)
        return NAN;
    ub_recorder_seek(snapshot->recorder, start->step);
    ub_sandbox_run_ticks(sandbox,
                         address + (uint64_t)ub_code_label(code, timer->twin->entry)->offset,
                         INTERVALS + 1, ub_sandbox_tick_period(sandbox, INTERVAL_MICROSECONDS));
    if (!ub_sandbox_execute(sandbox, NULL))
        return NAN;
    Totals totals = sum_intervals(timer, address, ub_sandbox_memory(sandbox)->ticks, tick_cost);
    return totals.intervals > 0 && has_real_trip_count(start, totals, trip_count)
               ? totals.cycles / totals.iterations * ub_sandbox_seconds_per_cycle(sandbox)
               : NAN;
}

double ub_time_variant(UbTwinTimer *timer, const char *variant, const UbSnapshot *snapshot,
                       const UbLoopTrace *trace) {
    UbTwinOptions options = {ub_variant_named(variant, NULL), .counting = &timer->counting};
    g_autoptr(UbTwin) twin = options.variant ? ub_twin_build(timer->nest, &options, NULL) : NULL;
    UbTwinTimer other = {timer->nest, timer->counting, twin};
    return twin ? ub_time_twin(&other, snapshot, trace, NAN) : NAN;
}
