/* Static single assignment over registers and frame cells (Cytron and others, 1991). */
#include "patcher/flow/values.h"

typedef struct {
    UbValues *values;
    const UbFunction *function;
    UbRegisters ever_read; /* results in other registers are not worth a value */
    UbIndices pointed_at;  /* the cells that a call may write */
    int location_count;
    int *current;  /* the value in each location; UB_NONE for the one it had at the entry */
    int *at_entry; /* made when first read */
    UbUse *undo;   /* what a location held before */
    int undo_count, value_count, use_count; /* the arrays are made long enough beforehand */
    int result_count, phi_input_count;
    UbIndices list; /* scratch */
} Builder;

/* The array of values clears what it adds. */
static int start_value(UbValues *values, int index, UbValueKind kind, int location, int block,
                       int instruction) {
    UbValue *value = ub_value(values, index);
    value->kind = kind;
    value->location = location;
    value->block = block;
    value->instruction = instruction;
    value->form.count = 1;
    value->form.atoms[0] = index;
    value->form.factors[0] = 1;
    return index;
}

int ub_add_value(UbValues *values, UbValueKind kind, int location, int block, int instruction) {
    static const UbValue blank;
    g_array_append_vals(values->values, &blank, 1);
    return start_value(values, (int)values->values->len - 1, kind, location, block, instruction);
}

static void list_locations(Builder *builder, UbRegisters registers, const UbFacts *cells) {
    builder->list.count = 0;
    while (registers)
        builder->list.items[builder->list.count++] = ub_take_register(&registers);
    for (int i = 0; cells && i < cells->cell_count; i++)
        builder->list.items[builder->list.count++] = UB_REGISTER_COUNT + cells->first_cell + i;
}

static UbRegisters read_registers(const UbInstruction *instruction) {
    return ub_input_registers(instruction) |
           (ub_has_trait(instruction, UB_TRAIT_CALLS) ? ub_target->arguments : 0);
}

static void list_reads(Builder *builder, int index) {
    const UbInstruction *instruction = &builder->function->instructions[index];
    bool loads = ub_has_trait(instruction, UB_TRAIT_LOADS);
    list_locations(builder, read_registers(instruction),
                   loads ? &builder->values->facts[index] : NULL);
}

static void list_writes(Builder *builder, int index) {
    const UbInstruction *instruction = &builder->function->instructions[index];
    bool calls = instruction->flow == UB_FLOW_CALL;
    bool stores = ub_has_trait(instruction, UB_TRAIT_STORES);
    list_locations(builder,
                   (calls ? ub_target->call_clobbered : instruction->writes) & builder->ever_read,
                   stores ? &builder->values->facts[index] : NULL);
    for (int i = 0; calls && i < builder->pointed_at.count; i++)
        builder->list.items[builder->list.count++] = builder->pointed_at.items[i];
}

static void append_unless_last(UbIndices *indices, int index) {
    if (indices->count == 0 || indices->items[indices->count - 1] != index)
        ub_append_index(indices, index);
}

static void free_lists(UbIndices *lists, int count) {
    for (int i = 0; i < count; i++)
        g_free(lists[i].items);
    g_free(lists);
}

static UbIndices *find_frontiers(const UbFunction *function) {
    UbIndices *frontiers = g_new0(UbIndices, function->block_count);
    for (int b = 0; b < function->block_count; b++) {
        const UbBlock *block = &function->blocks[b];
        for (int p = 0; p < block->predecessors.count; p++)
            for (int runner = block->predecessors.items[p]; runner != block->dominator;
                 runner = function->blocks[runner].dominator)
                append_unless_last(&frontiers[runner], b);
    }
    return frontiers;
}

static UbIndices *find_writers(Builder *builder) {
    const UbFunction *function = builder->function;
    UbIndices *writers = g_new0(UbIndices, builder->location_count);
    for (int i = 0; i < function->instruction_count; i++) {
        list_writes(builder, i);
        builder->result_count += builder->list.count;
        for (int w = 0; w < builder->list.count; w++)
            append_unless_last(&writers[builder->list.items[w]], function->block_of[i]);
    }
    return writers;
}

static void add_phi(Builder *builder, int b, int location) {
    const UbBlock *block = &builder->function->blocks[b];
    if (location < UB_REGISTER_COUNT && !(block->live_in & ub_register_bit((UbRegister)location)))
        return;
    int count = block->predecessors.count + block->is_root;
    int phi = ub_add_value(builder->values, UB_VALUE_PHI, location, b, UB_NONE);
    ub_value(builder->values, phi)->inputs.count = count;
    builder->phi_input_count += count;
    ub_append_index(&builder->values->phis[b], phi);
}

static void place_phis(Builder *builder) {
    int block_count = builder->function->block_count;
    UbIndices *frontiers = find_frontiers(builder->function);
    UbIndices *writers = find_writers(builder);
    g_autofree int *last_placed = g_new0(int, block_count);
    for (int location = 0; location < builder->location_count; location++) {
        UbIndices *pending = &writers[location];
        while (pending->count > 0) {
            const UbIndices *frontier = &frontiers[pending->items[--pending->count]];
            for (int i = 0; i < frontier->count; i++) {
                int b = frontier->items[i];
                if (last_placed[b] == location + 1)
                    continue;
                last_placed[b] = location + 1;
                add_phi(builder, b, location);
                ub_append_index(pending, b);
            }
        }
    }
    int *inputs = builder->values->phi_inputs = g_new0(int, builder->phi_input_count);
    for (int phi = 0; phi < (int)builder->values->values->len; phi++) {
        ub_value(builder->values, phi)->inputs.items = inputs;
        inputs += ub_value(builder->values, phi)->inputs.count;
    }
    free_lists(writers, builder->location_count);
    free_lists(frontiers, block_count);
}

static int read_location(Builder *builder, int location) {
    if (builder->current[location] != UB_NONE)
        return builder->current[location];
    if (builder->at_entry[location] == UB_NONE)
        builder->at_entry[location] = start_value(builder->values, builder->value_count++,
                                                  UB_VALUE_ENTRY, location, UB_NONE, UB_NONE);
    return builder->at_entry[location];
}

static void write_location(Builder *builder, int location, int value) {
    builder->undo[builder->undo_count++] = (UbUse){location, builder->current[location]};
    builder->current[location] = value;
}

static void rename_instruction(Builder *builder, int index) {
    UbValues *values = builder->values;
    UbFacts *facts = &values->facts[index];
    list_reads(builder, index);
    facts->first_use = builder->use_count;
    facts->use_count = builder->list.count;
    for (int i = 0; i < builder->list.count; i++)
        g_array_index(values->uses, UbUse, builder->use_count++) =
            (UbUse){builder->list.items[i], read_location(builder, builder->list.items[i])};
    list_writes(builder, index);
    facts->first_result = builder->value_count;
    facts->result_count = builder->list.count;
    for (int i = 0; i < builder->list.count; i++)
        write_location(builder, builder->list.items[i],
                       start_value(values, builder->value_count++, UB_VALUE_RESULT,
                                   builder->list.items[i], builder->function->block_of[index],
                                   index));
}

static void feed_phis(Builder *builder, int b, int input) {
    const UbIndices *phis = &builder->values->phis[b];
    for (int i = 0; i < phis->count; i++) {
        int value = read_location(builder, ub_value(builder->values, phis->items[i])->location);
        ub_value(builder->values, phis->items[i])->inputs.items[input] = value;
    }
}

static void rename_block(Builder *builder, int b) {
    const UbBlock *blocks = builder->function->blocks;
    const UbIndices *phis = &builder->values->phis[b];
    if (blocks[b].is_root)
        feed_phis(builder, b, blocks[b].predecessors.count);
    for (int i = 0; i < phis->count; i++)
        write_location(builder, ub_value(builder->values, phis->items[i])->location,
                       phis->items[i]);
    for (int i = blocks[b].first; i <= blocks[b].last; i++)
        rename_instruction(builder, i);
    for (int s = 0; s < blocks[b].successors.count; s++) {
        int successor = blocks[b].successors.items[s];
        for (int p = 0; p < blocks[successor].predecessors.count; p++)
            if (blocks[successor].predecessors.items[p] == b)
                feed_phis(builder, successor, p);
    }
}

/* Visits each block after its dominator, with the locations as the dominator left them. */
static void rename_all(Builder *builder) {
    const UbFunction *function = builder->function;
    g_autofree int *by_time = g_new0(int, function->order.count);
    g_autofree int *undo_length = g_new0(int, function->block_count);
    for (int i = 0; i < function->order.count; i++)
        by_time[function->blocks[function->order.items[i]].dominator_enter] =
            function->order.items[i];
    for (int time = 0; time < function->order.count; time++) {
        const UbBlock *block = &function->blocks[by_time[time]];
        int keep = block->is_root ? 0 : undo_length[block->dominator];
        while (builder->undo_count > keep) {
            const UbUse *before = &builder->undo[--builder->undo_count];
            builder->current[before->location] = before->value;
        }
        rename_block(builder, by_time[time]);
        undo_length[by_time[time]] = builder->undo_count;
    }
}

void ub_build_ssa(UbValues *values) {
    int count = UB_REGISTER_COUNT + (int)values->cells->len;
    g_autofree int *scratch = g_new(int, 4 * (size_t)count);
    Builder builder = {values,
                       values->function,
                       ub_target->arguments,
                       .location_count = count,
                       .current = scratch,
                       .at_entry = scratch + count,
                       .list = {scratch + 2 * (size_t)count, 0}};
    for (int i = 0; i < 2 * count; i++)
        scratch[i] = UB_NONE;
    int most_uses = 0;
    for (int i = 0; i < values->function->instruction_count; i++) {
        UbRegisters reads = read_registers(&values->function->instructions[i]);
        builder.ever_read |= reads;
        for (most_uses += values->facts[i].cell_count; reads; reads &= reads - 1)
            most_uses++;
    }
    for (int cell = 0; cell < (int)values->cells->len; cell++)
        if (ub_cell(values, cell)->is_pointed_at)
            ub_append_index(&builder.pointed_at, UB_REGISTER_COUNT + cell);
    place_phis(&builder);
    builder.value_count = (int)values->values->len;
    g_autofree UbUse *undo = builder.undo =
        g_new0(UbUse, builder.value_count + builder.result_count);
    g_array_set_size(values->values, (guint)(builder.value_count + builder.result_count + count));
    g_array_set_size(values->uses, (guint)most_uses);
    rename_all(&builder);
    g_array_set_size(values->values, (guint)builder.value_count);
    g_array_set_size(values->uses, (guint)builder.use_count);
    g_free(builder.pointed_at.items);
}

int ub_value_read(const UbValues *values, int instruction, int location) {
    for (int i = 0; i < values->facts[instruction].use_count; i++)
        if (ub_use(values, instruction, i)->location == location)
            return ub_use(values, instruction, i)->value;
    return UB_NONE;
}

int ub_operand_value(const UbValues *values, int instruction, const UbOperand *operand) {
    const UbFacts *facts = &values->facts[instruction];
    if (operand->kind == UB_OPERAND_REGISTER)
        return ub_value_read(values, instruction, operand->reg);
    if (operand->kind == UB_OPERAND_MEMORY && facts->is_in_frame)
        return ub_value_read(values, instruction, UB_REGISTER_COUNT + facts->first_cell);
    return UB_NONE;
}
