#include "runner/run/pricing.h"

#include <math.h>
#include <sched.h>

#include "runner/bound/places.h"
#include "runner/run/anchors.h"
#include "runner/run/choices.h"
#include "runner/run/finding.h"
#include "runner/run/scopes.h"
#include "runner/run/sites.h"

/* A twin is worth building for a loop with this share of the time. */
static const double share_for_twin = 0.03;

/* How much of its work a timing overlaps with the reading of the clock, or fails to. */
static const double uncertain_instructions = 200, most_scout_error = 0.4;

enum { FEWEST_ENTRIES = 20 };

typedef struct {
    UbLive *live;
    const UbOpenWindow *window;
    const UbSnapshot *snapshot;
    UbWindow *logged;
    UbLiveScope *scope;
    UbLoopPlace place;
} Pricing;

/* Code that touches a new page with most instructions never gets a long window. */
static bool is_long_enough(const Pricing *pricing, const UbLoopTrace *trace) {
    enum { FEWEST_INSTRUCTIONS = 200, FEWEST_WITH_MANY_PAGES = 40 };
    bool had_many_pages = trace->recording->ran_out && pricing->window->pages > UB_FIRST_PAGES;
    return trace->inside >= (had_many_pages ? FEWEST_WITH_MANY_PAGES : FEWEST_INSTRUCTIONS);
}

/* A timing needs the thread's own core, whose speed and branch predictor are the thread's. The
 * program loses that time. */
static double enter_core(const Pricing *pricing) {
    ub_sandbox_move_to_core(pricing->snapshot->sandbox, pricing->window->core);
    return ub_sandbox_busy_seconds(pricing->snapshot->sandbox);
}

static void leave_core(const Pricing *pricing, UbCost kind, double start) {
    ub_charge(pricing->live, kind,
              fmax(ub_sandbox_busy_seconds(pricing->snapshot->sandbox) - start, 0));
}

static double trip_count(const UbLiveScope *scope, double fewest_entries) {
    return scope->entries >= fewest_entries ? scope->iterations / scope->entries : NAN;
}

/* An element stands for an instruction. */
static void price_string(const Pricing *pricing) {
    UbWindow *logged = pricing->logged;
    double start = enter_core(pricing);
    logged->price.fresh = logged->price.learnt =
        ub_time_string(pricing->place, pricing->snapshot, trip_count(pricing->scope, 1));
    leave_core(pricing, UB_COST_WINDOWS, start);
    UbPart element = {ub_log_sample(pricing->live->log, logged->sample)->frame, 1, 1, 1};
    logged->parts = g_array_append_vals(g_array_new(false, false, sizeof element), &element, 1);
    logged->failure = isnan(logged->price.fresh) ? UB_REASON_TOO_BRIEF : UB_REASON_NONE;
    if (pricing->scope->anchors->len == 0)
        ub_anchor_loop(pricing->live, logged->scope, NULL);
}

static double find_novelty(const Pricing *pricing) {
    const UbRecording *recording = pricing->snapshot->recording;
    g_autofree UbBranch *branches = g_new(UbBranch, recording->steps->len + 1);
    int count = 0;
    for (int i = 0; i + 1 < (int)recording->steps->len; i++) {
        const UbInstruction *last = ub_piece_end(ub_step(recording, i)->piece);
        if (last->flow == UB_FLOW_BRANCH || last->flow == UB_FLOW_INDIRECT_JUMP ||
            (last->flow == UB_FLOW_CALL && !last->target))
            branches[count++] =
                (UbBranch){last->address, ub_step(recording, i + 1)->piece->range.start};
    }
    return ub_branch_novelty(pricing->window->process->branches, branches, count);
}

static bool time_scout(const Pricing *pricing, UbScout *scout, const UbLoopTrace *trace,
                       const UbSlicePlan *plan) {
    UbWindow *logged = pricing->logged;
    g_autoptr(GError) error = NULL;
    UbScoutTiming timing;
    double start = enter_core(pricing);
    bool is_timed = ub_time_scout(scout, pricing->snapshot, trace, plan, &timing, &error);
    leave_core(pricing, UB_COST_WINDOWS, start);
    /* A window is that short for its many pages, more than a TLB for stores may hold. */
    double scout_error = fmin(uncertain_instructions / trace->inside, most_scout_error);
    /* A later pass stands in for the first only where there was nothing to learn. */
    if (is_timed && isnan(timing.fresh) && logged->price.novelty == 0)
        timing.fresh = timing.learnt;
    else if (is_timed && isnan(timing.fresh))
        is_timed = ub_refuse(&error, UB_REASON_TOO_BRIEF);
    bool is_exact = ub_scout_is_exact(scout, trace) && scout_error < most_scout_error;
    if (is_timed)
        logged->price = (UbPrice){
            NAN,      timing.fresh,      timing.learnt, logged->price.novelty,
            is_exact, timing.is_partial, scout_error,   fmin(timing.coldness / UB_COLD_CODE, 1)};
    else
        logged->failure = (UbReason)error->code;
    return is_timed;
}

static void log_parts(const Pricing *pricing, const UbLoopTrace *trace) {
    UbLive *live = pricing->live;
    UbWindow *logged = pricing->logged;
    g_auto(UbParts) parts = ub_list_parts(
        live->log, trace, ub_log_sample(live->log, logged->sample)->frame, logged->scope);
    logged->parts = g_array_ref(parts.parts);
    logged->lines = parts.lines;
    logged->turns = parts.turns;
    logged->failure = UB_REASON_NONE;
    if (trace->place.loop)
        ub_work_add(pricing->scope->work, trace, parts.is_own);
    /* A loop's own anchor runs in each of its iterations. */
    bool needs_sites = !trace->place.loop || pricing->scope->counts_at_sites ||
                       ub_log_scope(live->log, logged->scope)->counting_failure;
    parts.stop_spacing = logged->stops > 0 ? parts.instructions / logged->stops : INFINITY;
    ub_revise_sites(live, logged->scope, &parts, needs_sites);
}

/* What follows has the time of a scope of its own, or of no scope. */
static int end_of_own_work(const UbRecording *recording) {
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    for (int i = 0; i < (int)recording->steps->len; i++) {
        const UbStep *step = ub_step(recording, i);
        ub_list_accesses(recording, step, accesses);
        for (guint a = 0; a < accesses->len; a++)
            if (g_array_index(accesses, UbAccess, a).size >= UB_LONG_STRING &&
                g_array_index(accesses, UbAccess, a).logged->stores)
                return i;
        if (step->piece->is_of_runtime)
            return i;
    }
    return (int)recording->steps->len;
}

/* Returns the trace by which it has been timed, or NULL. */
static UbLoopTrace *time_by_places(const Pricing *pricing) {
    const UbSnapshot *snapshot = pricing->snapshot;
    UbScout *scout = pricing->live->scout_of_places;
    g_autoptr(UbLoopTrace) trace = ub_trace_by_places(snapshot->recording, snapshot->sandbox);
    g_autoptr(UbSlicePlan) plan =
        is_long_enough(pricing, trace) ? ub_scout_plan(scout, snapshot, trace) : NULL;
    UbReason obstacle = snapshot->recording->obstacle;
    if (!plan)
        pricing->logged->failure = is_long_enough(pricing, trace) ? UB_REASON_TOO_MUCH_DATA
                                   : obstacle                     ? obstacle
                                                                  : UB_REASON_TOO_BRIEF;
    pricing->logged->stops = trace->iterations;
    return plan && time_scout(pricing, scout, trace, plan) ? g_steal_pointer(&trace) : NULL;
}

static void price_other_code(const Pricing *pricing) {
    ub_recorder_truncate(pricing->snapshot->recorder,
                         end_of_own_work(pricing->snapshot->recording));
    g_autoptr(UbLoopTrace) trace = time_by_places(pricing);
    if (trace)
        log_parts(pricing, trace);
}

/* Returns whether it was the loop's own scout that timed it. */
static bool time_loop_by_scout(const Pricing *pricing, const UbLoopTrace *trace) {
    UbScout *scout = pricing->scope->scout;
    g_autoptr(UbSlicePlan) plan = scout ? ub_scout_plan(scout, pricing->snapshot, trace) : NULL;
    if (plan && !plan->is_partial)
        return time_scout(pricing, scout, trace, plan);
    ub_loop_trace_free(time_by_places(pricing));
    return false;
}

static bool time_loop_by_twin(const Pricing *pricing, const UbLoopTrace *trace) {
    UbLiveScope *scope = pricing->scope;
    g_autoptr(GError) error = NULL;
    if (!scope->twin && pricing->live->setup->method != UB_CHOOSE_BEST)
        scope->twin = ub_twin_timer_new(pricing->place);
    if (!scope->twin || !ub_twin_is_faithful(scope->twin, trace, &error)) {
        UbScope *logged = ub_log_scope(pricing->live->log, pricing->logged->scope);
        pricing->logged->refutes_twin = error != NULL;
        if (error && !logged->why_no_twin)
            logged->why_no_twin = g_strdup(error->message);
        return false;
    }
    double start = enter_core(pricing);
    pricing->logged->price.twin =
        ub_time_twin(scope->twin, pricing->snapshot, trace, trip_count(scope, FEWEST_ENTRIES)) *
        trace->iterations / trace->inside;
    leave_core(pricing, UB_COST_WINDOWS, start);
    return !isnan(pricing->logged->price.twin);
}

static void find_causes(const Pricing *pricing, const UbLoopTrace *trace, bool has_twin,
                        double scout_price, double usual_novelty) {
    UbLiveScope *scope = pricing->scope;
    bool mispredicts = fmin(pricing->logged->price.novelty, usual_novelty) >= UB_UNLEARNABLE / 2;
    double start = enter_core(pricing);
    ub_causes_time(scope->causes,
                   &(UbSubject){pricing->snapshot, trace, has_twin ? scope->twin : NULL,
                                isnan(scout_price) ? NULL : scope->scout,
                                scout_price * trace->inside / trace->iterations, mispredicts,
                                trip_count(scope, 1)});
    leave_core(pricing, UB_COST_CAUSES, start);
}

static void observe_loop(const Pricing *pricing, const UbLoopTrace *trace) {
    UbLive *live = pricing->live;
    UbLiveScope *scope = pricing->scope;
    ub_prepare_loop_scope(live, pricing->logged->scope, trace);
    if (scope->scout)
        ub_scout_observe(scope->scout, trace);
    if (scope->l1_fit)
        ub_l1_fit_observe(scope->l1_fit, pricing->snapshot, scope->seconds, live->seconds);
    if (scope->causes)
        ub_causes_observe(scope->causes, pricing->snapshot, trace);
    if (scope->causes)
        ub_inspect_transfers(
            &scope->transfers, pricing->snapshot,
            ub_rank_number(live->workers, ub_log_sample(live->log, pricing->logged->sample)->rank));
    if (scope->anchors->len == 0 && !scope->counts_at_sites)
        ub_anchor_loop(live, pricing->logged->scope, trace);
}

static void price_loop(const Pricing *pricing, const UbLoopTrace *trace) {
    UbLive *live = pricing->live;
    UbLiveScope *scope = pricing->scope;
    UbWindow *logged = pricing->logged;
    UbMethodChoice choice = live->setup->method;
    observe_loop(pricing, trace);
    UbWitnesses witnesses = ub_hear_witnesses(live->log, scope->windows, choice);
    UbMethods methods = ub_choose_methods(&witnesses, choice);
    bool asks_why =
        scope->causes && witnesses.windows > 0 && ub_budget_allows_causes(&live->budget);
    methods.twin &= choice != UB_CHOOSE_BEST || scope->seconds >= share_for_twin * live->seconds;
    methods.scout |= choice != UB_CHOOSE_TWIN && (asks_why || !methods.twin || !scope->twin ||
                                                  witnesses.twins < witnesses.windows / 2);
    bool has_scout = methods.scout && time_loop_by_scout(pricing, trace);
    bool has_twin = (methods.twin || (asks_why && choice != UB_CHOOSE_SCOUT)) &&
                    time_loop_by_twin(pricing, trace);
    if (!has_twin && !methods.scout && choice != UB_CHOOSE_TWIN)
        has_scout = time_loop_by_scout(pricing, trace);
    if (isnan(logged->price.twin) && isnan(logged->price.fresh)) {
        logged->failure = logged->failure ? logged->failure : UB_REASON_NO_TWIN;
        return;
    }
    log_parts(pricing, trace);
    if (scope->counts_at_sites) {
        scope->timed_iterations += trace->iterations;
        scope->timed_seconds += ub_scout_price(&logged->price, witnesses.novelty) * trace->inside;
    }
    if (asks_why)
        find_causes(pricing, trace, has_twin && !witnesses.follows_scout,
                    has_scout ? ub_scout_price(&logged->price, witnesses.novelty) : NAN,
                    witnesses.novelty);
}

/* Each stop costs its thread an interrupt and a signal, as a tick does the sandbox. */
static void measure_stops(const Pricing *pricing) {
    UbSandbox *sandbox = pricing->snapshot->sandbox;
    if (!ub_sandbox_needs_calibration(sandbox))
        return;
    double cycles = 0, start = enter_core(pricing);
    if (ub_sandbox_tick_cost(sandbox, &cycles, NULL))
        pricing->live->log->stop_seconds = cycles * ub_sandbox_seconds_per_cycle(sandbox);
    leave_core(pricing, UB_COST_WINDOWS, start);
}

void ub_price_window(UbLive *live, const UbOpenWindow *window, UbWindow *logged) {
    const UbScope *scope = ub_log_scope(live->log, logged->scope);
    const Pricing pricing = {
        live, window, &window->snapshot, logged, ub_live_scope(live, logged->scope), scope->place};
    logged->price = (UbPrice){NAN, NAN, NAN, .novelty = 0};
    logged->failure = scope->obstacle;
    if (scope->obstacle || scope->is_static)
        return;
    measure_stops(&pricing);
    if (pricing.place.loop && pricing.place.loop->string) {
        price_string(&pricing);
        return;
    }
    ub_recorder_prepare_replays(window->snapshot.recorder);
    logged->price.novelty = find_novelty(&pricing);
    g_autoptr(UbLoopTrace) trace =
        pricing.place.loop ? ub_loop_trace_new(window->snapshot.recording, pricing.place) : NULL;
    if (trace && trace->iterations > 0 && is_long_enough(&pricing, trace))
        price_loop(&pricing, trace);
    else if (trace && !ub_loop_trace_stays_inside(trace))
        logged->failure = UB_REASON_TOO_BRIEF;
    else if (live->setup->method == UB_CHOOSE_TWIN)
        logged->failure = UB_REASON_NO_TWIN;
    else
        price_other_code(&pricing);
}
