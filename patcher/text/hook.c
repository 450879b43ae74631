/* A jump at the header catches every way into a nest, and its back edges are led past that jump.
 * Where a back edge falls into the header there is no room for one. But then every way in is a
 * jump, and those are led to the twin instead. */
#include "patcher/append.h"
#include "patcher/text/placement.h"
#include "ubound/emit.h"

/* Appends a jump like `branch`, or a plain one for NULL. */
static void print_jump(const UbPlacement *placement, const UbInstruction *branch, UbSyntax syntax,
                       const char *target, bool is_far, GString *out) {
    g_autoptr(UbCode) code = ub_code_new(placement->twin->nest->own_function);
    if (branch)
        ub_target->emit_branch(code, branch, UB_NONE);
    else
        ub_target->emit_jump(code, UB_NONE);
    if (is_far)
        ub_code_op(code, 0)->size = ub_target->jump_size(ub_code_op(code, 0), INT32_MAX);
    g_string_append_c(out, '\t');
    ub_target->append_op_text(out, ub_code_op(code, 0), syntax,
                              &(UbSymbolicOperands){.target = target});
    g_string_append_c(out, '\n');
}

static bool retarget(UbPlacement *placement, bool back_edges, const char *target, GError **error) {
    const UbNest *nest = placement->twin->nest;
    const UbFunction *function = nest->own_function;
    const UbIndices *sources = &function->blocks[nest->own_loop->header].predecessors;
    for (int i = 0; i < sources->count; i++) {
        const UbBlock *from = &function->blocks[sources->items[i]];
        if (ub_loop_contains(nest->own_loop, from->loop) != back_edges)
            continue;
        if (from->taken != nest->own_loop->header ||
            (!back_edges &&
             ub_has_trait(&function->instructions[from->last], UB_TRAIT_SHORT_REACH)))
            return ub_fail(error, UB_ERROR_REFUSED, "has no place for the jump to its twin");
        /* A replaced nest that leads here changes that jump itself, and cannot if it is edited. */
        if (!back_edges && nest->mode == UB_MODE_REPLACE && from->loop &&
            !ub_loop_contains(from->loop, nest->own_loop))
            return ub_fail(error, UB_ERROR_REFUSED, "is entered straight from another loop");
        GString *out = ub_plan_edit(placement, UB_EDIT_REPLACE, from->last, error);
        if (!out)
            return false;
        print_jump(placement, &function->instructions[from->last],
                   ub_syntax_at(placement, from->last), target, !back_edges, out);
    }
    return true;
}

static bool back_edge_falls_in(const UbNest *nest) {
    for (int i = 0; i < nest->own_loop->latches.count; i++)
        if (nest->own_function->blocks[nest->own_loop->latches.items[i]].next ==
            nest->own_loop->header)
            return true;
    return false;
}

static int header_offset(const UbPlacement *placement, const UbInstruction *header) {
    const UbTwin *twin = placement->twin;
    if (placement->options->in_place && ub_loop_is_innermost(twin->nest->own_loop))
        return ub_code_label(twin->code, twin->header)->offset;
    return (int)(header->address % (uint64_t)ub_target->line_size);
}

bool ub_plan_hook(UbPlacement *placement, GError **error) {
    const UbNest *nest = placement->twin->nest;
    int first = nest->own_function->blocks[nest->own_loop->header].first;
    const UbInstruction *header = &nest->own_function->instructions[first];
    bool runs_beside = nest->mode == UB_MODE_BESIDE;
    bool lines_still_run = runs_beside || placement->options->in_place;
    g_autoptr(GString) entry = g_string_new(NULL);
    g_autoptr(GString) resume = g_string_new(NULL);
    ub_append_label_name(&placement->printer, placement->twin->entry, entry);
    ub_append_address_name(header->address, resume);
    GString *out = ub_plan_edit(placement, UB_EDIT_BEFORE, first, error);
    if (!out)
        return false;

    placement->hooks_header = !lines_still_run || !back_edge_falls_in(nest);
    if (placement->hooks_header) {
        if (ub_has_trait(header, UB_TRAIT_LANDING)) {
            g_autofree char *landing = ub_target->instruction_text(header);
            g_string_append_printf(out, "\t%s\n", landing);
        }
        print_jump(placement, NULL, ub_syntax_at(placement, first), entry->str, true, out);
        UB_APPEND_ALL(g_string_truncate(out, out->len - 1), "\t", ub_target->text->comment,
                      " ubound: ",
                      runs_beside ? "run the twin, then come back\n"
                                  : "set up the twin that replaces this loop\n");
    }
    if (placement->hooks_header && lines_still_run)
        ub_print_alignment(header_offset(placement, header), out);
    if (runs_beside)
        UB_APPEND_ALL(out, resume->str, ":\n");
    if (!placement->hooks_header)
        return retarget(placement, false, entry->str, error);
    return !runs_beside || retarget(placement, true, resume->str, error);
}
