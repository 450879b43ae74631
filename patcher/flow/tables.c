/* Jump tables: an indirect jump whose target is an entry of a constant table, or that entry plus
 * a constant. The end of a table is where its entries stop making sense, unless the range check
 * or the start of another table comes first. Too many entries only add edges that are not taken. */
#include <string.h>

#include "patcher/flow/values.h"

enum { MAX_ENTRIES = 1 << 16, MAX_STEPS_TO_LOAD = 6 };

static bool is_constant_operand(const UbValues *values, int at, const UbOperand *operand,
                                int64_t *sum) {
    UbForm form = ub_operand_form(values, at, operand);
    if (ub_form_is_constant(&form))
        *sum = (int64_t)((uint64_t)*sum + (uint64_t)form.constant);
    return ub_form_is_constant(&form);
}

static int producer(const UbValues *values, int value) {
    return value != UB_NONE && ub_value(values, value)->kind == UB_VALUE_RESULT
               ? ub_value(values, value)->instruction
               : UB_NONE;
}

static bool loads_from_table(const UbValues *values, int at) {
    return ub_has_trait(&values->function->instructions[at], UB_TRAIT_LOADS) &&
           !values->facts[at].is_in_frame;
}

/* Walks back from the jump through copies and additions of constants, which go into `base`. */
static int find_load(const UbValues *values, int jump, int64_t *base) {
    const UbInstruction *instructions = values->function->instructions;
    if (loads_from_table(values, jump))
        return jump;
    int at = UB_NONE;
    for (int i = 0; i < values->facts[jump].use_count; i++)
        at = producer(values, ub_use(values, jump, i)->value);
    for (int step = 0; at != UB_NONE && step < MAX_STEPS_TO_LOAD; step++) {
        const UbOperation *operation = &instructions[at].operation;
        UbOperand source = operation->left, other = operation->right;
        bool adds = operation->kind == UB_OPERATION_ADD;
        if (source.kind == UB_OPERAND_ADDRESS && instructions[at].memory.scale == 1 &&
            instructions[at].memory.displacement == 0) {
            source = (UbOperand){UB_OPERAND_REGISTER, instructions[at].memory.base, 0};
            other = (UbOperand){UB_OPERAND_REGISTER, instructions[at].memory.index, 0};
            adds = true;
        }
        if (adds && is_constant_operand(values, at, &source, base))
            source = other;
        else if (adds ? !is_constant_operand(values, at, &other, base)
                      : operation->kind != UB_OPERATION_COPY)
            return UB_NONE;
        if (source.kind == UB_OPERAND_MEMORY && loads_from_table(values, at))
            return at;
        at = producer(values, ub_operand_value(values, at, &source));
    }
    return UB_NONE;
}

static bool locate_table(const UbValues *values, int jump, UbJumpTable *table) {
    int64_t base = 0;
    table->load = find_load(values, jump, &base);
    if (table->load == UB_NONE)
        return false;
    const UbInstruction *load = &values->function->instructions[table->load];
    UbOperand first = {UB_OPERAND_REGISTER, load->memory.base, 0};
    UbOperand second = {UB_OPERAND_REGISTER, load->memory.index, 0};
    int64_t address = load->memory.displacement;
    if (!is_constant_operand(values, table->load, &first, &address) && load->memory.scale == 1)
        is_constant_operand(values, table->load, &second, &address);
    table->address = (uint64_t)address;
    table->base = (uint64_t)base;
    table->entry_size = load->access_width;
    return !ub_form_is_constant(&values->facts[table->load].address) &&
           load->access_width == (base ? sizeof(int32_t) : sizeof(uint64_t));
}

static uint64_t checked_length(const UbValues *values, const UbFoundTable *found) {
    const UbFunction *function = values->function;
    int b = function->block_of[found->table.load];
    const UbIndices *predecessors = &function->blocks[b].predecessors;
    if (predecessors->count != 1 || function->blocks[predecessors->items[0]].next != b)
        return MAX_ENTRIES;
    int branch = function->blocks[predecessors->items[0]].last;
    if (values->facts[branch].use_count == 0)
        return MAX_ENTRIES;
    int compare = producer(values, ub_use(values, branch, 0)->value);
    if (compare == UB_NONE)
        return MAX_ENTRIES;
    uint64_t length =
        ub_target_range_check(&function->instructions[compare], &function->instructions[branch]);
    /* The check counts only if it is on the very index that the load uses. */
    UbForm checked =
        ub_operand_form(values, compare, &function->instructions[compare].operation.left);
    UbForm expected = ub_form_of_constant((int64_t)found->table.address);
    ub_form_add(&expected, &checked, found->table.entry_size);
    return length && ub_forms_equal(&expected, &values->facts[found->table.load].address)
               ? MIN(length, MAX_ENTRIES)
               : MAX_ENTRIES;
}

static bool ends_a_part(const UbFunction *function, uint64_t address) {
    int before = ub_function_instruction_at(function, address - 1);
    return before != UB_NONE && ub_instruction_end(&function->instructions[before]) == address;
}

static void read_entries(const UbFunction *function, UbJumpTable *table, uint64_t most) {
    const UbSection *section = ub_image_section_at(function->image, table->address);
    if (!section || !section->bytes || !section->constant)
        return;
    most = MIN(most, (section->range.end - table->address) / (uint64_t)table->entry_size);
    for (uint64_t i = 0, size = (uint64_t)table->entry_size; i < most; i++) {
        const uint8_t *entry = ub_image_bytes(function->image, table->address + i * size, size);
        if (!entry) {
            table->targets.count = 0; /* a part would pass for the whole */
            return;
        }
        uint64_t address = 0;
        memcpy(&address, entry, (size_t)table->entry_size);
        if (table->base)
            address = table->base + (uint64_t)(int32_t)address;
        int target = ub_function_instruction_at(function, address);
        /* clang points the entries that cannot occur at the function's end. */
        if (target == UB_NONE ? !ends_a_part(function, address)
                              : function->instructions[target].address != address)
            break;
        ub_append_index(&table->targets, target);
    }
}

static void end_at_neighbours(GArray *tables) {
    for (guint i = 0; i < tables->len; i++) {
        UbJumpTable *table = &g_array_index(tables, UbFoundTable, i).table;
        for (guint j = 0; j < tables->len; j++) {
            uint64_t other = g_array_index(tables, UbFoundTable, j).table.address;
            uint64_t room = (other - table->address) / (uint64_t)table->entry_size;
            if (other > table->address && room < (uint64_t)table->targets.count)
                table->targets.count = (int)room;
        }
    }
}

bool ub_find_jump_tables(const UbFunction *function, GArray *tables) {
    guint known = tables->len;
    for (int i = 0; i < function->order.count; i++) {
        const UbBlock *block = &function->blocks[function->order.items[i]];
        UbFoundTable found = {.jump = block->last};
        if (function->instructions[block->last].flow != UB_FLOW_INDIRECT_JUMP || block->table ||
            !locate_table(function->values, block->last, &found.table))
            continue;
        read_entries(function, &found.table, checked_length(function->values, &found));
        if (found.table.targets.count > 0)
            g_array_append_val(tables, found);
    }
    end_at_neighbours(tables);
    return tables->len > known;
}
