/* Runs the passes that make a UbTwin. The body comes first, since the stubs depend on its needs. */
#include "patcher/code/clone.h"
#include "patcher/probe/counting.h"
#include "patcher/twin/builder.h"

/* The frame is on the program's stack, and has to stay in the L1 cache. */
enum { MAX_FRAME = 16384 };

typedef struct {
    UbBuilder builder;
    UbIndices exit_blocks, exit_labels, exit_pushes;
} Assembly;

/* A twin's callees have no frames of their own, so only return addresses are on its stack. */
static int bytes_pushed(const UbFunction *function, int instruction) {
    return function->sources ? function->sources[instruction].calls * ub_target->call_pushes : 0;
}

static bool emit_instruction(void *context, int instruction, int copy, GError **error) {
    UbBuilder *builder = &((Assembly *)context)->builder;
    builder->code->pushed = bytes_pushed(builder->nest->function, instruction);
    bool is_emitted = ub_emit_twin_instruction(builder, instruction, copy, error);
    builder->code->pushed = 0;
    return is_emitted;
}

static void start_iteration(void *context) {
    const UbBuilder *builder = &((Assembly *)context)->builder;
    ub_emit_count_iteration(builder->code, builder->options->counting, UB_NONE);
}

static int exit_label(void *context, int from, int to) {
    Assembly *assembly = context;
    const UbNest *nest = assembly->builder.nest;
    int block = nest->mode == UB_MODE_REPLACE ? to
                : nest->mode == UB_MODE_APART ? from
                                              : nest->own_loop->header;
    int pushed = bytes_pushed(nest->function, nest->function->blocks[from].last);
    for (int i = 0; i < assembly->exit_blocks.count; i++)
        if (assembly->exit_blocks.items[i] == block && assembly->exit_pushes.items[i] == pushed)
            return assembly->exit_labels.items[i];
    int label = ub_code_new_label(assembly->builder.code);
    ub_append_index(&assembly->exit_blocks, block);
    ub_append_index(&assembly->exit_labels, label);
    ub_append_index(&assembly->exit_pushes, pushed);
    return label;
}

static bool emit_body(Assembly *assembly, GError **error) {
    UbBuilder *builder = &assembly->builder;
    const UbNest *nest = builder->nest;
    UbClone clone = {builder->code,
                     nest->loop,
                     nest->copies,
                     builder->options->in_place,
                     .dropped_guards = nest->dropped_guards,
                     .context = assembly,
                     .emit_instruction = emit_instruction,
                     .exit_label = exit_label};
    for (int r = 0; r < nest->reference_count; r++) {
        const UbReference *reference = &nest->references[r];
        if (reference->feeder != UB_NONE)
            ub_append_index(&clone.advancing_loops,
                            ub_loop_of(nest->function, reference->instruction)->number);
        if (reference->role == UB_ROLE_ARRAY &&
            ub_has_trait(ub_reference_instruction(nest, reference), UB_TRAIT_GATHERS))
            ub_helper_register(builder, UB_HELPER_ZEROS);
    }
    if (builder->options->counting) {
        clone.start_iteration = start_iteration;
        ub_mark_counting(builder->code, builder->options->counting);
    }
    bool done = ub_clone_nest(&clone, error);
    g_free(clone.advancing_loops.items);
    builder->twin->header = clone.header;
    builder->twin->first_copy_end = clone.first_copy_end;
    return done;
}

/* The stub that the body's last jump leads to follows it instead. */
static void emit_exits(Assembly *assembly) {
    UbBuilder *builder = &assembly->builder;
    UbCode *code = builder->code;
    UbOp last = *ub_code_op(code, ub_code_length(code) - 1);
    bool can_fall = last.is_added && !(builder->options->in_place && builder->nest->copies == 1);
    int first = 0;
    for (int i = 0; can_fall && i < assembly->exit_labels.count; i++)
        if (assembly->exit_labels.items[i] == last.label) {
            first = i;
            code->length--;
        }
    builder->twin->body_end = ub_code_length(code);
    builder->twin->first_copy_end = MIN(builder->twin->first_copy_end, builder->twin->body_end);
    for (int i = 0; i < assembly->exit_labels.count; i++) {
        int exit = (first + i) % assembly->exit_labels.count;
        ub_code_place_label(code, assembly->exit_labels.items[exit]);
        if (code->tables->len > 0 && ub_target->emit_landing)
            ub_target->emit_landing(code);
        code->pushed = assembly->exit_pushes.items[exit];
        ub_emit_move_stack(code, code->pushed);
        if (builder->options->counting)
            ub_emit_restart(builder, assembly->exit_blocks.items[exit]);
        else
            ub_emit_exit(builder, assembly->exit_blocks.items[exit]);
    }
}

static void count_accesses(const UbBuilder *builder) {
    const UbNest *nest = builder->nest;
    for (int r = 0; r < nest->reference_count; r++) {
        if (nest->references[r].role != UB_ROLE_ARRAY)
            continue;
        int loads = ub_loads(nest, &nest->references[r]);
        int stores = ub_stores(nest, &nest->references[r]);
        builder->twin->loads += loads;
        builder->twin->stores += stores;
        builder->twin->in_registers += builder->slots[r].is_in_register ? loads + stores : 0;
    }
    for (int i = 0; i < builder->twin->first_copy_end; i++)
        builder->twin->extra += ub_code_op(builder->code, i)->is_extra;
}

static bool run_passes(Assembly *assembly, GError **error) {
    UbBuilder *builder = &assembly->builder;
    if (!ub_plan_treatments(builder, error))
        return false;
    ub_find_idle_write_backs(builder);
    ub_assign_slots(builder);
    if (!emit_body(assembly, error))
        return false;
    ub_plan_saves(builder);
    if (builder->frame.size > MAX_FRAME)
        return ub_fail(error, UB_ERROR_REFUSED, "its slots need %d bytes, and the limit is %d",
                       builder->frame.size, MAX_FRAME);
    emit_exits(assembly);
    count_accesses(builder);
    return ub_emit_entry(builder, error) && ub_code_lay_out(builder->code, error) &&
           ub_verify_stores(builder, error);
}

UbTwin *ub_twin_build(const UbNest *nest, const UbTwinOptions *options, GError **error) {
    g_autoptr(UbTwin) twin = g_new0(UbTwin, 1);
    g_autofree UbSlots *slots = g_new0(UbSlots, nest->reference_count + 1);
    g_autofree int *cells = g_new0(int, nest->scalar_count + 1);
    g_autofree UbTreatment *treatments = g_new0(UbTreatment, nest->graph->node_count);
    g_autofree bool *is_idle = g_new0(bool, nest->graph->node_count);
    twin->nest = nest;
    twin->code = ub_code_new(nest->function);
    twin->code->clears_upper = nest->traits & UB_TRAIT_CLEARS_UPPER;
    twin->entry = ub_code_new_label(twin->code);
    UbRegisters live_in = nest->function->blocks[nest->loop->header].live_in;
    Assembly assembly = {.builder = {twin, nest, options, twin->code, live_in,
                                     .frame.keeps_flags = live_in & ub_target->flags,
                                     .slots = slots, .cells = cells, .treatments = treatments,
                                     .is_idle = is_idle, .written_back = UB_NONE}};
    for (int i = 0; i < UB_HELPER_COUNT; i++)
        assembly.builder.helpers[i] = UB_NO_REGISTER;
    if (options->counting && options->counting->kind == UB_COUNT_IN_REGISTER)
        assembly.builder.borrowed = ub_register_bit(options->counting->reg);
    bool done = run_passes(&assembly, error);
    g_free(assembly.exit_blocks.items);
    g_free(assembly.exit_labels.items);
    g_free(assembly.exit_pushes.items);
    return done ? g_steal_pointer(&twin) : NULL;
}

void ub_twin_free(UbTwin *twin) {
    if (twin)
        ub_code_free(twin->code);
    g_free(twin);
}
