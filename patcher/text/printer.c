#include "patcher/text/printer.h"

#include <inttypes.h>
#include <string.h>

#include "patcher/append.h"
#include "ubound/emit.h"
#include "ubound/target.h"

enum { FIELD_SIZE = 4 };

void ub_append_label_name(const UbPrinter *printer, int label, GString *out) {
    ub_append_numbered(out, ".Lubound", (guint64)printer->serial, 10);
    ub_append_numbered(out, "_", (guint64)label, 10);
}

void ub_append_address_name(uint64_t address, GString *out) {
    ub_append_numbered(out, ".Lubound_at_", address, 16);
}

const UbStatement *ub_statement_starting_at(const UbSource *source, uint64_t address,
                                            GError **error) {
    const UbStatement *statement = ub_source_statement_at(source, address);
    if (statement && statement->range.start == address)
        return statement;
    if (statement)
        ub_fail(error, UB_ERROR_REFUSED,
                "needs a change inside the macro or data on line %d; expand that first",
                statement->line);
    else
        ub_fail(error, UB_ERROR_REFUSED, "refers to a place that no statement stands for");
    return NULL;
}

static bool want_label(UbPrinter *printer, uint64_t address, GString *out, GError **error) {
    if (!ub_statement_starting_at(printer->source, address, error))
        return false;
    g_array_append_val(printer->wanted, address);
    ub_append_address_name(address, out);
    return true;
}

static void append_offset(GString *out, int64_t offset) {
    if (offset)
        g_string_append_printf(out, "%+" PRId64, offset);
}

static void append_table_name(const UbPrinter *printer, int table, GString *out) {
    g_string_append_printf(out, ".Lubound%d_table%d", printer->serial, table);
}

static bool add_relocations(const UbPrinter *printer, const UbOp *op, GString *displacement,
                            GString *immediate, GError **error) {
    const UbFunction *function = printer->code->function;
    const UbInstruction *origin = ub_written_instruction(function, op->origin);
    for (int offset = ub_target->elf->first_field; offset + FIELD_SIZE <= origin->size; offset++) {
        const UbRelocation *relocation =
            ub_image_relocation_at(function->image, origin->address + (uint64_t)offset);
        bool is_immediate =
            relocation && !origin->target && ub_target->field_is_immediate(origin, offset);
        if (!relocation || (!is_immediate && !op->has_origin_address))
            continue;
        if (!relocation->symbol)
            return ub_fail(error, UB_ERROR_REFUSED, "refers to data that has no name");
        GString *out = is_immediate ? immediate : displacement;
        bool is_foreign =
            relocation->is_local && !ub_source_has_code(printer->source, origin->address);
        int owner = is_foreign ? ub_source_owner(printer->source, origin->address) : UB_NONE;
        const char *name = owner == UB_NONE
                               ? relocation->symbol
                               : ub_export(printer->exports, (guint)owner, relocation->symbol);
        bool leads = ub_target->text->modifier_leads;
        g_string_assign(out, leads ? relocation->modifier : name);
        ub_append(out, leads ? name : relocation->modifier);
        append_offset(out, relocation->addend + (is_immediate ? 0 : op->address_change) +
                               (relocation->pc_relative ? origin->size - offset : 0));
    }
    return true;
}

/* The load keeps its registers, so its displacement makes up the way to the new table. */
static void lead_to_table(const UbPrinter *printer, const UbOp *op, GString *displacement) {
    const UbCode *code = printer->code;
    int64_t old = code->function->instructions[op->origin].memory.displacement;
    bool names_table = displacement->len > 0;
    g_string_truncate(displacement, 0);
    append_table_name(printer, op->table, displacement);
    if (op->is_pc_relative) {
        g_string_append(displacement, op->is_table_base ? "_base" : "");
        return;
    }
    if (names_table)
        old -= (int64_t)g_array_index(code->tables, UbCodeTable, op->table).original->address;
    else
        g_string_append(displacement, "_shift");
    append_offset(displacement, old);
}

static bool may_name_symbol(const UbPrinter *printer, const UbOp *op) {
    return op->is_pc_relative || op->table != UB_NONE ||
           (op->origin != UB_NONE &&
            ub_written_instruction(printer->code->function, op->origin)->size >=
                ub_target->elf->first_field + FIELD_SIZE);
}

static bool append_instruction(UbPrinter *printer, const UbOp *op, UbSyntax syntax, GString *out,
                               GError **error) {
    if (op->callee) {
        g_autofree char *target = g_strconcat(op->callee, ub_target->text->call_suffix, NULL);
        ub_target->append_op_text(out, op, syntax, &(UbSymbolicOperands){.target = target});
        return true;
    }
    if (!may_name_symbol(printer, op)) {
        ub_target->append_op_text(out, op, syntax, &(UbSymbolicOperands){0});
        return true;
    }
    GString *displacement = g_string_truncate(printer->place, 0);
    GString *immediate = g_string_truncate(printer->immediate, 0);
    if (op->origin != UB_NONE && !add_relocations(printer, op, displacement, immediate, error))
        return false;
    if (op->table != UB_NONE)
        lead_to_table(printer, op, displacement);
    if (op->is_pc_relative && displacement->len == 0) {
        if (!want_label(printer, op->address - (uint64_t)op->address_change, displacement, error))
            return false;
        append_offset(displacement, op->address_change);
    }
    UbSymbolicOperands symbolic = {displacement->len ? displacement->str : NULL,
                                   immediate->len ? immediate->str : NULL, NULL};
    ub_target->append_op_text(out, op, syntax, &symbolic);
    return true;
}

static bool append_jump(UbPrinter *printer, const UbOp *op, UbSyntax syntax, GString *out,
                        GError **error) {
    GString *target = g_string_truncate(printer->place, 0);
    if (op->label != UB_NONE)
        ub_append_label_name(printer, op->label, target);
    else if (!want_label(printer, op->address, target, error))
        return false;
    ub_target->append_op_text(out, op, syntax, &(UbSymbolicOperands){.target = target->str});
    return true;
}

void ub_print_alignment(int offset, GString *out) {
    ub_append_numbered(out, "\t.balign ", (guint64)ub_target->line_size, 10);
    ub_append(out, "\n");
    if (offset % ub_target->line_size)
        ub_target->append_padding(out, offset % ub_target->line_size, false);
}

static void print_padding(const UbOp *op, GString *out) {
    int end = op->offset + op->size;
    /* An assembler that sizes branches may have shifted what came before. */
    bool may_be_shifted = op->offset == 0 || ub_target->text->sizes_branches;
    if ((may_be_shifted && !op->padding.is_executed) ||
        (op->size > 0 && end % ub_target->line_size == 0))
        ub_print_alignment(end, out);
    else if (op->size > 0)
        ub_target->append_padding(out, op->size, op->padding.is_executed);
}

bool ub_print_op(UbPrinter *printer, const UbOp *op, UbSyntax syntax, GString *out,
                 GError **error) {
    if (op->kind == UB_OP_PADDING) {
        print_padding(op, out);
        return true;
    }
    if (op->kind == UB_OP_LABEL) {
        ub_append_label_name(printer, op->label, out);
        ub_append(out, ":\n");
        return true;
    }
    g_string_append_c(out, '\t');
    bool done = op->kind == UB_OP_JUMP ? append_jump(printer, op, syntax, out, error)
                                       : append_instruction(printer, op, syntax, out, error);
    g_string_append_c(out, '\n');
    return done;
}

static void comment_on_last_line(const UbPrinter *printer, int origin, GString *out) {
    const UbInstruction *instruction = ub_written_instruction(printer->code->function, origin);
    const UbStatement *statement = ub_source_statement_at(printer->source, instruction->address);
    bool is_own = statement && statement->kind == UB_STATEMENT_INSTRUCTION &&
                  statement->range.start == instruction->address &&
                  statement->range.end == ub_instruction_end(instruction);
    g_autofree char *printed = is_own ? NULL : ub_target->instruction_text(instruction);
    out->str[out->len - 1] = '\t';
    ub_append(out, ub_target->text->comment);
    ub_append(out, " was: ");
    size_t start = out->len;
    if (is_own)
        ub_append_bytes(out, ub_source_text(printer->source) + statement->start,
                        statement->end - statement->start);
    else
        ub_append(out, printed);
    for (char *at = out->str + start; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    g_string_append_c(out, '\n');
}

bool ub_print_ops(UbPrinter *printer, int first, int end, UbSyntax syntax, GString *out,
                  GError **error) {
    int commented = UB_NONE;
    for (int i = first; i < end; i++) {
        const UbOp *op = ub_code_op(printer->code, i);
        if (op->kind == UB_OP_LABEL && !op->is_referenced)
            continue;
        if (!ub_print_op(printer, op, syntax, out, error))
            return false;
        if (op->kind == UB_OP_INSTRUCTION && op->is_changed && op->origin != UB_NONE &&
            printer->code->function->instructions[op->origin].size > 0 && op->origin != commented)
            comment_on_last_line(printer, commented = op->origin, out);
    }
    return true;
}

static bool print_table_base(UbPrinter *printer, const UbCodeTable *table, const char *name,
                             GString *base, GString *out, GError **error) {
    const UbJumpTable *original = table->original;
    if (!ub_is_narrow(original))
        return !original->base ||
               want_label(printer, original->base, g_string_append_c(base, '-'), error);
    g_string_append_printf(base, "-%s_base", name);
    g_string_append_printf(out, "\t.set %s_base, ", name);
    ub_append_label_name(printer, table->lowest_label, out);
    append_offset(out,
                  original->is_unsigned ? 0 : original->scale << (8 * original->entry_size - 1));
    g_string_append_c(out, '\n');
    return true;
}

bool ub_print_table(UbPrinter *printer, int index, GString *out, GError **error) {
    static const char *const directives[] = {
        [1] = "byte", [2] = "short", [4] = "long", [8] = "quad"};
    const UbCodeTable *table = &g_array_index(printer->code->tables, UbCodeTable, index);
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) old = g_string_new(NULL);
    g_autoptr(GString) base = g_string_new(NULL);
    append_table_name(printer, index, name);
    if (!want_label(printer, table->original->address, old, error) ||
        !print_table_base(printer, table, name->str, base, out, error))
        return false;
    g_string_append_printf(out, "\t.balign %d\n%s:\n", table->original->entry_size, name->str);
    for (int i = 0; i < table->labels.count; i++) {
        bool is_scaled = table->original->scale > 1;
        g_string_append_printf(out, "\t.%s %s", directives[table->original->entry_size],
                               is_scaled ? "(" : "");
        ub_append_label_name(printer, table->labels.items[i], out);
        g_string_append(out, base->str);
        if (is_scaled)
            ub_append_numbered(out, ")/", (guint64)table->original->scale, 10);
        g_string_append_c(out, '\n');
    }
    g_string_append_printf(out, "\t.set %s_shift, %s-%s\n", name->str, name->str, old->str);
    return true;
}
