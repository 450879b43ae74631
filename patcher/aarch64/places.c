/* An access at any place. Each form has its own range of offsets, so LLVM is asked whether it fits;
 * if not, the address is worked out in a register first. */
#include <inttypes.h>
#include <string.h>

#include "patcher/aarch64/aarch64.h"

enum { WORD = 8, PUSHED = 16, IMMEDIATE_BITS = 12, FIRST_PUSHED = 16, MOST_VECTORS = 31 };

UbRegister ub_a64_push_register(UbCode *code, UbRegisters busy) {
    UbRegister reg = FIRST_PUSHED;
    while (busy & UB_A64_BIT(reg))
        reg--;
    ub_a64_emit(code, "str %s, [sp, #-%d]!", X(reg), PUSHED)->may_leave_frame = true;
    code->pushed += PUSHED;
    return reg;
}

void ub_a64_pop_register(UbCode *code, UbRegister reg) {
    ub_a64_emit(code, "ldr %s, [sp], #%d", X(reg), PUSHED);
    code->pushed -= PUSHED;
}

static void add_constant(UbCode *code, UbRegister to, UbRegister from, int64_t offset) {
    const uint64_t low_mask = (1 << IMMEDIATE_BITS) - 1;
    const char *verb = offset < 0 ? "sub" : "add";
    uint64_t left = offset < 0 ? -(uint64_t)offset : (uint64_t)offset;
    while (left > low_mask) {
        uint64_t part = MIN(left >> IMMEDIATE_BITS, low_mask);
        ub_a64_emit(code, "%s %s, %s, #%" PRIu64 ", lsl #12", verb, X(to), X(from), part);
        left -= part << IMMEDIATE_BITS;
        from = to;
    }
    if (left > 0 || from != to)
        ub_a64_emit(code, "%s %s, %s, #%" PRIu64, verb, X(to), X(from), left);
}

void ub_a64_emit_offset(UbCode *code, UbRegister to, UbRegister from, int32_t offset,
                        G_GNUC_UNUSED int width) {
    add_constant(code, to, from, (int64_t)offset + (from == UB_A64_SP ? code->pushed : 0));
}

void ub_a64_emit_far_address(UbCode *code, UbRegister reg, uint64_t address) {
    ub_a64_emit(code, "adrp %s, #0", X(reg));
    ub_a64_emit(code, "add %s, %s, #0", X(reg), X(reg));
    for (int i = ub_code_length(code) - 2; i < ub_code_length(code); i++) {
        UbOp *op = ub_code_op(code, i);
        op->has_origin_address = op->is_pc_relative = op->is_extra = true;
        op->address = address;
    }
}

static bool has_index(UbPlace place) {
    return place.address.index != UB_NO_REGISTER &&
           (place.address.index != UB_A64_GRANULES || place.address.scale);
}

/* What follows the base in the place's own instruction, such as ", w1, sxtw #3". */
static char *own_index(UbPlace place) {
    UbA64Text text;
    ub_a64_read(place.like->bytes, &text);
    return g_strconcat(", ", text.parts.items[1], text.parts.count > 2 ? ", " : "",
                       text.parts.items[2], NULL);
}

static char *write_access(const UbA64Access *access, UbPlace place) {
    const char *head = access->head;
    UbA64Name base = ub_a64_name(place.address.base, WORD);
    int64_t offset = place.address.displacement;
    if (place.is_written_back)
        return g_strdup_printf("%s[%s], #0", head, base.letters);
    g_autofree char *index = has_index(place) ? own_index(place) : g_strdup(access->index);
    return offset ? g_strdup_printf("%s[%s, #%" PRId64 "%s]", head, base.letters, offset, index)
                  : g_strdup_printf("%s[%s%s]", head, base.letters, index);
}

bool ub_a64_is_encodable(const UbA64Access *access, UbPlace place) {
    g_autofree char *text = write_access(access, place);
    uint8_t bytes[UB_A64_SIZE];
    return ub_a64_encode(text, bytes);
}

static void add_vector_lengths(UbCode *code, UbRegister to, UbRegister from, int bytes_in_granule) {
    enum { PREDICATE_GRANULE = 2 };
    for (int left = bytes_in_granule; left != 0; from = to) {
        int unit = left % UB_A64_GRANULE ? PREDICATE_GRANULE : UB_A64_GRANULE;
        int count = CLAMP(left / unit, -MOST_VECTORS, MOST_VECTORS);
        ub_a64_emit(code, "add%cl %s, %s, #%d", unit == UB_A64_GRANULE ? 'v' : 'p', X(to), X(from),
                    count);
        left -= count * unit;
    }
}

static int origin_of(const UbCode *code, UbPlace place) {
    return (int)(place.like - code->function->instructions);
}

/* The offset that it has in the image is then not the one that the linker will give it. */
static bool is_relocated(const UbCode *code, UbPlace place) {
    return place.like &&
           ub_image_relocation_at(
               code->function->image,
               ub_written_instruction(code->function, origin_of(code, place))->address);
}

static void work_out_address(UbCode *code, UbRegister reg, UbPlace place) {
    UbRegister from = place.address.base;
    if (is_relocated(code, place)) {
        UbOp *op = ub_a64_emit(code, "add %s, %s, #0", X(reg), X(from));
        op->origin = origin_of(code, place);
        op->has_origin_address = true;
        place.address.displacement -= place.like->memory.displacement;
    } else if (has_index(place) && place.address.index == UB_A64_GRANULES) {
        add_vector_lengths(code, reg, from, place.address.scale);
    } else if (has_index(place)) {
        g_autofree char *index = own_index(place);
        ub_a64_emit(code, "add %s, %s%s", X(reg), X(from), index);
    }
    add_constant(code, reg, is_relocated(code, place) || has_index(place) ? reg : from,
                 place.address.displacement);
}

void ub_a64_emit_access(UbCode *code, const UbA64Access *access, UbPlace place) {
    int64_t left_out = code->is_model ? place.address.displacement : 0;
    place.address.displacement += (place.address.base == UB_A64_SP ? code->pushed : 0) - left_out;
    if (!is_relocated(code, place) && ub_a64_is_encodable(access, place)) {
        g_autofree char *text = write_access(access, place);
        ub_a64_emit(code, "%s", text)->address_change = (int)left_out;
        return;
    }
    int first = ub_code_length(code);
    UbRegisters busy = access->busy | ub_address_registers(&place.address);
    bool pushes = code->spare == UB_NO_REGISTER || (busy & ub_register_bit(code->spare));
    UbRegister reg = pushes ? ub_a64_push_register(code, busy) : code->spare;
    place.address.displacement += pushes && place.address.base == UB_A64_SP ? PUSHED : 0;
    work_out_address(code, reg, place);
    int own = ub_code_length(code);
    ub_a64_emit(code, "%s[%s%s]", access->head, X(reg), access->index);
    if (pushes)
        ub_a64_pop_register(code, reg);
    for (int i = first; i < ub_code_length(code); i++)
        ub_code_op(code, i)->is_extra = i != own;
}
