/* Edits of assembly text: they land in the right place, and every other byte stays. */
#include "patcher/text/edits.h"
#include "tests/support/assembly.h"

typedef void (*Editor)(UbEdits *edits, const UbStatement *const statements[]);

static void surround_second(UbEdits *edits, const UbStatement *const statements[]) {
    ub_edits_insert_after(edits, statements[1], "\tstd\n");
    ub_edits_insert_before(edits, statements[1], "\tclc\n");
    ub_edits_insert_before(edits, statements[1], "\tstc\n");
    ub_edits_insert_after(edits, statements[0], "\tcld\n");
}

static void replace_second(UbEdits *edits, const UbStatement *const statements[]) {
    ub_edits_replace(edits, statements[1], statements[1], "\tclc\n\tstc\n");
}

static void replace_first_two(UbEdits *edits, const UbStatement *const statements[]) {
    ub_edits_replace(edits, statements[0], statements[1], "\tclc\n");
}

static void append_like_first(UbEdits *edits, const UbStatement *const statements[]) {
    ub_edits_append(edits, statements[0], "\tclc\n");
}

typedef struct {
    const char *name;
    Editor edit;
    const char *text, *expected;
} Case;

static const Case cases[] = {
    {"insert", surround_second, "\tnop # a\n.L1:\n\tret # b\n.L2:\n",
     "\tnop # a\n\tcld\n.L1:\n\tclc\n\tstc\n\tret # b\n\tstd\n.L2:\n"},
    {"insert-within-line", surround_second, "nop; 1: ret; 2:\n",
     "nop; \n\tcld\n\t1: \n\tclc\n\tstc\n\tret; \n\tstd\n\t2:\n"},
    {"insert-crlf", surround_second, "\tnop\r\n\tret",
     "\tnop\r\n\tcld\r\n\tclc\r\n\tstc\r\n\tret\r\n\tstd\r\n"},
    {"replace", replace_second, "\tnop\n\thlt # why\n\tret\n",
     "\tnop\n\tclc\t# was: hlt # why\n\tstc\n\tret\n"},
    {"replace-within-line", replace_second, "nop; hlt; ret\n",
     "nop; \n\tclc\t# was: hlt\n\tstc\n\tret\n"},
    {"replace-with-prefix", replace_first_two, "\tlock\n\tincl (%rax)\n",
     "\t# was: lock\n\t# was: incl (%rax)\n\tclc\n"},
    {"replace-around-label", replace_first_two, "\tnop\n.L1:\n\thlt\n",
     "\t# was: nop\n.L1:\n\tclc\t# was: hlt\n"},
    {"replace-prefixed-intel", replace_second, ".intel_syntax\n\tnop\n\thlt\n",
     ".intel_syntax\n\tnop\n\t.intel_syntax noprefix\n\tclc\t# was: hlt\n\tstc\n\t.intel_syntax\n"},
    {"append", append_like_first, "\tret\n.data\n.intel_syntax noprefix # last",
     "\tret\n.data\n.intel_syntax noprefix # last\n\t.att_syntax\n\t.text\n\tclc\n"},
    {"append-before-end", append_like_first, "\tret\n\t.end\nnotes\n",
     "\tret\n\t.att_syntax\n\t.text\n\tclc\n\t.end\nnotes\n"},
};

static GString *edited(const char *path, Editor edit) {
    g_autoptr(UbSource) source = ub_test_open_source(path);
    g_autoptr(GPtrArray) statements = ub_test_statements(source);
    g_autoptr(UbEdits) edits = ub_edits_new(source);
    edit(edits, (const UbStatement *const *)statements->pdata);
    GString *text = ub_edits_apply(edits);
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_source_free(ub_test_open_source(ub_test_write_bytes(folder, "out.s", text->str, text->len)));
    return text;
}

static void test_case(const void *data) {
    const Case *tested = data;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(GString) text = edited(ub_test_write(folder, "input.s", tested->text), tested->edit);
    g_assert_cmpstr(text->str, ==, tested->expected);
}

/* clang -g writes the bytes of constants into comments as they are. */
static void test_nul_in_comment(void) {
    static const char input[] = "\tnop # \0\xff\n\thlt\n# \0\n";
    static const char expected[] = "\tnop # \0\xff\n\tclc\t# was: hlt\n\tstc\n# \0\n";
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(GString) text =
        edited(ub_test_write_bytes(folder, "input.s", input, sizeof input - 1), replace_second);
    g_assert_cmpmem(text->str, text->len, expected, sizeof expected - 1);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/edits/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/edits/nul-in-comment", test_nul_in_comment);
    return g_test_run();
}
