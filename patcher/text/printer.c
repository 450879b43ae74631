#include "patcher/text/printer.h"

#include <inttypes.h>
#include <string.h>

#include "patcher/text/number.h"
#include "ubound/emit.h"
#include "ubound/target.h"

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
    for (int offset = 1; offset + 4 <= origin->size; offset++) {
        const UbRelocation *relocation =
            ub_image_relocation_at(function->image, origin->address + (uint64_t)offset);
        bool is_immediate = relocation && !origin->target && ub_field_is_immediate(origin, offset);
        if (!relocation || (!is_immediate && !op->has_origin_address))
            continue;
        if (!relocation->symbol)
            return ub_fail(error, UB_ERROR_REFUSED, "refers to data that has no name");
        GString *out = is_immediate ? immediate : displacement;
        bool is_foreign =
            relocation->is_local && !ub_source_has_code(printer->source, origin->address);
        int owner = is_foreign ? ub_source_owner(printer->source, origin->address) : UB_NONE;
        g_string_printf(out, "%s%s",
                        owner == UB_NONE
                            ? relocation->symbol
                            : ub_export(printer->exports, (guint)owner, relocation->symbol),
                        relocation->modifier);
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
    if (names_table)
        old -= (int64_t)g_array_index(code->tables, UbCodeTable, op->table).original->address;
    else
        g_string_append(displacement, "_shift");
    append_offset(displacement, old);
}

static bool may_name_symbol(const UbPrinter *printer, const UbOp *op) {
    enum { FIELD_SIZE = 4 };
    return op->is_pc_relative || op->table != UB_NONE ||
           (op->origin != UB_NONE &&
            ub_written_instruction(printer->code->function, op->origin)->size > FIELD_SIZE);
}

static bool append_instruction(UbPrinter *printer, const UbOp *op, UbSyntax syntax, GString *out,
                               GError **error) {
    if (op->callee) {
        g_autofree char *target = g_strconcat(op->callee, "@PLT", NULL);
        ub_append_op_text(out, op, syntax, &(UbSymbolicOperands){.target = target});
        return true;
    }
    if (!may_name_symbol(printer, op)) {
        ub_append_op_text(out, op, syntax, &(UbSymbolicOperands){0});
        return true;
    }
    g_autoptr(GString) displacement = g_string_new(NULL);
    g_autoptr(GString) immediate = g_string_new(NULL);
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
    ub_append_op_text(out, op, syntax, &symbolic);
    return true;
}

static bool append_jump(UbPrinter *printer, const UbOp *op, UbSyntax syntax, GString *out,
                        GError **error) {
    g_autoptr(GString) target = g_string_new(NULL);
    if (op->label != UB_NONE)
        ub_append_label_name(printer, op->label, target);
    else if (!want_label(printer, op->address, target, error))
        return false;
    ub_append_op_text(out, op, syntax, &(UbSymbolicOperands){.target = target->str});
    return true;
}

void ub_print_alignment(int offset, GString *out) {
    g_string_append_printf(out, "\t.balign %d\n", ub_target.line_size);
    if (offset % ub_target.line_size)
        g_string_append_printf(out, "\t.fill %d, 1, %s\n", offset % ub_target.line_size,
                               ub_padding_byte);
}

/* Older versions of clang have no directive for them. */
static void print_no_operations(const UbOp *op, GString *out) {
    g_autofree uint8_t *bytes = g_malloc((size_t)op->size);
    ub_encode_op(op, 0, 0, bytes);
    for (int i = 0; i < op->size; i++)
        g_string_append_printf(out, i == 0 ? "\t.byte %#x" : ", %#x", bytes[i]);
    g_string_append(out, "\t# ubound: padding that does nothing\n");
}

static void print_padding(const UbOp *op, GString *out) {
    int end = op->offset + op->size;
    if (!op->padding.is_executed || (op->size > 0 && end % ub_target.line_size == 0))
        ub_print_alignment(end, out);
    else if (op->size > 0)
        print_no_operations(op, out);
}

bool ub_print_op(UbPrinter *printer, const UbOp *op, UbSyntax syntax, GString *out,
                 GError **error) {
    if (op->kind == UB_OP_PADDING) {
        print_padding(op, out);
        return true;
    }
    if (op->kind == UB_OP_LABEL) {
        ub_append_label_name(printer, op->label, out);
        g_string_append(out, ":\n");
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
    g_autofree char *text = is_own ? g_strndup(ub_source_text(printer->source) + statement->start,
                                               statement->end - statement->start)
                                   : ub_target_instruction_text(instruction);
    g_string_truncate(out, out->len - 1);
    g_string_append(out, "\t# was: ");
    g_string_append(out, strpbrk(text, "\r\n") ? g_strdelimit(text, "\r\n", ' ') : text);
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
            op->origin != commented)
            comment_on_last_line(printer, commented = op->origin, out);
    }
    return true;
}

bool ub_print_table(UbPrinter *printer, int index, GString *out, GError **error) {
    const UbCodeTable *table = &g_array_index(printer->code->tables, UbCodeTable, index);
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) old = g_string_new(NULL);
    g_autoptr(GString) base = g_string_new(table->original->base ? "-" : "");
    append_table_name(printer, index, name);
    if (!want_label(printer, table->original->address, old, error) ||
        (table->original->base && !want_label(printer, table->original->base, base, error)))
        return false;
    g_string_append_printf(out, "\t.balign %d\n%s:\n", table->original->entry_size, name->str);
    for (int i = 0; i < table->labels.count; i++) {
        g_string_append(out, table->original->entry_size == 4 ? "\t.long " : "\t.quad ");
        ub_append_label_name(printer, table->labels.items[i], out);
        g_string_append_printf(out, "%s\n", base->str);
    }
    g_string_append_printf(out, "\t.set %s_shift, %s-%s\n", name->str, name->str, old->str);
    return true;
}
