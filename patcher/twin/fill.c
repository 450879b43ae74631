/* Gives slots, and the registers that stand for them, values that neither trap nor drift. */
#include "patcher/twin/builder.h"

typedef struct {
    UbBuilder *builder;
    UbScratch scratch;
    bool has_scratch;
    uint64_t in_scratch, in_vector; /* 0 for nothing yet */
    int count;
} Filler;

uint64_t ub_slot_word(int access_width, int word, int variation) {
    enum { EXTENDED_WIDTH = 10, EXTENDED_EXPONENT_OF_ONE = 0x3fff };
    uint64_t low_digits = (uint64_t)(variation % 64) * 0x0000100300001003;
    if (access_width == EXTENDED_WIDTH)
        return word ? EXTENDED_EXPONENT_OF_ONE : 0x80000800000000a7 + low_digits;
    return 0x3ff000013f8000a7 + low_digits;
}

static UbRegister scratch_with(Filler *filler, uint64_t word) {
    UbBuilder *builder = filler->builder;
    if (!filler->has_scratch)
        filler->scratch = ub_take_scratch(builder, ~builder->live_in, 0);
    filler->has_scratch = true;
    if (filler->in_scratch != word)
        ub_target->emit_constant(builder->code, filler->scratch.reg, filler->in_scratch = word);
    return filler->scratch.reg;
}

static void store_word(Filler *filler, int place, uint64_t word) {
    UbRegister reg = scratch_with(filler, word);
    ub_target->emit_store(filler->builder->code, ub_place_in_frame(place), reg, UB_WORD);
}

static void broadcast(Filler *filler, UbRegister vector, uint64_t word) {
    UbBuilder *builder = filler->builder;
    int cell = builder->spill_cells[UB_SPILL_CELLS - 1];
    store_word(filler, cell, word);
    ub_target->emit_broadcast(builder->code, vector, MAX(builder->nest->vector_width, 16),
                              ub_place_in_frame(cell));
}

/* One store fills a vector slot, because a load cannot take its value from several. */
static void fill(Filler *filler, int place, int width) {
    UbBuilder *builder = filler->builder;
    /* Equal values would make the difference of two elements a zero divisor. */
    int variation = builder->nest->traits & UB_TRAIT_FLOAT_DIVIDES ? filler->count++ : 0;
    bool is_vector = (width & ub_target->vector_widths) && (width & (width - 1)) == 0 &&
                     width <= builder->nest->vector_width && builder->fill_vector != UB_NO_REGISTER;
    uint64_t first = ub_slot_word(width, 0, variation);
    if (is_vector && filler->in_vector != first)
        broadcast(filler, builder->fill_vector, filler->in_vector = first);
    if (is_vector)
        ub_target->emit_store(builder->code, ub_place_in_frame(place), builder->fill_vector, width);
    for (int word = 0; !is_vector && word * UB_WORD < width; word++)
        store_word(filler, place + word * UB_WORD, ub_slot_word(width, word, variation));
}

static void fill_array(Filler *filler, const UbReference *reference) {
    const UbBuilder *builder = filler->builder;
    const UbNest *nest = builder->nest;
    int width = ub_reference_instruction(nest, reference)->access_width;
    for (int copy = 0; copy < (reference->feeder == UB_NONE ? 1 : nest->copies); copy++)
        fill(filler, ub_load_slot(builder, reference, copy), width);
}

static void fill_sources(Filler *filler) {
    UbBuilder *builder = filler->builder;
    uint64_t word = ub_slot_word(UB_WORD, 0, 0);
    if (builder->helpers[UB_HELPER_VECTOR_SOURCE] != UB_NO_REGISTER)
        broadcast(filler, builder->helpers[UB_HELPER_VECTOR_SOURCE], word);
    if (filler->has_scratch)
        ub_return_scratch(builder, filler->scratch);
    if (builder->helpers[UB_HELPER_GENERAL_SOURCE] != UB_NO_REGISTER)
        ub_target->emit_constant(builder->code, builder->helpers[UB_HELPER_GENERAL_SOURCE], word);
    if (builder->helpers[UB_HELPER_ZEROS] != UB_NO_REGISTER)
        ub_target->emit_zero_vector(builder->code, builder->helpers[UB_HELPER_ZEROS]);
}

void ub_emit_fills(UbBuilder *builder) {
    const UbNest *nest = builder->nest;
    Filler filler = {.builder = builder};
    for (int r = 0; r < nest->reference_count; r++)
        if (ub_is_array_load(nest, &nest->references[r]) && !builder->slots[r].is_in_register)
            fill_array(&filler, &nest->references[r]);
    for (int s = 0; s < nest->scalar_count; s++) {
        const UbScalar *scalar = &nest->scalars[s];
        if (ub_is_private(nest, scalar) && !scalar->is_in_frame && !scalar->is_global)
            fill(&filler, builder->cells[s], scalar->size);
    }
    if (builder->has_unchained_cells)
        fill(&filler, builder->unchained_load, MAX(nest->vector_width, 2 * UB_WORD));
    fill_sources(&filler);
}
