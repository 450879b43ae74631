/* Both assemblers must read a twin's text as the instructions that were meant. */
#include "tests/support/support.h"
#include "ubound/emit.h"
#include "ubound/target.h"

static bool may_be_in_twin(const UbInstruction *instruction) {
    return instruction->flow == UB_FLOW_NEXT && !instruction->hazard && !instruction->target &&
           !ub_has_trait(instruction, UB_TRAIT_NO_OPERATION);
}

/* Instructions that differ only in their numbers and register numbers are of one shape. */
static char *shape_of(const UbInstruction *instruction) {
    char *text = ub_target->instruction_text(instruction), *out = text;
    for (const char *in = text; *in; in++)
        if (g_ascii_isalpha(*in) || *in == '{' || *in == '(')
            *out++ = *in;
    *out = '\0';
    return text;
}

static void add_forms(UbCode *code, const UbInstruction *instruction) {
    ub_target->emit_unchanged(code, instruction);
    UbRegisters registers =
        instruction->access_width ? ub_target->register_form_takes(instruction) : 0;
    if (registers)
        ub_target->emit_register_form(code, instruction, ub_take_register(&registers));
}

static void collect_shapes(const char *path, UbCode *code, GHashTable *seen) {
    g_autoptr(UbImage) image = ub_image_open(path, NULL);
    const GArray *routines = ub_image_routines(image);
    for (guint r = 0; r < routines->len; r++) {
        UbRange body = g_array_index(routines, UbRoutine, r).body;
        const UbSection *section = ub_image_section_at(image, body.start);
        UbInstruction instruction;
        for (uint64_t at = body.start; at < body.end; at += instruction.size) {
            ub_target_decode(section->bytes + (at - section->range.start), body.end - at, at,
                             &instruction);
            if (may_be_in_twin(&instruction) && g_hash_table_add(seen, shape_of(&instruction)))
                add_forms(code, &instruction);
        }
    }
}

static char *text_of(const uint8_t *bytes, size_t size, int *length) {
    UbInstruction decoded;
    ub_target_decode(bytes, size, 0, &decoded);
    *length = decoded.size;
    return ub_target->instruction_text(&decoded);
}

static int sum_of_bytes(const char *text) {
    int sum = 0;
    for (; *text; text++)
        sum += *text;
    return sum;
}

static void assert_round_trip(UbTestFolder *folder, const UbCode *code, const char *assembler,
                              UbSyntax syntax) {
    g_autoptr(GString) text =
        g_string_new(syntax == UB_SYNTAX_INTEL ? ".intel_syntax noprefix\nstart:\n" : "start:\n");
    for (int i = 0; i < ub_code_length(code); i++) {
        ub_target->append_op_text(text, ub_code_op(code, i), syntax, &(UbSymbolicOperands){0});
        g_string_append_c(text, '\n');
    }
    ub_test_run_ok(folder, UB_WORDS(assembler, "-c", ub_test_write(folder, "all.s", text->str)));
    g_autoptr(UbImage) image = ub_image_open(ub_test_path(folder, "all.o"), NULL);
    const UbSection *section =
        ub_image_section_at(image, g_array_index(ub_image_symbols(image), UbSymbol, 0).address);
    for (int i = 0, at = 0, length = 0; i < ub_code_length(code); i++, at += length) {
        const UbOp *op = ub_code_op(code, i);
        g_autofree char *meant = text_of(op->bytes, (size_t)op->size, &length);
        g_autofree char *read = text_of(
            section->bytes + at, section->range.end - section->range.start - (size_t)at, &length);
        /* An exchange has no direction, and clang swaps operands where that saves a byte. */
        if (length < op->size && !g_str_equal(read, meant))
            g_assert_cmpint(sum_of_bytes(read), ==, sum_of_bytes(meant));
        else if (!g_str_has_prefix(meant, "xchg"))
            g_assert_cmpstr(read, ==, meant);
    }
}

static void test_round_trip(gconstpointer assembler) {
    if (!ub_test_needs_program(assembler))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbCode) code = ub_code_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    static const char *const libraries[] = {"libm.so.6", "libmvec.so.1", "libgfortran.so.5"};
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        g_autofree char *option = g_strconcat("-print-file-name=", libraries[i], NULL);
        collect_shapes(g_strchomp(ub_test_run_ok(folder, UB_WORDS("gcc", option))->out), code,
                       seen);
    }
    g_assert_cmpint(ub_code_length(code), >, 1000);
    assert_round_trip(folder, code, assembler, UB_SYNTAX_ATT);
    assert_round_trip(folder, code, assembler, UB_SYNTAX_INTEL);
}

/* Versions of LLVM differ in these. */
static void test_decoding(void) {
    static const uint8_t store[] = {0x62, 0xe1, 0xfd, 0x08, 0x7e, 0x4d, 0x9c};
    static const uint8_t gather[] = {0x62, 0xf2, 0x7d, 0x49, 0x90, 0x0c, 0x86};
    UbInstruction decoded;
    ub_target_decode(store, sizeof store, 0, &decoded);
    g_autofree char *text = ub_target->instruction_text(&decoded);
    g_assert_cmpstr(text, ==, "vmovq %xmm17, -800(%rbp)");
    ub_target_decode(gather, sizeof gather, 0, &decoded);
    g_assert_cmpint(decoded.access_width, ==, 64);
}

/* The second is answered from what was kept of the first. */
static void test_same_jump_elsewhere(void) {
    static const uint8_t jump[] = {0x75, 0xfc};
    for (uint64_t address = 2; address < 10000; address *= 10) {
        UbInstruction decoded;
        ub_target_decode(jump, sizeof jump, address, &decoded);
        g_assert_cmpuint(decoded.target, ==, address - 2);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/printing/gnu-as", "gcc", test_round_trip);
    g_test_add_data_func("/printing/clang", "clang", test_round_trip);
    g_test_add_func("/printing/decoding", test_decoding);
    g_test_add_func("/printing/same-jump-elsewhere", test_same_jump_elsewhere);
    return g_test_run();
}
