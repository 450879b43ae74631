/* Where an instruction has no form that reaches its slot, its constant or its table, a register
 * that the nest leaves alone holds the address. So the twin has as many instructions as its loop.
 */
#include "patcher/code/clone.h"
#include "patcher/twin/builder.h"

enum { ANY_FLOW = UB_EDGE_DATA | UB_EDGE_ADDRESS };

static UbRegisters live_after_nest(const UbNest *nest) {
    UbRegisters live = 0;
    for (int i = 0; nest->mode == UB_MODE_REPLACE && i < nest->loop->blocks.count; i++) {
        const UbIndices *next = &nest->function->blocks[nest->loop->blocks.items[i]].successors;
        for (int s = 0; s < next->count; s++)
            if (!ub_loop_holds_block(nest->function, nest->loop, next->items[s]))
                live |= nest->function->blocks[next->items[s]].live_in;
    }
    return live;
}

static bool is_redirected(const UbBuilder *builder, int node) {
    const UbReference *reference =
        ub_node_reference(builder->nest, &builder->nest->graph->nodes[node]);
    return reference && reference->role == UB_ROLE_ARRAY && !reference->is_sampled &&
           builder->treatments[node].target == UB_TARGET_USUAL;
}

void ub_find_idle_write_backs(UbBuilder *builder) {
    const UbNest *nest = builder->nest;
    if (!(nest->traits & UB_TRAIT_WRITES_BACK))
        return;
    UbRegisters live = live_after_nest(nest);
    UbIndices needed = {0};
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbInstruction *instruction = ub_node_instruction(nest, &nest->graph->nodes[n]);
        builder->is_idle[n] =
            instruction && instruction->size == 0 && !(instruction->writes & live);
        if (instruction && !builder->is_idle[n])
            ub_add_inputs(nest, n, is_redirected(builder, n) ? UB_EDGE_DATA : ANY_FLOW, &needed);
    }
    for (int i = 0; i < needed.count; i++) {
        int n = needed.items[i];
        bool passes_on = builder->is_idle[n] || (nest->graph->nodes[n].phi != UB_NONE &&
                                                 !ub_has_index(&(UbIndices){needed.items, i}, n));
        builder->is_idle[n] = false;
        if (passes_on)
            ub_add_inputs(nest, n, ANY_FLOW, &needed);
    }
    g_free(needed.items);
}

/* NULL if no register is left. */
static const UbHeldAddress *hold(UbBuilder *builder, int origin, int64_t address) {
    for (int i = 0; i < builder->held_count; i++)
        if (builder->held[i].origin == origin && builder->held[i].address == address)
            return &builder->held[i];
    UbRegister reg = ub_borrow_register(builder);
    if (reg == UB_NO_REGISTER)
        return NULL;
    builder->held[builder->held_count] = (UbHeldAddress){reg, origin, address};
    return &builder->held[builder->held_count++];
}

static bool find_way_to_slot(UbBuilder *builder, const UbInstruction *instruction, UbPlace *place) {
    int64_t offset = place->address.displacement;
    if (ub_target->reaches(instruction, *place))
        return true;
    for (int i = 0; i < builder->held_count; i++) {
        UbPlace near = ub_place_at(builder->held[i].reg, offset - builder->held[i].address);
        if (builder->held[i].origin == UB_NONE && ub_target->reaches(instruction, near)) {
            *place = near;
            return true;
        }
    }
    const UbHeldAddress *held = hold(builder, UB_NONE, offset);
    if (held)
        *place = ub_place_at(held->reg, 0);
    return held != NULL;
}

/* A register that points at the slot, and is written back unchanged, costs what the real one does.
 */
static bool keep_write_back(UbBuilder *builder, const UbInstruction *instruction, UbPlace *place) {
    UbPlace written = ub_place_at(0, 0);
    written.is_written_back = true;
    const UbHeldAddress *held = ub_target->reaches(instruction, written)
                                    ? hold(builder, UB_NONE, place->address.displacement)
                                    : NULL;
    if (held) {
        written.address.base = held->reg;
        *place = written;
    }
    return held != NULL;
}

void ub_emit_access(UbBuilder *builder, int index, UbPlace place, UbRegister zeros) {
    const UbInstruction *instruction = &builder->nest->function->instructions[index];
    bool is_reached = !ub_target->reaches;
    if (!is_reached && !place.like) {
        bool is_idle = ub_has_trait(instruction, UB_TRAIT_WRITES_BACK) &&
                       builder->is_idle[ub_node_of_instruction(builder->nest, index + 1)];
        is_reached = (is_idle && keep_write_back(builder, instruction, &place)) ||
                     find_way_to_slot(builder, instruction, &place);
    }
    builder->code->spare = is_reached ? UB_NO_REGISTER : ub_temporary_for(builder, index);
    ub_target->emit_redirected(builder->code, instruction, place, zeros);
    builder->code->spare = UB_NO_REGISTER;
}

bool ub_is_out_of_reach(const UbBuilder *builder, int index) {
    const UbReference *reference = ub_nest_reference(builder->nest, index);
    return builder->nest->function->instructions[index].reach ||
           (reference && reference->is_table && ub_target->emit_far_address);
}

static const UbBlock *block_with_table_of(const UbNest *nest, int index) {
    for (int i = 0; i < nest->loop->blocks.count; i++) {
        const UbBlock *block = &nest->function->blocks[nest->loop->blocks.items[i]];
        if (block->table && (block->table->load == index || block->table->base_source == index))
            return block;
    }
    return NULL;
}

/* The copy of a table takes the place of the base register, which must be the whole address. Narrow
 * entries get another base too, which no other code may need. */
static bool can_lead_to_copy(const UbNest *nest, const UbBlock *block) {
    const UbFunction *function = nest->function;
    const UbJumpTable *table = block->table;
    UbOperand base = {UB_OPERAND_REGISTER, function->instructions[table->load].memory.base, 0};
    UbForm form = ub_operand_form(function->values, table->load, &base);
    return ub_form_is_constant(&form) && (uint64_t)form.constant == table->address &&
           (!ub_is_narrow(table) ||
            (table->base_source >= block->first && table->base_source < block->last &&
             function->instructions[table->base_source].reach));
}

bool ub_emit_from_afar(UbBuilder *builder, int index, GError **error) {
    const UbInstruction *instruction = &builder->nest->function->instructions[index];
    const UbBlock *block = block_with_table_of(builder->nest, index);
    if (block && !can_lead_to_copy(builder->nest, block))
        return ub_refuse_at(builder->nest, index, "has a switch whose table cannot be copied",
                            error);
    bool loads_entry = block && block->table->load == index;
    uint64_t address =
        loads_entry ? block->table->address : (uint64_t)instruction->memory.displacement;
    /* Each copy of the body has a table of its own. */
    const UbHeldAddress *held =
        block && builder->nest->copies > 1 ? NULL : hold(builder, index, (int64_t)address);
    UbScratch base = held ? (UbScratch){held->reg, false}
                          : ub_take_scratch(builder, ub_dead_around(builder, index),
                                            ub_input_registers(instruction) | instruction->writes);
    if (!held)
        ub_target->emit_far_address(builder->code, base.reg, address);
    UbPlace place = loads_entry ? ub_place_of(instruction) : ub_place_at(base.reg, 0);
    place.address.base = base.reg;
    if (instruction->access_width)
        ub_target->emit_redirected(builder->code, instruction, place, UB_NO_REGISTER);
    else
        ub_target->emit_offset(builder->code, instruction->operation.result.reg, base.reg, 0,
                               UB_WORD);
    ub_return_scratch(builder, base);
    return true;
}

void ub_emit_held_addresses(UbBuilder *builder) {
    UbCode *code = builder->code;
    int first_op = ub_code_length(code);
    for (const UbHeldAddress *held = builder->held; held < builder->held + builder->held_count;
         held++) {
        code->origin = held->origin;
        if (held->origin == UB_NONE)
            ub_target->emit_offset(code, held->reg, ub_target->stack_pointer,
                                   (int32_t)held->address, UB_WORD);
        else
            ub_target->emit_far_address(code, held->reg, (uint64_t)held->address);
    }
    code->origin = UB_NONE;
    for (int table = 0; table < (int)code->tables->len; table++)
        ub_lead_to_table(code, table, first_op);
}
