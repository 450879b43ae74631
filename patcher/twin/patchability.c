#include "patcher/twin/patchability.h"

#include "patcher/nest/passes.h"
#include "patcher/twin/nest_finder.h"
#include "ubound/twin.h"

/* A load stalls the first instruction that needs it, which may be in a loop without loads. */
static bool may_wait_for_parent(const UbNest *nest) {
    if (!nest->loop->parent)
        return false;
    g_autoptr(UbNest) parent = ub_nest_analyze(nest->function, nest->loop->parent, nest->mode);
    for (int r = 0; parent->refusal && r < parent->reference_count; r++) {
        const UbReference *reference = &parent->references[r];
        if (reference->role != UB_ROLE_SCALAR && ub_loads(parent, reference) &&
            ub_loop_of(nest->function, reference->instruction) == parent->loop)
            return true;
    }
    return false;
}

static char *why_nothing_changes(const UbNest *nest) {
    const UbReference *pinned = ub_nest_first_pinned(nest);
    if (!pinned)
        return g_strdup("touches no array, only variables through pointers, whose misses stay");
    g_autofree char *text = ub_target->instruction_text(ub_reference_instruction(nest, pinned));
    return g_strdup_printf("has only loads that must stay: %s (%s)", ub_pin_reason(pinned->pin),
                           text);
}

UbPatchability ub_nest_patchability(const UbNest *nest, char **reason) {
    if (ub_nest_cannot_miss(nest)) {
        bool may_wait = may_wait_for_parent(nest);
        *reason = g_strdup(may_wait ? "touches no array, but may wait for the loop around it"
                                    : "touches no array");
        return may_wait ? UB_PATCH_REFUSED : UB_PATCH_NO_ARRAYS;
    }
    if (!nest->refusal && ub_nest_has_arrays(nest))
        return UB_PATCH_TWIN;
    *reason = nest->refusal ? g_strdup(nest->refusal) : why_nothing_changes(nest);
    return UB_PATCH_REFUSED;
}

UbPatchability ub_twin_patchability(const UbNest *nest, char **reason) {
    UbPatchability patchability = ub_nest_patchability(nest, reason);
    if (patchability != UB_PATCH_TWIN)
        return patchability;
    g_autoptr(GError) error = NULL;
    g_autoptr(UbTwin) twin = ub_twin_build(nest, &(UbTwinOptions){.variant = ub_variants}, &error);
    if (twin)
        return UB_PATCH_TWIN;
    *reason = g_strdup(error->message);
    return UB_PATCH_REFUSED;
}

UbPatchability ub_loop_patchability(const UbFunction *function, const UbLoop *loop, char **reason) {
    g_autoptr(UbCallees) callees = ub_callees_new(function->image);
    g_autoptr(UbNestFinder) finder = ub_nest_finder_new(callees, function);
    g_autoptr(UbNest) nest = ub_find_nest(finder, loop, UB_MODE_BESIDE);
    return ub_twin_patchability(nest, reason);
}
