#include "patcher/x86/build.h"

#include <string.h>

#include "patcher/recent.h"

void ub_x86_add_operand(UbMcInst *inst, int64_t value, bool is_register) {
    inst->is_register |= (uint16_t)(is_register << inst->count);
    inst->operands[inst->count++] = value;
}

static bool is_pc_relative(const UbPlace *place) {
    return place->like && ub_has_trait(place->like, UB_TRAIT_PC_RELATIVE);
}

void ub_x86_set_memory(UbMcInst *inst, int first, const UbPlace *place, int index_width) {
    const UbAddress *address = &place->address;
    int64_t *parts = inst->operands + first;
    parts[UB_X86_BASE] =
        is_pc_relative(place) ? ub_x86_mc_pc() : ub_x86_mc_register(address->base, 8);
    parts[UB_X86_SCALE] = address->scale;
    parts[UB_X86_INDEX] = ub_x86_mc_register(address->index, index_width);
    parts[UB_X86_DISPLACEMENT] = is_pc_relative(place) ? 0 : address->displacement;
    parts[UB_X86_SEGMENT] = ub_x86_mc_register(address->segment, 8);
    inst->is_register |=
        (uint16_t)((1 << UB_X86_BASE | 1 << UB_X86_INDEX | 1 << UB_X86_SEGMENT) << first);
}

typedef struct {
    UbMcInst inst;
    uint8_t size, bytes[UB_MC_MAX_BYTES];
} Encoding;

static bool is_same(const UbMcInst *a, const UbMcInst *b) {
    bool same = a->opcode == b->opcode && a->prefixes == b->prefixes &&
                a->is_register == b->is_register && a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same = a->operands[i] == b->operands[i];
    return same;
}

/* Valid until the next call. */
static const Encoding *encode(const UbMcInst *inst) {
    enum { ENTRY_BITS = 11 };
    static _Thread_local Encoding *recent;
    if (!recent)
        recent = ub_new_thread_table(sizeof(Encoding) << ENTRY_BITS);
    uint64_t sum = inst->opcode;
    for (int i = 0; i < inst->count; i++)
        sum = sum * 1021 + (uint64_t)inst->operands[i];
    Encoding *encoding = &recent[ub_entry_of_hash(ub_add_to_hash(0, sum), ENTRY_BITS)];
    if (!encoding->size || !is_same(&encoding->inst, inst)) {
        *encoding = (Encoding){*inst};
        encoding->size = (uint8_t)ub_mc_encode(ub_x86_mc(), inst, encoding->bytes);
        g_assert(encoding->size <= UB_LONGEST_INSTRUCTION);
    }
    return encoding;
}

UbOp *ub_x86_emit(UbCode *code, const UbMcInst *inst, const UbPlace *place) {
    UbOp *op = ub_code_add(code, UB_OP_INSTRUCTION);
    UbMcInst shifted;
    if (code->pushed && place && place->address.base == UB_X86_RSP) {
        shifted = *inst;
        shifted.operands[ub_x86_opcode(inst)->memory + UB_X86_DISPLACEMENT] += code->pushed;
        inst = &shifted;
    }
    const Encoding *encoding = encode(inst);
    op->size = encoding->size;
    memcpy(op->bytes, encoding->bytes, sizeof op->bytes);
    if (place && place->like) {
        op->origin = (int)(place->like - code->function->instructions);
        op->has_origin_address = true;
        op->address_change = (int)(place->address.displacement - place->like->memory.displacement);
        op->is_pc_relative = is_pc_relative(place);
        op->address = (uint64_t)place->address.displacement;
    }
    return op;
}

UbOp *ub_x86_emit_named(UbCode *code, const char *name, const UbX86Operand *operands) {
    UbMcInst inst = {.opcode = (uint16_t)ub_x86_find_opcode(name)};
    g_assert(inst.opcode);
    const UbPlace *place = NULL;
    for (; operands->kind != UB_X86_END; operands++) {
        if (operands->kind == UB_X86_MEMORY) {
            place = &operands->place;
            ub_x86_set_memory(&inst, inst.count, place, 8);
            inst.count += UB_X86_PARTS;
        } else {
            ub_x86_add_operand(&inst, operands->value, operands->kind == UB_X86_REGISTER);
        }
    }
    return ub_x86_emit(code, &inst, place);
}
