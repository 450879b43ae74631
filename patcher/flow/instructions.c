/* Decodes a routine from end to end, with the cold parts that belong to it. */
#include "patcher/flow/flow.h"

void ub_decode_range(UbImage *image, UbRange range, GArray *instructions) {
    const UbSection *section = ub_image_section_at(image, range.start);
    uint64_t end = section ? MIN(range.end, section->range.end) : 0;
    const uint8_t *bytes = ub_image_bytes(image, range.start, end - range.start);
    if (!bytes)
        return;
    enum { BATCH = 16 };
    guint count = instructions->len;
    for (uint64_t address = range.start; address < end;) {
        if (count + 2 > instructions->len)
            g_array_set_size(instructions, count + BATCH);
        UbInstruction *at = &g_array_index(instructions, UbInstruction, count++);
        ub_target_decode(bytes + (address - range.start), end - address, address, at);
        address += at->size;
        if (ub_has_trait(at, UB_TRAIT_WRITES_BACK))
            g_array_index(instructions, UbInstruction, count++) = ub_target->write_back_of(at);
    }
    g_array_set_size(instructions, count);
}

/* A stripped file does not say whose cold part a fragment is; the jumps into it do. */
static void decode_fragments(const UbFunction *function, GArray *instructions) {
    g_autoptr(GPtrArray) decoded = g_ptr_array_new();
    g_ptr_array_add(decoded, (gpointer)function->routine);
    UbRange body = function->routine->body;
    for (guint i = 0, own_count = instructions->len; i < own_count; i++) {
        const UbInstruction *at = &g_array_index(instructions, UbInstruction, i);
        bool jumps = at->flow == UB_FLOW_BRANCH || at->flow == UB_FLOW_JUMP;
        if (!jumps || (at->target >= body.start && at->target < body.end))
            continue;
        const UbRoutine *other = ub_image_routine_at(function->image, at->target);
        if (other && other->is_fragment && !g_ptr_array_find(decoded, other, NULL)) {
            g_ptr_array_add(decoded, (gpointer)other);
            ub_decode_range(function->image, other->body, instructions);
        }
    }
}

void ub_decode_routine(UbFunction *function) {
    enum { USUAL_SIZE = 4, MOST_RESERVED = 1 << 16 };
    uint64_t expected = (function->routine->body.end - function->routine->body.start) / USUAL_SIZE;
    GArray *instructions =
        g_array_sized_new(false, false, sizeof(UbInstruction), (guint)MIN(expected, MOST_RESERVED));
    ub_decode_range(function->image, function->routine->body, instructions);
    ub_decode_range(function->image, function->routine->cold, instructions);
    if (!function->routine->is_fragment)
        decode_fragments(function, instructions);
    function->instruction_count = (int)instructions->len;
    function->instructions = (UbInstruction *)g_array_free(instructions, false);

    for (int i = 0; i < function->instruction_count; i++) {
        UbInstruction *at = &function->instructions[i];
        if (i == 0 || at->address != ub_instruction_end(at - 1))
            ub_append_index(&function->part_starts, i);
        if (at->flow == UB_FLOW_CALL)
            ub_describe_call(function->image, at);
        function->writes |= at->writes;
        function->vector_width = MAX(function->vector_width, at->vector_width);
    }
}

int ub_function_instruction_at(const UbFunction *function, uint64_t address) {
    const UbIndices *starts = &function->part_starts;
    for (int part = 0; part < starts->count; part++) {
        int low = starts->items[part];
        int high = part + 1 < starts->count ? starts->items[part + 1] : function->instruction_count;
        while (low < high) {
            int middle = low + (high - low) / 2;
            const UbInstruction *at = &function->instructions[middle];
            if (address < at->address)
                high = middle;
            else if (address >= ub_instruction_end(at))
                low = middle + 1;
            else
                return middle;
        }
    }
    return UB_NONE;
}
