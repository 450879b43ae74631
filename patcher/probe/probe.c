#include "ubound/probe.h"

#include "patcher/flow/flow.h"
#include "patcher/probe/copy.h"
#include "patcher/probe/loop_end.h"

enum { WORD = 8, SHORTEST_SITE = 2 };

static bool can_be_site(const UbInstruction *instruction) {
    return instruction->size >= SHORTEST_SITE && instruction->flow == UB_FLOW_NEXT &&
           ub_can_move(instruction) && !ub_has_trait(instruction, UB_TRAIT_NO_OPERATION);
}

/* Nothing is assumed of calls and returns, across which assembly routines may pass flags. */
static bool sets_flags_first(const UbInstruction *instructions, int count) {
    for (int i = 0; i < count && !(ub_input_registers(&instructions[i]) & ub_target->flags); i++)
        if (ub_sets_all_flags(&instructions[i]))
            return true;
    return false;
}

bool ub_is_detour_site(const UbInstruction *instructions, int count, int site) {
    return can_be_site(&instructions[site]) && instructions[site].hazard == UB_HAZARD_NONE &&
           sets_flags_first(instructions + site, count - site);
}

static UbProbe *new_probe(const UbFunction *function, const UbInstruction *instructions, int site,
                          UbProbeData data) {
    UbProbe *probe = g_new(UbProbe, 1);
    *probe = (UbProbe){
        ub_code_new(function), .instructions = instructions, .site = site,
        .counting = {UB_COUNT_IN_MEMORY, data.cells, UB_NO_REGISTER, WORD, 1, UB_NONE, true}};
    probe->entry = ub_code_new_label(probe->code);
    return probe;
}

static void leave_unless_counted(UbCode *code, UbProbeData data, int label) {
    ub_emit_branch_unless_within(code, ub_target->stack_pointer,
                                 ub_place_absolute(data.stack_range), label);
}

UbProbe *ub_detour_new(const UbInstruction *instructions, int site, int counted, UbProbeData data) {
    UbProbe *probe = new_probe(NULL, instructions, site, data);
    UbCode *code = probe->code;
    int go_on = ub_code_new_label(code);
    code->origin = site;
    ub_code_place_label(code, probe->entry);
    for (; code->origin < counted; code->origin++)
        ub_target->emit_unchanged(code, &instructions[code->origin]);
    leave_unless_counted(code, data, go_on);
    if (instructions[counted].hazard == UB_HAZARD_STRING)
        ub_emit_count_elements(code, &probe->counting);
    else
        ub_emit_count_iteration(code, &probe->counting, UB_NONE);
    ub_code_place_label(code, go_on);
    ub_emit_moved(code, instructions, counted, counted);
    ub_code_lay_out(code, NULL);
    probe->idle_copy = code->size;
    return probe;
}

/* A longer one leaves more freedom in placing the probe. One that cannot fault never shows the
 * probe's address to a handler. */
static int rank_site(const UbInstruction *instruction) {
    return 2 * MIN(instruction->size, UB_HOOK_SIZE) - (instruction->access_width > 0);
}

static int best_first(const void *one, const void *other, void *function) {
    const UbInstruction *instructions = ((const UbFunction *)function)->instructions;
    return rank_site(&instructions[*(const int *)other]) -
           rank_site(&instructions[*(const int *)one]);
}

static void list_string_sites(const UbFunction *function, int string, GArray *sites) {
    enum { LONGEST_DETOUR = 4 };
    int first = MAX(function->blocks[function->block_of[string]].first, string - LONGEST_DETOUR);
    ub_function_recall_values(function);
    for (int i = string; i >= first && !ub_has_live_flags(function, string) &&
                         can_be_site(&function->instructions[i]);
         i--)
        g_array_append_val(sites, i);
}

GArray *ub_list_sites(const UbFunction *function, const UbLoop *loop) {
    GArray *sites = g_array_new(false, false, sizeof(int));
    if (loop->string)
        list_string_sites(function, (int)(loop->string - function->instructions), sites);
    for (int b = 0; b < loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[loop->blocks.items[b]];
        if (!ub_runs_in_each_iteration(function, loop, loop->blocks.items[b]))
            continue;
        for (int i = block->first; i <= block->last; i++)
            if (can_be_site(&function->instructions[i]) &&
                function->instructions[i].hazard == UB_HAZARD_NONE &&
                !ub_has_live_flags(function, i))
                g_array_append_val(sites, i);
    }
    g_array_sort_with_data(sites, best_first, (void *)function);
    return sites;
}

/* A function that makes calls keeps nothing in the red zone, and another shows how far it goes. */
static bool can_save_on_stack(const UbFunction *function, const UbLoop *loop) {
    enum { MARGIN = 32 };
    int64_t lowest = 0;
    bool has_calls = false;
    for (int i = 0; i < function->instruction_count; i++)
        has_calls |= function->instructions[i].flow == UB_FLOW_CALL;
    for (int i = 0; i < function->instruction_count; i++) {
        const UbInstruction *instruction = &function->instructions[i];
        UbRegister base = instruction->memory.base;
        if (base == ub_target->stack_pointer || (base == ub_target->frame_pointer && !has_calls))
            lowest = MIN(lowest, instruction->memory.displacement);
        if ((instruction->stack_change ||
             (instruction->writes & ub_register_bit(ub_target->stack_pointer))) &&
            ub_loop_holds_block(function, loop, function->block_of[i]))
            return false;
    }
    return lowest > MARGIN - ub_target->red_zone;
}

/* Whether the iteration in which the copy is entered has passed the place that counts. */
static bool enters_after_count(const UbFunction *function, const UbCounting *counting, int site) {
    int step = counting->stepping_instruction;
    if (counting->kind != UB_COUNT_BY_INDUCTION)
        return true;
    return function->block_of[step] == function->block_of[site]
               ? step < site
               : ub_dominates(function, function->block_of[step], function->block_of[site]);
}

UbProbe *ub_nest_probe_new(const UbFunction *function, const UbLoop *loop, int site,
                           bool may_use_induction, UbProbeData data) {
    g_autoptr(UbProbe) probe = new_probe(function, function->instructions, site, data);
    UbCode *code = probe->code;
    UbCounting counting = ub_choose_counting(function, loop, data.cells, may_use_induction);
    counting.is_in_program = true;
    if (counting.kind != UB_COUNT_IN_REGISTER || can_save_on_stack(function, loop))
        probe->counting = counting;
    if (probe->counting.kind == UB_COUNT_IN_MEMORY &&
        ub_has_live_flags(function, function->blocks[loop->header].first))
        return NULL;
    UbNestCopy counted = {loop, &probe->counting, UB_NONE, .marked = site},
               idle = {loop, NULL, UB_NONE, .marked = site};
    int idle_start = ub_code_new_label(code), idle_entry = ub_code_new_label(code);
    ub_emit_nest_copy(code, &counted);

    code->origin = site;
    ub_code_place_label(code, probe->entry);
    leave_unless_counted(code, data, idle_entry);
    if (enters_after_count(function, &probe->counting, site))
        ub_emit_add_constant(code, CELL(&probe->counting, unstepped), 1);
    ub_emit_count_entry(code, &probe->counting);
    ub_target->emit_jump(code, counted.mark);

    ub_code_place_label(code, idle_start);
    ub_emit_nest_copy(code, &idle);
    code->origin = site;
    ub_code_place_label(code, idle_entry);
    ub_target->emit_jump(code, idle.mark);
    if (!ub_code_lay_out(code, NULL))
        return NULL;
    probe->idle_copy = ub_code_label(code, idle_start)->offset;
    return g_steal_pointer(&probe);
}

void ub_probe_free(UbProbe *probe) {
    if (probe)
        ub_code_free(probe->code);
    g_free(probe);
}

uint64_t ub_probe_resume_address(const UbProbe *probe, const UbOp *op) {
    return op->origin == UB_NONE ? op->address : probe->instructions[op->origin].address;
}
