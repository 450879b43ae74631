/* ubound loops and ubound patch on AArch64 code, which runs under an emulator. */
#include "runner/compare/distances.h"
#include "tests/support/command.h"
#include "tests/support/emulator.h"
#include "ubound/target.h"
#include "ubound/twin.h"

#define GCC "aarch64-linux-gnu-gcc"
#define UBOUND(folder, ...) UB_RUN_OK(folder, ub_test_ubound(), __VA_ARGS__)

static const char *run_forms(UbTestFolder *folder, const char *assembly) {
    UB_RUN_OK(folder, GCC, "-static", ub_test_fixture("aarch64/forms.c"), assembly, "-o", "forms");
    return ub_test_emulate(folder, "./forms");
}

static void test_results_are_kept(void) {
    if (!ub_test_needs_aarch64() || !ub_test_needs_program("clang"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *forms = ub_test_fixture("aarch64/forms.s"), *right = run_forms(folder, forms);
    for (const UbVariant *variant = ub_variants; variant->name; variant++) {
        UBOUND(folder, "patch", forms, "--variant", variant->name, "-o", "beside.s");
        g_assert_cmpstr(run_forms(folder, "beside.s"), ==, right);
        UBOUND(folder, "patch", forms, "--variant", variant->name, "--replace", "-o", "replaced.s");
        g_assert_cmpstr(run_forms(folder, "replaced.s"), !=, right);
        UB_RUN_OK(folder, "clang", "--target=aarch64-linux-gnu", "-c", "beside.s");
    }
}

static void test_forms(void) {
    if (!ub_test_needs_aarch64())
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *summary =
        UBOUND(folder, "patch", ub_test_fixture("aarch64/forms.s"), "-o", "out.s")->out;
    ub_assert_line(summary, "^patched  idle_write_backs:1 .*: 1 load and 1 store$");
    ub_assert_line(summary,
                   "^patched  steering_write_back:1 .*; 1 more instruction than the loop$");
    ub_assert_line(summary, "^patched  structures:1 .*: 3 loads and 1 store$");
    ub_assert_line(summary, "^patched  scalable:1 .*: 4 loads and 2 stores$");
    ub_assert_line(summary, "^patched  constants:1 .*: 1 load and 1 store$");
    ub_assert_line(summary, "^patched  carries:1 ");
    ub_assert_line(summary, "^patched  dispatch:1 .*: 1 load and 1 store$");
    ub_assert_line(summary, "^left     full_table:1 .*table has no room");
    ub_assert_line(summary, "^patched  far_entry:1 ");
    ub_assert_line(summary, "^patched  atomic_sums:1 ");
    ub_assert_line(summary, "^left     exclusives:1 .*synchronises with other threads");
    ub_assert_line(summary, "^patched  signed_calls:1 .* with 2 calls$");

    const char *text = ub_test_read(folder, "out.s");
    ub_assert_line(text, "ldr\tx3, \\[x\\d+\\], #0\t// was: ldr x3, \\[x1\\], #8");
    ub_assert_line(text, "stp\tx4, x3, \\[sp.*// was: stnp");
    ub_assert_line(text, "^\\.Lnext:\n\tbti j\n\tb\t");
    ub_assert_line(text, "tbnz\tx2, #63, \\.\\+8; b\t");
}

static void test_listing(void) {
    if (!ub_test_needs_aarch64())
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *forms = ub_test_fixture("aarch64/forms.s");
    UB_RUN_OK(folder, GCC, "-c", forms);
    UB_RUN_OK(folder, GCC, "forms.o", ub_test_fixture("aarch64/forms.c"), "-o", "program");
    for (const char *const *file = UB_WORDS(forms, "forms.o", "program"); *file; file++) {
        const char *listing = UBOUND(folder, "loops", *file)->out;
        ub_assert_line(listing, "array  store   8 B  stride 8 +str x3, \\[x0, #8\\]!");
        ub_assert_line(listing, "array  load   48 B  stride 48 +ld3");
        ub_assert_line(listing, "array  store  32 B  stride 64 +st2");
        ub_assert_line(listing, "array  load   32 B  fixed stride +ld2d");
        ub_assert_line(listing, "array  load   16 B  indirect +ld1d");
        ub_assert_line(listing, "^dispatch:1 .* gets a twin");
        ub_assert_lacks(listing, "$x");
        ub_assert_lacks(listing, "targets are unknown");
    }
    ub_test_assert_error(
        ub_test_run(folder, UB_WORDS(ub_test_ubound(), "compare", "program", "program")), 2,
        "is for AArch64");
}

static void test_compilers_output(void) {
    if (!ub_test_needs_aarch64())
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    for (const char *const *level = UB_WORDS("-O0", "-O2"); *level; level++) {
        UB_RUN_OK(folder, GCC, *level, "-g", "-S", ub_test_fixture("patch/calls.c"));
        const char *summary = UBOUND(folder, "patch", "calls.s")->out;
        ub_assert_line(summary, "^patched  nested:1 \\(calls.c:\\d+\\).* with 3 calls");
        ub_assert_line(summary, "^patched  copy_rows:1 .* with 3 calls");
        ub_assert_line(summary, "^left     drawing:1 .*calls draw, which calls random$");
        UB_RUN_OK(folder, GCC, "-static", "calls.s", "-o", "original", "-lm");
        UB_RUN_OK(folder, GCC, "-static", "calls.patched.s", "-o", "patched", "-lm");
        g_assert_cmpstr(ub_test_emulate(folder, "./patched"), ==,
                        ub_test_emulate(folder, "./original"));
    }
}

static void test_text(void) {
    if (!ub_test_needs_aarch64())
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "marked.s",
                  "# a comment\r\nf:\r\n1: str x2, [x0, #8]! // one; of two\r\n subs "
                  "x2,\xc2\xa0x2, #1 ; b.ne 1b\r\n"
                  " mov x1, #111\r\n .byte 213,3,32,31\r\n"
                  "2: str x3, [x0], #8\r\n subs x3, x3, #1\r\n b.ne 2b\r\n"
                  " mov x1, #222\r\n .byte 213,3,32,31\r\n ret\r\n");
    ub_assert_contains(UBOUND(folder, "loops", "marked.s")->out, "2 loops");
    const char *summary = UBOUND(folder, "patch", "marked.s")->out;
    ub_assert_line(summary, "^patched  f:2 ");
    ub_assert_lacks(summary, "f:1");
    UB_RUN_OK(folder, GCC, "-c", "marked.patched.s");

    ub_test_write(folder, "other.s", "g: movq %rax, %rbx\nret\n");
    ub_test_assert_error(
        ub_test_run(folder, UB_WORDS(ub_test_ubound(), "patch", "marked.s", "other.s")), 2,
        "other.s is x86-64 assembly, but the first file is for AArch64");
    ub_test_write(folder, "wrong.s", "f: add x0, x1, x2\n ldr x0, [x1, #99999999]\n");
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(ub_test_ubound(), "loops", "wrong.s")), 2,
                         "wrong.s:2: ");
}

/* Any word that is read as an access can be pointed at a slot, and is then as wide as before. */
static void test_any_access(void) {
    enum { WORDS = 150000, LEAST_ACCESSES = 10000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) faults = g_string_new(NULL);
    int accesses = 0;
    ub_target = &ub_aarch64;
    for (int i = 0; i < WORDS; i++) {
        uint32_t word = g_rand_int(random);
        UbInstruction before, after;
        ub_target_decode((const uint8_t *)&word, sizeof word, 0, &before);
        g_autofree char *text = ub_target->instruction_text(&before);
        g_assert_cmpint(ub_target->arithmetic(&before).element_size, <=, sizeof(double));
        UbRegisters written = before.writes & ub_target->general;
        /* The architecture leaves open what a pair of one register loads. */
        bool is_defined = !strstr(text, "p") || ub_count_registers(before.writes) != 1 ||
                          ub_has_trait(&before, UB_TRAIT_SCALABLE);
        if (!before.access_width || before.hazard || !is_defined || (written & before.reads) ||
            strstr(text, "zr"))
            continue;
        UbRegisters unused = ~(before.reads | before.writes);
        UbRegister base = ub_take_register(&unused);
        unused &= ub_target->vectors;
        g_autoptr(UbCode) code = ub_code_new(NULL);
        ub_target->emit_redirected(code, &before, ub_place_at(base, 0), ub_take_register(&unused));
        ub_target_decode(ub_code_op(code, 0)->bytes, sizeof word, 0, &after);
        accesses++;
        if (ub_code_length(code) != 1 || after.access_width != before.access_width ||
            after.memory.base != base || after.reads != before.reads ||
            after.writes != before.writes)
            g_string_append_printf(faults, "%s\n", text);
    }
    g_assert_cmpint(accesses, >, LEAST_ACCESSES);
    g_assert_cmpstr(faults->str, ==, "");
}

/* With x0 and x1 that far apart. */
static bool are_far(const char *body, uint64_t distance) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *text = g_strconcat("f:\n", body, "\nsubs x9, x9, #1\nb.ne f\nret\n", NULL);
    g_autoptr(UbSource) source = ub_source_open(ub_test_write(folder, "f.s", text), NULL);
    UbImage *image = ub_source_image(source);
    g_autoptr(UbFunction) function =
        ub_function_analyze(image, &g_array_index(ub_image_routines(image), UbRoutine, 0));
    g_autoptr(UbDistances) distances = ub_distances_new();
    const uint64_t registers[UB_REGISTER_COUNT] = {1 << 30, (1 << 30) - distance, 0, 4096};
    UbLoopPlace place = {function, function->loops};
    g_assert_false(ub_are_distances_far(distances, place));
    ub_note_distances(distances, place, registers);
    return ub_are_distances_far(distances, place);
}

static void test_distances(void) {
    if (!ub_test_needs_aarch64())
        return;
    static const struct {
        const char *body;
        uint64_t near, far;
    } cases[] = {
        {"ldr d0, [x1], #8; str d0, [x0], #8", 24, 4096},
        {"ldr d0, [x1, x2]; str d0, [x0, x2]; add x2, x2, x3", 8192, 1 << 20},
        {"ld1d z0.d, p0/z, [x1, x2, lsl #3]; st1d z0.d, p0, [x0, x2, lsl #3]; incd x2", 1024,
         1 << 20},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_false(are_far(cases[i].body, cases[i].near));
        g_assert_true(are_far(cases[i].body, cases[i].far));
    }
    g_assert_true(are_far("ldr d0, [x0]; str d0, [x0], #8", 0));
    g_assert_false(are_far("ldr x2, [x1], #8; ldr x4, [x0, x2]; str x4, [x0, x2]", 1 << 20));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/aarch64/results-are-kept", test_results_are_kept);
    g_test_add_func("/aarch64/forms", test_forms);
    g_test_add_func("/aarch64/listing", test_listing);
    g_test_add_func("/aarch64/compilers-output", test_compilers_output);
    g_test_add_func("/aarch64/text", test_text);
    g_test_add_func("/aarch64/any-access", test_any_access);
    g_test_add_func("/aarch64/distances", test_distances);
    return g_test_run();
}
