#include "patcher/text/placement.h"

#include "patcher/append.h"
#include "patcher/text/reach.h"
#include "ubound/twin_symbol.h"

typedef struct {
    UbEditKind kind;
    const UbStatement *first, *last;
    GString *lines;
} PendingEdit;

static void clear_edit(gpointer edit) {
    g_string_free(((PendingEdit *)edit)->lines, true);
}

static GString *add_edit(UbPlacement *placement, UbEditKind kind, const UbStatement *first,
                         const UbStatement *last) {
    enum { USUAL_LINE = 32, USUAL_HOOK = 200 };
    int expected =
        kind == UB_EDIT_APPEND ? USUAL_LINE * ub_code_length(placement->twin->code) : USUAL_HOOK;
    PendingEdit edit = {kind, first, last, g_string_sized_new((gsize)expected)};
    g_array_append_val(placement->pending, edit);
    return edit.lines;
}

GString *ub_plan_edit(UbPlacement *placement, UbEditKind kind, int index, GError **error) {
    const UbSource *source = placement->printer.source;
    const UbInstruction *instruction = &placement->twin->nest->own_function->instructions[index];
    const UbStatement *first = ub_source_statement_at(source, instruction->address);
    const UbStatement *last = ub_source_statement_at(source, ub_instruction_end(instruction) - 1);
    if (kind != UB_EDIT_AFTER && !ub_statement_starting_at(source, instruction->address, error))
        return NULL;
    bool has_own_end = last && last->range.end == ub_instruction_end(instruction) &&
                       last->kind != UB_STATEMENT_EXPANSION;
    if ((kind == UB_EDIT_AFTER || kind == UB_EDIT_REPLACE) && !has_own_end) {
        ub_fail(error, UB_ERROR_REFUSED,
                "needs a change inside the macro or data on line %d; expand that first",
                last ? last->line : 0);
        return NULL;
    }
    return add_edit(placement, kind, first, last);
}

UbSyntax ub_syntax_at(const UbPlacement *placement, int instruction) {
    const UbStatement *statement = ub_source_statement_at(
        placement->printer.source,
        placement->twin->nest->own_function->instructions[instruction].address);
    return statement ? statement->syntax : UB_SYNTAX_ATT;
}

char *ub_next_piece_name(UbPlacement *placement) {
    const UbNest *nest = placement->twin->nest;
    UbTwinSymbol symbol = {nest->own_function->routine->name,
                           placement->options->variant->name,
                           nest->own_loop->number,
                           nest->own_loop->instruction_count,
                           ub_nest_first_pinned(nest),
                           nest->mode == UB_MODE_REPLACE};
    return ub_twin_symbol_name(&symbol, placement->piece_count++);
}

static uint64_t header_address(const UbNest *nest) {
    return nest->own_function
        ->instructions[nest->own_function->blocks[nest->own_loop->header].first]
        .address;
}

static bool print_symbol(UbPlacement *placement, const char *name, int first, int end,
                         UbSyntax syntax, GString *out, GError **error) {
    UbPrinter *printer = &placement->printer;
    if (ub_code_op(printer->code, first)->kind == UB_OP_PADDING &&
        !ub_print_op(printer, ub_code_op(printer->code, first++), syntax, out, error))
        return false;
    UB_APPEND_ALL(out, "\t.type ", name, ", @function\n", name, ":\n");
    bool done = ub_print_ops(printer, first, end, syntax, out, error);
    UB_APPEND_ALL(out, "\t.size ", name, ", .-", name, "\n");
    return done;
}

static bool plan_appendix(UbPlacement *placement, GError **error) {
    const UbTwin *twin = placement->twin;
    const UbNest *nest = twin->nest;
    int header = nest->own_function->blocks[nest->own_loop->header].first;
    UbSyntax syntax = ub_syntax_at(placement, header);
    GString *out = ub_plan_edit(placement, UB_EDIT_APPEND, header, error);
    if (!out)
        return false;
    int first = placement->options->in_place ? twin->first_copy_end : 0;
    g_autofree char *body = ub_next_piece_name(placement);
    g_autofree char *stubs = g_strdup_printf(UB_STUBS_PREFIX "%d", placement->printer.serial);
    if (first < twin->body_end &&
        !print_symbol(placement, body, first, twin->body_end, syntax, out, error))
        return false;
    if (!print_symbol(placement, stubs, twin->body_end, ub_code_length(twin->code), syntax, out,
                      error))
        return false;
    /* The exit of another replaced nest may lead straight here. */
    if (nest->mode == UB_MODE_REPLACE) {
        g_string_append(out, "\t.set ");
        ub_append_address_name(header_address(nest), out);
        g_string_append(out, ", ");
        ub_append_label_name(&placement->printer, twin->entry, out);
        g_string_append_c(out, '\n');
    }
    return true;
}

static bool plan_tables(UbPlacement *placement, GError **error) {
    const GArray *tables = placement->twin->code->tables;
    for (guint t = 0; t < tables->len; t++) {
        uint64_t address = g_array_index(tables, UbCodeTable, t).original->address;
        const UbStatement *like =
            ub_statement_starting_at(placement->printer.source, address, error);
        if (!like || !ub_print_table(&placement->printer, (int)t,
                                     add_edit(placement, UB_EDIT_APPEND, like, like), error))
            return false;
    }
    return true;
}

static void note_label(UbPatchedFile *file, uint64_t address, bool is_placed) {
    gpointer key = GSIZE_TO_POINTER(address);
    if (is_placed || !g_hash_table_contains(file->labels, key))
        g_hash_table_insert(file->labels, key, GINT_TO_POINTER(is_placed));
}

static bool make_room(UbPatchedFile *file, const UbPlacement *placement, GError **error) {
    enum { JUMP = 4 };
    if (ub_target->text->sizes_branches)
        return true;
    /* A hook has a landing and a jump, and may then fill one line and most of another. */
    int hook =
        2 * JUMP +
        (placement->twin->nest->mode == UB_MODE_BESIDE ? 2 * (ub_target->line_size - JUMP) : 0);
    guint known = file->growths->len;
    for (guint i = 0; i < placement->pending->len; i++) {
        const PendingEdit *edit = &g_array_index(placement->pending, PendingEdit, i);
        UbGrowth growth = {edit->first->range.start, edit->kind == UB_EDIT_BEFORE ? hook : JUMP};
        g_array_append_vals(file->growths, &growth, edit->kind != UB_EDIT_APPEND);
    }
    if (ub_check_reach(placement->twin->nest->own_function, file->growths, error))
        return true;
    g_array_set_size(file->growths, known);
    return false;
}

static void commit(UbPatchedFile *file, const UbPlacement *placement) {
    for (guint i = 0; i < placement->pending->len; i++) {
        const PendingEdit *edit = &g_array_index(placement->pending, PendingEdit, i);
        if (edit->kind == UB_EDIT_BEFORE)
            ub_edits_insert_before(file->edits, edit->first, edit->lines->str);
        else if (edit->kind == UB_EDIT_AFTER)
            ub_edits_insert_after(file->edits, edit->last, edit->lines->str);
        else if (edit->kind == UB_EDIT_REPLACE)
            ub_edits_replace(file->edits, edit->first, edit->last, edit->lines->str);
        else
            ub_edits_append(file->edits, edit->first, edit->lines->str);
    }
    for (guint i = 0; i < placement->printer.wanted->len; i++)
        note_label(file, g_array_index(placement->printer.wanted, uint64_t, i), false);
    note_label(file, header_address(placement->twin->nest), true);
}

static UbTwin *try_placement(UbPatchedFile *file, const UbNest *nest, const UbTwinOptions *options,
                             GError **error) {
    g_autoptr(UbTwin) twin = ub_twin_build(nest, options, error);
    if (!twin)
        return NULL;
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(PendingEdit));
    g_array_set_clear_func(pending, clear_edit);
    g_autoptr(GString) place = g_string_new(NULL);
    g_autoptr(GString) immediate = g_string_new(NULL);
    UbPlacement placement = {twin,
                             options,
                             {file->source, twin->code, (int)header_address(nest), wanted,
                              file->exports, place, immediate},
                             .pending = pending};
    if (!ub_plan_hook(&placement, error) ||
        (options->in_place && !ub_plan_in_place(&placement, error)) ||
        !plan_appendix(&placement, error) || !plan_tables(&placement, error) ||
        !make_room(file, &placement, error))
        return NULL;
    commit(file, &placement);
    return g_steal_pointer(&twin);
}

UbTwin *ub_place_twin(UbPatchedFile *file, const UbNest *nest, const UbVariant *variant,
                      GError **error) {
    /* Lines that cannot be edited, as in a macro, are left behind as dead code. */
    UbTwin *twin = NULL;
    if (nest->mode == UB_MODE_REPLACE && ub_target->text->sizes_branches &&
        !(nest->traits & UB_TRAIT_SHORT_REACH))
        twin =
            try_placement(file, nest, &(UbTwinOptions){.variant = variant, .in_place = true}, NULL);
    return twin ? twin : try_placement(file, nest, &(UbTwinOptions){.variant = variant}, error);
}

void ub_take_placements(UbPatchedFile *file, UbPatchedFile later) {
    GHashTableIter labels;
    g_hash_table_iter_init(&labels, later.labels);
    for (gpointer address, is_placed; g_hash_table_iter_next(&labels, &address, &is_placed);)
        note_label(file, GPOINTER_TO_SIZE(address), is_placed);
    g_hash_table_unref(later.labels);
    g_array_unref(later.growths);
    ub_edits_take(file->edits, later.edits);
}

void ub_place_labels(UbPatchedFile *file) {
    GHashTableIter labels;
    g_hash_table_iter_init(&labels, file->labels);
    g_autoptr(GString) line = g_string_new(NULL);
    for (gpointer address, is_placed; g_hash_table_iter_next(&labels, &address, &is_placed);) {
        if (is_placed)
            continue;
        ub_append_address_name(GPOINTER_TO_SIZE(address), g_string_truncate(line, 0));
        ub_edits_insert_before(file->edits,
                               ub_source_statement_at(file->source, GPOINTER_TO_SIZE(address)),
                               g_string_append(line, ":\n")->str);
    }
}
