#include "patcher/twin/callees.h"

#include "patcher/flow/values.h"
#include "patcher/words.h"
#include "ubound/emit.h"

enum { MOST_INSTRUCTIONS = 10000, MOST_BYTES = 8 * MOST_INSTRUCTIONS };

struct UbCallees {
    UbImage *image;
    GHashTable *by_address; /* UbCallee */
    int depth;              /* of the search */
};

static void free_callee(void *data) {
    UbCallee *callee = data;
    ub_function_free(callee->function);
    g_free(callee->stack_depths);
    g_free(callee->obstacle);
    g_free(callee);
}

UbCallees *ub_callees_new(UbImage *image) {
    UbCallees *callees = g_new0(UbCallees, 1);
    callees->image = image;
    callees->by_address = g_hash_table_new_full(NULL, NULL, NULL, free_callee);
    return callees;
}

void ub_callees_free(UbCallees *callees) {
    if (callees)
        g_hash_table_unref(callees->by_address);
    g_free(callees);
}

bool ub_is_bulk_call(UbImage *image, const UbInstruction *call) {
    const char *name = ub_callee_name(image, call);
    return name && ub_lists_word(" memset memcpy memmove ", name);
}

bool ub_is_on_way_to_return(const UbFunction *function, int block) {
    return function->blocks[block].order != UB_NONE && ub_dominates(function, 0, block) &&
           !function->blocks[block].never_returns;
}

UbInstruction ub_tail_call(const UbFunction *function, const UbInstruction *jump) {
    UbInstruction call = ub_target->call_instruction(jump->target);
    ub_describe_call(function->image, &call);
    return call;
}

/* A twin keeps a callee's frame in cells of its own, so any distance will do for a realignment. */
static int depth_of_place(const UbValues *values, UbFramePlace start, UbFramePlace place) {
    if (place.base == start.base)
        return (int)(start.offset - place.offset);
    int cause = place.base - 1;
    if (cause < 0 || cause >= values->function->instruction_count ||
        ub_input_registers(&values->function->instructions[cause]) !=
            ub_register_bit(ub_target->stack_pointer))
        return UB_UNKNOWN_DEPTH;
    int before = depth_of_place(values, start, ub_stack_before(values, cause));
    return before == UB_UNKNOWN_DEPTH ? before : before + ub_target->line_size - (int)place.offset;
}

int ub_stack_depth(const UbFunction *function, int block, int instruction) {
    const UbValues *values = function->values;
    return depth_of_place(values, values->frames[block].registers[ub_target->stack_pointer],
                          ub_stack_before(values, instruction));
}

/* NULL if there is none. */
static char *examine_instruction(UbCallees *callees, UbCallee *callee, int index) {
    const UbFunction *function = callee->function;
    const UbBlock *block = &function->blocks[function->block_of[index]];
    UbInstruction at = function->instructions[index];
    /* The linker may drop such a section, and the table with it. */
    if (at.flow == UB_FLOW_INDIRECT_JUMP)
        return block->table &&
                       g_str_equal(ub_image_section_at(function->image, at.address)->name, ".text")
                   ? NULL
                   : g_strdup("jumps to a computed address");
    if (at.flow == UB_FLOW_JUMP && block->taken == UB_NONE)
        at = ub_tail_call(function, &at);
    else if (at.flow != UB_FLOW_RETURN && index == block->last &&
             ub_leaves_function(function, function->block_of[index]))
        return g_strdup("goes on in other code");
    if (at.flow != UB_FLOW_CALL)
        return NULL;
    const UbCallee *next = ub_callee_of(callees, &at);
    callee->size += next ? next->size : 0;
    return ub_obstacle_to_call(callees, &at);
}

static char *examine(UbCallees *callees, UbCallee *callee, const UbRoutine *routine) {
    if (routine->body.end - routine->body.start > MOST_BYTES || callees->depth > UB_DEEPEST_CALL)
        return g_strdup("is too large to copy");
    UbFunction *function = callee->function = ub_function_outline(callees->image, routine);
    callee->size = function->instruction_count;
    for (int i = 0; i < function->instruction_count; i++) {
        char *obstacle = ub_is_on_way_to_return(function, function->block_of[i])
                             ? examine_instruction(callees, callee, i)
                             : NULL;
        if (obstacle)
            return obstacle;
    }
    if (callee->size > MOST_INSTRUCTIONS || callee->size == 0)
        return g_strdup(callee->size ? "is too large to copy" : "has no code");
    if (!function->values)
        function->values = ub_frame_facts_new(function);
    callee->stack_depths = g_new0(int, function->instruction_count);
    for (int i = 0; i < function->instruction_count; i++)
        if (ub_is_on_way_to_return(function, function->block_of[i]))
            callee->stack_depths[i] = ub_stack_depth(function, 0, i);
    ub_function_forget_values(function);
    return NULL;
}

const UbCallee *ub_callee_of(UbCallees *callees, const UbInstruction *call) {
    UbCallee *callee = g_hash_table_lookup(callees->by_address, GSIZE_TO_POINTER(call->target));
    if (callee)
        return callee;
    const UbRoutine *routine =
        call->target ? ub_image_routine_at(callees->image, call->target) : NULL;
    if (!routine || routine->body.start != call->target || ub_is_bulk_call(callees->image, call))
        return NULL;
    callee = g_new0(UbCallee, 1);
    g_hash_table_insert(callees->by_address, GSIZE_TO_POINTER(call->target), callee);
    /* A call that comes back to it while it is examined finds this. */
    callee->obstacle = g_strdup("leads to recursion");
    callees->depth++;
    char *obstacle = examine(callees, callee, routine);
    callees->depth--;
    g_free(callee->obstacle);
    callee->obstacle = obstacle;
    if (obstacle) {
        g_clear_pointer(&callee->function, ub_function_free);
        callee->size = 0;
    }
    return callee;
}

char *ub_obstacle_to_call(UbCallees *callees, const UbInstruction *call) {
    const UbCallee *callee = ub_callee_of(callees, call);
    if (callee ? !callee->obstacle : ub_is_bulk_call(callees->image, call))
        return NULL;
    const char *name = ub_callee_name(callees->image, call);
    g_autofree char *readable = name ? ub_demangle(name) : g_strdup("a function through a pointer");
    /* Of a chain of calls, the first and the last say enough. */
    const char *cause = callee ? callee->obstacle : NULL;
    const char *last = cause ? g_strrstr(cause, ", which ") : NULL;
    bool skips = last && (g_str_has_prefix(last, ", which calls ") || strstr(last, "to recursion"));
    return g_strconcat("calls ", readable, cause ? ", which " : NULL,
                       skips ? last + strlen(", which ") : cause, NULL);
}
