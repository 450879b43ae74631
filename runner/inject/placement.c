#include "runner/inject/placement.h"

#include "ubound/target.h"

enum { ATTEMPTS = 400, NEAREST_BITS = 20, FARTHEST_BITS = 30, LOWEST_ADDRESS = 1 << 16 };

/* Above a program that is linked for a low address lies its heap. */
enum { BEYOND_THE_HEAP = 0x60000000 };

/* Mostly below the hook, nearest first. The same needs always give the same candidates. */
static int32_t candidate_distance(int attempt) {
    int32_t scatter = (int32_t)(((uint32_t)attempt + 1) * 2654435761U >> 1);
    if (attempt >= ATTEMPTS / 2)
        return BEYOND_THE_HEAP + (scatter >> 7);
    int bits = MIN(NEAREST_BITS + attempt / 8, FARTHEST_BITS);
    return -1 - (scatter >> (31 - bits));
}

static bool is_free(const GArray *mappings, UbRange pages) {
    const UbMapping *above = ub_mapping_from(mappings, pages.start);
    if (pages.start < LOWEST_ADDRESS || !above || above->range.start < pages.end ||
        g_str_equal(above->name, "[stack]") || g_str_equal(above->name, "[vsyscall]"))
        return false;
    const UbMapping *below = above == (const UbMapping *)mappings->data ? NULL : above - 1;
    return !below || !g_str_equal(below->name, "[heap]") ||
           pages.start - below->range.end > BEYOND_THE_HEAP / 4;
}

bool ub_place_code(const UbCode *code, const UbPlacementNeeds *needs, const GArray *mappings,
                   UbPlacedCode *placed, GError **error) {
    g_autofree uint8_t *bytes = g_malloc0((size_t)code->size);
    uint64_t from =
        needs->hook + ub_hook_size - (uint64_t)ub_code_label(code, needs->entry)->offset;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t aligned =
            (from + (uint64_t)candidate_distance(attempt)) & -(uint64_t)ub_target.line_size;
        uint64_t address =
            from + (uint64_t)ub_trapping_distance((int32_t)(aligned - from), needs->starts);
        UbRange pages = {address & -(uint64_t)UB_PAGE,
                         (address + (uint64_t)code->size + UB_PAGE - 1) & -(uint64_t)UB_PAGE};
        bool keeps_lines = address % (uint64_t)ub_target.line_size == 0 ||
                           ub_code_op(code, 0)->kind != UB_OP_PADDING;
        if (keeps_lines && is_free(mappings, pages) &&
            ub_code_link(code, address, needs->bias, bytes)) {
            *placed = (UbPlacedCode){address, pages,
                                     g_bytes_new_take(g_steal_pointer(&bytes), (size_t)code->size)};
            return true;
        }
    }
    return ub_fail(error, UB_ERROR_REFUSED, "has no free addresses near its code");
}
