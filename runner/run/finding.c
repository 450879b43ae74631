#include "runner/run/finding.h"

#include "runner/run/choices.h"
#include "runner/run/scopes.h"
#include "ubound/probe.h"
#include "ubound/target.h"

enum { MOST_LOOPS = 24, FRAMES_WITH_LOOPS = 6 };

/* From its first run to its last, a piece of a loop that matters spans this many instructions. */
enum { SHORTEST_EXTENT = 400, FEWEST_RUNS = 3 };

/* A function has its own entry with this share of the recent samples in its own code, if it holds
 * that share of a window. */
static const double hot_function = 0.08, most_of_window = 0.6;
enum { RECENT_SAMPLES = 256, FEWEST_SAMPLES_OF_FUNCTION = 8 };

/* With --why: the share of a window from which a callee's arrays are named. */
static const double share_for_arrays = 0.02;
enum { LARGEST_CALLEE = 16 << 10 }; /* bytes */

static const UbRoutine *routine_of(const UbStack *stack, int frame) {
    UbCodePlace place = stack->places[frame];
    return place.image ? ub_image_routine_at(place.image, place.address) : NULL;
}

/* An interpreter's iterations are all unlike, and its analysis takes long. */
static bool loops_in(const UbRecording *recording, const UbRoutine *routine) {
    typedef struct {
        int first, runs;
    } Runs;
    g_autoptr(GArray) by_piece = g_array_new(false, true, sizeof(Runs));
    bool loops = false;
    for (int i = 0, instructions = 0; i < (int)recording->steps->len; i++) {
        const UbPiece *piece = ub_step(recording, i)->piece;
        instructions += piece->instruction_count;
        if (piece->routine != routine)
            continue;
        if (ub_piece_end(piece)->flow == UB_FLOW_INDIRECT_JUMP &&
            routine->body.end - routine->body.start > UB_PAGE)
            return false;
        g_array_set_size(by_piece, MAX(by_piece->len, (guint)piece->number + 1));
        Runs *runs = &g_array_index(by_piece, Runs, piece->number);
        runs->first = runs->runs++ ? runs->first : instructions;
        loops |= recording->ran_out
                     ? runs->runs > 1
                     : runs->runs >= FEWEST_RUNS && instructions - runs->first >= SHORTEST_EXTENT;
    }
    return loops;
}

static bool starts_in_long_string(const UbOpenWindow *window) {
    UbCodePlace place = window->stack.places[0];
    const uint8_t *bytes = place.image ? ub_image_bytes(place.image, place.address, 4) : NULL;
    UbInstruction first = {0};
    UbLoggedAccess access;
    if (bytes)
        ub_target_decode(bytes, 4, place.address, &first);
    return ub_describe_string(&first, &access) && access.repeats && access.stores &&
           ub_thread_register(&window->state, ub_target->repeat_count) * (uint64_t)access.width >=
               UB_LONG_STRING;
}

static void analyse(UbLive *live, const UbOpenWindow *window, UbCodePlace place, uint64_t bias) {
    const UbFunction *function = ub_code_map_function(live->map, place);
    const UbRecording *recording = window->snapshot.recording;
    for (int i = 0; function && i < (int)recording->steps->len; i++) {
        const UbPiece *piece = ub_step(recording, i)->piece;
        if (piece->routine == function->routine && !piece->function) {
            ub_recorder_learn(window->snapshot.recorder, function, bias);
            return;
        }
    }
}

static void analyse_callees(UbLive *live, const UbOpenWindow *window) {
    const UbRecording *recording = window->snapshot.recording;
    g_autoptr(GHashTable) steps_of = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < (int)recording->steps->len; i++) {
        const UbPiece *piece = ub_step(recording, i)->piece;
        int steps = GPOINTER_TO_INT(g_hash_table_lookup(steps_of, piece->routine)) + 1;
        g_hash_table_insert(steps_of, (void *)piece->routine, GINT_TO_POINTER(steps));
        if (piece->routine && !piece->function &&
            steps == 1 + (int)(share_for_arrays * recording->steps->len) &&
            piece->routine->body.end - piece->routine->body.start <= LARGEST_CALLEE)
            analyse(live, window, (UbCodePlace){piece->image, piece->range.start - piece->bias},
                    piece->bias);
    }
}

void ub_analyse_window(UbLive *live, const UbOpenWindow *window, int owner) {
    const UbStack *stack = &window->stack;
    const UbRecording *recording = window->snapshot.recording;
    const UbFunction *of_owner = ub_log_scope(live->log, owner)->place.function;
    for (int frame = 0; frame < stack->count; frame++) {
        const UbRoutine *routine = routine_of(stack, frame);
        bool is_owner = of_owner && routine == of_owner->routine;
        bool has_loop =
            frame == 0 && (recording->obstacle == UB_REASON_SPINS || starts_in_long_string(window));
        if (routine &&
            (is_owner || has_loop || (frame < FRAMES_WITH_LOOPS && loops_in(recording, routine))))
            analyse(live, window, stack->places[frame],
                    stack->pcs[frame] - stack->places[frame].address);
        if (is_owner)
            break;
    }
    if (live->setup->machine)
        analyse_callees(live, window);
}

typedef struct {
    UbLoopPlace places[MOST_LOOPS];
    UbLoopView views[MOST_LOOPS];
    int count;
    UbTwinTimer *twin; /* of the first; may be NULL */
} Loops;

static int count_instructions(const UbRecording *recording) {
    int instructions = 0;
    for (int i = 0; i < (int)recording->steps->len; i++)
        instructions += ub_step(recording, i)->piece->instruction_count;
    return instructions;
}

static void add_loop(const UbLive *live, const UbRecording *recording, UbLoopPlace place,
                     bool is_scope, Loops *loops) {
    enum { FEWEST_TRIPS_FOR_TWIN = 64 };
    g_autoptr(UbLoopTrace) trace = ub_loop_trace_new(recording, place);
    UbLoopView view = {trace->iterations,
                       trace->entries,
                       trace->inside,
                       (double)trace->inside / MAX(count_instructions(recording), 1),
                       ub_loop_trace_stays_inside(trace),
                       .ran_out = recording->ran_out,
                       .is_scope = is_scope};
    if (loops->count == 0 && !is_scope && live->setup->method != UB_CHOOSE_SCOUT &&
        trace->iterations >= FEWEST_TRIPS_FOR_TWIN * MAX(trace->entries, 1) &&
        ub_can_copy_nest(place.function, place.loop)) {
        loops->twin = ub_twin_timer_new(place);
        const UbNest *nest = ub_twin_timer_nest(loops->twin);
        view.suits_twin =
            !nest->refusal && !ub_nest_first_pinned(nest) && !ub_nest_cannot_miss(nest);
    }
    loops->places[loops->count] = place;
    loops->views[loops->count++] = view;
}

/* Innermost first, up to the owner. */
static void list_loops(const UbLive *live, const UbOpenWindow *window, const UbScope *owner,
                       Loops *loops) {
    const UbStack *stack = &window->stack;
    for (int frame = 0; frame < stack->count; frame++) {
        const UbRoutine *routine = routine_of(stack, frame);
        const UbFunction *function = ub_code_map_known_function(live->map, routine);
        bool holds_owner = owner->routine != UB_NONE &&
                           ub_log_routine(live->log, owner->routine)->routine == routine;
        const UbLoop *loop = function && (frame < FRAMES_WITH_LOOPS || holds_owner)
                                 ? ub_function_loop_at(function, stack->places[frame].address)
                                 : NULL;
        for (; loop && loops->count < MOST_LOOPS; loop = loop->parent) {
            add_loop(live, window->snapshot.recording, (UbLoopPlace){function, loop},
                     loop == owner->place.loop, loops);
            if (loop == owner->place.loop)
                return;
        }
        if (holds_owner && !owner->place.loop)
            return;
    }
}

/* A scope is selected once a window in it starts in something that is. */
static int apply_selection(UbLive *live, int number, bool is_new, bool is_selected) {
    UbScope *scope = ub_log_scope(live->log, number);
    if (is_new && !is_selected && !scope->obstacle)
        scope->obstacle = UB_REASON_NOT_SELECTED;
    if (is_selected && scope->obstacle == UB_REASON_NOT_SELECTED && number != UB_REST_SCOPE)
        scope->obstacle = UB_REASON_NONE;
    return number;
}

static int find_loop_scope(UbLive *live, const UbOpenWindow *window, int owner) {
    Loops loops = {.count = 0};
    list_loops(live, window, ub_log_scope(live->log, owner), &loops);
    int chosen = ub_choose_loop(loops.views, loops.count);
    if (window->snapshot.recording->obstacle == UB_REASON_SPINS && loops.count > 0 &&
        ub_has_spin_hint(loops.places[0]))
        chosen = 0;
    bool is_selected = false, is_new = chosen >= 0 && !loops.views[chosen].is_scope;
    for (int i = 0; i <= chosen && i < loops.count; i++)
        is_selected |= ub_is_selected(&live->setup->selection, loops.places[i].function->routine,
                                      loops.places[i]);
    int scope = is_new ? ub_add_loop_scope(live, loops.places[chosen],
                                           chosen == 0 ? g_steal_pointer(&loops.twin) : NULL, owner)
                       : owner;
    g_clear_pointer(&loops.twin, ub_twin_timer_free);
    return chosen < 0 ? UB_NONE : apply_selection(live, scope, is_new, is_selected);
}

/* Of a routine that is on the window's first stack. Its callees run below its stack pointer. What
 * it jumps to does not, and has no frame of it to be found by. */
static double share_under(const UbRecording *recording, const UbRoutine *routine) {
    uint64_t top = 0;
    bool is_inside = true;
    int inside = 0, own = 0;
    for (int i = 0; i < (int)recording->steps->len; i++) {
        const UbStep *step = ub_step(recording, i);
        if (step->piece->routine == routine) {
            top = is_inside ? MAX(top, step->stack_pointer) : step->stack_pointer;
            is_inside = true;
            own++;
        } else {
            is_inside &= own == 0 || step->stack_pointer < top;
        }
        inside += is_inside ? step->piece->instruction_count : 0;
    }
    return own > 0 ? (double)inside / count_instructions(recording) : 0;
}

static int count_unowned_samples(const UbLog *log, int routine) {
    int count = 0;
    for (guint i = log->samples->len - MIN(log->samples->len, RECENT_SAMPLES);
         i < log->samples->len; i++) {
        const UbLogSample *sample = ub_log_sample(log, i);
        count += sample->use == UB_USE_OWN &&
                 ub_log_frame(log, sample->frame)->routine == routine &&
                 ub_owner_of(log, sample->frame, NULL) == UB_REST_SCOPE;
    }
    return count;
}

static int find_function_scope(UbLive *live, const UbOpenWindow *window) {
    const UbSelection *selection = &live->setup->selection;
    int best = UB_NONE;
    double most = MAX(hot_function * MIN(live->log->samples->len, RECENT_SAMPLES),
                      FEWEST_SAMPLES_OF_FUNCTION);
    for (int frame = ub_log_sample(live->log, window->sample)->frame; frame != UB_NONE;
         frame = ub_log_frame(live->log, frame)->caller) {
        int number = ub_log_frame(live->log, frame)->routine;
        const UbRoutine *routine =
            number == UB_NONE ? NULL : ub_log_routine(live->log, number)->routine;
        if (!routine)
            continue;
        if (!ub_selection_is_empty(selection) &&
            ub_is_selected(selection, routine, (UbLoopPlace){0}))
            return ub_add_function_scope(live, number);
        int samples = count_unowned_samples(live->log, number);
        if (ub_selection_is_empty(selection) && samples > most &&
            share_under(window->snapshot.recording, routine) >= most_of_window) {
            best = number;
            most = samples;
        }
    }
    return best == UB_NONE ? UB_REST_SCOPE : ub_add_function_scope(live, best);
}

static int find_string_scope(UbLive *live, const UbOpenWindow *window, int owner) {
    UbCodePlace place = window->stack.places[0];
    const UbFunction *function =
        ub_code_map_known_function(live->map, routine_of(&window->stack, 0));
    UbLoopPlace string = {function, ub_code_map_loop(live->map, function, place.address)};
    if (!string.loop || string.loop == ub_log_scope(live->log, owner)->place.loop)
        return owner;
    return apply_selection(live, ub_add_loop_scope(live, string, NULL, owner), true,
                           ub_is_selected(&live->setup->selection, function->routine, string));
}

int ub_find_scope(UbLive *live, const UbOpenWindow *window, int owner) {
    const UbLoop *of_owner = ub_log_scope(live->log, owner)->place.loop;
    if ((of_owner && of_owner->string) || starts_in_long_string(window))
        return find_string_scope(live, window, owner);
    int loop = find_loop_scope(live, window, owner);
    if (loop != UB_NONE)
        return loop;
    return owner == UB_REST_SCOPE ? find_function_scope(live, window) : owner;
}
