/* Finds registers for the twin's own use, and keeps the program's values safe meanwhile. */
#include "patcher/twin/builder.h"

static UbRegisters usable_general(void) {
    return ub_target->general & ~ub_target->reserved;
}

/* One that is dead needs no saving, and in one that the function writes no caller keeps a value. */
static UbRegister cheapest(const UbBuilder *builder, UbRegisters candidates) {
    UbRegisters tiers[] = {candidates & ~builder->live_in,
                           candidates & builder->nest->function->writes, candidates};
    for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++)
        if (tiers[i])
            return ub_take_register(&tiers[i]);
    return UB_NO_REGISTER;
}

static UbRegister borrow(UbBuilder *builder, bool is_vector) {
    UbRegisters used = builder->nest->reads | builder->nest->writes | builder->borrowed;
    UbRegister reg =
        cheapest(builder, is_vector ? ub_target->spare_vectors(used) : usable_general() & ~used);
    builder->borrowed |= ub_register_bit(reg);
    return reg;
}

UbRegister ub_helper_register(UbBuilder *builder, UbHelper helper) {
    bool is_vector = helper == UB_HELPER_ZEROS || helper == UB_HELPER_VECTOR_SOURCE ||
                     helper == UB_HELPER_VECTOR_SINK;
    if (builder->helpers[helper] == UB_NO_REGISTER)
        builder->helpers[helper] = borrow(builder, is_vector);
    return builder->helpers[helper];
}

UbRegister ub_borrow_register(UbBuilder *builder) {
    return borrow(builder, false);
}

UbRegisters ub_dead_around(const UbBuilder *builder, int index) {
    const UbInstruction *instruction = &builder->nest->function->instructions[index];
    return ~(ub_live_after(builder->nest->function, index) | ub_input_registers(instruction) |
             instruction->writes | builder->borrowed) &
           builder->nest->writes;
}

UbRegister ub_temporary_for(UbBuilder *builder, int index) {
    UbRegisters dead = ub_dead_around(builder, index) & usable_general();
    return dead ? ub_take_register(&dead) : ub_helper_register(builder, UB_HELPER_TEMPORARY);
}

UbScratch ub_take_scratch(UbBuilder *builder, UbRegisters dead, UbRegisters avoid) {
    UbRegisters allowed = usable_general() & ~avoid, free = allowed & dead;
    if (free)
        return (UbScratch){ub_take_register(&free), false};
    UbRegister reg = ub_take_register(&allowed);
    ub_target->emit_store(
        builder->code, ub_place_in_frame(builder->spill_cells[builder->spilled++]), reg, UB_WORD);
    return (UbScratch){reg, true};
}

void ub_return_scratch(UbBuilder *builder, UbScratch scratch) {
    if (scratch.is_spilled)
        ub_target->emit_load(builder->code, scratch.reg, UB_WORD,
                             ub_place_in_frame(builder->spill_cells[--builder->spilled]));
}

/* Writing a part of a borrowed vector may clear the rest, which the function may be using. */
static int saved_width(const UbBuilder *builder, UbRegister reg) {
    const UbNest *nest = builder->nest;
    if (ub_register_bit(reg) & ub_target->masks)
        return MAX(UB_WORD, nest->function->vector_width / CHAR_BIT);
    if (!(ub_register_bit(reg) & ub_target->vectors))
        return UB_WORD;
    bool is_cleared = (nest->traits & UB_ANY_CALL) ||
                      ((ub_register_bit(reg) & builder->borrowed) && builder->code->clears_upper);
    return MAX(16, is_cleared ? nest->function->vector_width : nest->vector_width);
}

static void plan_float_state(UbBuilder *builder) {
    const UbNest *nest = builder->nest;
    bool restores_all = nest->mode != UB_MODE_REPLACE;
    builder->float_state = (UbFloatState){
        .has_stack = restores_all && ((nest->reads | nest->writes) & ub_target->float_stack),
        .flushes_denormals = !nest->float_steers,
    };
    builder->quiets_float = restores_all
                                ? (nest->traits & UB_TRAIT_FLOAT) || builder->float_state.has_stack
                                : (nest->traits & UB_TRAIT_FLOAT_DIVIDES) || nest->may_drift;
    if (builder->quiets_float)
        builder->float_state.place =
            ub_allocate_cell(builder, ub_target->float_state_size(&builder->float_state),
                             builder->float_state.has_stack ? ub_target->line_size : UB_WORD);
}

void ub_plan_saves(UbBuilder *builder) {
    const UbNest *nest = builder->nest;
    builder->fill_vector =
        nest->vector_width ? cheapest(builder, nest->writes & ub_target->vectors) : UB_NO_REGISTER;
    builder->reloaded = ub_register_bit(builder->fill_vector);
    builder->keeps_errno = nest->mode == UB_MODE_BESIDE && (nest->traits & UB_TRAIT_MATH_CALL);
    if (builder->keeps_errno)
        builder->errno_cell = ub_allocate_cell(builder, UB_WORD, UB_WORD);
    if (nest->prologue.count > 0 || builder->keeps_errno)
        builder->reloaded |= nest->writes;
    UbRegisters worth_saving = builder->live_in &
                               (ub_target->general | ub_target->vectors | ub_target->masks) &
                               ~ub_register_bit(ub_target->stack_pointer);
    builder->reloaded &= worth_saving;
    builder->saved = builder->reloaded | builder->borrowed;
    if (nest->mode != UB_MODE_REPLACE)
        builder->saved |= nest->writes;
    builder->saved &= worth_saving;
    for (UbRegisters left = builder->saved; left;) {
        UbRegister reg = ub_take_register(&left);
        int width = saved_width(builder, reg);
        builder->save_cells[reg] = ub_allocate_cell(builder, width, width);
    }
    plan_float_state(builder);
    builder->frame.size = MAX(builder->frame.size, 0);
}

void ub_emit_saves(UbBuilder *builder) {
    for (UbRegisters left = builder->saved; left;) {
        UbRegister reg = ub_take_register(&left);
        ub_target->emit_store(builder->code, ub_place_in_frame(builder->save_cells[reg]), reg,
                              saved_width(builder, reg));
    }
}

void ub_emit_restores(UbBuilder *builder, UbRegisters registers) {
    for (UbRegisters left = registers & builder->saved; left;) {
        UbRegister reg = ub_take_register(&left);
        ub_target->emit_load(builder->code, reg, saved_width(builder, reg),
                             ub_place_in_frame(builder->save_cells[reg]));
    }
}
