/* ubound patch on text as people cut it out of a file or a web page. */
#include "tests/support/support.h"

#define PATCH(folder, ...) UB_RUN_OK(folder, ub_test_ubound(), "patch", __VA_ARGS__)->out

#define BODY                                                                                       \
    "\tmovq (%rsi,%rax,8), %rcx\n\tmovq %rcx, (%rdi,%rax,8)\n\tincq %rax\n\tcmpq %rdx, %rax\n"

static void test_byte_markers(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(
        folder, "k.s",
        "f:\n1:\n" BODY "\tjne 1b\n2:\tmovl $0x6f, %ebx\n\t.byte 0x64\n\t.byte 0x67, 0x90\n" BODY
        "\tjne 2b\n\tmovl $222, %ebx\n\t.byte 100,103,144\n3:\n" BODY "\tjne 3b\n\tret\n");
    const char *summary = PATCH(folder, "k.s");
    ub_assert_contains(summary, "patched  f:2 ");
    ub_assert_contains(summary, "with 1 twin");
}

static void test_intel_without_directive(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "k.s",
                  "# from a page\nsum:\n.L2:\n  add rax, qword ptr [rdi + 8*rcx]\n  dec rcx\n  jne "
                  ".L2\n  ret\n");
    ub_assert_contains(PATCH(folder, "k.s"), "patched  sum:1 (k.s:4)");
    UB_RUN_OK(folder, "gcc", "-c", "k.patched.s");
}

static void test_fragments(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "k.s", BODY "\tjne .L3\n");
    ub_assert_contains(PATCH(folder, "k.s"), "Line 5 jumps to .L3, which the file lacks");
    ub_assert_contains(UB_RUN_OK(folder, ub_test_ubound(), "loops", "k.s")->out,
                       "Line 5 jumps to .L3");
    ub_test_write(folder, "k.s", ".L3:\n" BODY "\tjne .L3\n");
    ub_assert_contains(PATCH(folder, "k.s"), "with 1 twin");
    ub_assert_contains(PATCH(folder, "k.s", "--replace"), "add a line with 'ret'");
    ub_test_write(folder, "k.s", "f:\n\tjmp *%r8\n.L3:\n" BODY "\tjne .L3\n\tret\n");
    ub_assert_contains(PATCH(folder, "k.s"), "with 1 twin");
    ub_assert_contains(PATCH(folder, "k.s", "--replace"), "without --replace");
}

/* fstcw is two instructions, so the lines after it cannot be found by counting. */
static void test_statement_of_two_instructions(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "k.s",
                  "f:\n\txorl %eax, %eax\n\tfstcw -2(%rsp)\n\txorl %eax, %eax\n.L3:\n" BODY
                  "\tjne .L3\n\tret\n");
    ub_assert_contains(PATCH(folder, "k.s"), "f:1 (k.s:6)");
}

static void test_standard_input(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "k.s", "f:\n.L3:\n" BODY "\tjne .L3\n\tret\n");
    g_assert_nonnull(PATCH(folder, "k.s"));
    const UbTestRun *run =
        UB_RUN_OK(folder, "sh", "-c", "cat k.s | \"$0\" patch -", ub_test_ubound());
    g_assert_cmpstr(run->out, ==, ub_test_read(folder, "k.patched.s"));
    ub_assert_contains(UB_RUN_OK(folder, "sh", "-c", "\"$0\" loops - <k.s", ub_test_ubound())->out,
                       "f:1 ");
    ub_test_assert_error(
        ub_test_run(folder, UB_WORDS("sh", "-c", "\"$0\" patch - </dev/null", ub_test_ubound())), 2,
        "standard input is empty");
}

static void test_output_mode(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "k.s", "f:\n.L3:\n" BODY "\tjne .L3\n\tret\n");
    const char *script =
        "umask 027; for i in 1 2; do \"$0\" patch k.s >/dev/null; done; stat -c '%a %n' k.p*";
    g_assert_cmpstr(UB_RUN_OK(folder, "sh", "-c", script, ub_test_ubound())->out, ==,
                    "640 k.patched.s\n");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fragments/byte-markers", test_byte_markers);
    g_test_add_func("/fragments/intel-without-directive", test_intel_without_directive);
    g_test_add_func("/fragments/fragments", test_fragments);
    g_test_add_func("/fragments/statement-of-two-instructions", test_statement_of_two_instructions);
    g_test_add_func("/fragments/standard-input", test_standard_input);
    g_test_add_func("/fragments/output-mode", test_output_mode);
    return g_test_run();
}
