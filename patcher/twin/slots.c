/* Lays out the twin's frame. It starts in the new red zone, so that the most used places are
 * reached by the shortest instructions. */
#include "patcher/twin/builder.h"

/* Within one page no load can be mistaken for an earlier store. Beyond it, slots are shared. */
enum { PAGE = 4096 };

typedef struct {
    UbBuilder *builder;
    int owed_splits[2]; /* in 1/64 of an access, for loads and for stores */
    int shared[2];      /* likewise */
    bool has_shared;
} Planner;

int ub_allocate_cell(UbBuilder *builder, int size, int alignment) {
    alignment = MIN(alignment, ub_target->line_size);
    int place = (builder->frame.size + alignment - 1) & -alignment;
    bool covers_pushed_word = place < 0 && place + size > -UB_WORD;
    if (builder->frame.keeps_flags && covers_pushed_word)
        place = 0;
    builder->frame.size = place + size;
    return place;
}

static int natural_size(int width) {
    return MAX(UB_WORD, 1 << g_bit_storage((gulong)width - 1));
}

/* A misaligned stream crosses a line in a share of its accesses; so do that share of the slots. */
static int misaligned_slot(Planner *planner, const UbReference *reference, int size, bool stores) {
    int line = ub_target->line_size, *owed = &planner->owed_splits[stores];
    *owed += reference->splits;
    bool splits = 2 * *owed >= line;
    *owed -= splits ? line : 0;
    int skew = splits ? line - MIN(size / 2, UB_WORD) : size < line ? MIN(size / 2, UB_WORD) : 0;
    return ub_allocate_cell(planner->builder, skew + size, splits ? line : MIN(2 * size, line)) +
           skew;
}

static int widest_slot(const UbNest *nest) {
    int widest = ub_target->line_size;
    for (int r = 0; r < nest->reference_count; r++)
        widest = MAX(widest, ub_reference_instruction(nest, &nest->references[r])->access_width);
    return widest;
}

static int new_slot(Planner *planner, const UbReference *reference, bool stores) {
    UbBuilder *builder = planner->builder;
    int line = ub_target->line_size;
    int size = natural_size(ub_reference_instruction(builder->nest, reference)->access_width);
    if (builder->frame.size > PAGE - 8 * line && !reference->is_sampled) {
        for (int i = 0; i < 2 && !planner->has_shared; i++)
            planner->shared[i] = ub_allocate_cell(builder, widest_slot(builder->nest), line);
        planner->has_shared = true;
        return planner->shared[stores];
    }
    if (reference->splits && size <= line &&
        !ub_has_trait(ub_reference_instruction(builder->nest, reference), UB_TRAIT_NEEDS_ALIGNMENT))
        return misaligned_slot(planner, reference, size, stores);
    return ub_allocate_cell(builder, size, size);
}

/* A load may overlap the store that feeds it only in part, so it needs room on both sides. */
static int ring_margin(const UbNest *nest, int store, bool *feeds) {
    int margin = 0;
    int width = ub_reference_instruction(nest, &nest->references[store])->access_width;
    for (int r = 0; r < nest->reference_count; r++) {
        const UbReference *load = &nest->references[r];
        if (load->feeder != store || load->role != UB_ROLE_ARRAY)
            continue;
        *feeds = true;
        int load_width = ub_reference_instruction(nest, load)->access_width;
        if (load->offset != 0 || load_width != width)
            margin = MAX(margin, natural_size(MAX(load_width, width)));
    }
    return margin;
}

static void assign_array(Planner *planner, int r) {
    UbBuilder *builder = planner->builder;
    const UbNest *nest = builder->nest;
    const UbReference *reference = &nest->references[r];
    UbSlots *slots = &builder->slots[r];
    if (reference->feeder == UB_NONE && (ub_loads(nest, reference) || !ub_stores(nest, reference)))
        slots->load = new_slot(planner, reference, false);
    if (!ub_stores(nest, reference))
        return;
    bool feeds = false;
    int margin = ring_margin(nest, r, &feeds);
    if (!feeds) {
        slots->store = new_slot(planner, reference, true);
        return;
    }
    int size = natural_size(ub_reference_instruction(nest, reference)->access_width);
    slots->ring_step = margin ? 3 * margin : size;
    slots->store =
        ub_allocate_cell(builder, slots->ring_step * nest->copies, MAX(size, margin)) + margin;
}

static void assign_scalar(UbBuilder *builder, int s) {
    const UbNest *nest = builder->nest;
    int alignment = MIN(natural_size(nest->scalars[s].size), ub_target->line_size);
    int skew = 0, strictest = 0;
    for (int r = 0; nest->scalars[s].size > UB_WORD && r < nest->reference_count; r++) {
        const UbInstruction *instruction = ub_reference_instruction(nest, &nest->references[r]);
        if (nest->references[r].scalar == s && instruction->access_width > strictest &&
            ub_has_trait(instruction, UB_TRAIT_NEEDS_ALIGNMENT)) {
            strictest = instruction->access_width;
            skew = -ub_offset_in_scalar(nest, &nest->references[r]) & (strictest - 1);
        }
    }
    int size = (nest->scalars[s].size + UB_WORD - 1) & -UB_WORD;
    builder->cells[s] = ub_allocate_cell(builder, skew + size, alignment) + skew;
}

void ub_assign_slots(UbBuilder *builder) {
    const UbNest *nest = builder->nest;
    Planner planner = {.builder = builder};
    g_autofree bool *has_cell = g_new0(bool, nest->scalar_count + 1);
    builder->frame.size = nest->traits & UB_ANY_CALL ? 0 : -ub_target->red_zone;
    for (int inner = 1; inner >= 0; inner--)
        for (int r = 0; r < nest->reference_count; r++) {
            const UbReference *reference = &nest->references[r];
            int s = reference->scalar;
            if (ub_loop_is_innermost(ub_loop_of(nest->function, reference->instruction)) != inner)
                continue;
            if (reference->role == UB_ROLE_ARRAY) {
                assign_array(&planner, r);
            } else if (s != UB_NONE && !has_cell[s] && ub_is_private(nest, &nest->scalars[s])) {
                assign_scalar(builder, s);
                has_cell[s] = true;
            }
        }
    if (builder->has_unchained_cells) {
        int size = MAX(nest->vector_width, 2 * UB_WORD);
        builder->unchained_load = ub_allocate_cell(builder, size, size);
        builder->unchained_store = ub_allocate_cell(builder, size, size);
    }
    builder->frame.link = ub_allocate_cell(builder, UB_WORD, UB_WORD);
    builder->frame.flags = ub_allocate_cell(builder, UB_WORD, UB_WORD);
    for (int i = 0; i < UB_SPILL_CELLS; i++)
        builder->spill_cells[i] = ub_allocate_cell(builder, UB_WORD, UB_WORD);
    if (!(nest->traits & UB_TRAIT_BULK_CALL))
        return;
    builder->bulk.left = ub_allocate_cell(builder, UB_WORD, UB_WORD);
    /* A whole page apart, each load would be mistaken for a recent store. */
    builder->bulk.source =
        ub_allocate_cell(builder, UB_BULK_PIECE + PAGE / 2, ub_target->line_size);
    builder->bulk.destination = ub_allocate_cell(builder, UB_BULK_PIECE, ub_target->line_size);
}

int ub_store_slot(const UbBuilder *builder, const UbReference *reference, int copy) {
    const UbSlots *slots = &builder->slots[reference - builder->nest->references];
    return slots->store + copy * slots->ring_step;
}

int ub_load_slot(const UbBuilder *builder, const UbReference *reference, int copy) {
    const UbNest *nest = builder->nest;
    if (reference->feeder == UB_NONE)
        return builder->slots[reference - nest->references].load;
    int written_by = (copy + nest->copies - reference->distance) % nest->copies;
    return ub_store_slot(builder, &nest->references[reference->feeder], written_by) +
           reference->offset;
}
