/* The command `ubound loops`, on every kind of file. */
#include <jansson.h>

#include "tests/support/command.h"

enum { COLUMNS = 100 };

static void assert_fits_terminal(const char *text) {
    g_assert_true(g_utf8_validate(text, -1, NULL));
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        g_assert_cmpint(g_utf8_strlen(text, end - text), <=, COLUMNS);
}

/* The caller owns the result. */
static json_t *list(UbTestFolder *folder, const char *const arguments[]) {
    const UbTestRun *run = ub_test_run_joined(
        folder, UB_WORDS(ub_test_ubound(), "loops", "--json", "loops.json"), arguments);
    g_assert_cmpstr(run->err, ==, "");
    assert_fits_terminal(run->out);
    json_auto_t *listing = json_load_file(ub_test_path(folder, "loops.json"), 0, NULL);
    json_t *loops = json_incref(json_object_get(listing, "loops"));
    g_assert_true(json_is_array(loops));
    return loops;
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static json_int_t number_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const json_t *find(const json_t *array, const char *key, const char *value) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (g_strcmp0(text_at(json_array_get(array, i), key), value) == 0)
            return json_array_get(array, i);
    g_error("no %s is '%s' in %s", key, value, json_dumps(array, JSON_INDENT(1)));
}

static const json_t *find_reference(const json_t *loops, const char *id, const char *key,
                                    const char *value) {
    return find(json_object_get(find(loops, "id", id), "references"), key, value);
}

static void check_loops(const json_t *loops) {
    const json_t *inner = find(loops, "id", "columns:2");
    g_assert_cmpstr(text_at(inner, "parent"), ==, "columns:1");
    g_assert_cmpstr(text_at(inner, "twin"), ==, "columns:1");
    g_assert_cmpint(number_at(inner, "depth"), ==, 2);
    ub_assert_contains(text_at(inner, "file"), "kernels.c");
    g_assert_cmpint(number_at(inner, "line"), ==, 20);
    g_assert_true(json_is_true(json_object_get(find(loops, "id", "walk:1"), "partial")));
    g_assert_cmpstr(text_at(find(loops, "id", "mix:1"), "status"), ==, "no-arrays");
    g_assert_cmpstr(text_at(find(loops, "id", "allocate:1"), "status"), ==, "refused");
    ub_assert_contains(text_at(find(loops, "id", "allocate:1"), "reason"), "malloc");
}

static void check_references(const json_t *loops) {
    const json_t *store = find_reference(loops, "columns:2", "access", "store");
    g_assert_cmpstr(text_at(store, "role"), ==, "array");
    g_assert_cmpint(number_at(store, "width"), ==, 4);
    g_assert_cmpint(number_at(store, "stride"), ==, 400);
    const json_t *fed = find_reference(loops, "recur:1", "access", "load");
    g_assert_cmpint(number_at(json_object_get(fed, "dependence"), "distance"), ==, 3);
    const json_t *gathered = find_reference(loops, "gather:1", "stride_kind", "indirect");
    g_assert_cmpint(number_at(gathered, "width"), ==, 8);
    ub_assert_contains(text_at(find_reference(loops, "walk:1", "role", "pinned"), "reason"),
                       "addresses");
}

static void test_kind(const void *options) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_run_joined(
        folder, UB_WORDS("gcc", "-O1", "-g", ub_test_fixture("input/kernels.c"), "-o", "built"),
        options);
    json_auto_t *loops = list(folder, UB_WORDS("built"));
    check_loops(loops);
    check_references(loops);
}

/* Also shows that no cold part is listed twice, or lost. */
static void test_stripped(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_run_ok(folder,
                   UB_WORDS("gcc", "-O2", ub_test_fixture("input/kernels.c"), "-o", "full"));
    ub_test_run_ok(folder, UB_WORDS("strip", "full", "-o", "stripped"));
    json_auto_t *named = list(folder, UB_WORDS("full"));
    json_auto_t *stripped = list(folder, UB_WORDS("stripped"));
    g_assert_cmpuint(json_array_size(named), >=, 10);
    g_assert_cmpuint(json_array_size(stripped), ==, json_array_size(named));
    for (size_t i = 0; i < json_array_size(named); i++) {
        const json_t *loop = json_array_get(stripped, i);
        g_assert_true(json_is_null(json_object_get(loop, "file")));
        g_assert_cmpint(number_at(loop, "address"), ==,
                        number_at(json_array_get(named, i), "address"));
    }
}

typedef struct {
    const char *fixture, *function;
    const char *const *command;
} Language;

static void test_language(const void *data) {
    const Language *language = data;
    if (!ub_test_needs_program(language->command[0]))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *input = g_build_filename(ub_test_fixture("input"), language->fixture, NULL);
    ub_test_run_joined(folder, language->command, UB_WORDS("-g", "-O", input, "-o", "built"));
    json_auto_t *loops = list(folder, UB_WORDS("--function", language->function, "built"));
    g_assert_cmpstr(text_at(json_array_get(loops, 0), "function"), ==, language->function);
    ub_assert_contains(text_at(json_array_get(loops, 0), "file"), language->fixture);
}

/* Were `serve` to return, control would fall into the jump back, and that would be a loop. */
static void test_callee_that_never_returns(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "f.s",
                  ".type serve, @function\nserve: call work; jmp serve\n.size serve, .-serve\n"
                  ".type f, @function\nf: test %edi, %edi; je 2f\n"
                  "1: call serve\n2: call prepare; jmp 1b\n.size f, .-f\n");
    json_auto_t *loops = list(folder, UB_WORDS("f.s"));
    g_assert_cmpuint(json_array_size(loops), ==, 1);
    g_assert_cmpstr(text_at(json_array_get(loops, 0), "id"), ==, "serve:1");
}

static void test_fortran_name(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "f.s",
                  ".globl axpy_, axpy2_\naxpy_: 1: dec %edi; jne 1b; ret\n"
                  "axpy2_: 1: dec %edi; jne 1b; ret\n");
    json_auto_t *loops = list(folder, UB_WORDS("--function", "axpy", "f.s"));
    g_assert_cmpuint(json_array_size(loops), ==, 1);
    g_assert_cmpstr(text_at(json_array_get(loops, 0), "id"), ==, "axpy_:1");
}

static void test_text(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "a b;$(c).s",
                  "f:\n"
                  ".Louter: xorl %eax, %eax\n"
                  ".Linner: movq\t(%rsi,%rax,8), %rcx\n"
                  "  addq %rcx, 8(%rsi,%rax,8)\n"
                  "  .byte 0x48, 0x03, 0x0a # addq (%rdx), %rcx\n"
                  "  incq %rax; cmpq %r8, %rax; jne .Linner\n"
                  "  decq %rdi; jne .Louter\n"
                  "  ret\n");
    const UbTestRun *run =
        ub_test_run_ok(folder, UB_WORDS(ub_test_ubound(), "loops", "a b;$(c).s"));
    g_assert_cmpstr(run->out, ==,
                    "f:1  a b;$(c).s:2, 9 instructions, gets a twin\n"
                    "  f:2  a b;$(c).s:3, 6 instructions, in the twin of loop 1\n"
                    "    line 3    array  load    8 B  stride 8      movq (%rsi,%rax,8), %rcx\n"
                    "              loads what line 4 stored 1 iteration before\n"
                    "    line 4    array  update  8 B  stride 8      addq %rcx, 8(%rsi,%rax,8)\n"
                    "    line 5    scalar load    8 B                addq (%rdx), %rcx\n"
                    "    scalar replacement would remove 1 load\n\n"
                    "2 loops in 1 function: 2 with a twin, 0 without arrays, "
                    "0 that cannot be patched\n");
}

static void test_odd_name_and_deep_nest(void) {
    enum { DEPTH = 60 };
    g_autoptr(GString) text = g_string_new("\"caf\xe9\x1b[2J");
    g_autofree char *padding = g_strnfill(500, 'x');
    g_string_append_printf(text, "%s\":\n", padding);
    for (int i = 0; i < DEPTH; i++)
        g_string_append_printf(text, ".L%d: addq (%%rsi), %%rax; addq $8, %%rsi\n", i);
    for (int i = DEPTH - 1; i >= 0; i--)
        g_string_append_printf(text, "decq %d(%%rsp); jne .L%d\n", 8 * i, i);
    g_string_append(text, "ret\n");
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "\xff.s", text->str);
    json_auto_t *loops = list(folder, UB_WORDS("\xff.s"));
    g_assert_cmpuint(json_array_size(loops), ==, DEPTH);
    const json_t *innermost = json_array_get(loops, DEPTH - 1);
    g_assert_cmpint(number_at(innermost, "depth"), ==, DEPTH);
    g_assert_true(g_str_has_prefix(text_at(innermost, "function"), "caf\xef\xbf\xbd"));
}

static void test_system_library(const void *path) {
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        ub_test_skip("%s is not installed", (const char *)path);
        return;
    }
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    json_auto_t *loops = list(folder, UB_WORDS(path));
    g_assert_cmpuint(json_array_size(loops), >, 1000);
    g_assert_nonnull(text_at(find(loops, "status", "twin"), "twin"));
    g_assert_nonnull(text_at(find(loops, "status", "refused"), "reason"));
}

static void assert_refused(UbTestFolder *folder, const char *input, const char *cause) {
    const UbTestRun *run =
        ub_test_run(folder, UB_WORDS(ub_test_ubound(), "loops", "--json", "out.json", input));
    ub_test_assert_error(run, 2, cause);
    g_assert_cmpstr(run->out, ==, "");
    g_assert_false(ub_test_exists(folder, "out.json"));
}

static void test_bad_input(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    assert_refused(folder, "absent.s", "No such file");
    assert_refused(folder, ".", "is a directory");
    assert_refused(folder, ub_test_write(folder, "wrong.s", "nop\nmovq %rax\n"), "wrong.s:2: ");
    assert_refused(folder, ub_test_write(folder, "cut.o", "\177ELF\2\1\1"), "truncated");
    assert_refused(folder, ub_test_write_bytes(folder, "wide.s", "n\0o\0p\0", 6), "UTF-16");

    const char *ubound = ub_test_ubound();
    ub_test_write(folder, "f.s", "f: ret\n");
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(ubound, "loops", "--function", "g", "f.s")),
                         2, "no function named 'g'");
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(ubound, "loops", "--json", "f.s", "f.s")), 2,
                         "would overwrite");
    g_assert_cmpstr(ub_test_read(folder, "f.s"), ==, "f: ret\n");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/loops/kind/assembly", UB_WORDS("-S"), test_kind);
    g_test_add_data_func("/loops/kind/intel", UB_WORDS("-S", "-masm=intel"), test_kind);
    g_test_add_data_func("/loops/kind/object", UB_WORDS("-c"), test_kind);
    g_test_add_data_func("/loops/kind/pie", UB_WORDS("-fPIE", "-pie"), test_kind);
    g_test_add_data_func("/loops/kind/static", UB_WORDS("-static"), test_kind);
    g_test_add_data_func("/loops/kind/library", UB_WORDS("-fPIC", "-shared"), test_kind);
    g_test_add_func("/loops/kind/stripped", test_stripped);
    g_test_add_data_func("/loops/language/c++",
                         &(Language){"names.cpp", "grid::total<double>", UB_WORDS("g++", "-c")},
                         test_language);
    g_test_add_data_func("/loops/language/fortran",
                         &(Language){"names.f90", "field::smooth", UB_WORDS("gfortran", "-S")},
                         test_language);
    g_test_add_data_func("/loops/language/rust",
                         &(Language){"names.rs", "names::grid::total",
                                     UB_WORDS("rustc", "--emit=asm", "--crate-type=lib")},
                         test_language);
    g_test_add_func("/loops/callee-that-never-returns", test_callee_that_never_returns);
    g_test_add_func("/loops/fortran-name", test_fortran_name);
    g_test_add_func("/loops/text", test_text);
    g_test_add_func("/loops/odd-name-and-deep-nest", test_odd_name_and_deep_nest);
    g_test_add_data_func("/loops/system/libc", "/usr/lib/x86_64-linux-gnu/libc.so.6",
                         test_system_library);
    g_test_add_data_func("/loops/system/blas", "/usr/lib/x86_64-linux-gnu/blas/libblas.so.3",
                         test_system_library);
    g_test_add_func("/loops/bad-input", test_bad_input);
    return g_test_run();
}
