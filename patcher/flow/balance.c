/* Loop balance, and what scalar replacement and unroll-and-jam would make of it. */
#include "ubound/balance.h"

#include <math.h>

#include "patcher/flow/values.h"

/* Each iteration that an element is kept for takes a register. */
enum { FARTHEST_REUSE = 8, TEMPORARIES = 2 };

/* The search for reuse compares every access with every other. */
enum { MOST_COMPARED = 512 };

typedef struct {
    int instruction;
    int loaded, stored; /* elements */
    UbForm address, step, outer_step;
    int jam_distance; /* outer iterations since another access met its element; 0 for never */
} Access;

typedef struct {
    UbValues *values;
    const UbLoop *loop;
    UbIndices instructions;
    GArray *accesses;
    int operations;
    int element_size; /* that most operations have; 0 if none takes a vector */
} Body;

int ub_float_operations(const UbInstruction *instruction) {
    return ub_target->arithmetic(instruction).operations;
}

static bool is_zero(const UbForm *form) {
    return ub_form_is_constant(form) && form->constant == 0;
}

static UbForm outer_step(UbValues *values, int instruction) {
    const UbLoop *loop = ub_loop_of(values->function, instruction);
    if (!loop || !loop->parent ||
        ub_has_trait(&values->function->instructions[instruction], UB_TRAIT_GATHERS))
        return (UbForm){.too_long = true};
    UbForm first = ub_form_start(values, &values->facts[instruction].address, loop);
    return ub_form_step(values, &first, loop->parent);
}

bool ub_outer_stride(const UbFunction *function, int instruction, int64_t *stride) {
    ub_function_recall_values(function);
    UbForm step = outer_step(function->values, instruction);
    *stride = step.constant;
    return ub_form_is_constant(&step);
}

static void count_operations(Body *body) {
    int by_size[sizeof(double) + 1] = {0};
    for (int i = 0; i < body->instructions.count; i++) {
        UbArithmetic arithmetic = ub_target->arithmetic(
            &body->values->function->instructions[body->instructions.items[i]]);
        body->operations += arithmetic.operations;
        if (arithmetic.operations <= 1)
            continue;
        by_size[arithmetic.element_size] += arithmetic.operations;
        if (by_size[arithmetic.element_size] > by_size[body->element_size])
            body->element_size = arithmetic.element_size;
    }
}

/* A move does not tell the size of its elements, so it is taken from the loop's arithmetic. */
static int elements_of(const Body *body, const UbInstruction *instruction) {
    int size = ub_target->arithmetic(instruction).element_size;
    if (!size)
        size = body->element_size && instruction->vector_width ? body->element_size
                                                               : (int)sizeof(double);
    return instruction->vector_width ? MAX(1, ub_least_width(instruction) / size)
           : instruction->access_width == 2 * sizeof(uint64_t) ? 2
                                                               : 1;
}

/* Spills, constants, lone variables and reloaded pointers or bounds are no elements. */
static bool touches_array(const Body *body, int index) {
    const UbFunction *function = body->values->function;
    const UbInstruction *instruction = &function->instructions[index];
    const UbFacts *facts = &body->values->facts[index];
    if (!instruction->access_width || facts->is_in_frame ||
        !ub_has_trait(instruction, UB_TRAIT_LOADS | UB_TRAIT_STORES))
        return false;
    if (ub_has_trait(instruction, UB_TRAIT_GATHERS) ||
        ub_form_varies(body->values, &facts->address, body->loop))
        return true;
    if (!instruction->vector_width && !ub_has_trait(instruction, UB_TRAIT_FLOAT))
        return false;
    if (!ub_form_is_constant(&facts->address))
        return true;
    const UbSymbol *object = ub_image_object_at(function->image, (uint64_t)facts->address.constant);
    return object && object->size > instruction->access_width;
}

static void add_access(Body *body, int index) {
    const UbInstruction *instruction = &body->values->function->instructions[index];
    int elements = elements_of(body, instruction);
    Access access = {.instruction = index,
                     .loaded = ub_has_trait(instruction, UB_TRAIT_LOADS) ? elements : 0,
                     .stored = ub_has_trait(instruction, UB_TRAIT_STORES) ? elements : 0,
                     .address = body->values->facts[index].address,
                     .outer_step = outer_step(body->values, index)};
    access.address.too_long |= ub_has_trait(instruction, UB_TRAIT_GATHERS);
    access.step = ub_form_step(body->values, &access.address, body->loop);
    g_array_append_val(body->accesses, access);
}

static Access *access_at(const Body *body, guint index) {
    return &g_array_index(body->accesses, Access, index);
}

/* Two pointers that step together stay as far apart as they started. */
static UbForm lead_of(const Body *body, const Access *ahead, const Access *behind) {
    UbForm lead = ahead->address;
    ub_form_add(&lead, &behind->address, -1);
    for (const UbLoop *loop = body->loop; loop && lead.count > 0; loop = loop->parent) {
        UbForm drift = ub_form_step(body->values, &lead, loop);
        if (!is_zero(&drift))
            break;
        lead = ub_form_start(body->values, &lead, loop);
    }
    return lead;
}

/* How many steps make up the lead, or UB_NONE. */
static int steps_in(UbForm lead, const UbForm *step) {
    for (int count = 0; count <= FARTHEST_REUSE && !lead.too_long; count++) {
        if (is_zero(&lead))
            return count;
        ub_form_add(&lead, step, -1);
    }
    return UB_NONE;
}

/* Whether the load is reusable. Also sets its jam distance. */
static bool find_reuse(const Body *body, Access *load) {
    const UbFunction *function = body->values->function;
    bool is_reusable = is_zero(&load->step);
    for (guint i = 0; i < body->accesses->len && body->accesses->len <= MOST_COMPARED; i++) {
        const Access *other = access_at(body, i);
        if (other == load || !ub_forms_equal(&other->step, &load->step) ||
            MAX(other->loaded, other->stored) < load->loaded)
            continue;
        UbForm lead = lead_of(body, other, load);
        int distance = steps_in(lead, &load->step);
        bool comes_first =
            other < load && ub_dominates(function, function->block_of[other->instruction],
                                         function->block_of[load->instruction]);
        is_reusable |= distance > 0 || (distance == 0 && comes_first);
        int outer = steps_in(lead, &load->outer_step);
        if (outer > 0 && (load->jam_distance == 0 || outer < load->jam_distance))
            load->jam_distance = outer;
    }
    return is_reusable;
}

static double elements_after_jam(const Body *body, int factor) {
    double elements = 0;
    for (guint i = 0; i < body->accesses->len; i++) {
        const Access *access = access_at(body, i);
        int copies = is_zero(&access->outer_step) ? 1 : factor;
        int loads = access->jam_distance ? MIN(copies, access->jam_distance) : copies;
        elements += access->loaded * loads + access->stored * copies;
    }
    return elements;
}

static UbRegisters written_in(const UbFunction *function, const UbLoop *loop) {
    UbRegisters written = 0;
    for (int b = 0; b < loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        for (int i = block->first; i <= block->last; i++)
            written |= function->instructions[i].writes;
    }
    return written;
}

/* Each copy needs its own accumulators, and its own of the values that the outer loop sets. */
static int largest_factor(const Body *body) {
    const UbFunction *function = body->values->function;
    UbRegisters read = 0, file = ub_target->spare_vectors(0);
    for (int i = 0; i < body->instructions.count; i++)
        read |= function->instructions[body->instructions.items[i]].reads & ub_target->vectors;
    if ((read & ~file) || function->vector_width >= ub_target->line_size)
        file = ub_target->vectors;
    UbRegisters held = read & function->blocks[body->loop->header].live_in;
    UbRegisters own = held & written_in(function, body->loop->parent);
    int spare = ub_count_registers(file & ~(held & ~own)) - TEMPORARIES;
    for (guint i = 0; i < body->accesses->len; i++)
        spare -= access_at(body, i)->jam_distance;
    return spare / MAX(1, ub_count_registers(own));
}

static void choose_jam(const Body *body, double machine_balance, UbBalance *result) {
    double goal = isnan(machine_balance) ? 0 : machine_balance;
    for (int factor = 2, largest = largest_factor(body); factor <= largest; factor++) {
        double balance = elements_after_jam(body, factor) / (factor * result->operations);
        if (fabs(balance - goal) < fabs(result->balance_after_jam - goal)) {
            result->jam_factor = factor;
            result->balance_after_jam = balance;
        }
    }
}

UbBalance ub_loop_balance(const UbFunction *function, const UbLoop *loop, double machine_balance) {
    ub_function_recall_values(function);
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(Access));
    Body body = {function->values, loop, .accesses = accesses};
    for (int b = 0; b < loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        for (int i = block->first; i <= block->last && block->loop == loop; i++)
            ub_append_index(&body.instructions, i);
    }
    count_operations(&body);
    for (int i = 0; i < body.instructions.count; i++)
        if (touches_array(&body, body.instructions.items[i]))
            add_access(&body, body.instructions.items[i]);
    UbBalance result = {elements_after_jam(&body, 1), body.operations, .jam_factor = 1};
    for (guint i = 0; i < accesses->len; i++)
        result.reusable_loads +=
            access_at(&body, i)->loaded && find_reuse(&body, access_at(&body, i));
    result.balance = body.operations ? result.elements / result.operations : NAN;
    result.balance_after_jam = result.balance;
    if (body.operations && loop->parent)
        choose_jam(&body, machine_balance, &result);
    g_free(body.instructions.items);
    return result;
}
