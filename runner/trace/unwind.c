/* libdw's own walk takes half a millisecond, while the thread stands still. So libdw is asked only
 * once for each program counter's rule, and the stack is read a page or two at a time. */
#include "runner/trace/unwind.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runner/trace/unwind_rule.h"

/* A thread's outermost frames are the C library's, such as _start and __libc_start_main. Their
 * calls never return, which makes the code after them look like a loop around the whole program. */
enum { STARTUP_FRAMES = 2 };

enum { CACHE_BITS = 11, ADDRESS_BITS = 64 };
static const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

typedef struct {
    uint64_t pc;
    UbUnwindRule rule;
} CachedRule;

struct UbUnwinder {
    Dwfl *modules;
    CachedRule cache[1 << CACHE_BITS]; /* a rule takes the place of another with its hash */
};

/* The part of a thread's stack that was read last. */
typedef struct {
    pid_t tid;
    uint64_t start, size;
    uint8_t bytes[2 * PAGE_SIZE];
} StackWindow;

/* Every process has the same vDSO. */
static Elf *open_own_vdso(void) {
    Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (!header)
        return NULL;
    return elf_memory((char *)header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
}

static Elf *map_file(const char *path) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDDONE);
    close(descriptor);
    return elf;
}

/* libdw's own would keep a descriptor open for each file, which a later run would inherit. */
static int find_elf(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **data, const char *name,
                    G_GNUC_UNUSED Dwarf_Addr base, G_GNUC_UNUSED char **path, Elf **elf) {
    *elf = g_str_has_prefix(name, "[vdso") ? open_own_vdso() : map_file(name);
    return -1;
}

UbUnwinder *ub_unwinder_new(pid_t tid) {
    /* With no search for debug files, libdw has no way to the network. */
    static const Dwfl_Callbacks callbacks = {.find_elf = find_elf};
    UbUnwinder *unwinder = g_new0(UbUnwinder, 1);
    unwinder->modules = dwfl_begin(&callbacks);
    /* If this fails, no address has a rule. */
    dwfl_linux_proc_report(unwinder->modules, tid);
    dwfl_report_end(unwinder->modules, NULL, NULL);
    return unwinder;
}

void ub_unwinder_free(UbUnwinder *unwinder) {
    if (!unwinder)
        return;
    dwfl_end(unwinder->modules);
    g_free(unwinder);
}

static const UbUnwindRule *rule_at(UbUnwinder *unwinder, uint64_t pc) {
    CachedRule *cached = &unwinder->cache[pc * golden_ratio >> (ADDRESS_BITS - CACHE_BITS)];
    if (cached->pc != pc) {
        Dwarf_Addr bias = 0;
        Dwarf_CFI *table = dwfl_module_eh_cfi(dwfl_addrmodule(unwinder->modules, pc), &bias);
        *cached = (CachedRule){pc, ub_unwind_rule_at(table, pc - bias)};
    }
    return &cached->rule;
}

static bool holds_word(const StackWindow *window, uint64_t address) {
    return window->size >= sizeof address &&
           address - window->start <= window->size - sizeof address;
}

/* In two parts, since the second page may lie beyond the stack. */
static void move_window(StackWindow *window, uint64_t address) {
    size_t rest_of_page = PAGE_SIZE - address % PAGE_SIZE;
    struct iovec local = {window->bytes, sizeof window->bytes};
    struct iovec remote[] = {{GSIZE_TO_POINTER(address), rest_of_page},
                             {GSIZE_TO_POINTER(address + rest_of_page), PAGE_SIZE}};
    ssize_t size = process_vm_readv(window->tid, &local, 1, remote, G_N_ELEMENTS(remote), 0);
    window->start = address;
    window->size = (uint64_t)MAX(size, 0);
}

/* 0 where it cannot be known. */
static uint64_t compute(UbUnwindValue value, const uint64_t bases[], StackWindow *window) {
    if (bases[value.base] == 0)
        return 0;
    uint64_t sum = bases[value.base] + (uint64_t)(int64_t)value.offset, word = 0;
    if (!value.is_indirect)
        return sum;
    if (!holds_word(window, sum))
        move_window(window, sum);
    if (holds_word(window, sum))
        memcpy(&word, window->bytes + (sum - window->start), sizeof word);
    return word;
}

static bool step_to_caller(UbFrame *frame, const UbUnwindRule *rule, StackWindow *window) {
    uint64_t bases[UB_BASE_COUNT] = {[UB_BASE_STACK_POINTER] = frame->stack_pointer,
                                     [UB_BASE_FRAME_POINTER] = frame->frame_pointer};
    uint64_t caller_stack = compute(rule->caller_stack, bases, window);
    /* Only a signal handler may have a stack of its own. */
    if (caller_stack <= frame->stack_pointer && !rule->is_signal_frame)
        return false;
    bases[UB_BASE_CALLER_STACK] = frame->stack_pointer = caller_stack;
    frame->frame_pointer = compute(rule->frame_pointer, bases, window);
    frame->pc = compute(rule->return_address, bases, window);
    return frame->pc != 0;
}

int ub_unwinder_list_calls_from(UbUnwinder *unwinder, pid_t tid, const UbThreadState *state,
                                uint64_t *calls, int capacity) {
    StackWindow window;
    window.tid = tid;
    window.start = window.size = 0;
    UbFrame frame = ub_innermost_frame(state);
    for (int count = 0;; count++) {
        const UbUnwindRule *rule = rule_at(unwinder, frame.pc);
        if (rule->is_outermost)
            return CLAMP(count - STARTUP_FRAMES, 0, capacity);
        if (count == capacity + STARTUP_FRAMES || !step_to_caller(&frame, rule, &window))
            return MIN(count, capacity);
        /* A return address may lie just past the loop that made the call. */
        frame.pc -= !rule->is_signal_frame;
        if (count < capacity)
            calls[count] = frame.pc;
    }
}

int ub_unwinder_list_calls(UbUnwinder *unwinder, pid_t tid, uint64_t *calls, int capacity) {
    UbThreadState state;
    return ub_thread_read(tid, &state)
               ? ub_unwinder_list_calls_from(unwinder, tid, &state, calls, capacity)
               : 0;
}
