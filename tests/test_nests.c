/* The analysis and the twin of small loops. Each is `for (rax = 0; rax != rdi; rax++) BODY`, with
 * arrays in rsi, rdx and rcx. r11 starts 32 bytes after r10. */
#include "tests/support/support.h"
#include "ubound/source.h"
#include "ubound/target.h"
#include "ubound/twin.h"
#include "ubound/twin_symbol.h"

typedef struct {
    UbTestFolder *folder;
    UbSource *source;
    UbFunction *function;
    UbNest *nest;
} Loop;

static void close_loop(Loop *loop) {
    ub_nest_free(loop->nest);
    ub_function_free(loop->function);
    ub_source_free(loop->source);
    ub_test_folder_free(loop->folder);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loop, close_loop)

static Loop open_loop(const char *body) {
    g_autofree char *text = g_strdup_printf(".globl f; .type f, @function\nf: xor %%eax, %%eax\n"
                                            "lea 32(%%r10), %%r11\n"
                                            "1: %s\n2: inc %%rax; cmp %%rdi, %%rax; jne 1b\n"
                                            "ret\n9: call abort\n.size f, .-f\n.comm g, 8, 8\n",
                                            body);
    Loop loop = {.folder = ub_test_folder_new()};
    g_autoptr(GError) error = NULL;
    loop.source = ub_source_open(ub_test_write(loop.folder, "f.s", text), &error);
    g_assert_no_error(error);
    UbImage *image = ub_source_image(loop.source);
    loop.function =
        ub_function_analyze(image, &g_array_index(ub_image_routines(image), UbRoutine, 0));
    loop.nest = ub_nest_analyze(loop.function, loop.function->loops, UB_MODE_BESIDE);
    return loop;
}

static const struct {
    const char *name, *body, *references, *refusal;
} cases[] = {
    {"streams", "mov (%rsi,%rax,8), %r8; mov %r8d, (%rdx,%rax,4)", "array+8 array+4", NULL},
    {"scalars", "mov (%rsi), %r8; add g(%rip), %r8; mov %r8, -8(%rsp)", "scalar scalar scalar",
     NULL},
    {"spilled-pointer", "mov -8(%rsp), %r8; addq $16, -8(%rsp); mov (%r8), %r9",
     "scalar scalar array+16", NULL},
    {"column", "mov %rax, %r8; imul %rcx, %r8; mov (%rsi,%r8,8), %r9", "array:fixed", NULL},
    {"lagging-pointer", "mov (%r10), %r9; mov %r11, %r10; add $32, %r11", "array+32", NULL},
    {"pointer-from-elsewhere", "mov (%rsi), %r9; mov %r11, %rsi; add $32, %r11", "array:irregular",
     NULL},
    {"swapped-pointers", "mov (%rsi), %r9; mov %rsi, %r8; mov %rdx, %rsi; mov %r8, %rdx",
     "array:irregular", NULL},
    {"gather", "mov (%rsi,%rax,8), %r8; mov (%rdx,%r8,8), %r9", "array+8 array:indirect", NULL},
    {"recurrence", "mov -24(%rsi,%rax,8), %r8; mov %r8, (%rsi,%rax,8)", "array+8<3 array+8", NULL},
    {"other-branch",
     "test $1, %al; je 3f; mov %r8, (%rsi,%rax,8); jmp 2f; 3: mov (%rsi,%rax,8), %r8",
     "array+8 array+8", NULL},
    {"look-ahead", "mov 8(%rsi,%rax,8), %r8; mov %r8, (%rsi,%rax,8)", "array+8 array+8", NULL},
    {"list", "mov (%rsi), %rsi; add 8(%rsi), %r9", "pinned:indirect array:indirect", NULL},
    {"branch", "cmpb $0, (%rsi,%rax); je 2f; add (%rdx,%rax,8), %r9", "pinned+1 array+8", NULL},
    {"guard", "cmp %rcx, (%rsi,%rax,8); jae 9f", "array+8", NULL},
    {"call", "call puts", "", "calls puts"},
    {"system-call", "syscall", "", "makes system calls"},
    {"spin", "pause", "", "waits for another thread"},
    {"string", "rep stosb", "", "string instruction"},
    {"bytes", ".byte 0x06", "", "cannot be decoded"},
    {"reloaded-bound-and-floats",
     "cmpb $0, (%rsi,%rax); je 2f; movsd %xmm0, (%rdx,%rax,8); 2: mov (%rcx), %rdi",
     "pinned+1 array+8 scalar", NULL},
    {"reloaded-bound-and-integers",
     "cmpb $0, (%rsi,%rax); je 2f; mov %r8, (%rdx,%rax,8); 2: mov (%rcx), %rdi",
     "pinned+1 array+8 scalar", "may read what it stores"},
    {"float-in-integer-register",
     "movsd %xmm0, (%rdx,%rax,8); mov (%rcx), %r8; movq %r8, %xmm1; addsd %xmm1, %xmm2;"
     "comisd %xmm2, %xmm3; ja 2f; ret",
     "array+8 scalar", "may read what it stores"},
    {"aliased-exit", "cmpq $0, (%rsi,%rax,8); je 3f; movq $0, (%rdx,%rax,8); jmp 2f; 3: ret",
     "pinned+8 array+8", "may read what it stores"},
};

static char *describe_references(const UbNest *nest) {
    static const char *const strides[] = {[UB_STRIDE_NONE] = "",
                                          [UB_STRIDE_CONSTANT] = "",
                                          [UB_STRIDE_FIXED] = ":fixed",
                                          [UB_STRIDE_INDIRECT] = ":indirect",
                                          [UB_STRIDE_IRREGULAR] = ":irregular"};
    GString *text = g_string_new(NULL);
    for (int r = 0; r < nest->reference_count; r++) {
        const UbReference *reference = &nest->references[r];
        g_string_append_printf(text, "%s%s%s", r ? " " : "", ub_role_name(reference->role),
                               strides[reference->stride_kind]);
        if (reference->stride_kind == UB_STRIDE_CONSTANT)
            g_string_append_printf(text, "%+d", (int)reference->stride);
        if (reference->feeder != UB_NONE)
            g_string_append_printf(text, "<%d", reference->distance);
    }
    return g_string_free(text, false);
}

static void test_roles(gconstpointer index) {
    int i = GPOINTER_TO_INT(index);
    g_auto(Loop) loop = open_loop(cases[i].body);
    g_autofree char *references = describe_references(loop.nest);
    g_assert_cmpstr(references, ==, cases[i].references);
    if (cases[i].refusal)
        ub_assert_contains(loop.nest->refusal, cases[i].refusal);
    else
        g_assert_cmpstr(loop.nest->refusal, ==, NULL);
}

/* The body's accesses, with a letter for each address: "La Sb" loads one and stores another. */
static void assert_accesses(const char *body, const char *variant, const char *expected) {
    g_auto(Loop) loop = open_loop(body);
    UbTwinOptions options = {.variant = ub_variant_named(variant, NULL)};
    g_autoptr(UbTwin) twin = ub_twin_build(loop.nest, &options, NULL);
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    g_autoptr(GString) found = g_string_new(NULL);
    for (int i = 0; i < twin->body_end; i++) {
        const UbOp *op = ub_code_op(twin->code, i);
        UbInstruction decoded;
        ub_target_decode(op->bytes, sizeof op->bytes, 0, &decoded);
        if (op->kind != UB_OP_INSTRUCTION || !decoded.access_width)
            continue;
        g_assert_cmpint(decoded.memory.base, ==, ub_target->stack_pointer);
        gpointer place = GINT_TO_POINTER(decoded.memory.displacement);
        guint letter = places->len;
        if (!g_ptr_array_find(places, place, &letter))
            g_ptr_array_add(places, place);
        g_string_append_printf(found, "%s%c%c", found->len ? " " : "",
                               ub_has_trait(&decoded, UB_TRAIT_STORES) ? 'S' : 'L', 'a' + letter);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static void test_slots(void) {
    const char *update = "mov (%rsi,%rax,8), %r8; add (%rdx,%rax,8), %r8; mov %r8, (%rsi,%rax,8)";
    assert_accesses(update, "l1", "La Lb Sc");
    assert_accesses(update, "reg", "");
    assert_accesses("incq (%rsi,%rax,8)", "l1", "La Sb");
    assert_accesses("mov (%rdx,%rax,8), %r8; add g(%rip), %r8; mov %r8, g(%rip)", "l1", "La Lb Sb");
}

static void test_dependences_stay(void) {
    const char *previous = "mov -8(%rsi,%rax,8), %r8; inc %r8; mov %r8, (%rsi,%rax,8)";
    assert_accesses(previous, "l1", "La Sa");
    assert_accesses(previous, "reg", "La Sa");
    assert_accesses("mov -24(%rsi,%rax,8), %r8; mov %r8, (%rsi,%rax,8)", "l1", "La Sa Lb Sb Lc Sc");
    assert_accesses("mov %r8, (%rsi,%rax,8); add -8(%rsi,%rax,8), %r8", "l1", "Sa Lb Sb La");
}

/* The twin's loop, an instruction a line. */
static char *twin_text(const char *body, const char *variant) {
    g_auto(Loop) loop = open_loop(body);
    UbTwinOptions options = {.variant = ub_variant_named(variant, NULL)};
    g_autoptr(GError) error = NULL;
    g_autoptr(UbTwin) twin = ub_twin_build(loop.nest, &options, &error);
    GString *text = g_string_new(twin ? NULL : error->message);
    for (int i = 0; twin && i < twin->body_end; i++) {
        const UbOp *op = ub_code_op(twin->code, i);
        if (op->kind != UB_OP_INSTRUCTION)
            continue;
        UbInstruction decoded;
        ub_target_decode(op->bytes, sizeof op->bytes, 0, &decoded);
        g_autofree char *line = ub_target->instruction_text(&decoded);
        g_string_append_printf(text, "%s\n", g_strstrip(line));
    }
    return g_string_free(text, false);
}

static void test_variants(void) {
    const char *quotient = "movsd (%rsi,%rax,8), %xmm0; divsd (%rdx,%rax,8), %xmm0;"
                           "addsd %xmm0, %xmm1; movsd %xmm0, (%rcx,%rax,8)";
    const char *checked =
        "cmp %r8, %rax; jae 9f; addsd (%rsi,%rax,8), %xmm0; ucomisd %xmm0, %xmm1; jp 9f";
    const struct {
        const char *body, *variant, *has, *lacks;
    } rows[] = {
        {quotient, "mem", "movsd (%rdx,%rax,8), %xmm0\nprefetchw (%rcx,%rax,8)\n", "addsd"},
        {checked, "mem", "prefetcht0 (%rsi,%rax,8)", "movsd (%rsi"},
        {"mov (%rsi,%rax,8), %r8; add (%r8), %r9", "mem", "(%rsi,%rax,8)", "(%r8)"},
        {quotient, "no-div", "addsd", "divsd"},
        {"divsd (%rsi,%rax,8), %xmm3", "no-div", "(%rsp), %xmm3", "divsd"},
        {"vsqrtpd %ymm1, %ymm2; vmovupd %ymm2, (%rsi,%rax,8)", "no-div", "vmovaps %ymm1, %ymm2",
         "sqrt"},
        {quotient, "no-reduction", "xorps %xmm1, %xmm1\naddsd", "xorps %xmm0"},
        {"add $8, %r8; xor (%r8), %r9", "no-reduction", "$1, %r9d", "%r8d"},
        {quotient, "control", "incq %rax\ncmpq %rdi, %rax\n", "xmm"},
        {"fldl (%rsi,%rax,8); fstpl (%rdx,%rax,8)", "control", "floating-point stack", "incq"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = twin_text(rows[i].body, rows[i].variant);
        ub_assert_contains(text, rows[i].has);
        ub_assert_lacks(text, rows[i].lacks);
    }
    assert_accesses("mov -8(%rsi,%rax,8), %r8; inc %r8; mov %r8, (%rsi,%rax,8)", "no-reduction",
                    "La Sb");
    assert_accesses("mov (%rdx,%rax,8), %r8; add %r8, g(%rip)", "no-reduction", "La Lb Sc");
}

static void test_symbol(void) {
    UbTwinSymbol symbol = {"na\xc3\xafve$.part.0", "no-fp", 3, 41, .partial = true}, parsed;
    g_autofree char *name = ub_twin_symbol_name(&symbol, 2);
    g_assert_true(g_str_is_ascii(name));
    g_assert_true(ub_twin_symbol_parse(name, &parsed));
    g_assert_cmpstr(parsed.function, ==, symbol.function);
    g_assert_cmpstr(parsed.variant, ==, symbol.variant);
    g_assert_true(parsed.loop_number == 3 && parsed.instruction_count == 41);
    g_assert_true(parsed.partial && !parsed.replaces);
    g_assert_false(ub_twin_symbol_parse("ubound.twin.l1.x.1.bc.0.f", &parsed));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (int i = 0; i < (int)G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/nests/roles/", cases[i].name, NULL);
        g_test_add_data_func(path, GINT_TO_POINTER(i), test_roles);
    }
    g_test_add_func("/nests/slots", test_slots);
    g_test_add_func("/nests/dependences-stay", test_dependences_stay);
    g_test_add_func("/nests/variants", test_variants);
    g_test_add_func("/nests/symbol", test_symbol);
    return g_test_run();
}
