#include "runner/symbols/runtime.h"

static const char *name_at(UbCodePlace place) {
    const UbRoutine *routine = place.image ? ub_image_routine_at(place.image, place.address) : NULL;
    return routine ? routine->name : NULL;
}

static int find_frame(const UbCodeKind *kinds, int from, int count, UbCodeKind kind) {
    while (from < count && kinds[from] != kind)
        from++;
    return from;
}

/* Message passing calls all sorts of libraries, so everything inside it is its own. OpenMP calls
 * the program, so only its innermost frames count. Returns -1 for none. */
static int outermost_runtime_frame(const UbCodeKind *kinds, int count) {
    int frame = count - 1;
    while (frame >= 0 && kinds[frame] != UB_CODE_MESSAGES)
        frame--;
    if (frame >= 0)
        return frame;
    frame = find_frame(kinds, 0, count, UB_CODE_PROGRAM) - 1;
    while (frame >= 0 && kinds[frame] != UB_CODE_THREADS)
        frame--;
    return frame;
}

/* After a tail call, or a call through a pointer, only the frame itself has the name. */
static void name_call(UbCodePlace outermost, UbRuntimeCall *call) {
    const char *called = ub_callee_at(call->site), *reached = name_at(outermost);
    bool is_named = ub_kind_of_call(called) != UB_CALL_OWN;
    call->callee = is_named || ub_kind_of_call(reached) == UB_CALL_OWN ? called : reached;
    call->kind = ub_kind_of_call(call->callee);
}

/* The first use of a coarray may start MPI. */
static bool is_setting_up(const UbStack *stack, const UbCodeKind *kinds, int outermost) {
    for (int frame = 0; frame < outermost; frame++)
        if (kinds[frame] == UB_CODE_MESSAGES &&
            ub_kind_of_call(name_at(stack->places[frame])) == UB_CALL_SETUP)
            return true;
    return false;
}

UbRuntimeCall ub_find_runtime_call(UbCodeMap *map, const UbStack *stack, bool in_kernel) {
    UbCodeKind kinds[UB_MAX_FRAMES] = {0};
    for (int frame = 0; frame < stack->count; frame++)
        kinds[frame] = ub_code_map_kind(map, stack->places[frame]);
    g_assert(stack->count > 0);
    int outermost = outermost_runtime_frame(kinds, stack->count);
    int caller = find_frame(kinds, outermost + 1, stack->count, UB_CODE_PROGRAM);
    UbRuntimeCall call = {.site = caller < stack->count ? stack->places[caller] : (UbCodePlace){0},
                          .first_frame = outermost + 1,
                          .end_frame = find_frame(kinds, caller, stack->count, UB_CODE_THREADS)};
    if (outermost >= 0) {
        name_call(stack->places[outermost], &call);
        call.is_unnamed = call.kind == UB_CALL_OWN && kinds[outermost] == UB_CODE_MESSAGES;
        /* Only a library's constructor or destructor has the loader above it, and no program. */
        bool is_loading = call.is_unnamed && !call.site.image && outermost + 1 < stack->count;
        if (is_loading || is_setting_up(stack, kinds, outermost))
            call.kind = UB_CALL_SETUP;
        else if (call.kind == UB_CALL_OWN)
            call.kind = UB_CALL_WAIT;
        if (call.is_unnamed && !call.callee)
            call.callee = "message passing";
    } else if (in_kernel && caller > 0) {
        call.callee = ub_callee_at(call.site);
        call.kind = ub_is_blocking_call(call.callee) ? UB_CALL_WAIT : UB_CALL_OWN;
    }
    return call;
}
