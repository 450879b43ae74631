/* libdw's own walk takes half a millisecond, while the thread stands still. So libdw is asked only
 * once for each program counter's rule, and the stack is read a few pages at a time. */
#include "runner/symbols/unwind.h"

#include <glib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "patcher/object/unwind_table.h"
#include "runner/symbols/unwind_rule.h"
#include "runner/trace/memory.h"

/* A thread's outermost frames are the C library's, such as _start and __libc_start_main. Their
 * calls never return, which makes the code after them look like a loop around the whole program. */
enum { STARTUP_FRAMES = 2 };

enum { CACHE_BITS = 11, ADDRESS_BITS = 64 };
static const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

typedef struct {
    const void *code; /* an image, or the vDSO */
    uint64_t address;
    UbUnwindRule rule;
} CachedRule;

struct UbUnwinder {
    Elf *vdso;
    Dwarf_CFI *vdso_table;
    CachedRule cache[1 << CACHE_BITS]; /* a rule takes the place of another with its hash */
};

/* Every process has the same vDSO. */
static Elf *open_own_vdso(void) {
    Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (!header)
        return NULL;
    elf_version(EV_CURRENT);
    return elf_memory((char *)header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
}

UbUnwinder *ub_unwinder_new(void) {
    UbUnwinder *unwinder = g_new0(UbUnwinder, 1);
    unwinder->vdso = open_own_vdso();
    unwinder->vdso_table = unwinder->vdso ? dwarf_getcfi_elf(unwinder->vdso) : NULL;
    return unwinder;
}

void ub_unwinder_free(UbUnwinder *unwinder) {
    if (!unwinder)
        return;
    dwarf_cfi_end(unwinder->vdso_table);
    elf_end(unwinder->vdso);
    g_free(unwinder);
}

static UbUnwindRule rule_in_image(UbImage *image, uint64_t address) {
    UbUnwindTable table = ub_image_unwind_table(image, address);
    UbUnwindRule rule = ub_unwind_rule_at(table.cfi, address);
    ub_unwind_table_clear(&table);
    return rule.caller_stack.base != UB_BASE_UNKNOWN
               ? rule
               : ub_unwind_rule_at(ub_image_debug_frames(image), address);
}

static UbUnwindRule rule_at(UbUnwinder *unwinder, const UbModule *module, uint64_t pc) {
    if (!module || !(module->image || g_str_equal(module->mapping.name, "[vdso]")))
        return ub_unwind_rule_at(NULL, pc);
    UbImage *image = module->image;
    const void *code = image ? (void *)image : unwinder;
    uint64_t address = pc - (image ? module->bias : module->mapping.range.start);
    CachedRule *cached =
        &unwinder->cache[(address + (uintptr_t)code) * golden_ratio >> (ADDRESS_BITS - CACHE_BITS)];
    if (cached->code == code && cached->address == address)
        return cached->rule;
    UbUnwindRule rule =
        image ? rule_in_image(image, address) : ub_unwind_rule_at(unwinder->vdso_table, address);
    if (!image || !ub_image_is_outdated(image))
        *cached = (CachedRule){code, address, rule};
    return rule;
}

static bool holds_word(const UbStackCopy *copy, uint64_t address) {
    return copy->size >= sizeof address && address - copy->start <= copy->size - sizeof address;
}

void ub_copy_stack(pid_t tid, uint64_t address, UbStackCopy *copy) {
    copy->tid = tid;
    copy->start = address;
    copy->size = ub_peek_some(tid, address, copy->bytes, sizeof copy->bytes - address % UB_PAGE);
}

bool ub_can_unwind(UbImage *image, uint64_t address) {
    return rule_in_image(image, address).caller_stack.base != UB_BASE_UNKNOWN;
}

/* 0 where it cannot be known. */
static uint64_t compute(UbUnwindValue value, const uint64_t bases[], UbStackCopy *copy) {
    if (bases[value.base] == 0)
        return 0;
    uint64_t sum = bases[value.base] + (uint64_t)(int64_t)value.offset, word = 0;
    if (!value.is_indirect)
        return sum;
    if (!holds_word(copy, sum) && !copy->is_all)
        ub_copy_stack(copy->tid, sum, copy);
    if (holds_word(copy, sum))
        memcpy(&word, copy->bytes + (sum - copy->start), sizeof word);
    return word;
}

static bool step_to_caller(UbUnwoundFrame *frame, const UbUnwindRule *rule, UbStackCopy *copy) {
    uint64_t bases[UB_BASE_COUNT] = {[UB_BASE_STACK_POINTER] = frame->stack_pointer,
                                     [UB_BASE_FRAME_POINTER] = frame->frame_pointer,
                                     [UB_BASE_LINK_REGISTER] = frame->link_register};
    uint64_t caller_stack = compute(rule->caller_stack, bases, copy);
    /* Only a signal handler may have a stack of its own. */
    bool may_be_empty = rule->return_address.base == UB_BASE_LINK_REGISTER;
    if (caller_stack + may_be_empty <= frame->stack_pointer && !rule->is_signal_frame)
        return false;
    bases[UB_BASE_CALLER_STACK] = frame->stack_pointer = caller_stack;
    frame->frame_pointer = compute(rule->frame_pointer, bases, copy);
    frame->pc = ub_plain_return_address(compute(rule->return_address, bases, copy));
    frame->link_register = 0;
    while (frame->pc != 0 && frame->pc == copy->wrapper_return) {
        bases[UB_BASE_STACK_POINTER] = frame->stack_pointer + copy->wrapper_frame;
        frame->pc = compute((UbUnwindValue){0, UB_BASE_STACK_POINTER, true}, bases, copy);
        frame->stack_pointer += copy->wrapper_frame + sizeof frame->pc;
    }
    return frame->pc != 0;
}

int ub_unwinder_list_calls(UbUnwinder *unwinder, UbModules *modules, UbStackCopy *copy,
                           const UbThreadState *state, uint64_t *calls, int capacity) {
    UbUnwoundFrame frame = ub_innermost_frame(state);
    for (int count = 0;; count++) {
        UbUnwindRule rule = rule_at(unwinder, ub_module_at(modules, frame.pc), frame.pc);
        if (rule.is_outermost)
            return CLAMP(count - STARTUP_FRAMES, 0, capacity);
        if (count == capacity + STARTUP_FRAMES || !step_to_caller(&frame, &rule, copy))
            return MIN(count, capacity);
        /* A return address may lie just past the loop that made the call. */
        frame.pc -= !rule.is_signal_frame;
        if (count < capacity)
            calls[count] = frame.pc;
    }
}
