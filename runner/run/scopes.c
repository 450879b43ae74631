#include "runner/run/scopes.h"

#include <math.h>

#include "runner/run/choices.h"
#include "ubound/backports.h"
#include "ubound/probe.h"

static const double share_to_be_named = 0.02;
enum { FEWEST_SAMPLES_TO_BE_NAMED = 10 };

/* A routine in which that many have started was measured with the rest, which would lose them. */
enum { WINDOWS_TO_STAY_IN_REST = 3 };

static void free_scope(void *record) {
    UbLiveScope *scope = record;
    g_array_unref(scope->windows);
    g_array_unref(scope->anchors);
    g_hash_table_unref(scope->callers);
    g_clear_pointer(&scope->twin, ub_twin_timer_free);
    g_clear_pointer(&scope->work, ub_work_free);
    ub_scout_free(scope->scout);
    ub_l1_fit_free(scope->l1_fit);
    ub_causes_free(scope->causes);
    g_free(scope);
}

static UbLiveScope *add_live_scope(UbLive *live) {
    UbLiveScope scope = {.windows = g_array_new(false, false, sizeof(int)),
                         .anchors = g_array_new(false, false, sizeof(int)),
                         .callers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .pages = live->setup->machine ? UB_PAGES_FOR_CAUSES : UB_FIRST_PAGES};
    g_ptr_array_add(live->scopes, ub_memdup(&scope, sizeof scope));
    return ub_live_scope(live, (int)live->scopes->len - 1);
}

void ub_start_scopes(UbLive *live) {
    live->scopes = g_ptr_array_new_with_free_func(free_scope);
    live->anchors = g_ptr_array_new_with_free_func(g_free);
    live->site_views = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    live->scout_of_places = ub_scout_new((UbLoopPlace){0}, false);
    while (live->scopes->len < live->log->scopes->len)
        add_live_scope(live);
    if (!ub_selection_is_empty(&live->setup->selection))
        ub_log_scope(live->log, UB_REST_SCOPE)->obstacle = UB_REASON_NOT_SELECTED;
}

void ub_end_scopes(UbLive *live) {
    g_ptr_array_unref(live->scopes);
    g_ptr_array_unref(live->anchors);
    g_hash_table_unref(live->site_views);
    ub_scout_free(live->scout_of_places);
}

UbReason ub_obstacle_in_image(const UbImage *image) {
    return ub_image_has_section(image, "__rseq_cs") || ub_image_has_section(image, "__rseq_table")
               ? UB_REASON_RSEQ
               : UB_REASON_NONE;
}

bool ub_is_selected(const UbSelection *selection, const UbRoutine *routine, UbLoopPlace place) {
    const char *written_in = selection->functions && place.loop
                                 ? ub_loop_place(place.function, place.loop).function
                                 : NULL;
    for (char **name = selection->functions; name && *name; name++)
        if (ub_names_routine(*name, routine) ||
            (written_in && ub_names_routine(*name, &(UbRoutine){.name = written_in})))
            return true;
    for (char **name = selection->loops; name && *name; name++)
        for (const UbLoop *loop = place.loop; loop; loop = loop->parent)
            if (ub_names_loop(*name, place.function, loop, ub_loop_line(place.function, loop)))
                return true;
    return ub_selection_is_empty(selection);
}

static GArray *list_ranges(UbLoopPlace place) {
    const UbFunction *function = place.function;
    GArray *ranges = g_array_new(false, false, sizeof(UbRange));
    if (place.loop->string)
        g_array_append_val(ranges, ((UbRange){place.loop->string->address,
                                              ub_instruction_end(place.loop->string)}));
    for (int b = 0; b < place.loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[place.loop->blocks.items[b]];
        UbRange range = {function->instructions[block->first].address,
                         ub_instruction_end(&function->instructions[block->last])};
        if (ranges->len > 0 && g_array_index(ranges, UbRange, ranges->len - 1).end == range.start)
            g_array_index(ranges, UbRange, ranges->len - 1).end = range.end;
        else
            g_array_append_val(ranges, range);
    }
    return ranges;
}

bool ub_has_spin_hint(UbLoopPlace place) {
    for (int b = 0; b < place.loop->blocks.count; b++) {
        const UbBlock *block = &place.function->blocks[place.loop->blocks.items[b]];
        for (int i = block->first; i <= block->last && block->loop == place.loop; i++)
            if (place.function->instructions[i].hazard == UB_HAZARD_SPIN)
                return true;
    }
    return false;
}

int ub_add_loop_scope(UbLive *live, UbLoopPlace place, UbTwinTimer *twin, int former_owner) {
    const UbFunction *function = place.function;
    UbLiveScope *added = add_live_scope(live);
    ub_image_keep_files(function->image,
                        function->instructions[function->blocks[place.loop->header].first].address);
    /* A twin needs a copy of the nest too. */
    added->twin = twin || !ub_can_copy_nest(function, place.loop) ? twin : ub_twin_timer_new(place);
    const UbNest *nest = added->twin ? ub_twin_timer_nest(added->twin) : NULL;
    bool spins =
        ub_has_spin_hint(place) || (nest && ub_loop_is_innermost(place.loop) && nest->waits);
    UbScope scope = {
        UB_SCOPE_LOOP,
        ub_log_add_routine(live->log, (UbLogRoutine){function->image, function->routine}),
        list_ranges(place),
        place.loop->depth,
        place,
        spins ? UB_REASON_SPINS : ub_obstacle_in_image(function->image),
        .is_static = !spins && nest && !live->setup->machine && ub_nest_cannot_miss(nest) &&
                     !(live->live_threads > 1 && ub_nest_may_share(nest)),
        .was_rest = former_owner == UB_REST_SCOPE};
    return ub_log_add_scope(live->log, scope);
}

int ub_add_function_scope(UbLive *live, int routine) {
    add_live_scope(live);
    const UbLogRoutine *logged = ub_log_routine(live->log, routine);
    ub_image_keep_files(logged->image, logged->routine->body.start);
    UbReason obstacle = ub_obstacle_in_image(logged->image);
    return ub_log_add_scope(live->log, (UbScope){UB_SCOPE_FUNCTION, routine, .obstacle = obstacle});
}

void ub_prepare_loop_scope(UbLive *live, int number, const UbLoopTrace *trace) {
    UbLiveScope *scope = ub_live_scope(live, number);
    if (scope->work)
        return;
    scope->work = ub_work_new();
    scope->counts_at_sites = ub_is_dispatch_loop(trace);
    if (!scope->counts_at_sites)
        scope->scout = ub_scout_new(trace->place, ub_has_short_iterations(trace));
    scope->l1_fit = live->setup->method == UB_CHOOSE_BEST ? ub_l1_fit_new() : NULL;
    scope->causes = live->setup->machine ? ub_causes_new(live->setup->machine) : NULL;
}

static bool has_calls(UbLoopPlace place) {
    const UbFunction *function = place.function;
    for (int b = 0; b < place.loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[place.loop->blocks.items[b]];
        for (int i = block->first; i <= block->last; i++)
            if (function->instructions[i].flow == UB_FLOW_CALL)
                return true;
    }
    return false;
}

/* By routine. */
static int *count_timed_windows_of_rest(const UbLog *log) {
    int *counts = g_new0(int, log->routines->len + 1);
    for (guint i = 0; i < log->windows->len; i++) {
        const UbWindow *window = ub_log_window(log, i);
        int routine = ub_log_frame(log, ub_log_sample(log, window->sample)->frame)->routine;
        if (window->scope == UB_REST_SCOPE && !window->failure && routine != UB_NONE)
            counts[routine]++;
    }
    return counts;
}

void ub_add_unmeasured_loops(UbLive *live) {
    const UbLog *log = live->log;
    g_autofree int *samples = g_new0(int, log->routines->len);
    g_autofree int *owners = ub_list_owners(log, NULL);
    g_autofree int *windows = count_timed_windows_of_rest(log);
    for (int pass = 0; pass < 2; pass++)
        for (guint i = 0; i < log->samples->len; i++) {
            int frame = ub_log_sample(log, i)->frame;
            const UbLogFrame *at = frame == UB_NONE ? NULL : ub_log_frame(log, frame);
            if (!at || at->routine == UB_NONE || owners[frame] != UB_REST_SCOPE)
                continue;
            samples[at->routine] += pass == 0;
            if (pass == 0 || windows[at->routine] >= WINDOWS_TO_STAY_IN_REST ||
                ub_scope_at(log, at, NULL) != UB_NONE ||
                samples[at->routine] <
                    fmax(share_to_be_named * log->samples->len, FEWEST_SAMPLES_TO_BE_NAMED))
                continue;
            UbCodePlace place = {ub_log_routine(log, at->routine)->image, at->address};
            const UbFunction *function = ub_code_map_function(live->map, place);
            UbLoopPlace loop = {function, ub_code_map_loop(live->map, function, at->address)};
            /* It would take the time of its callees from the pools. */
            if (!loop.loop || has_calls(loop))
                continue;
            int added = ub_add_loop_scope(live, loop, NULL, UB_NONE);
            UbScope *scope = ub_log_scope(log, added);
            if (!scope->obstacle &&
                !ub_is_selected(&live->setup->selection, function->routine, loop))
                scope->obstacle = UB_REASON_NOT_SELECTED;
        }
}

int ub_count_measured_loops(const UbLive *live) {
    int count = 0;
    for (int i = 0; i < (int)live->scopes->len; i++)
        count += ub_live_scope(live, i)->work != NULL;
    return count;
}

bool ub_has_selected_scope(const UbLive *live) {
    for (guint i = UB_GENERATED_SCOPE + 1; i < live->log->scopes->len; i++)
        if (ub_log_scope(live->log, i)->obstacle != UB_REASON_NOT_SELECTED)
            return true;
    return false;
}

static void describe_string(const UbInstruction *string, double seconds, UbLoopResult *entry) {
    UbLoggedAccess access;
    ub_describe_string(string, &access);
    entry->iteration_seconds = seconds;
    entry->bytes_per_second = access.width * (1 + access.loads) / seconds;
}

/* So far the rates are those of the local work alone. */
static void describe_access(const UbTransfers *transfers, double local_share, UbLoopResult *entry) {
    entry->iteration_seconds /= local_share;
    entry->bytes_per_second *= local_share;
    entry->operations_per_second *= local_share;
    if (transfers->calls == 0)
        return;
    if (!entry->diagnosis)
        entry->diagnosis = ub_diagnosis_new();
    entry->diagnosis->local_accesses = (double)transfers->local / transfers->calls;
    entry->diagnosis->small_accesses = (double)transfers->small / transfers->calls;
}

void ub_describe_live_scope(const UbAccountEntry *account, UbLoopResult *entry, void *context) {
    const UbLiveScope *scope = ub_live_scope(context, account->scope);
    const UbLoop *loop = ub_log_scope(((const UbLive *)context)->log, account->scope)->place.loop;
    double own_seconds = entry->seconds - entry->access_seconds;
    double iteration_seconds =
        scope->counts_at_sites
            ? scope->timed_seconds / scope->timed_iterations / account->estimate.ratio
            : account->estimate.counted_seconds / account->estimate.loop_runs;
    double trip_count =
        scope->entries > 0 && !account->runs_outside ? scope->iterations / scope->entries : NAN;
    bool is_timed = !account->reason && isfinite(iteration_seconds);
    if (is_timed && loop->string) {
        entry->trip_count = trip_count;
        describe_string(loop->string, iteration_seconds, entry);
    } else if (is_timed && scope->work) {
        ub_work_describe(scope->work, loop, iteration_seconds, trip_count, entry);
        entry->stays_in_l1 = scope->l1_fit && ub_stays_in_l1(scope->l1_fit);
        if (scope->causes)
            entry->diagnosis = ub_causes_diagnosis(scope->causes, scope->work, entry,
                                                   own_seconds / iteration_seconds);
    }
    describe_access(&scope->transfers, own_seconds / entry->seconds, entry);
}
