#include "patcher/twin/inlining.h"

#include "patcher/flow/values.h"
#include "ubound/backports.h"
#include "ubound/emit.h"

enum { WORD = sizeof(uint64_t) };

/* Far from any address of the image, which a jump may still lead to. */
static const uint64_t first_address = (uint64_t)1 << 60;

typedef struct {
    const UbFunction *function;
    const int *stack_depths; /* NULL for the outermost */
    int caller;              /* the jump that leads to it */
    int continuation;        /* the instruction that it returns to */
    int calls;               /* in progress */
    int entry_depth;         /* of its return address */
} Copy;

typedef struct {
    int jump, target;
} Link;

typedef struct {
    UbCallees *callees;
    GArray *instructions, *sources, *tables, *links;
    GStringChunk *bytes;
    GArray *copies;             /* Copy, to be made in turn */
    UbInstructionSource source; /* given to the instructions that are added */
} Inliner;

static int next_index(const Inliner *inliner) {
    return (int)inliner->instructions->len;
}

static UbInstruction *instruction_at(const Inliner *inliner, int index) {
    return &g_array_index(inliner->instructions, UbInstruction, index);
}

static void add(Inliner *inliner, UbInstruction instruction) {
    int index = next_index(inliner);
    instruction.address =
        index == 0 ? first_address : ub_instruction_end(instruction_at(inliner, index - 1));
    g_array_append_val(inliner->instructions, instruction);
    g_array_append_val(inliner->sources, inliner->source);
}

static void add_control(Inliner *inliner, UbFlow flow, unsigned traits) {
    UbInstruction control = ub_target->call_instruction(0);
    UbRegisters link = ub_register_bit(ub_target->link_register);
    add(inliner, (UbInstruction){.bytes = control.bytes,
                                 .size = control.size,
                                 .flow = flow,
                                 .traits = traits,
                                 .reads = traits & UB_TRAIT_LEAVES_CALLEE ? link : 0,
                                 .writes = traits & UB_TRAIT_ENTERS_CALLEE ? link : 0,
                                 .memory = control.memory});
}

static void add_link(Inliner *inliner, int jump, int target) {
    g_array_append_vals(inliner->links, &(Link){jump, target}, 1);
}

/* Empties the code. */
static void add_code(Inliner *inliner, UbCode *code) {
    for (int i = 0; i < ub_code_length(code); i++) {
        const UbOp *op = ub_code_op(code, i);
        UbInstruction decoded;
        ub_target_decode(
            (const uint8_t *)g_string_chunk_insert_len(inliner->bytes, (char *)op->bytes, op->size),
            (size_t)op->size, 0, &decoded);
        if (op->is_pc_relative)
            decoded.memory.displacement = (int64_t)op->address;
        else if (!op->has_origin_address)
            decoded.memory.displacement += op->address_change;
        add(inliner, decoded);
    }
    code->length = 0;
}

/* The twin gives the function other addresses, so only its count matters to the analysis. */
static void add_bulk_call(Inliner *inliner, UbCode *code, UbInstruction call, int depth) {
    UbPlace kept = ub_place_in_frame(-depth - WORD);
    ub_target->emit_store(code, kept, ub_target->argument_order[0], WORD);
    add_code(inliner, code);
    ub_treat_call_as_operation(&call, UB_TRAIT_BULK_CALL,
                               ub_register_bit(ub_target->argument_order[2]));
    add(inliner, call);
    ub_target->emit_load(code, ub_target->result, WORD, kept);
    add_code(inliner, code);
}

static void add_return(Inliner *inliner, const Copy *copy) {
    add_link(inliner, next_index(inliner), copy->continuation);
    add_control(inliner, UB_FLOW_JUMP, UB_TRAIT_LEAVES_CALLEE);
}

static void add_call(Inliner *inliner, UbCode *code, const Copy *copy, UbInstruction call,
                     int depth, bool is_tail) {
    const UbCallee *callee = ub_callee_of(inliner->callees, &call);
    int jump = next_index(inliner);
    if (callee && call.flow == UB_FLOW_CALL) {
        Copy next = is_tail ? *copy
                            : (Copy){.continuation = jump + 1,
                                     .calls = copy->calls + 1,
                                     .entry_depth = depth + ub_target->call_pushes};
        next.function = callee->function;
        next.stack_depths = callee->stack_depths;
        next.caller = jump;
        g_array_append_val(inliner->copies, next);
        add_control(inliner, UB_FLOW_JUMP, is_tail ? 0 : UB_TRAIT_ENTERS_CALLEE);
        return;
    }
    /* The call takes the place of a jump, which left the return address alone. */
    bool keeps_link =
        is_tail && call.flow != UB_FLOW_STOP && ub_target->link_register != UB_NO_REGISTER;
    UbPlace link = ub_place_in_frame(-depth - 2 * WORD);
    if (keeps_link)
        ub_target->emit_store(code, link, ub_target->link_register, WORD);
    add_code(inliner, code);
    if (call.flow == UB_FLOW_CALL)
        add_bulk_call(inliner, code, call, depth);
    else
        add(inliner, call);
    if (keeps_link)
        ub_target->emit_load(code, ub_target->link_register, WORD, link);
    add_code(inliner, code);
    if (is_tail && call.flow != UB_FLOW_STOP)
        add_return(inliner, copy);
}

static bool has_relocation(const UbFunction *function, const UbInstruction *instruction) {
    for (uint64_t at = instruction->address; at < ub_instruction_end(instruction); at++)
        if (ub_image_relocation_at(function->image, at))
            return true;
    return false;
}

/* What cannot be rewritten gets a hazard, for which the nest is refused. */
static void add_with_fixed_stack(Inliner *inliner, UbCode *code, const Copy *copy, int index,
                                 int depth) {
    const UbFunction *function = copy->function;
    UbInstruction at = function->instructions[index];
    bool is_tail = copy->stack_depths && at.flow == UB_FLOW_JUMP &&
                   function->blocks[function->block_of[index]].taken == UB_NONE;
    bool uses_stack = at.stack_change || ((ub_input_registers(&at) | at.writes) &
                                          ub_register_bit(ub_target->stack_pointer));
    bool pushes_symbol = at.stack_change && !at.access_width && has_relocation(function, &at);
    if (at.flow == UB_FLOW_RETURN) {
        add_return(inliner, copy);
    } else if (is_tail) {
        add_call(inliner, code, copy, ub_tail_call(function, &at), copy->entry_depth, true);
    } else if (at.flow == UB_FLOW_CALL && depth != UB_UNKNOWN_DEPTH) {
        add_call(inliner, code, copy, at, depth, false);
    } else if (!uses_stack || at.flow != UB_FLOW_NEXT || ub_has_trait(&at, UB_TRAIT_MATH_CALL)) {
        add(inliner, at);
    } else if (depth != UB_UNKNOWN_DEPTH && !pushes_symbol &&
               ub_target->emit_with_fixed_stack(code, &function->instructions[index], depth)) {
        add_code(inliner, code);
    } else {
        at.hazard = UB_HAZARD_STACK;
        add(inliner, at);
    }
}

static void add_table(Inliner *inliner, const UbFunction *function, const UbBlock *block,
                      const int *firsts) {
    UbFoundTable found = {firsts[block->last], *block->table};
    found.table.load = firsts[block->table->load];
    if (found.table.base_source != UB_NONE)
        found.table.base_source = firsts[found.table.base_source];
    found.table.targets = (UbIndices){0};
    for (int i = 0; i < block->table->targets.count; i++) {
        int target = block->table->targets.items[i];
        ub_append_index(&found.table.targets,
                        target == UB_NONE ? UB_NONE : firsts[function->blocks[target].first]);
    }
    g_array_append_val(inliner->tables, found);
}

static void link_blocks(Inliner *inliner, const Copy *copy, const int *firsts) {
    const UbFunction *function = copy->function;
    for (int b = 0; b < function->block_count; b++) {
        const UbBlock *block = &function->blocks[b];
        if (copy->stack_depths && !ub_is_on_way_to_return(function, b))
            continue;
        if (block->taken != UB_NONE)
            add_link(inliner, firsts[block->last], firsts[function->blocks[block->taken].first]);
        if (block->table)
            add_table(inliner, function, block, firsts);
    }
}

static const UbLoop *outermost_open(const UbLoop *loop, const bool *is_open) {
    const UbLoop *found = NULL;
    for (; loop && is_open[loop->number]; loop = loop->parent)
        found = loop;
    return found;
}

static void add_block(Inliner *inliner, UbCode *code, const Copy *copy, int b, const bool *is_open,
                      int *firsts) {
    const UbFunction *function = copy->function;
    const UbBlock *block = &function->blocks[b];
    const UbLoop *nest = is_open ? outermost_open(block->loop, is_open) : NULL;
    bool is_dead_end = copy->stack_depths && !ub_is_on_way_to_return(function, b);
    for (int i = block->first; i <= block->last; i++) {
        int own = copy->stack_depths ? copy->stack_depths[i]
                  : nest             ? ub_stack_depth(function, nest->header, i)
                                     : 0;
        int depth = own == UB_UNKNOWN_DEPTH ? own : copy->entry_depth + own;
        inliner->source = (UbInstructionSource){function->instructions[i], function->routine,
                                                copy->calls, depth, copy->entry_depth};
        firsts[i] = next_index(inliner);
        if (is_dead_end)
            break;
        if (copy->stack_depths || nest)
            add_with_fixed_stack(inliner, code, copy, i, depth);
        else
            add(inliner, function->instructions[i]);
    }
    UbFlow flow = ub_last_instruction(function, b)->flow;
    bool runs_off = block->next == UB_NONE && (flow == UB_FLOW_NEXT || flow == UB_FLOW_BRANCH);
    if (is_dead_end || runs_off)
        add_control(inliner, UB_FLOW_STOP, 0);
}

/* Returns where each instruction has gone. The caller frees it. */
static int *add_copy(Inliner *inliner, Copy copy, const bool *is_open) {
    g_autoptr(UbCode) code = ub_code_new(copy.function);
    code->is_model = true;
    int *firsts = g_new0(int, copy.function->instruction_count);
    if (copy.stack_depths)
        add_link(inliner, copy.caller, next_index(inliner));
    for (int b = 0; b < copy.function->block_count; b++)
        if (!copy.stack_depths ||
            (copy.function->blocks[b].order != UB_NONE && ub_dominates(copy.function, 0, b)))
            add_block(inliner, code, &copy, b, is_open, firsts);
    link_blocks(inliner, &copy, firsts);
    return firsts;
}

static UbFunction *make_function(Inliner *inliner, const UbFunction *outermost) {
    for (guint i = 0; i < inliner->links->len; i++) {
        Link link = g_array_index(inliner->links, Link, i);
        instruction_at(inliner, link.jump)->target = instruction_at(inliner, link.target)->address;
    }
    UbFunction *function = g_new0(UbFunction, 1);
    function->image = outermost->image;
    function->routine = outermost->routine;
    function->has_unknown_jump = outermost->has_unknown_jump;
    function->instruction_count = next_index(inliner);
    function->instructions = (UbInstruction *)g_array_free(inliner->instructions, false);
    function->sources = (UbInstructionSource *)g_array_free(inliner->sources, false);
    function->made_bytes = inliner->bytes;
    ub_append_index(&function->part_starts, 0);
    for (int i = 0; i < function->instruction_count; i++) {
        function->writes |= function->instructions[i].writes;
        function->vector_width =
            MAX(function->vector_width, function->instructions[i].vector_width);
    }
    ub_build_graph(function, inliner->tables);
    ub_find_loops(function);
    ub_compute_liveness(function);
    return function;
}

UbFunction *ub_inline_callees(UbCallees *callees, const UbFunction *function, const bool *is_open,
                              int *headers) {
    g_autoptr(GArray) tables = ub_found_tables_new();
    g_autoptr(GArray) links = g_array_new(false, false, sizeof(Link));
    g_autoptr(GArray) copies = g_array_new(false, false, sizeof(Copy));
    Inliner inliner = {callees,
                       g_array_new(false, false, sizeof(UbInstruction)),
                       g_array_new(false, false, sizeof(UbInstructionSource)),
                       tables,
                       links,
                       g_string_chunk_new(1024),
                       .copies = copies};
    ub_function_recall_values(function);
    g_autofree int *firsts = add_copy(&inliner, (Copy){.function = function}, is_open);
    for (guint i = 0; i < copies->len; i++)
        g_free(add_copy(&inliner, g_array_index(copies, Copy, i), NULL));
    g_autoptr(UbFunction) result = make_function(&inliner, function);
    for (int number = 1; number <= function->loop_count; number++) {
        const UbLoop *loop = &function->loops[number - 1], *nest = outermost_open(loop, is_open);
        int first = function->blocks[loop->header].first;
        headers[number] = nest && ub_stack_depth(function, nest->header, first) == 0
                              ? result->block_of[firsts[first]]
                              : UB_NONE;
    }
    return ub_follow_spilled_addresses(result) ? g_steal_pointer(&result) : NULL;
}
