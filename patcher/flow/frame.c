/* Finds the accesses to fixed places of the stack frame, through whichever register, and cuts the
 * frame into cells at their bounds. */
#include "patcher/flow/values.h"

enum { RECENT_BOUNDS = 128 };

static const UbFramePlace nowhere = {UB_NONE, 0};

static bool same_place(UbFramePlace a, UbFramePlace b) {
    return a.base == b.base && (a.base == UB_NONE || a.offset == b.offset);
}

static UbFramePlace place_in(const UbFrameState *state, UbRegister reg, int64_t displacement) {
    if (!(ub_register_bit(reg) & ub_target->general))
        return nowhere;
    UbFramePlace place = state->registers[reg];
    place.offset += (int32_t)displacement;
    return place;
}

static UbFramePlace result_place(const UbFrameState *state, const UbInstruction *instruction) {
    const UbOperation *operation = &instruction->operation;
    const UbAddress *memory = &instruction->memory;
    bool from_register = operation->left.kind == UB_OPERAND_REGISTER;
    bool by_constant = from_register && operation->right.kind == UB_OPERAND_CONSTANT;
    if (operation->width != sizeof(uint64_t) || operation->result.kind != UB_OPERAND_REGISTER)
        return nowhere;
    if (operation->left.kind == UB_OPERAND_ADDRESS && memory->index == UB_NO_REGISTER)
        return place_in(state, memory->base, memory->displacement);
    if (operation->kind == UB_OPERATION_COPY && from_register)
        return place_in(state, operation->left.reg, 0);
    if (operation->kind == UB_OPERATION_ADD && by_constant)
        return place_in(state, operation->left.reg, operation->right.constant);
    if (operation->kind == UB_OPERATION_SUBTRACT && by_constant)
        return place_in(state, operation->left.reg, -operation->right.constant);
    return nowhere;
}

static void execute(const UbFunction *function, int index, UbFrameState *state) {
    const UbInstruction *instruction = &function->instructions[index];
    UbFramePlace result = result_place(state, instruction);
    if (function->sources && function->sources[index].loaded_base != UB_NONE)
        result = (UbFramePlace){function->sources[index].loaded_base,
                                function->sources[index].loaded_offset};
    UbFramePlace stack = place_in(state, ub_target->stack_pointer, instruction->stack_change);
    UbRegisters written = instruction->writes;
    if (ub_has_trait(instruction, UB_TRAIT_CALLS))
        written = ub_target->call_clobbered;
    for (UbRegisters left = written & ub_target->general; left;)
        state->registers[ub_take_register(&left)] = nowhere;
    if (result.base != UB_NONE &&
        (ub_register_bit(instruction->operation.result.reg) & ub_target->general))
        state->registers[instruction->operation.result.reg] = result;
    UbFramePlace *pointer = &state->registers[ub_target->stack_pointer];
    if (instruction->stack_change)
        *pointer = stack;
    else if (pointer->base == UB_NONE)
        *pointer = (UbFramePlace){1 + index, 0};
}

static UbFramePlace base_of_block(const UbFunction *function, int block) {
    return (UbFramePlace){1 + function->instruction_count + block, 0};
}

static UbRegisters differing(const UbFrameState *a, const UbFrameState *b) {
    uint64_t found = 0;
    for (uint64_t left = (uint64_t)ub_target->general; left; left &= left - 1) {
        int reg = __builtin_ctzll(left);
        found |= (uint64_t)!same_place(a->registers[reg], b->registers[reg]) << reg;
    }
    return found;
}

/* `unknown` are the registers that a back edge was seen to change. */
static void find_state_at_start(const UbFunction *function, int b, const UbFrameState *ends,
                                UbRegisters unknown, UbFrameState *state) {
    const UbBlock *block = &function->blocks[b];
    bool has_state = block->is_root;
    if (block->is_root) {
        *state = (UbFrameState){0};
        unknown |= ub_target->general & ~(b == 0 ? ub_register_bit(ub_target->stack_pointer) : 0);
    }
    for (int p = 0; p < block->predecessors.count; p++) {
        int from = block->predecessors.items[p];
        if (function->blocks[from].order >= block->order)
            continue;
        if (has_state)
            unknown |= differing(state, &ends[from]);
        else
            *state = ends[from];
        has_state = true;
    }
    while (unknown) {
        UbRegister reg = ub_take_register(&unknown);
        state->registers[reg] =
            reg == ub_target->stack_pointer ? base_of_block(function, b) : nowhere;
    }
}

static bool note_back_edges(const UbValues *values, int b, const UbFrameState *end,
                            UbRegisters *unsteady) {
    const UbBlock *blocks = values->function->blocks;
    bool changed = false;
    for (int s = 0; s < blocks[b].successors.count; s++) {
        int header = blocks[b].successors.items[s];
        if (blocks[header].order > blocks[b].order ||
            !ub_has_index(&blocks[header].predecessors, b))
            continue;
        UbRegisters found = differing(&values->frames[header], end) & ~unsteady[header];
        unsteady[header] |= found;
        changed |= found != 0;
    }
    return changed;
}

static void follow_frame_addresses(UbValues *values) {
    const UbFunction *function = values->function;
    g_autofree UbFrameState *ends = g_new0(UbFrameState, function->block_count);
    g_autofree UbRegisters *unsteady = g_new0(UbRegisters, function->block_count);
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < function->order.count; i++) {
            int b = function->order.items[i];
            find_state_at_start(function, b, ends, unsteady[b], &values->frames[b]);
            ends[b] = values->frames[b];
            for (int at = function->blocks[b].first; at <= function->blocks[b].last; at++)
                execute(function, at, &ends[b]);
            changed |= note_back_edges(values, b, &ends[b], unsteady);
        }
    }
}

static int compare_places(const void *a, const void *b) {
    const UbFramePlace *x = a, *y = b;
    if (x->base != y->base)
        return x->base < y->base ? -1 : 1;
    return (x->offset > y->offset) - (x->offset < y->offset);
}

/* The first element that is not below the place; the elements start with a UbFramePlace. */
static guint lower_bound(GArray *sorted, UbFramePlace place) {
    guint low = 0, high = sorted->len, size = g_array_get_element_size(sorted);
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (compare_places(sorted->data + (size_t)middle * size, &place) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where calls push nothing, a function stores its return address above the old frame pointer, and
 * points the new one at that record. */
static void note_record(const UbInstruction *instruction, const UbFacts *facts,
                        UbFramePlace *record) {
    const UbFramePlace end = {facts->place.base, facts->place.offset + instruction->access_width};
    if (facts->is_in_frame && (instruction->reads & ub_register_bit(ub_target->link_register)))
        *record = (UbFramePlace){end.base, end.offset - 2 * (int64_t)sizeof(uint64_t)};
}

static void note_taken_addresses(const UbFrameState *state, const UbInstruction *instruction,
                                 const UbFacts *facts, UbFramePlace record, GArray *taken) {
    UbFramePlace result = result_place(state, instruction);
    UbRegister to = instruction->operation.result.reg;
    if (result.base != UB_NONE) {
        if (to != ub_target->stack_pointer &&
            !(to == ub_target->frame_pointer && same_place(result, record)))
            g_array_append_val(taken, result);
        return;
    }
    if (facts->place.base != UB_NONE && !facts->is_in_frame)
        g_array_append_val(taken, facts->place);
    UbRegisters stack_pointer = ub_register_bit(ub_target->stack_pointer);
    if ((instruction->writes & stack_pointer) || instruction->flow != UB_FLOW_NEXT)
        return;
    UbRegisters reads = instruction->reads | ub_register_bit(instruction->memory.index);
    for (UbRegisters left = reads & ub_target->general; left;) {
        UbFramePlace place = state->registers[ub_take_register(&left)];
        /* Arithmetic on the frame pointer itself reaches down into all the locals. */
        if (place.base == 0 &&
            (place.offset >= -(int64_t)sizeof(uint64_t) || same_place(place, record)))
            place.offset = INT32_MIN;
        if (place.base != UB_NONE)
            g_array_append_val(taken, place);
    }
}

/* An address in a callee's frame reaches no further than the end of that. Appends a start and an
 * end to `exposed`. Copies of an address say nothing new, and nor does setting a frame pointer. */
static void note_addresses_in_callee(const UbFrameState *state, const UbInstruction *instruction,
                                     const UbInstructionSource *source, const UbFacts *facts,
                                     UbFramePlace record, GArray *taken, GArray *exposed) {
    UbFramePlace end = place_in(state, ub_target->stack_pointer, -source->entry_depth);
    const UbOperation *operation = &instruction->operation;
    UbFramePlace saved_pointer =
        ub_target->call_pushes ? (UbFramePlace){end.base, end.offset - (int64_t)sizeof(uint64_t)}
                               : record;
    bool is_copy = operation->kind == UB_OPERATION_COPY &&
                   operation->left.kind != UB_OPERAND_ADDRESS &&
                   (facts->is_in_frame || facts->place.base == UB_NONE);
    if (is_copy || (operation->result.reg == ub_target->frame_pointer &&
                    same_place(result_place(state, instruction), saved_pointer)))
        return;
    guint first = taken->len;
    note_taken_addresses(state, instruction, facts, nowhere, taken);
    for (guint i = taken->len; i-- > first;) {
        UbFramePlace start = g_array_index(taken, UbFramePlace, i);
        if (start.base != end.base || start.offset >= end.offset)
            continue;
        start.offset = same_place(start, saved_pointer) ? INT32_MIN : start.offset;
        g_array_append_vals(exposed, (UbFramePlace[]){start, end}, 2);
        g_array_remove_index_fast(taken, i);
    }
}

/* Unoptimised code names the same few places again and again, and sorting them all is slow. */
static void note_bound(GArray *bounds, UbFramePlace recent[RECENT_BOUNDS], UbFramePlace bound) {
    UbFramePlace *last = &recent[(uint64_t)bound.offset / sizeof(uint32_t) % RECENT_BOUNDS];
    if (!same_place(*last, bound))
        g_array_append_val(bounds, bound);
    *last = bound;
}

static void survey_accesses(UbValues *values, GArray *bounds, GArray *taken, GArray *exposed) {
    const UbFunction *function = values->function;
    /* By the calls in progress. */
    UbFramePlace records[UB_DEEPEST_CALL + 2];
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
        records[i] = nowhere;
    UbFramePlace recent[RECENT_BOUNDS];
    for (int i = 0; i < RECENT_BOUNDS; i++)
        recent[i] = nowhere;
    for (int i = 0; i < function->order.count; i++) {
        const UbBlock *block = &function->blocks[function->order.items[i]];
        UbFrameState state = values->frames[function->order.items[i]];
        for (int at = block->first; at <= block->last; at++) {
            const UbInstruction *instruction = &function->instructions[at];
            const UbAddress *memory = &instruction->memory;
            UbFacts *facts = &values->facts[at];
            facts->place = place_in(&state, memory->base, memory->displacement);
            facts->is_in_frame = facts->place.base != UB_NONE && memory->index == UB_NO_REGISTER &&
                                 memory->segment == UB_NO_REGISTER &&
                                 ub_has_trait(instruction, UB_TRAIT_LOADS | UB_TRAIT_STORES) &&
                                 instruction->access_width > 0;
            if (facts->is_in_frame) {
                UbFramePlace end = {facts->place.base,
                                    facts->place.offset + instruction->access_width};
                note_bound(bounds, recent, facts->place);
                note_bound(bounds, recent, end);
            }
            size_t calls = function->sources
                               ? MIN((size_t)function->sources[at].calls, G_N_ELEMENTS(records) - 1)
                               : 0;
            note_record(instruction, facts, &records[calls]);
            UbFramePlace record = records[calls];
            if (calls > 0)
                note_addresses_in_callee(&state, instruction, &function->sources[at], facts, record,
                                         taken, exposed);
            else
                note_taken_addresses(&state, instruction, facts, record, taken);
            execute(function, at, &state);
            facts->stack = state.registers[ub_target->stack_pointer];
        }
    }
}

static void cut_cells(UbValues *values, GArray *bounds, GArray *taken) {
    g_array_sort(bounds, compare_places);
    g_array_sort(taken, compare_places);
    for (guint i = 0; i + 1 < bounds->len; i++) {
        const UbFramePlace *start = &g_array_index(bounds, UbFramePlace, i), *end = start + 1;
        if (start->base != end->base || start->offset == end->offset)
            continue;
        guint above = lower_bound(taken, *end);
        const UbFramePlace *nearest = above ? &g_array_index(taken, UbFramePlace, above - 1) : NULL;
        UbCell cell = {*start, (int)MIN(end->offset - start->offset, INT32_MAX),
                       .is_exposed = nearest && nearest->base == start->base};
        cell.is_pointed_at = cell.is_exposed && nearest->offset >= start->offset;
        g_array_append_val(values->cells, cell);
    }
}

void ub_find_cells(UbValues *values) {
    const UbFunction *function = values->function;
    g_autoptr(GArray) bounds = g_array_new(false, false, sizeof(UbFramePlace));
    g_autoptr(GArray) taken = g_array_new(false, false, sizeof(UbFramePlace));
    follow_frame_addresses(values);
    g_autoptr(GArray) exposed = g_array_new(false, false, sizeof(UbFramePlace));
    survey_accesses(values, bounds, taken, exposed);
    cut_cells(values, bounds, taken);
    for (guint i = 0; i < exposed->len; i += 2) {
        const UbFramePlace *range = &g_array_index(exposed, UbFramePlace, i);
        for (guint cell = lower_bound(values->cells, range[0]),
                   end = lower_bound(values->cells, range[1]);
             cell < end; cell++)
            g_array_index(values->cells, UbCell, cell).is_exposed = true;
    }
    for (int i = 0; i < function->instruction_count; i++) {
        UbFacts *facts = &values->facts[i];
        if (!facts->is_in_frame)
            continue;
        UbFramePlace end = {facts->place.base,
                            facts->place.offset + function->instructions[i].access_width};
        facts->first_cell = (int)lower_bound(values->cells, facts->place);
        facts->cell_count = (int)lower_bound(values->cells, end) - facts->first_cell;
    }
}

UbFramePlace ub_stack_before(const UbValues *values, int instruction) {
    int block = values->function->block_of[instruction];
    return instruction == values->function->blocks[block].first
               ? values->frames[block].registers[ub_target->stack_pointer]
               : values->facts[instruction - 1].stack;
}
