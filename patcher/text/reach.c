#include "patcher/text/reach.h"

/* By which the function's own alignments may widen a distance once code has moved. */
enum { ALIGNMENT_SLACK = 32 };

static bool stays_within(const GArray *growths, uint64_t from, uint64_t to, uint64_t limit) {
    uint64_t low = MIN(from, to), high = MAX(from, to), added = 0;
    for (guint i = 0; i < growths->len; i++) {
        const UbGrowth *growth = &g_array_index(growths, UbGrowth, i);
        added += growth->address >= low && growth->address < high ? (uint64_t)growth->bytes : 0;
    }
    return added == 0 || high - low + added + ALIGNMENT_SLACK < limit;
}

static bool holds_entries(const UbFunction *function, const UbJumpTable *table,
                          const GArray *growths) {
    uint64_t limit = (uint64_t)table->scale << (8 * table->entry_size - !table->is_unsigned);
    for (int i = 0; i < table->targets.count; i++) {
        int block = table->targets.items[i];
        uint64_t target = block == UB_NONE
                              ? function->routine->body.end
                              : function->instructions[function->blocks[block].first].address;
        if (!stays_within(growths, table->base, target, limit))
            return false;
    }
    return true;
}

bool ub_check_reach(const UbFunction *function, const GArray *growths, GError **error) {
    for (int b = 0; b < function->block_count; b++) {
        const UbJumpTable *table = function->blocks[b].table;
        if (table && ub_is_narrow(table) && !holds_entries(function, table, growths))
            return ub_fail(error, UB_ERROR_REFUSED,
                           "lies in a switch whose table has no room for the jump to its twin");
    }
    for (int i = 0; i < function->instruction_count; i++) {
        const UbInstruction *at = &function->instructions[i];
        uint64_t target = at->target ? at->target : (uint64_t)at->memory.displacement;
        if (at->reach && !stays_within(growths, at->address, target, (uint64_t)1 << at->reach))
            return ub_fail(error, UB_ERROR_REFUSED,
                           "lies under a branch that has no room for the jump to its twin");
    }
    /* An unknown jump may have a table of bytes. */
    return !function->has_unknown_jump || ub_fail(error, UB_ERROR_REFUSED,
                                                  "its function jumps to computed addresses, which "
                                                  "added lines might put out of reach");
}
