/* On Intel's Skylake family, a jump that reaches the end of a 32-byte block runs much slower. So a
 * twin's must do so just where its loop's does. */
#include "tests/support/support.h"
#include "ubound/source.h"
#include "ubound/target.h"
#include "ubound/twin.h"

enum { BLOCK = 32 };

typedef struct {
    int loops, different;
} Count;

static void compare_last_jump(const UbFunction *function, const UbLoop *loop, Count *count) {
    UbNest *nest = ub_nest_analyze(function, loop, UB_MODE_BESIDE);
    g_autoptr(UbTwin) twin =
        nest->refusal ? NULL : ub_twin_build(nest, &(UbTwinOptions){.variant = ub_variants}, NULL);
    int last = function->blocks[loop->latches.items[0]].last;
    const UbInstruction *jump = &function->instructions[last];
    for (int i = 1; twin && jump->flow == UB_FLOW_BRANCH && i < twin->first_copy_end; i++) {
        const UbOp *op = ub_code_op(twin->code, i);
        if (op->kind != UB_OP_JUMP || op->origin != last || op->is_added)
            continue;
        UbInstruction before = {0};
        if (op[-1].kind == UB_OP_INSTRUCTION)
            ub_target_decode(op[-1].bytes, (size_t)op[-1].size, 0, &before);
        count->loops++;
        count->different += (jump[-ub_target->fuses_with_branch(jump - 1)].address / BLOCK !=
                             ub_instruction_end(jump) / BLOCK) !=
                            (op[-ub_target->fuses_with_branch(&before)].offset / BLOCK !=
                             (op->offset + op->size) / BLOCK);
    }
    g_clear_pointer(&twin, ub_twin_free);
    ub_nest_free(nest);
}

static Count compare_loops(UbImage *image) {
    Count count = {0};
    const GArray *routines = ub_image_routines(image);
    for (guint r = 0; r < routines->len; r++) {
        UbFunction *function = ub_function_analyze(image, &g_array_index(routines, UbRoutine, r));
        for (int l = 0; l < function->loop_count; l++)
            if (ub_loop_is_innermost(&function->loops[l]))
                compare_last_jump(function, &function->loops[l], &count);
        ub_function_free(function);
    }
    g_test_message("%d of %d differ", count.different, count.loops);
    return count;
}

static void test_every_place(void) {
    enum { PLACES = 64 };
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < PLACES; i++)
        g_string_append_printf(text,
                               ".balign 64; .type f%d, @function\nf%d: xor %%eax, %%eax; .nops %d\n"
                               "1: mov (%%rsi,%%rax,8), %%r8; add (%%rcx,%%rax,8), %%r8\n"
                               "mov %%r8, (%%rdx,%%rax,8); inc %%rax; cmp %%rdi, %%rax; jne 1b\n"
                               "ret\n.size f%d, .-f%d\n",
                               i, i, i + 1, i, i);
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbSource) source = ub_source_open(ub_test_write(folder, "f.s", text->str), NULL);
    Count count = compare_loops(ub_source_image(source));
    g_assert_cmpint(count.loops, ==, PLACES);
    g_assert_cmpint(count.different, ==, 0);
}

static void test_reference_blas(void) {
    g_autoptr(UbImage) image = ub_image_open("/usr/lib/x86_64-linux-gnu/blas/libblas.so.3", NULL);
    if (!image) {
        g_test_skip("the reference BLAS is not installed");
        return;
    }
    Count count = compare_loops(image);
    g_assert_cmpint(count.loops, >, 500);
    /* For a few, no place in the same number of cache lines will do. */
    g_assert_cmpint(count.different, <, count.loops / 100);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/jump-blocks/every-place", test_every_place);
    g_test_add_func("/jump-blocks/reference-blas", test_reference_blas);
    return g_test_run();
}
