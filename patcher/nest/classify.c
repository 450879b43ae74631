/* Lists a nest's memory references, tells arrays from scalars, and finds strides. */
#include "patcher/nest/passes.h"

static void describe_array(UbNest *nest, UbReference *reference) {
    UbValues *values = nest->function->values;
    const UbForm *address = &ub_reference_facts(nest, reference)->address;
    const UbInstruction *instruction = ub_reference_instruction(nest, reference);
    int width = MIN(ub_least_width(instruction), MAX(instruction->vector_width, sizeof(uint64_t)));
    UbForm step = ub_form_step(values, address, reference->loop);
    if (ub_has_trait(instruction, UB_TRAIT_GATHERS)) {
        reference->stride_kind = UB_STRIDE_INDIRECT;
    } else if (step.too_long) {
        reference->stride_kind = UB_STRIDE_IRREGULAR;
    } else if (step.count > 0) {
        reference->stride_kind = UB_STRIDE_FIXED;
    } else {
        reference->stride_kind = UB_STRIDE_CONSTANT;
        reference->stride = step.constant;
        /* Arrays are taken to start aligned, so a vector that starts within one is not. */
        UbForm start = ub_form_start(values, address, reference->loop);
        bool is_misaligned = width >= 16 && !ub_has_trait(instruction, UB_TRAIT_SCALABLE) &&
                             (start.constant % width || step.constant % width);
        reference->splits = is_misaligned ? (uint8_t)width : 0;
    }
}

static void add_reference(UbNest *nest, UbNode *node) {
    const UbFacts *facts = &nest->function->values->facts[node->instruction];
    const UbInstruction *instruction = ub_node_instruction(nest, node);
    const UbLoop *own = nest->function->blocks[node->block].loop;
    const UbLoop *varying = ub_varying_loop(nest->function->values, &facts->address, own);
    if (ub_has_trait(instruction, UB_TRAIT_GATHERS))
        varying = own;
    UbReference *reference = &nest->references[node->reference = nest->reference_count++];
    *reference =
        (UbReference){node->instruction, UB_ROLE_SCALAR, .scalar = UB_NONE, .feeder = UB_NONE};
    if (!facts->is_in_frame && ub_loop_contains(nest->loop, varying)) {
        reference->role = UB_ROLE_ARRAY;
        reference->loop = varying;
        describe_array(nest, reference);
    }
}

/* How far the second scalar reference lies behind the first, if that is known. */
static bool distance_between(const UbNest *nest, const UbReference *first,
                             const UbReference *second, int64_t *distance) {
    const UbFacts *a = ub_reference_facts(nest, first), *b = ub_reference_facts(nest, second);
    if (a->is_in_frame || b->is_in_frame) {
        *distance = b->place.offset - a->place.offset;
        return a->is_in_frame == b->is_in_frame && a->place.base == b->place.base;
    }
    *distance = ub_wrapping_difference(b->address.constant, a->address.constant);
    return ub_forms_differ_by_constant(&a->address, &b->address);
}

int ub_offset_in_scalar(const UbNest *nest, const UbReference *reference) {
    int64_t distance = 0;
    distance_between(nest, &nest->references[nest->scalars[reference->scalar].lowest], reference,
                     &distance);
    return (int)distance;
}

/* Brings references with a known distance together, lowest first. */
static int compare_addresses(gconstpointer a, gconstpointer b, gpointer data) {
    const UbNest *nest = data;
    const UbFacts *x = ub_reference_facts(nest, &nest->references[*(const int *)a]);
    const UbFacts *y = ub_reference_facts(nest, &nest->references[*(const int *)b]);
    if (x->is_in_frame != y->is_in_frame)
        return x->is_in_frame ? -1 : 1;
    int64_t families[] = {x->is_in_frame ? x->place.base : (int64_t)ub_form_hash(&x->address),
                          y->is_in_frame ? y->place.base : (int64_t)ub_form_hash(&y->address)};
    int64_t offsets[] = {x->is_in_frame ? x->place.offset : x->address.constant,
                         y->is_in_frame ? y->place.offset : y->address.constant};
    const int64_t *keys = families[0] != families[1] ? families : offsets;
    return (keys[0] > keys[1]) - (keys[0] < keys[1]);
}

static bool is_counter(const UbNest *nest, const UbReference *reference) {
    UbValues *values = nest->function->values;
    UbOperand memory = {.kind = UB_OPERAND_MEMORY};
    UbForm loaded = ub_operand_form(values, reference->instruction, &memory);
    const UbLoop *loop =
        ub_varying_loop(values, &loaded, ub_loop_of(nest->function, reference->instruction));
    return ub_loop_contains(nest->loop, loop) && !ub_form_step(values, &loaded, loop).too_long;
}

static void join_scalar(UbNest *nest, UbReference *reference, int64_t offset) {
    const UbInstruction *instruction = ub_reference_instruction(nest, reference);
    UbScalar *scalar = &nest->scalars[reference->scalar = nest->scalar_count - 1];
    scalar->size = MAX(scalar->size, (int)offset + instruction->access_width);
    scalar->is_stored |= ub_stores(nest, reference);
    scalar->uses_stack_pointer |= instruction->memory.base == ub_target->stack_pointer;
    if (scalar->is_in_frame && is_counter(nest, reference))
        scalar->is_exposed = false;
}

static void start_scalar(UbNest *nest, int lowest) {
    const UbFacts *facts = ub_reference_facts(nest, &nest->references[lowest]);
    const UbAddress *memory = &ub_reference_instruction(nest, &nest->references[lowest])->memory;
    UbFramePlace stack =
        nest->function->values->frames[nest->loop->header].registers[ub_target->stack_pointer];
    nest->scalars[nest->scalar_count++] = (UbScalar){
        .is_in_callee = nest->function->sources && facts->is_in_frame &&
                        facts->place.base == stack.base && facts->place.offset < stack.offset,
        .lowest = lowest,
        .is_in_frame = facts->is_in_frame,
        .is_global = memory->base == UB_NO_REGISTER && memory->index == UB_NO_REGISTER,
        .is_static = !facts->is_in_frame &&
                     (ub_form_is_constant(&facts->address) ||
                      (memory->base == UB_NO_REGISTER && memory->index == UB_NO_REGISTER)),
        .is_exposed =
            !facts->is_in_frame || ub_cell(nest->function->values, facts->first_cell)->is_exposed,
    };
}

static void group_scalars(UbNest *nest) {
    g_autofree int *sorted = g_new(int, nest->reference_count + 1);
    int count = 0;
    for (int r = 0; r < nest->reference_count; r++)
        if (nest->references[r].role == UB_ROLE_SCALAR &&
            (ub_loads(nest, &nest->references[r]) || ub_stores(nest, &nest->references[r])))
            sorted[count++] = r;
    g_qsort_with_data(sorted, count, sizeof(int), compare_addresses, nest);
    nest->scalars = g_new(UbScalar, count + 1);
    for (int i = 0; i < count; i++) {
        UbReference *reference = &nest->references[sorted[i]];
        const UbScalar *last = i ? &nest->scalars[nest->scalar_count - 1] : NULL;
        int64_t offset = 0;
        if (!last || !distance_between(nest, &nest->references[last->lowest], reference, &offset) ||
            offset < 0 || offset >= last->size) {
            start_scalar(nest, sorted[i]);
            offset = 0;
        }
        join_scalar(nest, reference, offset);
    }
}

static void mark_tables(UbNest *nest) {
    for (int i = 0; i < nest->loop->blocks.count; i++) {
        const UbJumpTable *table = nest->function->blocks[nest->loop->blocks.items[i]].table;
        UbReference *load = table ? (UbReference *)ub_nest_reference(nest, table->load) : NULL;
        if (load)
            load->is_table = true;
    }
}

void ub_classify_references(UbNest *nest) {
    nest->references = g_new0(UbReference, nest->loop->instruction_count);
    for (int n = 0; n < nest->graph->node_count; n++) {
        UbNode *node = &nest->graph->nodes[n];
        const UbInstruction *instruction = ub_node_instruction(nest, node);
        if (!instruction)
            continue;
        nest->reads |= ub_input_registers(instruction);
        nest->writes |= instruction->writes;
        nest->traits |= instruction->traits;
        nest->vector_width = MAX(nest->vector_width, instruction->vector_width);
        if (instruction->access_width)
            add_reference(nest, node);
    }
    group_scalars(nest);
    mark_tables(nest);
}

bool ub_is_private(const UbNest *nest, const UbScalar *scalar) {
    return scalar->uses_stack_pointer || scalar->is_in_callee ||
           (scalar->is_stored && nest->mode != UB_MODE_REPLACE);
}
