#include "runner/bound/loop_trace.h"

#include <string.h>

typedef struct {
    bool is_inside;
    bool calls;      /* the last step ended in one of the loop's calls */
    uint64_t callee; /* the stack pointer with which such a call began; 0 once it has returned */
} Position;

/* Every way out leads through the loop's own function, outside the loop's calls. The stack pointer
 * at the header would not tell: a Go function's loop can start before its frame is made. */
static void advance(Position *position, UbLoopPlace place, const UbStep *step) {
    if (position->calls)
        position->callee = step->stack_pointer;
    else if (step->stack_pointer > position->callee)
        position->callee = 0;
    bool is_own = step->piece->function == place.function && !position->callee;
    if (is_own)
        position->is_inside = ub_loop_contains(place.loop, step->piece->loop);
    position->calls =
        is_own && position->is_inside && ub_piece_end(step->piece)->flow == UB_FLOW_CALL;
}

/* The program may have a function of the same name. A stub of the PLT may lie between. */
static bool enters_runtime(const UbRecording *recording, int index) {
    enum { MOST_STUBS = 2 };
    if (ub_step(recording, index - 1)->piece->call_kind == UB_CALL_OWN)
        return false;
    for (int i = index; i <= index + MOST_STUBS && i < (int)recording->steps->len; i++)
        if (ub_step(recording, i)->piece->is_of_runtime)
            return true;
    return false;
}

/* A recording that starts in such a call is not known to be, but no iteration has begun then. */
static bool *mark_runtime_calls(const UbRecording *recording) {
    bool *marks = g_new0(bool, recording->steps->len + 1);
    uint64_t entry_stack = 0;
    for (int i = 1; i < (int)recording->steps->len; i++) {
        const UbStep *step = ub_step(recording, i);
        if (!marks[i - 1])
            entry_stack = enters_runtime(recording, i) ? step->stack_pointer : 0;
        marks[i] = step->stack_pointer <= entry_stack;
    }
    return marks;
}

static UbLoopTrace *new_trace(const UbRecording *recording, UbLoopPlace place, const bool *stops) {
    UbLoopTrace *trace = g_new(UbLoopTrace, 1);
    *trace = (UbLoopTrace){recording, place, g_array_new(false, false, sizeof(UbArrival)),
                           .is_inside = g_new(bool, recording->steps->len + 1)};
    Position position = {.is_inside = true};
    UbArrival lead_in = {0}, *current = &lead_in;
    for (int i = 0; i < (int)recording->steps->len; i++) {
        const UbPiece *piece = ub_step(recording, i)->piece;
        if (stops ? stops[piece->number] : piece->starts_iteration && piece->loop == place.loop) {
            g_array_append_val(trace->arrivals, ((UbArrival){i, .is_entry = current->outside > 0}));
            current = &g_array_index(trace->arrivals, UbArrival, trace->arrivals->len - 1);
        }
        if (place.loop)
            advance(&position, place, ub_step(recording, i));
        trace->is_inside[i] = position.is_inside;
        *(position.is_inside ? &current->inside : &current->outside) += piece->instruction_count;
        current->path = current->path * 31 + piece->range.start;
    }
    trace->lead_in = lead_in.inside;
    trace->iterations = MAX((int)trace->arrivals->len - 1, 0);
    for (int i = 0; i < trace->iterations; i++) {
        trace->inside += ub_arrival(trace, i)->inside;
        trace->outside += ub_arrival(trace, i)->outside;
        trace->entries += ub_arrival(trace, i + 1)->is_entry;
    }
    trace->is_in_runtime = mark_runtime_calls(recording);
    return trace;
}

UbLoopTrace *ub_loop_trace_new(const UbRecording *recording, UbLoopPlace place) {
    return new_trace(recording, place, NULL);
}

UbLoopTrace *ub_loop_trace_at_stops(const UbRecording *recording, const bool *stops) {
    return new_trace(recording, (UbLoopPlace){0}, stops);
}

void ub_loop_trace_free(UbLoopTrace *trace) {
    if (!trace)
        return;
    g_array_unref(trace->arrivals);
    g_free(trace->is_inside);
    g_free(trace->is_in_runtime);
    g_free(trace);
}

bool ub_loop_trace_stays_inside(const UbLoopTrace *trace) {
    return !memchr(trace->is_inside, false, trace->recording->steps->len);
}

bool ub_has_one_path(const UbLoopTrace *trace) {
    static const double rare_path = 0.01;
    int changes = 0;
    for (int i = 1; i < trace->iterations; i++)
        changes += ub_arrival(trace, i)->path != ub_arrival(trace, i - 1)->path;
    return changes <= rare_path * trace->iterations;
}

bool ub_is_dispatch_loop(const UbLoopTrace *trace) {
    int jumps = 0;
    for (int i = 0; i < (int)trace->recording->steps->len; i++) {
        const UbPiece *piece = ub_step(trace->recording, i)->piece;
        jumps += trace->is_inside[i] && piece->function == trace->place.function &&
                 ub_piece_end(piece)->flow == UB_FLOW_INDIRECT_JUMP;
    }
    return ub_has_short_iterations(trace) && 2 * jumps >= trace->iterations;
}
