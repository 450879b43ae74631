/* The unwinder, on this program's own stack, against the C library's backtrace. */
#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "runner/symbols/image_store.h"
#include "runner/symbols/unwind.h"
#include "tests/support/support.h"

enum { CAPACITY = 64, STARTUP_FRAMES = 2, SIGNAL_STACK_BYTES = 1 << 20, VDSO_BYTES = 1 << 13 };

#define NOT_INLINED __attribute__((noinline))

static UbThreadState state_of(const ucontext_t *context) {
    const greg_t *registers = context->uc_mcontext.gregs;
    return (UbThreadState){.rip = (uint64_t)registers[REG_RIP],
                           .rsp = (uint64_t)registers[REG_RSP],
                           .rbp = (uint64_t)registers[REG_RBP]};
}

static int list_calls(const UbThreadState *state, uint64_t *calls, int capacity) {
    g_autoptr(GPtrArray) images = ub_image_store_new();
    g_autoptr(UbModules) modules = ub_modules_new(images, NULL);
    ub_modules_begin(modules, getpid());
    UbUnwinder *unwinder = ub_unwinder_new();
    UbStackCopy copy = {0};
    ub_copy_stack(getpid(), state->rsp, &copy);
    int count = ub_unwinder_list_calls(unwinder, modules, &copy, state, calls, capacity);
    ub_unwinder_free(unwinder);
    return count;
}

static NOT_INLINED void check_own_stack(void) {
    void *expected[CAPACITY];
    int frames = backtrace(expected, CAPACITY);
    ucontext_t context;
    getcontext(&context);
    UbThreadState state = state_of(&context);
    uint64_t calls[CAPACITY];
    g_assert_cmpint(list_calls(&state, calls, 2), ==, 2);
    int count = list_calls(&state, calls, CAPACITY);

    /* A sanitizer's backtrace adds a frame of its own, so the lists are matched from their ends. */
    int first = frames - STARTUP_FRAMES - count;
    g_assert_cmpint(first, >=, 1);
    g_assert_cmpint(first, <=, 2);
    for (int i = 0; i < count; i++)
        g_assert_cmpuint((uint64_t)expected[first + i] - calls[i], <=, 1);
}

static NOT_INLINED void call_from_realigned_frame(int size) {
    _Alignas(128) volatile char aligned[128];
    volatile char variable[size];
    aligned[0] = variable[0] = 1;
    check_own_stack();
    g_assert_cmpint(aligned[0], ==, variable[0]);
}

static NOT_INLINED void call_from_large_frame(void) {
    volatile char large[100000];
    large[0] = 100;
    call_from_realigned_frame(large[0]);
    g_assert_cmpint(large[0], ==, 100);
}

static void handle_by_checking(G_GNUC_UNUSED int signal) {
    call_from_large_frame();
}

static void test_signal_frame(void) {
    g_autofree char *memory = g_malloc(SIGNAL_STACK_BYTES);
    stack_t former;
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = SIGNAL_STACK_BYTES}, &former);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = handle_by_checking, .sa_flags = SA_ONSTACK}, NULL);
    ub_assert_succeeds(raise(SIGUSR1));
    sigaltstack(&former, NULL);
}

static volatile sig_atomic_t vdso_checks;

static void check_if_in_vdso(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info,
                             void *context) {
    /* A check can outlast the timer's period, and would then never let the loop see its end. */
    if (vdso_checks < 3 && state_of(context).rip - getauxval(AT_SYSINFO_EHDR) < VDSO_BYTES) {
        check_own_stack();
        vdso_checks++;
    }
}

static void test_vdso(void) {
    if (!getauxval(AT_SYSINFO_EHDR)) {
        g_test_skip("the kernel maps no vDSO");
        return;
    }
    sigaction(SIGPROF,
              &(struct sigaction){.sa_sigaction = check_if_in_vdso, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    while (vdso_checks < 3)
        g_get_monotonic_time();
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}

static void test_nonsense(void) {
    const UbThreadState states[] = {
        {.rip = 0}, {.rip = 1, .rsp = 1}, {.rip = (uint64_t)test_nonsense, .rsp = PAGE_SIZE}};
    uint64_t calls[CAPACITY];
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        g_assert_cmpint(list_calls(&states[i], calls, CAPACITY), ==, 0);
}

static bool can_unwind_without_eh_frame(const char *debug_option) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-fno-asynchronous-unwind-tables", debug_option, "-gz",
              ub_test_fixture("run/shapes.c"));
    g_autoptr(UbImage) image = ub_image_open(ub_test_path(folder, "a.out"), NULL);
    const GArray *symbols = ub_image_symbols(image);
    guint i = 0;
    while (!g_str_equal(g_array_index(symbols, UbSymbol, i).name, "ackermann"))
        g_assert_cmpuint(++i, <, symbols->len);
    return ub_can_unwind(image, g_array_index(symbols, UbSymbol, i).address);
}

static void test_debug_frame(void) {
    g_assert_true(can_unwind_without_eh_frame("-g"));
    g_assert_false(can_unwind_without_eh_frame("-g0"));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/unwind/frames", call_from_large_frame);
    g_test_add_func("/unwind/signal-frame", test_signal_frame);
    g_test_add_func("/unwind/debug-frame", test_debug_frame);
    g_test_add_func("/unwind/vdso", test_vdso);
    g_test_add_func("/unwind/nonsense", test_nonsense);
    return g_test_run();
}
