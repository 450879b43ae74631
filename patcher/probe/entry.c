/* Makes room for a jump at the entry of a function that no thread has run yet. */
#include "patcher/probe/copy.h"
#include "ubound/probe.h"
#include "ubound/stopper.h"

enum { LARGEST_FUNCTION = 1 << 14 };

static GArray *decode_routine(UbImage *image, const UbRoutine *routine) {
    GArray *instructions = g_array_new(false, false, sizeof(UbInstruction));
    uint64_t size = routine->body.end - routine->body.start;
    const uint8_t *bytes =
        size <= LARGEST_FUNCTION ? ub_image_bytes(image, routine->body.start, size) : NULL;
    UbInstruction next;
    for (uint64_t at = 0; bytes && at < size; at += next.size) {
        ub_target_decode(bytes + at, size - at, routine->body.start + at, &next);
        g_array_append_val(instructions, next);
    }
    return instructions;
}

static int find_site(const UbInstruction *instructions, int count, bool at_system_call) {
    if (!at_system_call) /* a mark for indirect branches has to stay first */
        return count > 1 && !instructions[0].reads && !instructions[0].writes &&
               instructions[0].flow == UB_FLOW_NEXT && !instructions[0].access_width;
    for (int i = 1; i < count; i++) {
        const UbInstruction *before = &instructions[i - 1];
        if (before->stack_change || before->flow == UB_FLOW_CALL ||
            (before->writes & ub_register_bit(ub_target->stack_pointer)))
            break;
        if (instructions[i].hazard == UB_HAZARD_SYSTEM_CALL)
            return before->operation.kind == UB_OPERATION_COPY &&
                           before->operation.left.kind == UB_OPERAND_CONSTANT
                       ? i - 1
                       : UB_NONE;
    }
    return UB_NONE;
}

UbCode *ub_move_entry(UbImage *image, uint64_t entry, bool at_system_call, UbRange *covered) {
    const UbRoutine *routine = ub_image_routine_at(image, entry);
    if (!routine || routine->body.start != entry)
        return NULL;
    g_autoptr(GArray) list = decode_routine(image, routine);
    const UbInstruction *instructions = (const UbInstruction *)list->data;
    int count = (int)list->len, site = find_site(instructions, count, at_system_call);
    int length =
        site == UB_NONE || count == 0 ? 0 : ub_count_covered(instructions + site, count - site);
    if (length == 0)
        return NULL;
    *covered =
        (UbRange){instructions[site].address, ub_instruction_end(&instructions[site + length - 1])};
    for (int i = 0; i < count; i++)
        if (instructions[i].target > covered->start && instructions[i].target < covered->end)
            return NULL;
    g_autoptr(UbCode) code = ub_code_new(NULL);
    ub_emit_moved(code, instructions, site, site + length - 1);
    return ub_code_lay_out(code, NULL) ? g_steal_pointer(&code) : NULL;
}
