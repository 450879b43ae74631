#include "runner/run/anchors.h"

#include <math.h>

#include "ubound/backports.h"

/* What a probe adds, roughly. A loop that waits for memory loses more than the seconds, since fewer
 * of its own instructions are under way at once. */
typedef struct {
    double seconds, instructions;
} Cost;

static const Cost cost_of_detour = {1e-9, 3}, cost_of_entry = {2e-9, 5},
                  cost_in_copy = {0.1e-9, 0.4};

enum { MOST_ATTEMPTS = 8, MOST_SITES_TRIED = 12 };

static void add_anchor(UbLive *live, UbAnchor anchor, UbLiveAnchor beside) {
    int number = (int)live->log->anchors->len;
    if (number == UB_MAX_PROBES)
        return;
    g_array_append_val(live->log->anchors, anchor);
    g_ptr_array_add(live->anchors, ub_memdup(&beside, sizeof beside));
    g_array_append_val(ub_live_scope(live, anchor.scope)->anchors, number);
}

static bool lies_in(const UbLive *live, int anchor, UbLoopPlace place) {
    const UbAnchor *logged = ub_log_anchor(live->log, anchor);
    return place.loop && !ub_live_anchor(live, anchor)->is_retired &&
           ub_log_routine(live->log, logged->routine)->routine == place.function->routine &&
           ub_loop_contains(place.loop, ub_function_loop_at(place.function, logged->address));
}

static void add_loop_anchor(UbLive *live, int number, bool copies_nest, bool may_use_induction) {
    const UbScope *scope = ub_log_scope(live->log, number);
    UbLoopPlace place = scope->place;
    const UbInstruction *first =
        place.loop->string
            ? place.loop->string
            : &place.function->instructions[place.function->blocks[place.loop->header].first];
    add_anchor(
        live,
        (UbAnchor){number, scope->routine, first->address, (int)live->log->windows->len + 1, true},
        (UbLiveAnchor){place.function->image, place, .copies_nest = copies_nest,
                       .may_use_induction = may_use_induction});
}

void ub_retire_anchor(UbLive *live, int anchor) {
    ub_live_anchor(live, anchor)->is_retired = true;
    for (const GList *link = ub_list_processes(live->processes); link; link = link->next)
        ub_space_retire(((UbProcess *)link->data)->space, anchor);
}

/* A copy of a nest would pass by the anchor that was added last. */
static void replace_copies_around(UbLive *live) {
    int newest = (int)live->anchors->len - 1;
    for (int i = 0; i < newest; i++) {
        const UbLiveAnchor *other = ub_live_anchor(live, i);
        if (other->copies_nest && !other->is_retired && lies_in(live, newest, other->place)) {
            ub_retire_anchor(live, i);
            add_loop_anchor(live, ub_log_anchor(live->log, i)->scope, false, false);
        }
    }
}

void ub_anchor_loop(UbLive *live, int number, const UbLoopTrace *trace) {
    const UbLiveScope *scope = ub_live_scope(live, number);
    UbLoopPlace place = ub_log_scope(live->log, number)->place;
    bool copies =
        trace && ub_has_short_iterations(trace) && ub_can_copy_nest(place.function, place.loop);
    /* A site that was put here for the code around the loop gives way; an inner loop does not. */
    for (int i = 0; i < (int)live->anchors->len; i++) {
        if (!lies_in(live, i, place))
            continue;
        if (ub_live_anchor(live, i)->place.loop)
            copies = false;
        else
            ub_retire_anchor(live, i);
    }
    /* Where the bound has to count in the body, the original carries a count there too. */
    bool may_use_induction = copies && ((scope->scout && ub_scout_is_exact(scope->scout, trace)) ||
                                        (live->setup->method != UB_CHOOSE_SCOUT && scope->twin &&
                                         ub_twin_is_faithful(scope->twin, trace, NULL)));
    add_loop_anchor(live, number, copies, may_use_induction);
    if (trace && scope->anchors->len > 0) {
        UbLiveAnchor *anchor = ub_live_anchor(live, (int)live->anchors->len - 1);
        anchor->instructions = trace->inside;
        anchor->runs = trace->iterations;
    }
    replace_copies_around(live);
}

void ub_anchor_site(UbLive *live, int scope, UbLogRoutine routine, const UbInstruction *site) {
    add_anchor(live,
               (UbAnchor){scope, ub_log_add_routine(live->log, routine), site->address,
                          .first_window = (int)live->log->windows->len + 1},
               (UbLiveAnchor){routine.image, .site = *site});
    replace_copies_around(live);
}

static UbProbe *build_loop_probe(const UbLiveAnchor *anchor, int site, UbProbeData data) {
    const UbFunction *function = anchor->place.function;
    const UbLoop *loop = anchor->place.loop;
    if (anchor->copies_nest)
        return ub_nest_probe_new(function, loop, site, anchor->may_use_induction, data);
    return ub_detour_new(function->instructions, site,
                         loop->string ? (int)(loop->string - function->instructions) : site, data);
}

typedef struct {
    UbSpace *space;
    pid_t tid;
    const GArray *mappings;
    int number;
    uint64_t bias;
} Target;

static bool try_probe(const Target *target, UbProbe *probe) {
    bool is_added = probe && ub_space_add_probe(target->space, target->tid, target->mappings,
                                                target->number, probe, target->bias, NULL);
    if (!is_added)
        ub_probe_free(probe);
    return is_added;
}

/* A detour counts the runs of its own site, so the first process chooses that for all. */
static bool place_loop_probe(UbLive *live, const Target *target, UbProbeData data) {
    UbLiveAnchor *anchor = ub_live_anchor(live, target->number);
    g_autoptr(GArray) sites = ub_list_sites(anchor->place.function, anchor->place.loop);
    bool counts_site = !anchor->copies_nest && !anchor->place.loop->string;
    for (guint i = 0; i < MIN(sites->len, MOST_SITES_TRIED); i++) {
        int site = g_array_index(sites, int, i);
        const UbInstruction *instruction = &anchor->place.function->instructions[site];
        if ((counts_site && anchor->site.size && anchor->site.address != instruction->address) ||
            !try_probe(target, build_loop_probe(anchor, site, data)))
            continue;
        anchor->site = *instruction;
        if (counts_site)
            ub_log_anchor(live->log, target->number)->address = instruction->address;
        return true;
    }
    return false;
}

static void provide_anchor(UbLive *live, UbProcess *process, const Target *target) {
    UbLiveAnchor *anchor = ub_live_anchor(live, target->number);
    const UbAnchor *logged = ub_log_anchor(live->log, target->number);
    UbCodePlace there =
        ub_code_map_locate(live->map, process->owner, target->tid, logged->address + target->bias);
    bool is_first = !anchor->was_placed;
    g_autoptr(GError) error = NULL;
    UbProbeData data;
    if (there.image != anchor->image || there.address != logged->address)
        return;
    if (!ub_space_probe_data(process->space, target->mappings, target->number, &data, &error)) {
        if (is_first)
            ub_log_scope(live->log, logged->scope)->counting_failure = (UbReason)error->code;
        return;
    }
    anchor->was_placed |= anchor->place.loop
                              ? place_loop_probe(live, target, data)
                              : try_probe(target, ub_detour_new(&anchor->site, 0, 0, data));
    if (!anchor->was_placed) {
        ub_log_scope(live->log, logged->scope)->counting_failure =
            ub_may_hook(target->mappings, logged->address + target->bias)
                ? UB_REASON_NO_COUNTING_PLACE
                : UB_REASON_CHANGED_CODE;
        ub_retire_anchor(live, target->number);
    }
}

void ub_provide_anchors(UbLive *live, UbProcess *process, pid_t tid, int scope) {
    const GArray *anchors = ub_live_scope(live, scope)->anchors;
    g_autoptr(GArray) mappings = NULL;
    if (ub_space_has_retired_hook_in(process->space))
        return;
    for (guint i = 0; i < anchors->len; i++) {
        int number = g_array_index(anchors, int, i);
        const UbLiveAnchor *anchor = ub_live_anchor(live, number);
        void *bias;
        if (anchor->is_retired || process->attempts[number] >= MOST_ATTEMPTS ||
            ub_space_probe_state(process->space, number) != UB_PROBE_ABSENT ||
            !g_hash_table_lookup_extended(process->biases, anchor->image, NULL, &bias))
            continue;
        process->attempts[number]++;
        mappings = mappings ? mappings : ub_read_mappings(tid);
        provide_anchor(live, process,
                       &(Target){process->space, tid, mappings, number, GPOINTER_TO_SIZE(bias)});
    }
}

bool ub_is_being_counted(const UbLive *live, const UbProcess *process, int scope) {
    const GArray *anchors = ub_live_scope(live, scope)->anchors;
    for (guint i = 0; i < anchors->len; i++)
        if (ub_space_probe_state(process->space, g_array_index(anchors, int, i)) == UB_PROBE_IN)
            return true;
    return false;
}

int ub_open_span(UbLive *live, UbProcess *process, int rank) {
    if (process->span != UB_NONE)
        return process->span;
    int count = (int)live->anchors->len;
    UbSpan span = {(int)live->log->samples->len, rank, count, g_new(double, count + 1)};
    /* Until it is closed, it says only which are in. */
    for (int i = 0; i < count; i++)
        span.runs[i] = ub_space_probe_state(process->space, i) == UB_PROBE_IN ? 0 : NAN;
    process->span = (int)live->log->spans->len;
    g_array_append_val(live->log->spans, span);
    return process->span;
}

void ub_log_sample_counts(UbLive *live, const UbProcess *process, const UbCount *before,
                          UbLogSample *sample) {
    const UbSpan *span = ub_log_span(live->log, sample->span);
    sample->first_count = (int)live->log->counts->len;
    for (int i = 0; i < span->anchor_count; i++) {
        UbCount now = process->counts[i];
        UbSampleCount count = {i, (float)(now.iterations - before[i].iterations),
                               ub_live_anchor(live, i)->copies_nest &&
                                   now.entries == before[i].entries};
        g_array_append_vals(live->log->counts, &count,
                            ub_live_scope(live, ub_log_anchor(live->log, i)->scope)->is_divided &&
                                ub_space_probe_state(process->space, i) == UB_PROBE_IN);
    }
    sample->end_count = (int)live->log->counts->len;
}

static double seconds_of_counting(const UbLiveAnchor *anchor, UbCount count, double loop_seconds) {
    if (anchor->place.loop && anchor->place.loop->string)
        return count.entries * cost_of_detour.seconds;
    Cost each = !anchor->copies_nest        ? cost_of_detour
                : anchor->may_use_induction ? (Cost){0, 0}
                                            : cost_in_copy;
    double entries = anchor->copies_nest ? count.entries : 0;
    double added = count.iterations * each.instructions + entries * cost_of_entry.instructions;
    double own = count.iterations * anchor->instructions / anchor->runs;
    return fmax(count.iterations * each.seconds + entries * cost_of_entry.seconds,
                own > 0 ? loop_seconds * added / (own + added) : 0);
}

static void log_counts(UbLive *live, UbProcess *process, double *costs) {
    UbSpan *span = ub_log_span(live->log, process->span);
    double seconds = 0;
    for (int i = 0; i < span->anchor_count; i++) {
        UbLiveAnchor *anchor = ub_live_anchor(live, i);
        UbLiveScope *scope = ub_live_scope(live, ub_log_anchor(live->log, i)->scope);
        UbCount count = process->counts[i];
        double loop_seconds = fmin(scope->seconds - anchor->scope_seconds, process->span_seconds);
        anchor->scope_seconds = scope->seconds;
        if (isnan(span->runs[i]))
            continue;
        span->runs[i] =
            ub_space_probe_state(process->space, i) == UB_PROBE_ABSENT ? NAN : count.iterations;
        /* A probe that has counted may be given again, as when its library comes back. */
        process->attempts[i] = count.iterations > 0 ? 0 : process->attempts[i];
        if (count.entries > 0 || anchor->copies_nest) {
            scope->iterations += count.iterations;
            scope->entries += count.entries;
        }
        costs[i] = seconds_of_counting(anchor, count, loop_seconds);
        seconds += costs[i];
    }
    /* Processes that run side by side are slowed side by side. */
    ub_charge(live, UB_COST_COUNTING,
              seconds / MIN(ub_tracer_busy_threads(live->tracer),
                            (int)g_list_length((GList *)ub_list_processes(live->processes))));
}

void ub_close_span(UbLive *live, UbProcess *process, pid_t tid) {
    if (process->span == UB_NONE)
        return;
    ub_space_check_hooks(process->space, tid);
    double costs[UB_MAX_PROBES];
    int count = (int)live->anchors->len;
    for (int i = 0; i < UB_MAX_PROBES; i++)
        costs[i] = NAN;
    log_counts(live, process, costs);
    ub_budget_rest_anchors(&live->budget, process->span_seconds, costs, live->anchor_costs, count);
    for (int i = 0; i < count; i++)
        ub_space_want(process->space, i,
                      !live->anchor_costs[i].is_resting && !ub_live_anchor(live, i)->is_retired);
    memset(process->counts, 0, sizeof process->counts);
    process->span = UB_NONE;
    process->span_seconds = 0;
}
