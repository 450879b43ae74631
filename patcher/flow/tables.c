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

/* A sum that is written as an address, whose index may be scaled. */
static bool read_sum(const UbInstruction *instruction, UbOperand terms[2], int *scale) {
    const UbOperation *operation = &instruction->operation;
    const UbAddress *memory = &instruction->memory;
    bool is_address = operation->left.kind == UB_OPERAND_ADDRESS && memory->displacement == 0;
    terms[0] = is_address ? (UbOperand){UB_OPERAND_REGISTER, memory->base, 0} : operation->left;
    terms[1] = is_address ? (UbOperand){UB_OPERAND_REGISTER, memory->index, 0} : operation->right;
    *scale = is_address ? memory->scale : 1;
    return is_address || operation->kind == UB_OPERATION_ADD;
}

/* Walks back from the jump through copies and additions of constants, which make the base. */
static int find_load(const UbValues *values, int jump, UbJumpTable *table) {
    const UbInstruction *instructions = values->function->instructions;
    if (loads_from_table(values, jump))
        return jump;
    int at = UB_NONE;
    for (int i = 0; i < values->facts[jump].use_count; i++)
        at = producer(values, ub_use(values, jump, i)->value);
    for (int step = 0; at != UB_NONE && step < MAX_STEPS_TO_LOAD; step++) {
        const UbOperation *operation = &instructions[at].operation;
        UbOperand terms[2];
        int scale = 1, source = 0;
        int64_t constant = 0;
        if (read_sum(&instructions[at], terms, &scale)) {
            source = is_constant_operand(values, at, &terms[0], &constant);
            if (!source && (scale != 1 || !is_constant_operand(values, at, &terms[1], &constant)))
                return UB_NONE;
            table->base += (uint64_t)constant * (uint64_t)table->scale;
            table->base_source = producer(values, ub_operand_value(values, at, &terms[!source]));
            table->scale = (int16_t)(table->scale * scale);
        } else if (operation->kind != UB_OPERATION_COPY) {
            return UB_NONE;
        }
        table->is_unsigned &= operation->is_unsigned || operation->width == sizeof(uint64_t);
        if (terms[source].kind == UB_OPERAND_MEMORY && loads_from_table(values, at))
            return at;
        at = producer(values, ub_operand_value(values, at, &terms[source]));
    }
    return UB_NONE;
}

static bool locate_table(const UbValues *values, int jump, UbJumpTable *table) {
    *table = (UbJumpTable){.scale = 1, .is_unsigned = true, .base_source = UB_NONE};
    table->load = find_load(values, jump, table);
    if (table->load == UB_NONE)
        return false;
    const UbInstruction *load = &values->function->instructions[table->load];
    UbOperand first = {UB_OPERAND_REGISTER, load->memory.base, 0};
    UbOperand second = {UB_OPERAND_REGISTER, load->memory.index, 0};
    int64_t address = load->memory.displacement;
    if (!is_constant_operand(values, table->load, &first, &address) && load->memory.scale == 1)
        is_constant_operand(values, table->load, &second, &address);
    table->address = (uint64_t)address;
    table->entry_size = load->access_width;
    bool fits = table->scale == sizeof(uint32_t)
                    ? table->base && load->access_width <= sizeof(int32_t)
                    : table->scale == 1 &&
                          load->access_width == (table->base ? sizeof(int32_t) : sizeof(uint64_t));
    return fits && !ub_form_is_constant(&values->facts[table->load].address);
}

static uint64_t checked_length(const UbValues *values, const UbFoundTable *found) {
    const UbFunction *function = values->function;
    int b = function->block_of[found->table.load];
    const UbIndices *predecessors = &function->blocks[b].predecessors;
    if (predecessors->count != 1)
        return MAX_ENTRIES;
    const UbBlock *before = &function->blocks[predecessors->items[0]];
    if (values->facts[before->last].use_count == 0)
        return MAX_ENTRIES;
    int compare = producer(values, ub_use(values, before->last, 0)->value);
    if (compare == UB_NONE)
        return MAX_ENTRIES;
    uint64_t length = ub_target->range_check(
        &function->instructions[compare], &function->instructions[before->last], before->next != b);
    /* The check counts only if it is on the very index that the load uses. */
    UbForm checked =
        ub_operand_form(values, compare, &function->instructions[compare].operation.left);
    UbForm expected = ub_form_of_constant((int64_t)found->table.address);
    ub_form_add(&expected, &checked, found->table.entry_size);
    return length && ub_forms_equal(&expected, &values->facts[found->table.load].address)
               ? MIN(length, MAX_ENTRIES)
               : MAX_ENTRIES;
}

static uint64_t target_of_entry(const UbJumpTable *table, const uint8_t *entry) {
    uint64_t value = 0, sign = (uint64_t)1 << (8 * table->entry_size - 1);
    memcpy(&value, entry, (size_t)table->entry_size);
    return table->base +
           (table->is_unsigned ? value : (value ^ sign) - sign) * (uint64_t)table->scale;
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
        uint64_t address = target_of_entry(table, entry);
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
