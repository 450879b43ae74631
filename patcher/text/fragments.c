#include "patcher/text/fragments.h"

char *ub_describe_missing_label(const UbSource *source, const UbFunction *function) {
    for (int b = 0; b < function->block_count; b++) {
        const UbInstruction *jump = &function->instructions[function->blocks[b].last];
        bool leads_nowhere = (jump->flow == UB_FLOW_BRANCH || jump->flow == UB_FLOW_JUMP) &&
                             function->blocks[b].taken == UB_NONE &&
                             !ub_image_section_at(function->image, jump->target);
        const char *label =
            leads_nowhere ? ub_image_callee_name(function->image, jump->target) : NULL;
        const UbStatement *statement =
            label && *label == '.' ? ub_source_statement_at(source, jump->address) : NULL;
        if (statement)
            return g_strdup_printf(
                "Line %d jumps to %s, which the file lacks. If that starts a loop, add the loop's "
                "missing lines, or put '%s:' before the first; if it is an exit, end the file with "
                "'%s: ret'.",
                statement->line, label, label, label);
    }
    return NULL;
}
