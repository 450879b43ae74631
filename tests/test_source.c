/* Reading assembly text: its statements, what compilers write, and what is refused. */
#include <unistd.h>

#include "tests/support/assembly.h"
#include "tests/support/command.h"
#include "ubound/target.h"

/* Defines one that looks like an instruction, and gives nothing. */
#define HIDDEN_MACRO ".macro define name\n.macro \\name a\n.endm\n.endm\ndefine empty\n"

/* Each statement is shown as LINE, a letter for its kind, BYTES and its text. */
static const struct {
    const char *name, *text, *expected;
} forms[] = {
    {"separators", "f: a: nop; b: ret # x; y\n", "1 i1 nop|1 i1 ret|"},
    {"comments", "/* a\n b */ nop # c\n/ d\n ret /* e */\n", "2 i1 nop|4 i1 ret|"},
    {"strings", "f: .ascii \"a;#\\\"\"; movb $'#', %al\n",
     "1 d4 .ascii \"a;#\\\"\"|1 i2 movb $'#', %al|"},
    {"line-markers", "#APP\n# 40 \"sum.c\" 1\n1: nop\n jmp 1b\n", "3 i1 nop|4 i2 jmp 1b|"},
    {"prefix", "lock\n incl (%rax)\n rep; ret\n", "1 i1 lock|2 i2 incl (%rax)|3 i1 rep|3 i1 ret|"},
    {"padding", "nop\n.p2align 2\n.byte 0xc3\n", "1 i1 nop|2 p3 .p2align 2|3 d1 .byte 0xc3|"},
    {"padding-with-limit",
     "incl %eax\nincl %eax\n.p2align 4,,10\n.p2align 3\nincl %eax\n.p2align 4, 0x90\nret\n",
     "1 i2 incl %eax|2 i2 incl %eax|4 p4 .p2align 3|5 i2 incl %eax|6 p6 .p2align 4, 0x90|7 i1 "
     "ret|"},
    {"padding-after-nop", "incl %eax\nnopl (%rax)\n.p2align 3\nret\n",
     "1 i2 incl %eax|2 i3 nopl (%rax)|3 p3 .p2align 3|4 i1 ret|"},
    {"two-in-one-before-padding", "incl %eax\nfstsw %ax\nincl %eax\n.p2align 4\nincl %eax\nret\n",
     "1 i2 incl %eax|2 i3 fstsw %ax|3 i2 incl %eax|4 p9 .p2align 4|5 i2 incl %eax|6 i1 ret|"},
    {"two-in-one-between-paddings",
     "movl $1, %eax; movl $1, %eax; movl $1, %eax\nfstsw %ax\n.p2align 3\nincl %eax\n.p2align "
     "4\nret\n",
     "1 i5 movl $1, %eax|1 i5 movl $1, %eax|1 i5 movl $1, %eax|2 i3 fstsw %ax|3 p6 .p2align 3|4 i2 "
     "incl %eax|5 p6 .p2align 4|6 i1 ret|"},
    {"nothing-before-end", HIDDEN_MACRO "empty 1\nincl %eax\nret\n", "7 i2 incl %eax|8 i1 ret|"},
    {"nothing-before-padding", HIDDEN_MACRO "empty 1\nincl %eax\n.p2align 4\nret\n",
     "7 i2 incl %eax|8 p14 .p2align 4|9 i1 ret|"},
    {"frame-notes",
     ".macro back\n.cfi_restore_state\n.endm\n.cfi_startproc\npushq %rbx; .cfi_def_cfa_offset 16; "
     "popq %rbx\n"
     ".cfi_remember_state\nret\nback\nret\n.cfi_endproc\n",
     "5 i1 pushq %rbx|5 i1 popq %rbx|7 i1 ret|9 i1 ret|"},
    {"macro", ".macro Two\nnop\nnop\n.endm\ntwo\nret\n", "5 e2 two|6 i1 ret|"},
    {"repeat", ".rept 3\nnop\n.endr\nret\n", "1 e3 .rept 3\nnop\n.endr|4 i1 ret|"},
    {"conditional", ".if 0\nhlt\n.else\nnop\n.endif\n", "4 i1 nop|"},
    {"end", "ret\n.end\nnot assembly\n", "1 i1 ret|"},
    {"other-section", "nop\n.pushsection .data\n.quad 1\n.popsection\nret", "1 i1 nop|5 i1 ret|"},
    {"quoted-label", "\"a: b\": ret\n", "1 i1 ret|"},
    {"crlf", "nop # caf\xe9\r\nz\xc3\xa4hler:\r\nret", "1 i1 nop|3 i1 ret|"},
    {"lone-cr", "nop\rret\r", "1 i1 nop|2 i1 ret|"},
    {"pasted", "\xef\xbb\xbf\xc2\xa0incl\xc2\xa0%eax\n", "1 i2 incl %eax|"},
};

static void test_form(const void *data) {
    size_t index = GPOINTER_TO_SIZE(data);
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbSource) source =
        ub_test_open_source(ub_test_write(folder, "input.s", forms[index].text));
    g_autoptr(GPtrArray) statements = ub_test_statements(source);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (unsigned i = 0; i < statements->len; i++) {
        const UbStatement *statement = statements->pdata[i];
        g_string_append_printf(shown, "%d %c%d %.*s|", statement->line, "iedp"[statement->kind],
                               (int)(statement->range.end - statement->range.start),
                               (int)(statement->end - statement->start),
                               ub_source_text(source) + statement->start);
    }
    g_assert_cmpstr(shown->str, ==, forms[index].expected);
}

static void test_modes(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "modes.inc", ".macro intel\n.intel_syntax noprefix\n.endm\n");
    g_autoptr(UbSource) source =
        ub_test_open_source(ub_test_write(folder, "input.s",
                                          ".include \"modes.inc\"\n"
                                          ".section .text.f,\"axG\",@progbits,f,comdat\n"
                                          "f: nop\n"
                                          ".cfi_startproc\n"
                                          "intel\n"
                                          "mov eax, [rdi]\n"
                                          ".cfi_endproc\n"));
    g_autoptr(GPtrArray) statements = ub_test_statements(source);
    g_assert_cmpuint(statements->len, ==, 2);
    const UbStatement *first = statements->pdata[0], *second = statements->pdata[1];
    g_assert_cmpint(first->syntax, ==, UB_SYNTAX_ATT);
    g_assert_false(first->has_unwind_info);
    g_assert_cmpint(second->syntax, ==, UB_SYNTAX_INTEL);
    g_assert_true(second->has_unwind_info);
    g_assert_cmpstr(second->section, ==, ".section .text.f,\"axG\",@progbits,f,comdat");
}

typedef struct {
    const char *name, *fixture;
    const char *const *command;
} Build;

static const Build builds[] = {
    {"gcc-O0", "kernels.c", UB_WORDS("gcc", "-S", "-O0", "-g")},
    {"gcc-O3", "kernels.c", UB_WORDS("gcc", "-S", "-O3", "-g", "-fPIC", "-fopenmp")},
    {"gcc-intel", "kernels.c", UB_WORDS("gcc", "-S", "-O2", "-masm=intel", "-fverbose-asm")},
    {"g++", "names.cpp", UB_WORDS("g++", "-S", "-O2", "-g")},
    {"gfortran", "names.f90", UB_WORDS("gfortran", "-S", "-O3", "-g", "-fopenmp")},
    {"clang", "kernels.c", UB_WORDS("clang", "-S", "-O2", "-g", "-fopenmp")},
    {"clang++-intel", "names.cpp", UB_WORDS("clang++", "-S", "-O3", "-g", "-masm=intel", "-fPIC")},
    {"rustc", "names.rs", UB_WORDS("rustc", "--emit=asm", "--crate-type=lib", "-O", "-g")},
};

/* What a compiler writes as one instruction decodes as one, of the same size. */
static void test_compiler(const void *data) {
    const Build *build = data;
    if (!ub_test_needs_program(build->command[0]))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *input = g_build_filename(ub_test_fixture("input"), build->fixture, NULL);
    ub_test_run_joined(folder, build->command, UB_WORDS(input, "-o", "input.s"));
    g_autoptr(UbSource) source = ub_test_open_source(ub_test_path(folder, "input.s"));
    g_autoptr(GPtrArray) statements = ub_test_statements(source);
    unsigned matching = 0;
    for (unsigned i = 0; i < statements->len; i++) {
        const UbStatement *statement = statements->pdata[i];
        UbRange range = statement->range;
        bool is_prefix = range.end - range.start == 1;
        if (statement->kind != UB_STATEMENT_INSTRUCTION || is_prefix)
            continue;
        const UbSection *section = ub_image_section_at(ub_source_image(source), range.start);
        UbInstruction instruction;
        ub_target_decode(section->bytes + (range.start - section->range.start),
                         section->range.end - range.start, range.start, &instruction);
        g_assert_cmpuint(ub_instruction_end(&instruction), ==, range.end);
        matching++;
    }
    g_assert_cmpuint(matching, >, statements->len / 2);
}

static const struct {
    const char *name, *text, *cause;
} refusals[] = {
    {"syntax", "nop\n# 40 \"sum.c\"\nmovq %rax\n", "input.s:3: "},
    {"blank", " \n\n", "is empty"},
    {"llvm-ir", "; ModuleID = 'a.c'\ndefine void @f() {\n  ret void\n}\n", "LLVM IR"},
    {"lto", ".section .gnu.lto_.symtab.1,\"e\",@progbits\n.string \"f\"\n", "-flto"},
    {"risc-v", "f:\n\taddi sp,sp,-16\n\tret\n", "RISC-V"},
    {"32-bit", "f:\n\tmovl 4(%esp), %eax\n\tret\n", "input.s:2: 32-bit"},
    {"go", "TEXT sum(SB), NOSPLIT, $0-8\n\tMOVQ n+0(FP), AX\n\tRET\n", "Go assembly"},
    {"nasm", "section .text\nglobal f\nf: mov rax, [rdi]\n", "NASM"},
    {"objdump", "0000000000000000 <f>:\n   0:\tc3                   \tret\n", "objdump"},
    {"explorer", "f(double*):\n  movsd xmm0, QWORD PTR [rdi]\n  ret\n", "Compiler Explorer"},
    {"c", "int main(void) {\n    return 0;\n}\n", "C or C++ source"},
    {"utf-16", "\xff\xfe\x2d\x4e\x2d\x4e", "UTF-16"},
    {"elf", "\177ELF\2\1\1", "is an ELF file"},
    {"memory-limit", ".rept 2000000000\nnop\n.endr\n", "limit of"},
    {"time-limit", ".rept 40000\n.rept 40000\n.set a, 1\n.endr\n.endr\n", "limit of"},
    {"output-limit", ".data\n.fill 2000000000, 8, 1\n", "output limit"},
    {"code-limit", ".skip 10000000, 0x90\n", "code limit"},
};

static void assert_refused(const char *path, const char *cause) {
    g_autoptr(GError) error = NULL;
    g_assert_null(ub_source_open(path, &error));
    g_assert_error(error, UB_ERROR, UB_ERROR_INPUT);
    g_assert_true(g_str_has_prefix(error->message, path));
    ub_assert_contains(error->message, cause);
    ub_assert_lacks(error->message, "\n");
}

static void test_refusal(const void *data) {
    size_t index = GPOINTER_TO_SIZE(data);
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    assert_refused(ub_test_write(folder, "input.s", refusals[index].text), refusals[index].cause);
}

static void test_unreadable(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    assert_refused(ub_test_write_bytes(folder, "nul.s", "# a\nnop\0\n", 9), "byte 7 is NUL");
    const char *huge = ub_test_write(folder, "huge.s", "nop\n");
    ub_assert_succeeds(truncate(huge, 257 << 20));
    assert_refused(huge, "limit of 256 MiB");
    ub_test_run_ok(folder, UB_WORDS("mkfifo", "pipe.s"));
    assert_refused(ub_test_path(folder, "pipe.s"), "is a pipe");
}

enum { COPIES = 40000, LINES_IN_COPY = 5 };

/* More than a pipe holds, so it reaches the assembler in many parts. */
static const char *write_large(UbTestFolder *folder, const char *before, const char *after) {
    g_autoptr(GString) text = g_string_new(before);
    for (int i = 0; i < COPIES; i++)
        g_string_append(text, "1: addq $8, %rax\n# 7 \"a.c\"\nincl %ecx\njne 1b\n.p2align 4\n");
    return ub_test_write(folder, "input.s", g_string_append(text, after)->str);
}

static void test_large(void) {
    static const int sizes[] = {4, 2, 2, 8}, lines[] = {1, 3, 4, 5};
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbSource) source = ub_test_open_source(write_large(folder, "", ""));
    g_autoptr(GPtrArray) statements = ub_test_statements(source);
    g_assert_cmpuint(statements->len, ==, COPIES * G_N_ELEMENTS(sizes));
    for (int i = 0; i < (int)statements->len; i++) {
        const UbStatement *statement = statements->pdata[i];
        g_assert_cmpint(statement->line, ==, i / 4 * LINES_IN_COPY + lines[i % 4]);
        g_assert_cmpint(statement->range.end - statement->range.start, ==, sizes[i % 4]);
    }
}

static void test_large_with_mistake(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *place = g_strdup_printf("input.s:%d: ", COPIES * LINES_IN_COPY + 1);
    assert_refused(write_large(folder, "", "movq %rax\n"), place);
}

static void test_assembler_stops_reading(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbSource) source = ub_test_open_source(write_large(folder, "ret\n.end\n", ""));
    g_autoptr(GPtrArray) statements = ub_test_statements(source);
    g_assert_cmpuint(statements->len, ==, 1);
}

static void test_without_standard_streams(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "input.s",
                  "f:\n1: addq (%rsi), %rax\naddq $8, %rsi\ndecq %rdi\njne 1b\nret\n");
    ub_assert_contains(
        UB_RUN_OK(folder, "sh", "-c", "\"$0\" patch input.s <&- 2>&-", ub_test_ubound())->out,
        "with 1 twin");
}

static void add_case(const char *group, const char *name, const void *data, GTestDataFunc test) {
    g_autofree char *path = g_strdup_printf("/source/%s/%s", group, name);
    g_test_add_data_func(path, data, test);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        add_case("form", forms[i].name, GSIZE_TO_POINTER(i), test_form);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++)
        add_case("compiler", builds[i].name, &builds[i], test_compiler);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++)
        add_case("refuse", refusals[i].name, GSIZE_TO_POINTER(i), test_refusal);
    g_test_add_func("/source/modes", test_modes);
    g_test_add_func("/source/unreadable", test_unreadable);
    g_test_add_func("/source/large", test_large);
    g_test_add_func("/source/large-with-mistake", test_large_with_mistake);
    g_test_add_func("/source/assembler-stops-reading", test_assembler_stops_reading);
    g_test_add_func("/source/without-standard-streams", test_without_standard_streams);
    return g_test_run();
}
