#include "runner/why/footprint.h"

#include "ubound/target.h"

enum { NEAR_STACK = 1 << 16, LARGEST_ACCESS = 1 << 12 };

static UbLineUse *line_at(UbFootprint *footprint, uint64_t line) {
    UbLineUse *use = g_hash_table_lookup(footprint->lines, GSIZE_TO_POINTER(line));
    if (!use)
        g_hash_table_insert(footprint->lines, GSIZE_TO_POINTER(line), use = g_new0(UbLineUse, 1));
    return use;
}

/* `caller` ends in the call of a run time that the step is in, or is NULL. */
static void name_user(UbLineUse *line, const UbStep *step, const UbPiece *caller,
                      const UbAccess *access) {
    const UbPiece *piece = caller ? caller : step->piece;
    uint64_t site = caller ? caller->range.end - 1 : access->logged->site;
    int index =
        piece->function ? ub_function_instruction_at(piece->function, site - piece->bias) : UB_NONE;
    if (index == UB_NONE)
        return;
    line->use = (UbUse){piece->function, index};
    line->runtime_call = caller ? caller->callee : NULL;
    line->image_address = access->address - piece->bias;
    line->is_atomic = ub_has_trait(&piece->function->instructions[index], UB_TRAIT_ATOMIC);
    line->is_near_stack =
        access->address - step->stack_pointer + (uint64_t)ub_target->red_zone < NEAR_STACK;
}

static void add_access(UbFootprint *footprint, const UbStep *step, const UbPiece *caller,
                       const UbAccess *access) {
    uint64_t end = access->address + MIN(access->size, LARGEST_ACCESS);
    for (uint64_t at = access->address; at < end; at = (at / UB_LINE + 1) * UB_LINE) {
        uint64_t bytes = UINT64_MAX >> (UB_LINE - MIN(end - at, UB_LINE - at % UB_LINE))
                                           << at % UB_LINE;
        UbLineUse *line = line_at(footprint, at / UB_LINE * UB_LINE);
        if (!line->use.function || (access->logged->stores && !line->written))
            name_user(line, step, caller, access);
        line->used |= bytes;
        line->is_loaded |= access->logged->loads;
        line->written |= access->logged->stores ? bytes : 0;
        line->accesses++;
        footprint->accesses++;
    }
}

UbFootprint *ub_footprint_new(const UbLoopTrace *trace) {
    UbFootprint *footprint = g_new(UbFootprint, 1);
    *footprint = (UbFootprint){g_hash_table_new_full(NULL, NULL, NULL, g_free), 0};
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    const UbPiece *caller = NULL;
    for (int s = 0; s < (int)trace->recording->steps->len; s++) {
        const UbStep *step = ub_step(trace->recording, s);
        if (!trace->is_in_runtime[s])
            caller = step->piece;
        ub_list_accesses(trace->recording, step, accesses);
        for (guint a = 0; trace->is_inside[s] && a < accesses->len; a++)
            add_access(footprint, step, trace->is_in_runtime[s] ? caller : NULL,
                       &g_array_index(accesses, UbAccess, a));
    }
    return footprint;
}

void ub_footprint_free(UbFootprint *footprint) {
    if (!footprint)
        return;
    g_hash_table_unref(footprint->lines);
    g_free(footprint);
}
