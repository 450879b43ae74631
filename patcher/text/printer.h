/* New code as lines of an assembly file. Where it refers to the file's own code or data, it uses
 * the file's symbols, or asks for a label there. */
#ifndef PATCHER_TEXT_PRINTER_H
#define PATCHER_TEXT_PRINTER_H

#include "patcher/text/exports.h"
#include "ubound/target.h"

typedef struct {
    const UbSource *source;
    const UbCode *code;
    int serial;     /* makes its labels unique in the file */
    GArray *wanted; /* uint64_t: the addresses that need a label */
    UbExports *exports;
    GString *place, *immediate; /* scratch, for the symbolic operands of one instruction */
} UbPrinter;

void ub_append_label_name(const UbPrinter *printer, int label, GString *out);

/* The label that stands for an address of the original file. */
void ub_append_address_name(uint64_t address, GString *out);

/* These append whole lines, and fail with UB_ERROR_REFUSED. */
bool ub_print_op(UbPrinter *printer, const UbOp *op, UbSyntax syntax, GString *out, GError **error);
bool ub_print_table(UbPrinter *printer, int table, GString *out, GError **error);

/* The ops from `first` up to `end`; each that was changed has a comment with its original. */
bool ub_print_ops(UbPrinter *printer, int first, int end, UbSyntax syntax, GString *out,
                  GError **error);

/* Starts a cache line, and skips that many bytes. */
void ub_print_alignment(int offset, GString *out);

/* The statement that starts at the address. Fails if none does, as inside a macro. */
const UbStatement *ub_statement_starting_at(const UbSource *source, uint64_t address,
                                            GError **error);

#endif
