/* Random loops over arrays that end at unmapped pages: with a prefetch in each loop that takes one,
 * the program prints what it did without. A failure names its seed and leaves its files in place.
 */
#include <fcntl.h>
#include <unistd.h>

#include "runner/try/timed_run.h"
#include "tests/support/command.h"
#include "tests/support/seeds.h"
#include "ubound/prefetch.h"

enum { KERNELS = 60, DEFAULT_SEEDS = 2, FARTHEST = 96 };

static const char *const *const builds[] = {
    UB_WORDS("gcc", "-O1"),
    UB_WORDS("gcc", "-O2", "-g"),
    UB_WORDS("gcc", "-Os", "-no-pie"),
    UB_WORDS("gcc", "-O3", "-funroll-loops", "-g"),
    UB_WORDS("gcc", "-O3", "-march=native"),
    UB_WORDS("clang", "-O1"),
    UB_WORDS("clang", "-O3", "-march=native", "-g"),
};

static const char *const types[] = {"int", "long", "unsigned", "unsigned long", "short"};

/* Each keeps i within the arrays. */
static const char *const heads[] = {
    "for (T i = 0; i < (T)n; i++) {",
    "for (T i = 0; i != (T)n; i++) {",
    "for (T i = 0; i < (T)d->count; i++) {",
    "for (T i = 1; i < (T)n; i += 3) {",
    "for (T j = 1; j <= (T)n; j++) { T i = j - 1;",
    "for (T i = n; i-- > 0;) {",
    "for (long i = n - 1; i >= 0; i -= 2) {",
    "for (int *p = index; p < index + n; p++) { long i = p - index;",
    "for (T i = 0, left = n; left; left--, i++) {",
    "for (T r = 0; r < (T)n; r += 50) for (T i = r; i < (T)n && i < r + 50; i++) {",
    "if (n == 64) for (T i = 0; i < 64; i++) {",
    "if (n) for (T i = 0; flags[i]; i++) {",
    "if (n) for (T i = 0; i < 30000; i++) { if (!flags[i]) break;",
};

static const char *const elements[] = {
    "table[index[i]]",
    "d->table[d->index[i]]",
    "table[index[order[i]]]",
    "table[(index[i] * 5u + 1) % TABLE]",
    "table[index[i] % (n + 1)]",
    "table[index[n - 1 - i]]",
    "*pointers[i]",
    "table[i * 4]",
    "table[(long)i * (n < 200 ? 20 : 2)]",
    "table[flags[i] ? index[risky[i]] : 0]",
    "table[flags[i] ? index[i] / divisors[i] : 0]",
};

static const char *const uses[] = {
    "sum = sum * 3 + X;",
    "sum += X;",
    "X += i;",
    "out[i] = X + sum++;",
    "if (flags[i]) sum ^= X + i;",
    "sum += X; if (sum % 5 == 0) out[i] = sum;",
    "sum += X; order[i] = order[n - 1 - i];",
};

#define PICK(random, list) (list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))]

static void append_kernel(GString *out, GRand *random, int number) {
    static const char fills_its_indices[] =
        "for (T i = 0; i + 1 < (T)n; i++) { sum += table[index[pending[i]]]; pending[i + 1] = i;";
    g_autoptr(GString) loop =
        g_string_new(number % 15 == 0 ? fills_its_indices : PICK(random, heads));
    for (int left = g_rand_int_range(random, 1, 3); left > 0; left--) {
        g_string_append_printf(loop, "\n%s", PICK(random, uses));
        ub_string_replace(loop, "X", PICK(random, elements), 0);
    }
    g_string_append_printf(
        out,
        "long kernel%d(Data *d, int n) {\ntypedef %s T;\nunsigned long sum = 0;\n"
        "int *index = d->index, *order = d->order, *risky = d->risky;\n"
        "int *pending = d->pending, *divisors = d->divisors;\n"
        "char *flags = d->flags;\n"
        "long *table = d->table, *out = d->out, **pointers = d->pointers;\n"
        "%s\n}\nreturn sum;\n}\n",
        number, PICK(random, types), loop->str);
}

static void write_kernels(UbTestFolder *folder, GRand *random) {
    g_autoptr(GString) text = g_string_new("#include \"guarded.h\"\n");
    for (int i = 0; i < KERNELS; i++)
        append_kernel(text, random, i);
    g_string_append(text, "Kernel *const kernels[] = {");
    for (int i = 0; i < KERNELS; i++)
        g_string_append_printf(text, "kernel%d, ", i);
    ub_test_write(folder, "kernels.c", g_string_append(text, "0};\n")->str);
}

/* For one of the loop's accesses that can have one. Later ones are likelier to be indirect. */
static void order_prefetch(const UbFunction *function, const UbLoop *loop, GRand *random,
                           UbChanges *changes) {
    UbPrefetchOrder order = {{function->image}, g_rand_int_range(random, 1, FARTHEST + 1)};
    order.distance = g_rand_boolean(random) ? order.distance : 1 + order.distance % 4;
    for (int i = 0; i < function->instruction_count; i++) {
        const UbInstruction *access = &function->instructions[i];
        if (!access->access_width || ub_function_loop_at(function, access->address) != loop)
            continue;
        g_autoptr(UbPrefetch) prefetch = ub_prefetch_new(function, i, order.distance, NULL);
        if (prefetch && (!order.access.address || g_rand_int_range(random, 0, 3) > 0))
            order.access.address = access->address;
    }
    if (order.access.address)
        ub_add_prefetch(changes, order);
}

static void order_prefetches(UbCodeMap *map, const char *path, GRand *random, UbChanges *changes) {
    UbImage *image = ub_code_map_open(map, path, NULL);
    const GArray *routines = ub_image_routines(image);
    for (guint r = 0; r < routines->len; r++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, r);
        if (!g_str_has_prefix(routine->name, "kernel"))
            continue;
        const UbFunction *function =
            ub_code_map_function(map, (UbCodePlace){image, routine->body.start});
        for (int l = 0; l < function->loop_count; l++)
            if (ub_loop_is_innermost(&function->loops[l]))
                order_prefetch(function, &function->loops[l], random, changes);
    }
}

static void check_seed(UbTestFolder *folder, const char *const *build, guint32 seed) {
    g_test_message("seed %u, in %s", seed, ub_test_path(folder, "."));
    g_autoptr(GRand) random =
        g_rand_new_with_seed_array((guint32[]){seed, g_str_hash(build[1])}, 2);
    write_kernels(folder, random);
    ub_test_run_joined(
        folder, build,
        UB_WORDS("-w", "-I", ub_test_fixture("try"), "kernels.c", "guarded.o", "-o", "program"));
    const char *path = ub_test_path(folder, "program");
    g_autoptr(UbCodeMap) map = ub_code_map_new(NULL);
    g_auto(UbChanges) changes = {0};
    order_prefetches(map, path, random, &changes);
    g_assert_cmpuint(changes.prefetches ? changes.prefetches->len : 0, >, KERNELS / 4);

    int output = open(ub_test_write(folder, "output", ""), O_WRONLY | O_CLOEXEC);
    UbTiming timing;
    g_autoptr(GError) error = NULL;
    ub_time_run(&(UbTimedProgram){UB_WORDS(path), map, -1, {output, output}}, &changes, &timing,
                &error);
    close(output);
    g_assert_no_error(error);
    g_assert_cmpint(timing.wait_status, ==, 0);
    g_assert_cmpstr(ub_test_read(folder, "output"), ==, UB_RUN_OK(folder, path)->out);
}

static void test_build(const void *data) {
    const char *const *build = data;
    if (!ub_test_needs_program(build[0]))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-c", ub_test_fixture("try/guarded.c"));
    UbTestSeeds seeds = ub_test_seeds(DEFAULT_SEEDS);
    for (unsigned seed = seeds.first; seed < seeds.end; seed++)
        check_seed(folder, build, seed);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *name = g_strjoinv("", (char **)builds[i]);
        g_autofree char *path = g_strconcat("/prefetch/", name, NULL);
        g_test_add_data_func(path, builds[i], test_build);
    }
    return g_test_run();
}
