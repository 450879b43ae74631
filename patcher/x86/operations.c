/* Reads an integer instruction as `result = left OP right`, for the value analysis. */
#include "patcher/x86/x86.h"

typedef struct {
    UbOperand items[UB_MC_MAX_OPERANDS];
    int count;
    int width; /* of the narrowest */
} Operands;

static UbOperand constant(int64_t value) {
    return (UbOperand){UB_OPERAND_CONSTANT, UB_NO_REGISTER, value};
}

static void add_register(Operands *list, int64_t mc_register) {
    const UbX86Register *reg = ub_x86_register(mc_register);
    list->items[list->count++] = (UbOperand){UB_OPERAND_REGISTER, reg->reg, 0};
    list->width = MIN(list->width, reg->width);
}

/* Lists the result first, then the sources, whether the encoding names them or implies them. */
static Operands list_operands(const UbMcInst *inst, const UbX86Opcode *opcode) {
    const UbMcDescription *known = &opcode->description;
    Operands list = {.width = 8};
    bool uses_accumulator = known->result_count == 0 && opcode->memory < 0 &&
                            known->implicit_read_count == 1 && !inst->is_register;
    if (uses_accumulator) {
        if (opcode->operation != UB_OPERATION_COMPARE)
            add_register(&list, known->implicit_reads[0]);
        add_register(&list, known->implicit_reads[0]);
    }
    for (int i = 0; i < inst->count; i++) {
        if (i == opcode->memory) {
            UbOperand memory = {opcode->access_width ? UB_OPERAND_MEMORY : UB_OPERAND_ADDRESS,
                                UB_NO_REGISTER, 0};
            list.items[list.count++] = memory;
            if ((opcode->traits & UB_TRAIT_LOADS) && (opcode->traits & UB_TRAIT_STORES))
                list.items[list.count++] = memory;
            if (opcode->access_width)
                list.width = MIN(list.width, opcode->access_width);
            i += UB_X86_PARTS - 1;
        } else if (inst->is_register >> i & 1) {
            add_register(&list, inst->operands[i]);
        } else {
            int64_t value = inst->operands[i];
            list.items[list.count++] = constant(list.width == 4 ? (int32_t)value : value);
        }
    }
    return list;
}

static bool complete_sources(const UbX86Opcode *opcode, int count, UbOperation *operation) {
    if (opcode->habits & UB_X86_STEPS) {
        operation->right = constant(1);
    } else if (opcode->habits & UB_X86_NEGATES) {
        operation->right = operation->left;
        operation->left = constant(0);
    } else if (opcode->habits & UB_X86_SHIFTS) {
        if (opcode->reads & UB_X86_BIT(UB_X86_RCX))
            return false;
        int64_t bits = count == 3 ? operation->right.constant & (8 * operation->width - 1) : 1;
        operation->right = constant((int64_t)((uint64_t)1 << (bits & 63)));
    } else {
        return count == (operation->kind == UB_OPERATION_COPY ? 2 : 3);
    }
    return count >= 2;
}

void ub_x86_describe_operation(const UbMcInst *inst, UbInstruction *out) {
    const UbX86Opcode *opcode = ub_x86_opcode(inst);
    bool is_zeroing = (opcode->habits & UB_X86_SAME_SOURCES_CANCEL) && !out->reads &&
                      (out->writes & ub_x86_64.general) && opcode->memory < 0;
    if ((opcode->operation == UB_OPERATION_OTHER && !is_zeroing) || out->hazard)
        return;
    Operands list = list_operands(inst, opcode);
    UbOperation operation = {opcode->operation, (uint8_t)list.width, false,
                             list.items[0],     list.items[1],       list.items[2]};
    if (is_zeroing) {
        operation.kind = UB_OPERATION_COPY;
        operation.left = constant(0);
    } else if (operation.kind == UB_OPERATION_COMPARE) {
        operation = (UbOperation){operation.kind, operation.width, .left = list.items[0],
                                  .right = list.items[1]};
    } else if (operation.kind == UB_OPERATION_DIVIDE) {
        UbRegister high_half = list.width == 1 ? UB_X86_RAX : UB_X86_RDX;
        operation =
            (UbOperation){operation.kind, operation.width,
                          .left = {UB_OPERAND_REGISTER, high_half, 0}, .right = list.items[0]};
    } else if (!complete_sources(opcode, list.count, &operation)) {
        return;
    }
    out->operation = operation;
}

UbRelation ub_branch_relation(const UbInstruction *branch) {
    /* By condition code. */
    static const UbRelation relations[16] = {
        [2] = UB_BELOW, [3] = UB_ABOVE,  [4] = UB_EQUAL,  [5] = UB_UNEQUAL, [6] = UB_BELOW,
        [7] = UB_ABOVE, [12] = UB_BELOW, [13] = UB_ABOVE, [14] = UB_BELOW,  [15] = UB_ABOVE};
    UbMcInst inst = ub_x86_inst(branch);
    return branch->flow == UB_FLOW_BRANCH && (ub_x86_opcode(&inst)->habits & UB_X86_HAS_CONDITION)
               ? relations[inst.operands[inst.count - 1] % G_N_ELEMENTS(relations)]
               : UB_UNRELATED;
}
