/* Loop balance and the names of arrays, on kernels whose answers are known. */
#include <math.h>

#include "tests/support/assembly.h"
#include "tests/support/command.h"
#include "ubound/array_names.h"
#include "ubound/balance.h"
#include "ubound/nest.h"

static UbFunction *analyze(UbImage *image, const char *prefix) {
    const GArray *routines = ub_image_routines(image);
    for (guint i = 0; i < routines->len; i++)
        if (g_str_has_prefix(g_array_index(routines, UbRoutine, i).name, prefix))
            return ub_function_analyze(image, &g_array_index(routines, UbRoutine, i));
    g_error("no function %s", prefix);
}

/* The inner loop steps rax by one element; the outer one steps rsi by a row of 4096 bytes. */
static UbBalance balance_of(const char *body, double machine_balance) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *text = g_strdup_printf(
        ".type f, @function\nf:\n1: xor %%eax, %%eax\n2: %s\ninc %%rax; cmp %%rdi, %%rax; jne 2b\n"
        "add $4096, %%rsi; dec %%r8; jnz 1b\nret\n.size f, .-f\n",
        body);
    g_autoptr(UbSource) source = ub_test_open_source(ub_test_write(folder, "f.s", text));
    g_autoptr(UbFunction) function = analyze(ub_source_image(source), "f");
    ub_function_forget_values(function);
    return ub_loop_balance(function, &function->loops[1], machine_balance);
}

static void test_register_block(void) {
    UbBalance block =
        balance_of("vmovups (%rdx,%rax,8), %ymm0; vbroadcastsd (%rsi,%rax,8), %ymm1;"
                   "vfmadd231pd %ymm0, %ymm1, %ymm2; vbroadcastsd (%rcx,%rax,8), %ymm1;"
                   "vfmadd231pd %ymm0, %ymm1, %ymm3; vmovups %ymm3, -32(%rsp)",
                   NAN);
    g_assert_cmpfloat(block.balance, ==, (2.0 + 4) / (2 * 4));
    g_assert_true(isnan(balance_of("cvtsi2sdl (%rsi,%rax,4), %xmm0", NAN).balance));
}

static void test_reuse(void) {
    const char *pair = "movsd (%rsi,%rax,8), %xmm0; addsd 8(%rsi,%rax,8), %xmm0";
    g_assert_cmpint(balance_of(pair, NAN).reusable_loads, ==, 1);
    g_assert_cmpint(balance_of("addsd (%rsi), %xmm0", NAN).reusable_loads, ==, 1);
    g_assert_cmpint(balance_of("addsd (%rsi,%rax,8), %xmm0", NAN).reusable_loads, ==, 0);
}

static void test_jam(void) {
    const char *times_vector =
        "vmovsd (%rsi,%rax,8), %xmm1; vfmadd231sd (%rdx,%rax,8), %xmm1, %xmm0";
    UbBalance jammed = balance_of(times_vector, 1.25);
    g_assert_cmpint(jammed.jam_factor, ==, 4);
    g_assert_cmpfloat(jammed.balance_after_jam, ==, 1.25);
    g_assert_cmpint(balance_of(times_vector, 2.5).jam_factor, ==, 1);
    g_assert_cmpint(balance_of(times_vector, NAN).jam_factor, ==, 14);
    g_assert_cmpint(balance_of("addsd (%rsi,%rax,8), %xmm0", NAN).jam_factor, ==, 1);
    const char *two_rows = "movsd (%rsi,%rax,8), %xmm0; addsd 4096(%rsi,%rax,8), %xmm0";
    g_assert_cmpint(balance_of(two_rows, 1.5).jam_factor, ==, 2);
}

static void test_function_without_loops(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbSource) source =
        ub_test_open_source(ub_test_write(folder, "f.s",
                                          ".type f, @function\nf: mov (%rdi), %rax; add 8(%rdi), "
                                          "%rax; mov %rax, (%rsi); ret\n.size f, .-f\n"));
    g_autoptr(UbFunction) function = analyze(ub_source_image(source), "f");
    g_assert_cmpint(ub_array_number(function, 0), ==, ub_array_number(function, 1));
    g_assert_cmpint(ub_array_number(function, 0), !=, ub_array_number(function, 2));
    g_assert_null(ub_array_name(function, 0));
}

/* Every access that a loop moves has one of the names, and each name has a number of its own. */
static void assert_names(UbImage *image, const char *kernel, const char *const names[]) {
    g_autoptr(UbFunction) function = analyze(image, kernel);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) distinct = g_hash_table_new(NULL, NULL);
    for (int l = 0; l < function->loop_count; l++) {
        g_autoptr(UbNest) nest = ub_nest_analyze(function, &function->loops[l], UB_MODE_APART);
        for (int r = 0; r < nest->reference_count; r++) {
            if (nest->references[r].role == UB_ROLE_SCALAR)
                continue;
            char *name = ub_array_name(function, nest->references[r].instruction);
            if (!name || !g_strv_contains(names, name))
                g_error("%s has an array named %s", kernel, name ? name : "nothing");
            gpointer number =
                GINT_TO_POINTER(ub_array_number(function, nest->references[r].instruction));
            g_hash_table_insert(numbers, name, number);
            g_hash_table_add(distinct, number);
        }
    }
    g_assert_cmpuint(g_hash_table_size(numbers), ==, g_strv_length((char **)names));
    g_assert_cmpuint(g_hash_table_size(distinct), ==, g_hash_table_size(numbers));
}

static UbImage *compile(UbTestFolder *folder, const char *const command[], const char *fixture) {
    ub_test_run_joined(folder, command,
                       UB_WORDS("-g", "-c", ub_test_fixture(fixture), "-o", "k.o"));
    return ub_image_open(ub_test_path(folder, "k.o"), NULL);
}

static void test_c_names(const void *data) {
    const char *const *command = data;
    if (!ub_test_needs_program(command[0]))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbImage) image = compile(folder, command, "balance/kernels.c");
    assert_names(image, "triad", UB_WORDS("a", "b", "c"));
    assert_names(image, "gather", UB_WORDS("a", "b", "index"));
    assert_names(image, "members", UB_WORDS("value", "x", "column"));
    assert_names(image, "globals", UB_WORDS("product", "left", "right"));
    assert_names(image, "variable", UB_WORDS("a", "b", "c"));
    assert_names(image, "local", UB_WORDS("out", "buffer"));
}

static void test_other_names(const void *data) {
    const char *const *words = data;
    if (!ub_test_needs_program(words[1]))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbImage) image = compile(folder, words + 1, words[0]);
    assert_names(image, "multiply", UB_WORDS("a", "b", "c"));
}

static void test_compiled_balance(const void *level) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbImage) image = compile(
        folder, UB_WORDS("gcc", level, "-march=haswell", "-ffast-math"), "balance/kernels.c");
    g_autoptr(UbFunction) triad = analyze(image, "triad");
    g_autoptr(UbFunction) dot = analyze(image, "dot");
    g_assert_cmpfloat(ub_loop_balance(triad, triad->loops, NAN).balance, ==, 3);
    g_assert_cmpfloat(ub_loop_balance(dot, dot->loops, NAN).balance, ==, 2);
    const char *listing =
        UB_RUN_OK(folder, ub_test_ubound(), "loops", "--json", "k.json", "k.o")->out;
    ub_assert_contains(listing, "balance 3: ");
    ub_assert_contains(listing, "# index");
    ub_assert_contains(ub_test_read(folder, "k.json"), "\"balance\": 3");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/balance/register-block", test_register_block);
    g_test_add_func("/balance/reuse", test_reuse);
    g_test_add_func("/balance/jam", test_jam);
    g_test_add_data_func("/balance/scalar", "-O2", test_compiled_balance);
    g_test_add_data_func("/balance/vectorised", "-O3", test_compiled_balance);
    g_test_add_func("/names/without-loops", test_function_without_loops);
    g_test_add_data_func("/names/gcc-O0", UB_WORDS("gcc", "-O0"), test_c_names);
    g_test_add_data_func("/names/gcc-O2", UB_WORDS("gcc", "-O2"), test_c_names);
    g_test_add_data_func("/names/gcc-O3", UB_WORDS("gcc", "-O3", "-march=x86-64-v3"), test_c_names);
    g_test_add_data_func("/names/gcc-pic", UB_WORDS("gcc", "-O2", "-fPIC"), test_c_names);
    g_test_add_data_func("/names/clang", UB_WORDS("clang", "-O2"), test_c_names);
    g_test_add_data_func("/names/c++", UB_WORDS("balance/vectors.cpp", "g++", "-O2"),
                         test_other_names);
    g_test_add_data_func("/names/fortran", UB_WORDS("balance/arrays.f90", "gfortran", "-O2"),
                         test_other_names);
    return g_test_run();
}
