#include "patcher/text/notes.h"

#include "patcher/nest/passes.h"

static char *describe_kept(const UbSource *source, const UbNest *nest, const UbReference *load) {
    const UbInstruction *instruction = ub_written_instruction(nest->function, load->instruction);
    const UbStatement *statement = ub_source_statement_at(source, instruction->address);
    return statement ? g_strdup_printf("the load on line %d: %s", statement->line,
                                       ub_pin_reason(load->pin))
                     : g_strconcat("a load in another file: ", ub_pin_reason(load->pin), NULL);
}

static void assume(UbPatchedLoop *record, bool applies, const char *assumption) {
    if (applies)
        g_ptr_array_add(record->assumed, g_strdup(assumption));
}

void ub_describe_twin(const UbSource *source, const UbTwin *twin, UbPatchedLoop *record) {
    const UbNest *nest = twin->nest;
    record->loads = twin->loads;
    record->stores = twin->stores;
    record->extra = twin->extra;
    record->in_registers = twin->in_registers;
    record->inner_loops = nest->own_loop->last_descendant - nest->own_loop->number;
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbInstruction *instruction = ub_node_instruction(nest, &nest->graph->nodes[n]);
        record->calls +=
            instruction && ub_has_trait(instruction, UB_TRAIT_ENTERS_CALLEE | UB_TRAIT_BULK_CALL);
    }
    bool has_indirect_access = false;
    for (int r = 0; r < nest->reference_count; r++) {
        const UbReference *reference = &nest->references[r];
        if (reference->role == UB_ROLE_PINNED && !reference->is_table)
            g_ptr_array_add(record->kept, describe_kept(source, nest, reference));
        has_indirect_access |=
            reference->role == UB_ROLE_ARRAY && reference->stride_kind >= UB_STRIDE_INDIRECT;
    }
    bool loads_and_stores = twin->loads > 0 && twin->stores > 0;
    assume(record, loads_and_stores && has_indirect_access,
           "its indirect accesses do not meet what an iteration shortly before stored");
    assume(record, nest->cuts_dependence,
           "a dependence through memory, too far apart to copy, does not limit it");
    assume(record, nest->assumes_fixed_bounds, "its stores leave the loop bound in memory alone");
    assume(record, nest->assumes_types && !nest->assumes_fixed_bounds,
           "its floating-point stores leave integer and pointer variables alone");
    assume(record, nest->dropped_guards.count > 0, "its checks for errors never fail");
}
