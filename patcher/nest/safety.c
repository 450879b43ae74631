/* Proves that a twin ends and does not fault.
 *
 * While every load that stays sees what it would see in the original, the twin takes the
 * original's path. But the twin's stores go elsewhere, so a load that may alias one is in doubt,
 * and so is all that follows from it. Doubt may choose between harmless paths inside an iteration.
 * It must not reach the end of a loop, or an access that stays. */
#include "patcher/nest/passes.h"

typedef enum {
    CERTAIN,
    STALE, /* from a scalar that the twin sees unchanged, though an array store may hit it */
    UNSET, /* the same, but that store may give it its first value */
    DOUBTFUL
} Doubt;

enum { FLOW = UB_EDGE_DATA | UB_EDGE_ADDRESS | UB_EDGE_SCALAR };

static const UbScalar *scalar_of(const UbNest *nest, const UbReference *reference) {
    return reference->scalar == UB_NONE ? NULL : &nest->scalars[reference->scalar];
}

static bool reads_constant_data(const UbNest *nest, const UbReference *load) {
    const UbForm *address = &ub_reference_facts(nest, load)->address;
    const UbSection *section =
        ub_image_section_at(nest->function->image, (uint64_t)address->constant);
    return load->is_table || (section && section->constant);
}

/* A stream does not run through a variable that is an object of its own. */
static bool is_lone_variable(const UbNest *nest, const UbReference *reference) {
    const UbScalar *scalar = scalar_of(nest, reference);
    if (!scalar || !scalar->is_static)
        return false;
    const UbSymbol *object = ub_image_object_at(
        nest->function->image, (uint64_t)ub_reference_facts(nest, reference)->address.constant);
    return object && object->size <= (uint64_t)scalar->size;
}

static bool is_stream(const UbReference *reference) {
    return reference->stride_kind == UB_STRIDE_CONSTANT ||
           reference->stride_kind == UB_STRIDE_FIXED;
}

/* In one pass over an array, a load that keeps ahead of the store never meets it. */
static bool keeps_ahead(const UbNest *nest, const UbReference *load, const UbReference *store) {
    const UbForm *from = &ub_reference_facts(nest, load)->address,
                 *to = &ub_reference_facts(nest, store)->address;
    if (load->stride_kind != UB_STRIDE_CONSTANT || !ub_forms_differ_by_constant(from, to) ||
        !ub_loop_is_innermost(nest->loop))
        return false;
    int64_t lead = ub_wrapping_difference(from->constant, to->constant);
    if (load < store)
        lead = ub_wrapping_difference(lead, -load->stride);
    return load->stride > 0 ? lead >= ub_reference_instruction(nest, store)->access_width
                            : lead <= -ub_reference_instruction(nest, load)->access_width;
}

/* One that the twin makes elsewhere, to a place that a pointer may lead to. */
static bool is_hidden_store(const UbNest *nest, const UbReference *store) {
    const UbScalar *stored = scalar_of(nest, store);
    return ub_stores(nest, store) &&
           (!stored || (stored->is_exposed && ub_is_private(nest, stored)));
}

static bool may_alias(const UbNest *nest, const UbReference *load, const UbReference *store) {
    const UbScalar *loaded = scalar_of(nest, load), *stored = scalar_of(nest, store);
    if (loaded && stored) {
        bool are_fixed = (loaded->is_in_frame || loaded->is_static) &&
                         (stored->is_in_frame || stored->is_static);
        return loaded != stored && !are_fixed &&
               !ub_forms_differ_by_constant(&ub_reference_facts(nest, load)->address,
                                            &ub_reference_facts(nest, store)->address);
    }
    if (loaded || stored)
        return loaded ? !(is_lone_variable(nest, load) && is_stream(store))
                      : !(is_lone_variable(nest, store) && is_stream(load));
    return !keeps_ahead(nest, load, store);
}

/* For each node, whether its value reaches floating-point arithmetic that steers. */
static bool *find_float_sources(const UbNest *nest) {
    UbIndices sources = {0};
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbInstruction *instruction = ub_node_instruction(nest, &nest->graph->nodes[n]);
        if (instruction && ub_has_trait(instruction, UB_TRAIT_FLOAT) &&
            nest->graph->nodes[n].steers)
            ub_append_index(&sources, n);
    }
    ub_add_sources(nest, &sources, UB_EDGE_DATA | UB_EDGE_SCALAR);
    bool *feeds = g_new0(bool, nest->graph->node_count);
    for (int i = 0; i < sources.count; i++)
        feeds[sources.items[i]] = true;
    g_free(sources.items);
    return feeds;
}

static Doubt doubt_from_bulk_calls(const UbNest *nest, const UbReference *load) {
    const UbScalar *scalar = scalar_of(nest, load);
    if (!(nest->traits & UB_TRAIT_BULK_CALL))
        return CERTAIN;
    return !scalar || ub_may_be_copied_over(nest, load) ? DOUBTFUL
           : scalar->is_in_callee                       ? CERTAIN
                                                        : STALE;
}

/* Nothing points into a callee's frame before the nest starts, nor does that hold a value then. */
static Doubt doubt_from_store(const UbNest *nest, const UbScalar *loaded,
                              const UbReference *store) {
    if (!loaded)
        return DOUBTFUL;
    const UbFacts *facts = ub_reference_facts(nest, store);
    bool is_local =
        loaded->is_in_frame && (facts->place.base != UB_NONE || facts->address.too_long ||
                                ub_may_point_into_frame(nest->function->values, &facts->address));
    if (loaded->is_in_callee)
        return is_local ? DOUBTFUL : CERTAIN;
    return is_local ? UNSET : STALE;
}

static Doubt doubt_of_load(UbNest *nest, const UbReference *load, const UbIndices *hidden_stores,
                           bool feeds_float) {
    if (load->role == UB_ROLE_ARRAY || !ub_loads(nest, load) || reads_constant_data(nest, load))
        return CERTAIN;
    const UbScalar *scalar = scalar_of(nest, load);
    if (scalar && !scalar->is_exposed)
        return CERTAIN;
    bool is_integer_variable = scalar && !feeds_float;
    Doubt doubt = doubt_from_bulk_calls(nest, load);
    for (int i = 0; i < hidden_stores->count && doubt != DOUBTFUL; i++) {
        const UbReference *store = &nest->references[hidden_stores->items[i]];
        if (!may_alias(nest, load, store))
            continue;
        if (is_integer_variable && store->role == UB_ROLE_ARRAY &&
            ub_types_differ(ub_reference_instruction(nest, load),
                            ub_reference_instruction(nest, store)))
            nest->assumes_types = true;
        else
            doubt = MAX(doubt, doubt_from_store(nest, scalar, store));
    }
    return doubt;
}

/* By node. The caller frees it. */
static uint8_t *doubts_of_loads(UbNest *nest) {
    UbIndices hidden_stores = {0};
    for (int r = 0; r < nest->reference_count; r++)
        if (is_hidden_store(nest, &nest->references[r]))
            ub_append_index(&hidden_stores, r);
    g_autofree bool *feeds_float = find_float_sources(nest);
    uint8_t *doubts = g_new0(uint8_t, nest->graph->node_count);
    for (int r = 0; r < nest->reference_count; r++) {
        int n = ub_node_of_instruction(nest, nest->references[r].instruction);
        if (nest->graph->nodes[n].steers)
            doubts[n] = doubt_of_load(nest, &nest->references[r], &hidden_stores, feeds_float[n]);
    }
    g_free(hidden_stores.items);
    return doubts;
}

static bool is_exit(const UbNest *nest, int b, const UbLoop *loop) {
    const UbIndices *successors = &nest->function->blocks[b].successors;
    bool exits = ub_leaves_function(nest->function, b);
    for (int s = 0; s < successors->count; s++)
        exits |= !ub_loop_holds_block(nest->function, loop, successors->items[s]);
    return exits && !ub_has_index(&nest->dropped_guards, b);
}

bool ub_is_steady(const UbNest *nest, int b) {
    const UbFunction *function = nest->function;
    for (const UbLoop *loop = function->blocks[b].loop; ub_loop_contains(nest->loop, loop);
         loop = loop->parent) {
        for (int l = 0; l < loop->latches.count; l++)
            if (!ub_dominates(function, b, loop->latches.items[l]))
                return false;
        b = loop->header;
    }
    return true;
}

static int last_node(const UbNest *nest, int block) {
    return ub_node_of_instruction(nest, nest->function->blocks[block].last);
}

static int doubtful_fork(const UbNest *nest, const uint8_t *doubts) {
    for (int i = 0; i < nest->loop->blocks.count; i++) {
        int b = nest->loop->blocks.items[i];
        const UbBlock *block = &nest->function->blocks[b];
        bool forks =
            block->successors.count > 1 && (block->table || !is_exit(nest, b, block->loop));
        if (forks && doubts[last_node(nest, b)] && !ub_has_index(&nest->dropped_guards, b))
            return block->last;
    }
    return UB_NONE;
}

/* Once the path is in doubt, so is whatever differs between paths. */
static void doubt_what_paths_decide(const UbNest *nest, uint8_t *doubts) {
    const UbValues *values = nest->function->values;
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbNode *node = &nest->graph->nodes[n];
        const UbLoop *loop = nest->function->blocks[node->block].loop;
        const UbReference *reference = ub_node_reference(nest, node);
        if (node->phi != UB_NONE) {
            bool paths_agree =
                !ub_phi_form(values, node->phi, loop->header == node->block).too_long;
            if (!paths_agree)
                doubts[n] = DOUBTFUL;
        } else if (reference && reference->scalar != UB_NONE && ub_stores(nest, reference) &&
                   !ub_is_steady(nest, node->block)) {
            doubts[n] = DOUBTFUL;
        }
    }
    ub_spread_levels(nest, doubts, FLOW);
}

static bool has_step(const UbNest *nest, int value, const UbLoop *loop) {
    UbValues *values = nest->function->values;
    UbForm form = ub_value(values, value)->form;
    UbForm step = ub_form_step(values, &form, loop);
    return !step.too_long && (step.count > 0 || step.constant != 0);
}

/* An iterator's comparison reaches its branch as a truth value, through a few more instructions. */
static bool tests_induction_variable(const UbNest *nest, int value, const UbLoop *loop, int steps) {
    const UbValues *values = nest->function->values;
    int test = ub_value(values, value)->kind == UB_VALUE_RESULT
                   ? ub_value(values, value)->instruction
                   : UB_NONE;
    int source = UB_NONE, sources = 0;
    for (int i = 0; test != UB_NONE && i < values->facts[test].use_count; i++) {
        const UbUse *use = ub_use(values, test, i);
        const UbInstruction *instruction = &nest->function->instructions[test];
        if (use->location < UB_REGISTER_COUNT &&
            !(instruction->reads & ub_register_bit((UbRegister)use->location)))
            continue;
        if (has_step(nest, use->value, loop))
            return true;
        source = use->value;
        sources += use->location >= UB_REGISTER_COUNT ||
                   !(ub_register_bit((UbRegister)use->location) & ub_target->flags) || sources == 0;
    }
    return sources == 1 && steps > 0 && tests_induction_variable(nest, source, loop, steps - 1);
}

static bool is_counted(const UbNest *nest, int b) {
    enum { MOST_STEPS = 8 };
    const UbValues *values = nest->function->values;
    const UbBlock *block = &nest->function->blocks[b];
    return values->facts[block->last].use_count > 0 &&
           tests_induction_variable(nest, ub_use(values, block->last, 0)->value, block->loop,
                                    MOST_STEPS);
}

static bool test_varies(const UbNest *nest, int b, const UbLoop *loop) {
    const UbValues *values = nest->function->values;
    int branch = nest->function->blocks[b].last;
    for (int i = 0; i < values->facts[branch].use_count; i++)
        if (ub_form_varies(values, &ub_value(values, ub_use(values, branch, i)->value)->form, loop))
            return true;
    return false;
}

static bool polls_memory(const UbNest *nest, int b, const UbLoop *loop) {
    if (test_varies(nest, b, loop))
        return false;
    UbIndices sources = {0};
    ub_append_index(&sources, last_node(nest, b));
    ub_add_sources(nest, &sources, FLOW);
    bool polls = false;
    for (int i = 0; i < sources.count; i++) {
        const UbNode *node = &nest->graph->nodes[sources.items[i]];
        const UbReference *load = ub_node_reference(nest, node);
        polls |= load && ub_loop_holds_block(nest->function, loop, node->block) &&
                 !reads_constant_data(nest, load) &&
                 (load->scalar == UB_NONE || scalar_of(nest, load)->is_exposed);
    }
    g_free(sources.items);
    return polls;
}

/* A loop that waits for memory to change would wait in the twin's place, or for ever. */
static bool check_ends_by_itself(UbNest *nest, const UbLoop *loop, GError **error) {
    bool ends = false;
    for (int i = 0; i < loop->blocks.count; i++) {
        int b = loop->blocks.items[i];
        if (!is_exit(nest, b, loop))
            continue;
        nest->waits = !ub_is_guard(nest, b) && polls_memory(nest, b, loop);
        if (nest->waits)
            return ub_refuse_at(nest, nest->function->blocks[b].last,
                                "waits for a variable in memory to change", error);
        ends |= test_varies(nest, b, loop);
    }
    return ends || nest->mode == UB_MODE_APART ||
           ub_fail(error, UB_ERROR_REFUSED, "does not end by itself");
}

static bool refuse_doubt(GError **error) {
    return ub_fail(
        error, UB_ERROR_REFUSED,
        "a load that steers it may read what it stores, so a twin might fault or never end");
}

static bool check_exits(UbNest *nest, const uint8_t *doubts, bool path_in_doubt, GError **error) {
    for (int i = 0; i < nest->loop->blocks.count; i++) {
        int b = nest->loop->blocks.items[i];
        if (!is_exit(nest, b, nest->function->blocks[b].loop))
            continue;
        Doubt doubt = doubts[last_node(nest, b)];
        bool ends_anyway =
            doubt == CERTAIN || (doubt < DOUBTFUL && (is_counted(nest, b) || ub_is_guard(nest, b)));
        if (!ends_anyway || (path_in_doubt && !ub_is_steady(nest, b)))
            return refuse_doubt(error);
        nest->assumes_fixed_bounds |= doubt != CERTAIN;
    }
    return true;
}

static Doubt doubt_of_inputs(const UbNest *nest, const UbNode *node, const uint8_t *doubts,
                             unsigned kinds) {
    Doubt doubt = CERTAIN;
    for (int e = 0; e < node->edge_count; e++)
        if (ub_edge(nest->graph, node, e)->kind & kinds)
            doubt = MAX(doubt, (Doubt)doubts[ub_edge(nest->graph, node, e)->from]);
    return doubt;
}

static bool may_fault(const UbNest *nest, int n, const uint8_t *doubts, bool path_in_doubt) {
    const UbNode *node = &nest->graph->nodes[n];
    const UbInstruction *instruction = ub_node_instruction(nest, node);
    if (!instruction)
        return false;
    const UbReference *reference = ub_node_reference(nest, node);
    const UbScalar *scalar = reference ? scalar_of(nest, reference) : NULL;
    bool divides = ub_has_trait(instruction, UB_TRAIT_DIVIDES | UB_TRAIT_BULK_CALL);
    bool is_pinned = reference && reference->role == UB_ROLE_PINNED;
    bool goes_through_pointer =
        scalar && !scalar->is_in_frame && !scalar->is_global && !ub_is_private(nest, scalar);
    if (!divides && !is_pinned && !goes_through_pointer)
        return false;
    if (path_in_doubt && !ub_is_steady(nest, node->block))
        return true;
    unsigned kinds =
        UB_EDGE_ADDRESS | (ub_has_trait(instruction, UB_TRAIT_MASKED) ? UB_EDGE_DATA : 0);
    Doubt doubt = divides ? doubts[n] : doubt_of_inputs(nest, node, doubts, kinds);
    return is_pinned ? doubt != CERTAIN || nest->assumes_fixed_bounds : doubt >= UNSET;
}

bool ub_check_safety(UbNest *nest, GError **error) {
    for (int number = nest->loop->number; number <= nest->loop->last_descendant; number++)
        if (!check_ends_by_itself(nest, &nest->function->loops[number - 1], error))
            return false;
    if (nest->mode == UB_MODE_APART)
        return true;
    g_autofree uint8_t *doubts = doubts_of_loads(nest);
    ub_spread_levels(nest, doubts, FLOW);
    bool path_in_doubt = doubtful_fork(nest, doubts) != UB_NONE;
    if (path_in_doubt)
        doubt_what_paths_decide(nest, doubts);
    if (!check_exits(nest, doubts, path_in_doubt, error))
        return false;
    for (int n = 0; n < nest->graph->node_count; n++) {
        /* Later code has to get the values that the original would leave. */
        bool misleads_later_code = nest->graph->nodes[n].is_needed_later && doubts[n] == DOUBTFUL;
        if (may_fault(nest, n, doubts, path_in_doubt) || misleads_later_code)
            return refuse_doubt(error);
    }
    return true;
}
