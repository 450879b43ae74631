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

/* Whether that many steps cancel all of the gap but its constant. */
static bool leaves_constant(const UbForm *gap, const UbForm *step, int steps) {
    if (steps == 0 || step->too_long || step->count != gap->count)
        return steps == 0 && gap->count == 0;
    for (int i = 0; i < gap->count; i++)
        if (gap->atoms[i] != step->atoms[i] ||
            gap->factors[i] != ub_wrapping_product(step->factors[i], -steps))
            return false;
    return true;
}

/* `gap` is the load's address less the store's. */
static void try_feeder(UbNest *nest, UbReference *load, const UbForm *step, int feeder,
                       const UbForm *gap) {
    const UbReference *store = &nest->references[feeder];
    int store_width = ub_least_width(ub_reference_instruction(nest, store));
    int load_width = ub_least_width(ub_reference_instruction(nest, load));
    int farthest = load->feeder == UB_NONE ? MAX_DISTANCE : load->distance;
    /* A symbolic step leads away from a constant gap. */
    farthest = gap->count == 0 && step->count > 0 ? 0 : farthest;
    for (int distance = 0; distance <= farthest; distance++) {
        int64_t offset =
            ub_wrapping_difference(gap->constant, ub_wrapping_product(step->constant, -distance));
        int copies = copies_needed(nest, load, feeder, distance);
        if (!ub_accesses_overlap(offset, store_width, load_width) || copies == 0 ||
            !leaves_constant(gap, step, distance))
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
        load->offset = (int)offset;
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

/* The references of a loop whose addresses differ by a constant form a group. An unrolled body has
 * hundreds of references, but few groups. */
typedef struct {
    int leader; /* its group's first reference */
    int next;   /* the next array load of its group, or UB_NONE */
    int last;   /* only for a leader: the last such so far, or itself */
    int gap_of; /* only for a leader: the group of loads for which `gap` was worked out */
    UbForm gap;
} Member;

static Member *form_groups(const UbNest *nest) {
    Member *members = g_new0(Member, nest->reference_count);
    g_autofree int *leaders = g_new(int, nest->reference_count);
    int count = 0;
    for (int r = 0; r < nest->reference_count; r++) {
        int i = 0;
        while (i < count &&
               (loop_of(nest, leaders[i]) != loop_of(nest, r) ||
                !ub_forms_differ_by_constant(address_of(nest, leaders[i]), address_of(nest, r))))
            i++;
        if (i == count)
            leaders[count++] = r;
        members[r].leader = leaders[i];
        members[r].next = members[r].gap_of = UB_NONE;
        members[r].last = r;
        if (leaders[i] != r && is_plain_array(nest, &nest->references[r], UB_TRAIT_LOADS))
            members[leaders[i]].last = members[members[leaders[i]].last].next = r;
    }
    return members;
}

static int64_t offset_from_leader(const UbNest *nest, const Member *members, int reference) {
    return ub_wrapping_difference(address_of(nest, reference)->constant,
                                  address_of(nest, members[reference].leader)->constant);
}

/* For the loads of a group, from `first` on. */
static void find_feeders(UbNest *nest, Member *members, int first) {
    int leader = members[first].leader;
    const UbLoop *loop = loop_of(nest, leader);
    UbForm step = ub_form_step(nest->function->values, address_of(nest, leader), loop);
    for (int s = 0; s < nest->reference_count; s++) {
        if (!is_plain_array(nest, &nest->references[s], UB_TRAIT_STORES) ||
            loop_of(nest, s) != loop)
            continue;
        Member *stores = &members[members[s].leader];
        if (stores->gap_of != leader)
            stores->gap = address_difference(nest, &nest->references[leader],
                                             &nest->references[members[s].leader]);
        stores->gap_of = leader;
        if (stores->gap.too_long || (stores->gap.count > 0 && stores->gap.count != step.count))
            continue;
        UbForm gap = stores->gap;
        int64_t to_store =
            ub_wrapping_difference(offset_from_leader(nest, members, s), gap.constant);
        for (int l = first; l != UB_NONE; l = members[l].next) {
            gap.constant = ub_wrapping_difference(offset_from_leader(nest, members, l), to_store);
            try_feeder(nest, &nest->references[l], &step, s, &gap);
        }
    }
}

void ub_find_dependences(UbNest *nest) {
    g_autofree Member *members = form_groups(nest);
    g_autofree bool *is_done = g_new0(bool, nest->reference_count + 1);
    nest->copies = 1;
    for (int l = 0; l < nest->reference_count; l++) {
        const UbReference *load = &nest->references[l];
        if (!is_plain_array(nest, load, UB_TRAIT_LOADS))
            continue;
        if (!is_done[members[l].leader])
            find_feeders(nest, members, l);
        is_done[members[l].leader] = true;
        if (load->feeder != UB_NONE)
            nest->copies =
                MAX(nest->copies, copies_needed(nest, load, load->feeder, load->distance));
    }
}
