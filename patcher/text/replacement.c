#include "ubound/target.h"
#include "ubound/twin.h"

char *ub_twin_replacement_text(const UbTwin *twin, int instruction) {
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_kept = false, is_changed = false;
    for (int i = 0; i < twin->first_copy_end; i++) {
        const UbOp *op = ub_code_op(twin->code, i);
        if (op->origin != instruction)
            continue;
        is_kept |= op->kind == UB_OP_JUMP || op->kind == UB_OP_INSTRUCTION;
        if (op->kind != UB_OP_INSTRUCTION)
            continue;
        is_changed |= op->is_changed;
        g_string_append(text, text->len > 0 ? "; " : "");
        ub_target->append_op_text(text, op, UB_SYNTAX_ATT,
                                  &(UbSymbolicOperands){.target = op->callee});
    }
    return is_kept && !is_changed ? NULL : g_strdup(g_strdelimit(text->str, "\t", ' '));
}
