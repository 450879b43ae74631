/* Finds the array store that feeds each array load, where their addresses show it.
 *
 * A twin keeps such a dependence by letting the two share a slot. For a distance of several
 * iterations the body is repeated, and the copies write a ring of slots in turn. */
#include "patcher/nest/passes.h"

/* Further apart, a chain through memory costs each iteration too little to matter. */
enum { MAX_DISTANCE = 16 };

/* The copies must still fit the processor's cache of decoded instructions. */
enum { MAX_COPIED_INSTRUCTIONS = 1200 };

static bool is_zero(UbForm form) {
    return ub_form_is_constant(&form) && form.constant == 0;
}

/* Two pointers that step together stay as far apart as they started. */
static UbForm address_difference(const UbNest *nest, const UbReference *load,
                                 const UbReference *store) {
    UbValues *values = nest->function->values;
    UbForm difference = ub_reference_facts(nest, load)->address;
    ub_form_add(&difference, &ub_reference_facts(nest, store)->address, -1);
    for (const UbLoop *loop = ub_loop_of(nest->function, load->instruction);
         loop && difference.count > 0; loop = loop->parent) {
        if (!is_zero(ub_form_step(values, &difference, loop)))
            break;
        difference = ub_form_start(values, &difference, loop);
    }
    return difference;
}

/* Whether one iteration can run both blocks, in this order. */
static bool leads_to(const UbNest *nest, int from, int to) {
    const UbBlock *blocks = nest->function->blocks;
    UbIndices reached = {0};
    ub_append_index(&reached, from);
    bool found = false;
    for (int i = 0; i < reached.count && !found; i++) {
        const UbBlock *block = &blocks[reached.items[i]];
        found = ub_dominates(nest->function, reached.items[i], to);
        for (int s = 0; s < block->successors.count; s++) {
            int next = block->successors.items[s];
            if (blocks[next].order > block->order && blocks[next].order <= blocks[to].order &&
                !ub_has_index(&reached, next))
                ub_append_index(&reached, next);
        }
    }
    g_free(reached.items);
    return found;
}

static int copies_needed(const UbNest *nest, const UbReference *load, int feeder, int distance) {
    bool store_comes_first = &nest->references[feeder] < load;
    return distance + store_comes_first;
}

/* `gap` is the load's address less the store's. */
static void try_feeder(UbNest *nest, UbReference *load, const UbForm *step, int feeder,
                       UbForm gap) {
    const UbReference *store = &nest->references[feeder];
    int store_width = ub_least_width(ub_reference_instruction(nest, store));
    int load_width = ub_least_width(ub_reference_instruction(nest, load));
    int farthest = load->feeder == UB_NONE ? MAX_DISTANCE : load->distance;
    /* A symbolic step leads away from a constant gap. */
    farthest = gap.count == 0 && step->count > 0 ? 0 : farthest;
    for (int distance = 0; distance <= farthest && !gap.too_long;
         distance++, ub_form_add(&gap, step, 1)) {
        int copies = copies_needed(nest, load, feeder, distance);
        if (copies == 0 || gap.count > 0 ||
            !ub_accesses_overlap(gap.constant, store_width, load_width))
            continue;
        const int *block_of = nest->function->block_of;
        if (distance == 0 &&
            !leads_to(nest, block_of[store->instruction], block_of[load->instruction]))
            continue;
        if (copies > 1 && copies * nest->loop->instruction_count > MAX_COPIED_INSTRUCTIONS) {
            nest->cuts_dependence = true;
            return;
        }
        load->feeder = feeder;
        load->distance = distance;
        load->offset = (int)gap.constant;
        return;
    }
}

static bool is_plain_array(const UbNest *nest, const UbReference *reference, unsigned trait) {
    const UbInstruction *instruction = ub_reference_instruction(nest, reference);
    return reference->role == UB_ROLE_ARRAY && ub_has_trait(instruction, trait) &&
           !ub_has_trait(instruction, UB_TRAIT_GATHERS);
}

static const UbForm *address_of(const UbNest *nest, int reference) {
    return &ub_reference_facts(nest, &nest->references[reference])->address;
}

static const UbLoop *loop_of(const UbNest *nest, int reference) {
    return ub_loop_of(nest->function, nest->references[reference].instruction);
}

/* For each reference, the first of its loop whose address differs from its own by a constant. */
static int *list_leaders(const UbNest *nest) {
    int *leaders = g_new0(int, nest->reference_count + 1);
    for (int r = 0; r < nest->reference_count; r++) {
        int first = 0;
        while (first < r &&
               (leaders[first] != first || loop_of(nest, first) != loop_of(nest, r) ||
                !ub_forms_differ_by_constant(address_of(nest, first), address_of(nest, r))))
            first++;
        leaders[r] = first;
    }
    return leaders;
}

static int64_t offset_from_leader(const UbNest *nest, const int *leaders, int reference) {
    return (int64_t)((uint64_t)address_of(nest, reference)->constant -
                     (uint64_t)address_of(nest, leaders[reference])->constant);
}

/* For all loads with that leader. An unrolled body has hundreds of references, but few leaders. */
static void find_feeders(UbNest *nest, const int *leaders, int leader) {
    const UbLoop *loop = loop_of(nest, leader);
    UbForm step = ub_form_step(nest->function->values, address_of(nest, leader), loop);
    g_autofree UbForm *gaps = g_new0(UbForm, nest->reference_count);
    g_autofree bool *has_gap = g_new0(bool, nest->reference_count);
    for (int s = 0; s < nest->reference_count; s++) {
        if (!is_plain_array(nest, &nest->references[s], UB_TRAIT_STORES) ||
            loop_of(nest, s) != loop)
            continue;
        int other = leaders[s];
        if (!has_gap[other])
            gaps[other] =
                address_difference(nest, &nest->references[leader], &nest->references[other]);
        has_gap[other] = true;
        if (gaps[other].count > 0 && gaps[other].count != step.count)
            continue;
        for (int l = leader; l < nest->reference_count; l++) {
            if (leaders[l] != leader || !is_plain_array(nest, &nest->references[l], UB_TRAIT_LOADS))
                continue;
            UbForm gap = gaps[other];
            ub_form_add(&gap, &(UbForm){offset_from_leader(nest, leaders, l)}, 1);
            ub_form_add(&gap, &(UbForm){offset_from_leader(nest, leaders, s)}, -1);
            try_feeder(nest, &nest->references[l], &step, s, gap);
        }
    }
}

void ub_find_dependences(UbNest *nest) {
    g_autofree int *leaders = list_leaders(nest);
    g_autofree bool *is_done = g_new0(bool, nest->reference_count + 1);
    nest->copies = 1;
    for (int l = 0; l < nest->reference_count; l++) {
        const UbReference *load = &nest->references[l];
        if (!is_plain_array(nest, load, UB_TRAIT_LOADS))
            continue;
        if (!is_done[leaders[l]])
            find_feeders(nest, leaders, leaders[l]);
        is_done[leaders[l]] = true;
        if (load->feeder != UB_NONE)
            nest->copies =
                MAX(nest->copies, copies_needed(nest, load, load->feeder, load->distance));
    }
}
