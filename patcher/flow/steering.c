#include "patcher/flow/steering.h"

#include <string.h>

#include "patcher/words.h"

typedef struct {
    bool steers;
    bool is_read;       /* by an instruction that is no call */
    bool enters_vector; /* so it may be a floating-point number */
    bool seen_as_argument;
    const UbLoop *readers; /* the innermost loop around all that it steers */
} Mark;

struct UbSteering {
    const UbValues *values;
    Mark *marks;
    bool *is_followed; /* for each instruction */
    UbIndices pending; /* values */
    GHashTable *loads,
        *stores; /* origin to UbIndices of instructions; of loads only those that steer */
};

static void mark(UbSteering *steering, int value, const UbLoop *reader) {
    Mark *known = &steering->marks[value];
    if (!known->steers) {
        known->steers = true;
        known->readers = reader;
        ub_append_index(&steering->pending, value);
    }
    while (known->readers && !ub_loop_contains(known->readers, reader))
        known->readers = known->readers->parent;
}

static void mark_inputs(UbSteering *steering, int at, UbRegisters registers, bool cells,
                        const UbLoop *reader) {
    for (int i = 0; i < steering->values->facts[at].use_count; i++) {
        const UbUse *use = ub_use(steering->values, at, i);
        if (use->location < UB_REGISTER_COUNT
                ? (registers & ub_register_bit((UbRegister)use->location)) != 0
                : cells)
            mark(steering, use->value, reader);
    }
}

static void free_indices(gpointer indices) {
    g_free(((UbIndices *)indices)->items);
    g_free(indices);
}

static void file_under(GHashTable *table, int origin, int instruction) {
    UbIndices *list = g_hash_table_lookup(table, GINT_TO_POINTER(origin));
    if (!list)
        g_hash_table_insert(table, GINT_TO_POINTER(origin), list = g_new0(UbIndices, 1));
    ub_append_index(list, instruction);
}

static bool reaches_unfollowed_memory(const UbValues *values, int at) {
    const UbFacts *facts = &values->facts[at];
    return !facts->is_in_frame || ub_cell(values, facts->first_cell)->is_exposed;
}

static bool has_fixed_address(const UbValues *values, int at) {
    const UbForm *address = &values->facts[at].address;
    for (int i = 0; i < address->count; i++)
        if (ub_value(values, address->atoms[i])->varies_in)
            return false;
    return !address->too_long &&
           !ub_has_trait(&values->function->instructions[at], UB_TRAIT_GATHERS);
}

/* One origin holds several variables: the fields of a structure, all that lies in a frame, or
 * the rows of a matrix and the pointers to them. */
static bool may_feed(const UbSteering *steering, int store, int load) {
    const UbValues *values = steering->values;
    const UbInstruction *writer = &values->function->instructions[store];
    const UbInstruction *reader = &values->function->instructions[load];
    const UbForm *to = &values->facts[store].address, *from = &values->facts[load].address;
    bool load_is_fixed = has_fixed_address(values, load);
    if (!load_is_fixed && reader->access_width != sizeof(uint64_t))
        return true;
    if (!load_is_fixed || !has_fixed_address(values, store))
        return !ub_types_differ(reader, writer) ||
               (values->facts[load].result_count > 0 &&
                steering->marks[values->facts[load].first_result].enters_vector);
    return !ub_forms_differ_by_constant(to, from) ||
           ub_accesses_overlap(ub_wrapping_difference(from->constant, to->constant),
                               writer->access_width, reader->access_width);
}

/* Marks what the stores that may feed the load write, and takes those off the list. */
static void follow_stores(UbSteering *steering, UbIndices *stores, int load) {
    int left = 0;
    for (int s = 0; s < stores->count; s++) {
        int store = stores->items[s];
        if (may_feed(steering, store, load))
            mark_inputs(steering, store, steering->values->function->instructions[store].reads,
                        false, NULL);
        else
            stores->items[left++] = store;
    }
    stores->count = left;
}

static void follow_instruction(UbSteering *steering, int at) {
    const UbValues *values = steering->values;
    const UbInstruction *instruction = &values->function->instructions[at];
    const UbLoop *loop = ub_loop_of(values->function, at);
    if (steering->is_followed[at] || instruction->flow == UB_FLOW_CALL)
        return;
    steering->is_followed[at] = true;
    mark_inputs(steering, at, instruction->reads | ub_address_registers(&instruction->memory), true,
                loop);
    if (!ub_has_trait(instruction, UB_TRAIT_LOADS) || !reaches_unfollowed_memory(values, at))
        return;
    UbIndices origins = {0};
    ub_find_origins(values, at, &origins);
    for (int i = 0; i < origins.count; i++) {
        UbIndices *stores =
            g_hash_table_lookup(steering->stores, GINT_TO_POINTER(origins.items[i]));
        file_under(steering->loads, origins.items[i], at);
        if (stores)
            follow_stores(steering, stores, at);
    }
    g_free(origins.items);
}

static bool only_prints(UbImage *image, const UbInstruction *call) {
    const char *name = ub_callee_name(image, call);
    return name && (strstr(name, "printf") || g_str_has_prefix(name, "_ZNSo"));
}

static UbRegisters possible_arguments(UbImage *image, const UbInstruction *call) {
    const char *name = ub_callee_name(image, call);
    return name && ub_lists_word(" abort __stack_chk_fail ", name) ? 0 : ub_target->arguments;
}

/* Which registers a call reads is not known. One that a loop left behind after using it is taken
 * for no argument, and a number that is only printed does no harm. */
static void mark_argument(UbSteering *steering, int call, int argument) {
    const UbValues *values = steering->values;
    const UbFunction *function = values->function;
    const UbLoop *caller = ub_loop_of(function, call);
    bool prints = only_prints(function->image, &function->instructions[call]);
    UbIndices pending = {0};
    ub_append_index(&pending, argument);
    while (pending.count > 0) {
        int index = pending.items[--pending.count];
        const UbValue *value = ub_value(values, index);
        if (value->kind == UB_VALUE_PHI && !steering->marks[index].seen_as_argument) {
            steering->marks[index].seen_as_argument = true;
            for (int i = 0; i < value->inputs.count; i++)
                ub_append_index(&pending, value->inputs.items[i]);
        }
        /* What a maths call leaves in an argument register is no value. */
        if (value->kind != UB_VALUE_RESULT ||
            ub_has_trait(&function->instructions[value->instruction], UB_TRAIT_MATH_CALL))
            continue;
        const UbLoop *maker = function->blocks[value->block].loop;
        const UbOperation *operation = &function->instructions[value->instruction].operation;
        int source = ub_operand_value(values, value->instruction, &operation->left);
        bool is_number = operation->kind > UB_OPERATION_COPY ||
                         (operation->kind && operation->width < sizeof(uint64_t)) ||
                         (function->instructions[value->instruction].reads & ub_target->vectors);
        bool is_left_behind =
            maker && !ub_loop_contains(maker, caller) && steering->marks[index].is_read;
        if (prints && !is_number && operation->kind == UB_OPERATION_COPY && source != UB_NONE)
            ub_append_index(&pending, source);
        else if (prints ? !is_number : !is_left_behind)
            mark(steering, index, caller);
    }
    g_free(pending.items);
}

/* Either way is safe after a floating-point comparison, unless a loop's end hangs on it. */
static bool branch_is_free(const UbValues *values, int at) {
    const UbFunction *function = values->function;
    const UbBlock *block = &function->blocks[function->block_of[at]];
    for (int i = 0; i < values->facts[at].use_count; i++) {
        const UbValue *flags = ub_value(values, ub_use(values, at, i)->value);
        if (flags->kind != UB_VALUE_RESULT ||
            !ub_has_trait(&function->instructions[flags->instruction], UB_TRAIT_FLOAT))
            return false;
    }
    return !block->loop || (ub_loop_holds_block(function, block->loop, block->next) &&
                            ub_loop_holds_block(function, block->loop, block->taken));
}

static bool reads_outcome_of_swap(const UbValues *values, int at) {
    for (int i = 0; i < values->facts[at].use_count; i++) {
        const UbValue *input = ub_value(values, ub_use(values, at, i)->value);
        if (input->kind == UB_VALUE_RESULT &&
            ub_has_trait(&values->function->instructions[input->instruction],
                         UB_TRAIT_COMPARES_AND_SWAPS))
            return true;
    }
    return false;
}

/* An atomic update, as ends an OpenMP reduction, is tried until it succeeds, whatever it adds. */
static bool retries_swap(const UbValues *values, int branch) {
    if (values->facts[branch].use_count == 0)
        return false;
    const UbValue *flags = ub_value(values, ub_use(values, branch, 0)->value);
    return reads_outcome_of_swap(values, branch) ||
           (flags->kind == UB_VALUE_RESULT && reads_outcome_of_swap(values, flags->instruction));
}

static void mark_sinks(UbSteering *steering, int at) {
    const UbValues *values = steering->values;
    const UbInstruction *instruction = &values->function->instructions[at];
    const UbLoop *loop = ub_loop_of(values->function, at);
    if (ub_has_trait(instruction, UB_TRAIT_LOADS | UB_TRAIT_STORES))
        mark_inputs(steering, at,
                    ub_address_registers(&instruction->memory) |
                        (ub_has_trait(instruction, UB_TRAIT_MASKED) ? ~ub_target->vectors : 0),
                    false, loop);
    if (ub_has_trait(instruction, UB_TRAIT_CALLS)) {
        mark_inputs(steering, at, instruction->reads, true, loop);
        for (UbRegisters left = possible_arguments(values->function->image, instruction); left;)
            mark_argument(steering, at, ub_value_read(values, at, ub_take_register(&left)));
        return;
    }
    bool steers =
        instruction->flow == UB_FLOW_INDIRECT_JUMP || ub_has_trait(instruction, UB_TRAIT_DIVIDES) ||
        (instruction->flow == UB_FLOW_BRANCH && !branch_is_free(values, at) &&
         !retries_swap(values, at)) ||
        (instruction->writes & ub_register_bit(ub_target->stack_pointer)) || instruction->hazard;
    if (steers && !instruction->stack_change)
        follow_instruction(steering, at);
}

static void survey(UbSteering *steering, int at) {
    const UbValues *values = steering->values;
    const UbInstruction *instruction = &values->function->instructions[at];
    for (int i = 0; !ub_has_trait(instruction, UB_TRAIT_CALLS) && i < values->facts[at].use_count;
         i++) {
        const UbUse *use = ub_use(values, at, i);
        steering->marks[use->value].is_read = true;
        steering->marks[use->value].enters_vector |=
            instruction->vector_width && use->location < UB_REGISTER_COUNT &&
            (instruction->reads & ub_register_bit((UbRegister)use->location));
    }
    if (!ub_has_trait(instruction, UB_TRAIT_STORES) || !reaches_unfollowed_memory(values, at))
        return;
    UbIndices origins = {0};
    ub_find_origins(values, at, &origins);
    for (int i = 0; i < origins.count; i++)
        file_under(steering->stores, origins.items[i], at);
    g_free(origins.items);
}

const UbSteering *ub_steering(UbValues *values) {
    if (values->steering)
        return values->steering;
    const UbFunction *function = values->function;
    UbSteering *steering = values->steering = g_new0(UbSteering, 1);
    *steering = (UbSteering){values, g_new0(Mark, values->values->len),
                             g_new0(bool, function->instruction_count),
                             .loads = g_hash_table_new_full(NULL, NULL, NULL, free_indices),
                             .stores = g_hash_table_new_full(NULL, NULL, NULL, free_indices)};
    for (int at = 0; at < function->instruction_count; at++)
        survey(steering, at);
    for (int at = 0; at < function->instruction_count; at++)
        mark_sinks(steering, at);
    while (steering->pending.count > 0) {
        const UbValue *value = ub_value(values, steering->pending.items[--steering->pending.count]);
        if (value->kind == UB_VALUE_RESULT)
            follow_instruction(steering, value->instruction);
        for (int i = 0; value->kind == UB_VALUE_PHI && i < value->inputs.count; i++)
            mark(steering, value->inputs.items[i], function->blocks[value->block].loop);
    }
    return steering;
}

void ub_steering_free(UbSteering *steering) {
    if (!steering)
        return;
    g_hash_table_unref(steering->loads);
    g_hash_table_unref(steering->stores);
    g_free(steering->pending.items);
    g_free(steering->is_followed);
    g_free(steering->marks);
    g_free(steering);
}

bool ub_steers_outside(const UbSteering *steering, int value, const UbLoop *loop) {
    return steering->marks[value].steers && !ub_loop_contains(loop, steering->marks[value].readers);
}

bool ub_may_follow(const UbFunction *function, const UbLoop *loop, int instruction) {
    const UbLoop *outermost = loop;
    while (outermost->parent)
        outermost = outermost->parent;
    const UbBlock *block = &function->blocks[function->block_of[instruction]];
    return !ub_loop_contains(loop, block->loop) &&
           block->order >= function->blocks[outermost->header].order;
}

int ub_steering_reader(const UbSteering *steering, int store, const UbLoop *loop) {
    UbIndices origins = {0};
    ub_find_origins(steering->values, store, &origins);
    int reader = UB_NONE;
    for (int i = 0; reader == UB_NONE && i < origins.count; i++) {
        const UbIndices *loads =
            g_hash_table_lookup(steering->loads, GINT_TO_POINTER(origins.items[i]));
        for (int l = 0; reader == UB_NONE && loads && l < loads->count; l++)
            if (ub_may_follow(steering->values->function, loop, loads->items[l]) &&
                may_feed(steering, store, loads->items[l]))
                reader = loads->items[l];
    }
    g_free(origins.items);
    return reader;
}
