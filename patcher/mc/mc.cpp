#include "patcher/mc/mc.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCExpr.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>

using namespace llvm;

struct UbMc {
    const Target *target = nullptr;
    std::unique_ptr<MCRegisterInfo> registers;
    std::unique_ptr<MCAsmInfo> assembly;
    std::unique_ptr<MCInstrInfo> instructions;
    std::unique_ptr<MCSubtargetInfo> subtarget;
    std::unique_ptr<MCContext> context;
    std::unique_ptr<MCDisassembler> decoder;
    std::unique_ptr<MCCodeEmitter> encoder;
    std::unique_ptr<MCInstPrinter> att_printer, intel_printer;
    const MCExpr *placeholder = nullptr;
};

static MCInst to_llvm(const UbMc *mc, const UbMcInst *inst, unsigned symbolic) {
    MCInst result;
    result.setOpcode(inst->opcode);
    result.setFlags(inst->prefixes);
    for (unsigned i = 0; i < inst->count; i++) {
        if (symbolic >> i & 1)
            result.addOperand(MCOperand::createExpr(mc->placeholder));
        else if (inst->is_register >> i & 1)
            result.addOperand(MCOperand::createReg(static_cast<unsigned>(inst->operands[i])));
        else
            result.addOperand(MCOperand::createImm(inst->operands[i]));
    }
    return result;
}

static void from_llvm(const MCInst &known, UbMcInst *inst) {
    *inst = {};
    inst->opcode = static_cast<uint16_t>(known.getOpcode());
    inst->prefixes = static_cast<uint16_t>(known.getFlags());
    for (const MCOperand &operand : known) {
        inst->is_register |= static_cast<uint16_t>(operand.isReg() << inst->count);
        inst->operands[inst->count++] =
            operand.isReg() ? static_cast<unsigned>(operand.getReg()) : operand.getImm();
    }
}

UbMc *ub_mc_new(UbMcTarget wanted) {
    static std::once_flag once;
    std::call_once(once, [] {
        LLVMInitializeX86TargetInfo();
        LLVMInitializeX86TargetMC();
        LLVMInitializeX86Disassembler();
        LLVMInitializeAArch64TargetInfo();
        LLVMInitializeAArch64TargetMC();
        LLVMInitializeAArch64Disassembler();
        LLVMInitializeAArch64AsmParser();
    });
    const bool is_arm = wanted == UB_MC_AARCH64;
    const Triple triple(is_arm ? "aarch64-unknown-linux-gnu" : "x86_64-unknown-linux-gnu");
#if LLVM_VERSION_MAJOR >= 22
    const Triple &name = triple;
#else
    const std::string &name = triple.str();
#endif
    std::string unused;
    const Target *target = TargetRegistry::lookupTarget(name, unused);
    auto *mc = new UbMc;
    mc->target = target;
    mc->registers.reset(target->createMCRegInfo(name));
    mc->assembly.reset(target->createMCAsmInfo(*mc->registers, name, MCTargetOptions()));
    mc->instructions.reset(target->createMCInstrInfo());
    mc->subtarget.reset(target->createMCSubtargetInfo(name, "", is_arm ? "+all" : ""));
    mc->context = std::make_unique<MCContext>(triple, mc->assembly.get(), mc->registers.get(),
                                              mc->subtarget.get());
    mc->decoder.reset(target->createMCDisassembler(*mc->subtarget, *mc->context));
    mc->encoder.reset(target->createMCCodeEmitter(*mc->instructions, *mc->context));
    mc->att_printer.reset(
        target->createMCInstPrinter(triple, 0, *mc->assembly, *mc->instructions, *mc->registers));
    mc->intel_printer.reset(
        target->createMCInstPrinter(triple, 1, *mc->assembly, *mc->instructions, *mc->registers));
    mc->placeholder =
        MCSymbolRefExpr::create(mc->context->getOrCreateSymbol(UB_MC_PLACEHOLDER), *mc->context);
    return mc;
}

void ub_mc_free(UbMc *mc) {
    delete mc;
}

/* LLVM 16 scales the short displacement of one encoding of vmovq wrongly, so the other is read. */
static bool mend_displacement(const UbMc *mc, ArrayRef<uint8_t> bytes, MCInst &decoded) {
    enum { EVEX = 0x62, OPCODE_AFTER_EVEX = 4, OTHER_VMOVQ = 0xd6 };
    if (mc->instructions->getName(decoded.getOpcode()) != "VMOVPQIto64Zmr")
        return true;
    SmallVector<uint8_t, UB_MC_MAX_BYTES> other(bytes);
    std::find(other.begin(), other.end(), EVEX)[OPCODE_AFTER_EVEX] = OTHER_VMOVQ;
    uint64_t length = 0;
    decoded = MCInst();
    return mc->decoder->getInstruction(decoded, length, other, 0, nulls()) ==
           MCDisassembler::Success;
}

size_t ub_mc_decode(const UbMc *mc, const uint8_t *bytes, size_t size, UbMcInst *inst) {
    MCInst decoded;
    uint64_t length = 0;
    if (mc->decoder->getInstruction(decoded, length, {bytes, size}, 0, nulls()) !=
            MCDisassembler::Success ||
        decoded.size() > UB_MC_MAX_OPERANDS ||
        (LLVM_VERSION_MAJOR < 19 && !mend_displacement(mc, {bytes, length}, decoded)))
        return 0;
    from_llvm(decoded, inst);
    return length;
}

namespace {

struct LastInstruction : MCStreamer {
    MCInst inst;

    explicit LastInstruction(MCContext &context) : MCStreamer(context) {
    }
    void emitInstruction(const MCInst &parsed, const MCSubtargetInfo & /*unused*/) override {
        inst = parsed;
    }
    bool emitSymbolAttribute(MCSymbol * /*unused*/, MCSymbolAttr /*unused*/) override {
        return false;
    }
    void emitCommonSymbol(MCSymbol * /*unused*/, uint64_t /*unused*/, Align /*unused*/) override {
    }
    void emitZerofill(MCSection * /*unused*/, MCSymbol * /*unused*/, uint64_t /*unused*/,
                      Align /*unused*/, SMLoc /*unused*/) override {
    }
};

} // namespace

bool ub_mc_parse(const UbMc *mc, const char *text, UbMcInst *inst) {
    SourceMgr source;
    source.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(text), SMLoc());
    source.setDiagHandler([](const SMDiagnostic &, void *) {});
    MCContext context(mc->context->getTargetTriple(), mc->assembly.get(), mc->registers.get(),
                      mc->subtarget.get(), &source);
    context.setDiagnosticHandler([](auto &&...) {});
    const std::unique_ptr<MCObjectFileInfo> sections(
        mc->target->createMCObjectFileInfo(context, false));
    context.setObjectFileInfo(sections.get());
    LastInstruction last(context);
    const std::unique_ptr<MCAsmParser> parser(
        createMCAsmParser(source, context, last, *mc->assembly));
    const std::unique_ptr<MCTargetAsmParser> of_target(mc->target->createMCAsmParser(
        *mc->subtarget, *parser, *mc->instructions, MCTargetOptions()));
    parser->setTargetParser(*of_target);
    if (parser->Run(false, true))
        return false;
    from_llvm(last.inst, inst);
    return true;
}

size_t ub_mc_encode(const UbMc *mc, const UbMcInst *inst, uint8_t bytes[UB_MC_MAX_BYTES]) {
    SmallVector<char, UB_MC_MAX_BYTES> encoded;
    SmallVector<MCFixup, 2> fixups;
#if LLVM_VERSION_MAJOR >= 17
    auto &output = encoded;
#else
    raw_svector_ostream output(encoded);
#endif
    mc->encoder->encodeInstruction(to_llvm(mc, inst, 0), output, fixups, *mc->subtarget);
    std::memcpy(bytes, encoded.data(), encoded.size());
    return encoded.size();
}

void ub_mc_print(const UbMc *mc, const UbMcInst *inst, bool intel, unsigned symbolic,
                 char text[UB_MC_MAX_TEXT]) {
    SmallString<UB_MC_MAX_TEXT> printed;
    raw_svector_ostream stream(printed);
    const MCInst converted = to_llvm(mc, inst, symbolic);
    (intel ? mc->intel_printer : mc->att_printer)
        ->printInst(&converted, 0, "", *mc->subtarget, stream);
    const StringRef trimmed = printed.str().trim().take_front(UB_MC_MAX_TEXT - 1);
    *std::copy(trimmed.begin(), trimmed.end(), text) = '\0';
}

unsigned ub_mc_opcode_count(const UbMc *mc) {
    return mc->instructions->getNumOpcodes();
}

const char *ub_mc_opcode_name(const UbMc *mc, unsigned opcode) {
    return mc->instructions->getName(opcode).data();
}

static bool is_of_address_size(const MCOperandInfo &operand) {
#if LLVM_VERSION_MAJOR >= 22
    return operand.isLookupRegClassByHwMode();
#else
    return operand.isLookupPtrRegClass();
#endif
}

void ub_mc_describe(const UbMc *mc, unsigned opcode, UbMcDescription *description) {
    const MCInstrDesc &known = mc->instructions->get(opcode);
    *description = {};
    description->may_load = known.mayLoad();
    description->may_store = known.mayStore();
    description->may_raise_float_exception = known.mayRaiseFPException();
    description->has_side_effects = known.hasUnmodeledSideEffects();
    description->is_call = known.isCall();
    description->is_return = known.isReturn();
    description->is_branch = known.isBranch();
    description->is_conditional = known.isConditionalBranch();
    description->is_indirect = known.isIndirectBranch();
    description->is_trap = known.isTrap();
    description->is_compare = known.isCompare();
    const uint64_t form_mask = 127; // X86II::FormMask; form 0 is a pseudo-instruction
    description->has_encoding = !known.isPseudo() && (known.TSFlags & form_mask) != 0;
    description->operand_count =
        std::min<int>(static_cast<int>(known.getNumOperands()), UB_MC_MAX_OPERANDS);
    description->result_count = static_cast<int>(known.getNumDefs());
    for (int i = 0; i < description->operand_count; i++) {
        const MCOperandInfo &operand = known.operands()[i];
        description->operands[i] = {operand.OperandType == MCOI::OPERAND_MEMORY,
                                    operand.OperandType == MCOI::OPERAND_PCREL,
                                    known.getOperandConstraint(i, MCOI::TIED_TO),
                                    is_of_address_size(operand) ? -1 : operand.RegClass};
    }
    description->implicit_reads = known.implicit_uses().data();
    description->implicit_read_count = static_cast<int>(known.implicit_uses().size());
    description->implicit_writes = known.implicit_defs().data();
    description->implicit_write_count = static_cast<int>(known.implicit_defs().size());
}

unsigned ub_mc_register_count(const UbMc *mc) {
    return mc->registers->getNumRegs();
}

const char *ub_mc_register_name(const UbMc *mc, unsigned reg) {
    return mc->registers->getName(reg);
}

unsigned ub_mc_register_encoding(const UbMc *mc, unsigned reg) {
    return mc->registers->getEncodingValue(reg);
}

int ub_mc_register_class(const UbMc *mc, const char *name) {
    for (const MCRegisterClass &candidate : mc->registers->regclasses())
        if (std::strcmp(mc->registers->getRegClassName(&candidate), name) == 0)
            return static_cast<int>(candidate.getID());
    return -1;
}

bool ub_mc_class_contains(const UbMc *mc, int register_class, unsigned reg) {
    return mc->registers->getRegClass(register_class).contains(reg);
}
