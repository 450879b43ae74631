/* Runs the passes that make a UbFunction, and answers questions about its loops. */
#include "patcher/flow/steering.h"

#include "ubound/backports.h"

UbValues *ub_frame_facts_new(const UbFunction *function) {
    UbValues *values = g_new0(UbValues, 1);
    values->function = function;
    values->facts = g_new0(UbFacts, function->instruction_count);
    values->frames = g_new0(UbFrameState, function->block_count);
    values->phis = g_new0(UbIndices, function->block_count);
    values->cells = g_array_new(false, false, sizeof(UbCell));
    values->values = g_array_new(false, true, sizeof(UbValue));
    values->uses = g_array_new(false, false, sizeof(UbUse));
    ub_find_cells(values);
    return values;
}

UbValues *ub_values_new(const UbFunction *function) {
    UbValues *values = ub_frame_facts_new(function);
    ub_build_ssa(values);
    ub_compute_forms(values);
    return values;
}

void ub_values_free(UbValues *values) {
    for (int i = (int)values->values->len; i-- > 0 && ub_value(values, i)->kind >= UB_VALUE_LOADED;)
        g_free(ub_value(values, i)->inputs.items);
    g_free(values->phi_inputs);
    for (int b = 0; b < values->function->block_count; b++)
        g_free(values->phis[b].items);
    for (int i = 0; i < values->reader_count; i++)
        g_free(values->readers[i].items);
    g_free(values->readers);
    ub_steering_free(values->steering);
    g_clear_pointer(&values->atoms, g_hash_table_unref);
    g_array_unref(values->uses);
    g_array_unref(values->values);
    g_array_unref(values->cells);
    g_free(values->phis);
    g_free(values->frames);
    g_free(values->facts);
    g_free(values);
}

static bool has_open_jump(const UbFunction *function, int block) {
    return ub_last_instruction(function, block)->flow == UB_FLOW_INDIRECT_JUMP &&
           !function->blocks[block].table;
}

static bool has_any_open_jump(const UbFunction *function) {
    for (int b = 0; b < function->block_count; b++)
        if (has_open_jump(function, b))
            return true;
    return false;
}

/* One through a pointer in memory, as for a virtual function, has no table. */
static bool may_have_table(const UbFunction *function) {
    for (int b = 0; b < function->block_count; b++) {
        const UbInstruction *jump = ub_last_instruction(function, b);
        if (has_open_jump(function, b) &&
            (!jump->access_width || jump->memory.index != UB_NO_REGISTER))
            return true;
    }
    return false;
}

/* A jump that is no table is taken for a tail call, unless there is code that nothing else reaches.
 */
static bool has_unknown_jump(const UbFunction *function) {
    bool has_unreached_code = false;
    for (int b = 1; b < function->block_count; b++)
        has_unreached_code |= function->blocks[b].is_root;
    return has_unreached_code && has_any_open_jump(function);
}

static void clear_found_table(gpointer found) {
    g_free(((UbFoundTable *)found)->table.targets.items);
}

static void clear_analysis(UbFunction *function) {
    g_clear_pointer(&function->values, ub_values_free);
    ub_free_graph(function);
}

GArray *ub_found_tables_new(void) {
    GArray *tables = g_array_new(false, false, sizeof(UbFoundTable));
    g_array_set_clear_func(tables, clear_found_table);
    return tables;
}

UbFunction *ub_function_outline(UbImage *image, const UbRoutine *routine) {
    UbFunction *function = g_new0(UbFunction, 1);
    function->image = image;
    function->routine = routine;
    ub_decode_routine(function);
    if (function->instruction_count == 0)
        return function;

    /* A table's cases may hold further tables, so the graph grows until no more are found. */
    g_autoptr(GArray) tables = ub_found_tables_new();
    do {
        clear_analysis(function);
        ub_build_graph(function, tables);
        ub_find_loops(function);
        if (!may_have_table(function))
            break;
        ub_compute_liveness(function);
        function->values = ub_values_new(function);
    } while (ub_find_jump_tables(function, tables));
    function->has_unknown_jump = has_unknown_jump(function);
    return function;
}

UbFunction *ub_function_analyze(UbImage *image, const UbRoutine *routine) {
    UbFunction *function = ub_function_outline(image, routine);
    if (function->loop_count > 0)
        ub_function_recall_values(function);
    else
        ub_function_forget_values(function);
    return function;
}

void ub_function_free(UbFunction *function) {
    if (!function)
        return;
    clear_analysis(function);
    g_free(function->part_starts.items);
    g_free(function->instructions);
    g_free(function->sources);
    g_clear_pointer(&function->made_bytes, g_string_chunk_free);
    g_free(function);
}

void ub_function_forget_values(UbFunction *function) {
    g_clear_pointer(&function->values, ub_values_free);
}

void ub_function_recall_values(const UbFunction *function) {
    if (function->values)
        return;
    UbFunction *analysed = (UbFunction *)function;
    ub_compute_liveness(analysed);
    analysed->values = ub_values_new(function);
}

const UbLoop *ub_function_loop_at(const UbFunction *function, uint64_t address) {
    int instruction = ub_function_instruction_at(function, address);
    return instruction == UB_NONE ? NULL : ub_loop_of(function, instruction);
}

UbLoop *ub_string_loop(const UbFunction *function, int instruction) {
    const UbLoop *parent = ub_loop_of(function, instruction);
    int number = parent ? parent->number : 0;
    UbLoop loop = {number,
                   parent ? parent->depth + 1 : 1,
                   number - 1,
                   parent,
                   function->block_of[instruction],
                   .instruction_count = 1,
                   .string = &function->instructions[instruction]};
    return ub_memdup(&loop, sizeof loop);
}

char *ub_loop_id(const UbFunction *function, const UbLoop *loop) {
    g_autofree char *name = ub_demangle(function->routine->name);
    return g_strdup_printf("%s:%d", name, loop->number);
}
