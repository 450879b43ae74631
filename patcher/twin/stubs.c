/* The way into a twin, and the ways out. */
#include "patcher/probe/counting.h"
#include "patcher/twin/builder.h"

typedef enum { INTO_TWIN, BACK_TO_PROGRAM } Direction;

/* Between the program's memory and a cell of the twin's frame. */
static void copy_bytes(UbBuilder *builder, UbPlace real, int cell, int size, Direction direction,
                       UbRegisters dead) {
    UbCode *code = builder->code;
    UbRegisters avoid = ub_address_registers(&real.address);
    UbScratch base = {UB_NO_REGISTER, false};
    if (real.address.base == ub_target->stack_pointer) {
        base = ub_take_scratch(builder, dead, avoid);
        ub_target->emit_load(code, base.reg, UB_WORD, ub_place_in_frame(builder->frame.link));
        real.address.base = base.reg;
    }
    UbScratch data = ub_take_scratch(builder, dead, avoid | ub_register_bit(base.reg));
    for (int width = UB_WORD; size > 0; size -= width, cell += width) {
        while (width > size)
            width /= 2;
        UbPlace private = ub_place_in_frame(cell);
        ub_target->emit_load(code, data.reg, width, direction == INTO_TWIN ? real : private);
        ub_target->emit_store(code, direction == INTO_TWIN ? private : real, data.reg, width);
        real.address.displacement += width;
    }
    ub_return_scratch(builder, data);
    ub_return_scratch(builder, base);
}

/* By a register that holds a frame address at the header, which the reference's own need not. */
static UbPlace place_of_scalar(const UbNest *nest, const UbScalar *scalar) {
    const UbReference *lowest = &nest->references[scalar->lowest];
    if (!scalar->is_in_frame)
        return ub_place_of(ub_reference_instruction(nest, lowest));
    UbFramePlace wanted = ub_reference_facts(nest, lowest)->place;
    const UbFramePlace *held = nest->function->values->frames[nest->loop->header].registers;
    UbRegister reg = ub_target->stack_pointer;
    UbRegisters live = nest->function->blocks[nest->loop->header].live_in & ub_target->general;
    while (held[reg].base != wanted.base)
        reg = ub_take_register(&live);
    return ub_place_at(reg, wanted.offset - held[reg].offset);
}

static UbRegisters dead_at_header(const UbBuilder *builder) {
    return ~builder->live_in & ~builder->borrowed;
}

static void copy_fixed_scalars(UbBuilder *builder, bool only_stored) {
    const UbNest *nest = builder->nest;
    UbRegisters dead = dead_at_header(builder);
    for (int s = 0; s < nest->scalar_count; s++) {
        const UbScalar *scalar = &nest->scalars[s];
        if (ub_is_private(nest, scalar) && (scalar->is_in_frame || scalar->is_global) &&
            (scalar->is_stored || !only_stored) && !scalar->is_in_callee)
            copy_bytes(builder, place_of_scalar(nest, scalar), builder->cells[s], scalar->size,
                       INTO_TWIN, dead);
    }
}

static void copy_first_value(UbBuilder *builder, const UbReference *reference) {
    const UbNest *nest = builder->nest;
    const UbInstruction *instruction = ub_reference_instruction(nest, reference);
    int cell = reference->scalar != UB_NONE
                   ? builder->cells[reference->scalar] + ub_offset_in_scalar(nest, reference)
                   : ub_load_slot(builder, reference, 0);
    copy_bytes(builder, ub_place_of(instruction), cell, instruction->access_width, INTO_TWIN, 0);
}

/* Runs what leads to the addresses of real first values, and fetches those. */
static bool emit_prologue(UbBuilder *builder, GError **error) {
    const UbNest *nest = builder->nest;
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbNode *node = &nest->graph->nodes[n];
        const UbReference *reference = ub_node_reference(nest, node);
        if (reference && reference->is_sampled)
            copy_first_value(builder, reference);
        if (!ub_has_index(&nest->prologue, node->instruction))
            continue;
        builder->code->origin = node->instruction;
        if (!ub_emit_twin_instruction(builder, node->instruction, 0, error))
            return false;
        builder->code->origin = UB_NONE;
    }
    return true;
}

static void quiet_float(UbBuilder *builder) {
    UbScratch scratch = ub_take_scratch(builder, dead_at_header(builder), 0);
    ub_target->emit_quiet_float(builder->code, &builder->float_state, scratch.reg);
    ub_return_scratch(builder, scratch);
}

static void copy_errno(UbBuilder *builder, Direction direction) {
    UbPlace real = ub_place_at(ub_target->emit_errno_address(builder->code), 0);
    copy_bytes(builder, real, builder->errno_cell, sizeof(int), direction,
               ub_target->call_clobbered);
    if (direction == BACK_TO_PROGRAM)
        ub_code_op(builder->code, ub_code_length(builder->code) - 1)->may_leave_frame = true;
}

bool ub_emit_entry(UbBuilder *builder, GError **error) {
    UbCode *code = builder->code;
    UbRegisters dead = dead_at_header(builder) & ub_target->general & ~ub_target->reserved;
    code->count_state = (UbCountState){0};
    ub_code_place_label(code, builder->twin->entry);
    ub_code_label(code, builder->twin->entry)->is_referenced = true;
    ub_target->emit_open_frame(code, &builder->frame,
                               dead ? ub_take_register(&dead) : UB_NO_REGISTER);
    ub_emit_saves(builder);
    if (builder->keeps_errno) {
        copy_errno(builder, INTO_TWIN);
        ub_emit_restores(builder, builder->reloaded);
    }
    if (builder->quiets_float)
        quiet_float(builder);
    copy_fixed_scalars(builder, false);
    ub_emit_fills(builder);
    ub_emit_restores(builder, ub_register_bit(builder->fill_vector));
    if (builder->helpers[UB_HELPER_STACK_POINTER] != UB_NO_REGISTER)
        ub_target->emit_load(code, builder->helpers[UB_HELPER_STACK_POINTER], UB_WORD,
                             ub_place_in_frame(builder->frame.link));
    ub_emit_held_addresses(builder);
    if (!emit_prologue(builder, error))
        return false;
    if (builder->nest->prologue.count > 0) {
        ub_emit_restores(builder, builder->reloaded);
        copy_fixed_scalars(builder, true);
    }
    if (builder->frame.keeps_flags)
        ub_target->emit_restore_flags(code, &builder->frame);
    /* A short twin would run unseen while the code before it waits, and seem to take no time. */
    if (builder->nest->mode == UB_MODE_BESIDE)
        ub_target->emit_barrier(code);
    if (builder->options->counting)
        ub_emit_count_entry(code, builder->options->counting);
    ub_target->emit_jump(code, builder->twin->header);
    return true;
}

void ub_emit_restart(UbBuilder *builder, int from_block) {
    ub_emit_count_exit(builder->code, builder->options->counting, from_block);
    ub_emit_restores(builder, builder->nest->writes);
    copy_fixed_scalars(builder, true);
    ub_emit_count_entry(builder->code, builder->options->counting);
    ub_target->emit_jump(builder->code, builder->twin->header);
}

/* The code after a replaced nest reads the frame that the nest would have left. */
static void copy_frame_back(UbBuilder *builder, UbRegisters dead) {
    const UbNest *nest = builder->nest;
    for (int s = 0; s < nest->scalar_count; s++) {
        const UbScalar *scalar = &nest->scalars[s];
        if (scalar->is_stored && ub_is_private(nest, scalar))
            copy_bytes(builder, place_of_scalar(nest, scalar), builder->cells[s], scalar->size,
                       BACK_TO_PROGRAM, dead);
    }
}

void ub_emit_exit(UbBuilder *builder, int b) {
    const UbFunction *function = builder->nest->own_function;
    UbCode *code = builder->code;
    bool replaces = builder->nest->mode == UB_MODE_REPLACE;
    if (builder->quiets_float)
        ub_target->emit_restore_float(code, &builder->float_state);
    if (builder->keeps_errno)
        copy_errno(builder, BACK_TO_PROGRAM);
    if (replaces)
        copy_frame_back(builder, ~function->blocks[b].live_in);
    ub_emit_restores(builder, replaces ? builder->borrowed : builder->saved);
    if (builder->frame.keeps_flags && !replaces)
        ub_target->emit_restore_flags(code, &builder->frame);
    UbRegisters dead = ~function->blocks[b].live_in & ub_target->general & ~ub_target->reserved;
    ub_target->emit_close_frame(code, &builder->frame,
                                dead ? ub_take_register(&dead) : UB_NO_REGISTER);
    ub_emit_jump_out(code, function->instructions[function->blocks[b].first].address);
}
