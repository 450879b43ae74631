/* Reading ELF files: routines, symbols, relocations, source places, and what is refused. */
#include <elf.h>

#include "tests/support/support.h"
#include "ubound/image.h"

static UbImage *open_built(UbTestFolder *folder, const char *const command[]) {
    ub_test_run_ok(folder, command);
    g_autoptr(GError) error = NULL;
    UbImage *image = ub_image_open(ub_test_path(folder, "built"), &error);
    g_assert_no_error(error);
    return image;
}

static UbImage *open_assembled(UbTestFolder *folder, const char *text) {
    ub_test_write(folder, "input.s", text);
    return open_built(folder, UB_WORDS("as", "--keep-locals", "input.s", "-o", "built"));
}

static const UbRoutine *find_routine(const UbImage *image, const char *name) {
    const GArray *routines = ub_image_routines(image);
    for (unsigned i = 0; i < routines->len; i++)
        if (strstr(g_array_index(routines, UbRoutine, i).name, name))
            return &g_array_index(routines, UbRoutine, i);
    g_error("no routine is named %s", name);
}

/* The first address in the routine that comes from there. Line 0 is any line. */
static uint64_t find_place(UbImage *image, const UbRoutine *routine, const char *file, int line) {
    for (uint64_t at = routine->body.start; at < routine->body.end; at++) {
        UbSourcePlace place = ub_image_line(image, at);
        if (place.file && strstr(place.file, file) && (line == 0 || place.line == line))
            return at;
    }
    g_error("no code of %s comes from %s:%d", routine->name, file, line);
}

static void test_routines(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbImage) image = open_assembled(folder, ".globl first, __first, second\n"
                                                      ".type first, @function\n"
                                                      "__first: first: nop\n"
                                                      "inner: ret\n"
                                                      ".size first, 2\n"
                                                      "second: ret\n"
                                                      ".section .text.unlikely, \"ax\"\n"
                                                      "first.cold: ud2\n");
    g_assert_cmpuint(ub_image_routines(image)->len, ==, 2);
    const UbRoutine *first = find_routine(image, "first");
    g_assert_cmpstr(first->name, ==, "first");
    g_assert_cmpuint(first->body.end - first->body.start, ==, 2);
    g_assert_cmpuint(first->cold.end - first->cold.start, ==, 2);
    g_assert_true(ub_image_routine_at(image, first->cold.start + 1) == first);
    g_assert_cmpstr(ub_image_routine_at(image, first->body.end)->name, ==, "second");
    g_assert_cmpuint(ub_image_listed_address(image, first->body.end), ==, 2);
    g_assert_null(ub_image_routine_at(image, first->cold.end));
}

static uint64_t target_of_field(const UbImage *image, uint64_t field) {
    const UbSection *section = ub_image_section_at(image, field);
    int32_t distance;
    memcpy(&distance, section->bytes + (field - section->range.start), sizeof distance);
    return field + sizeof distance + (uint64_t)(int64_t)distance;
}

static void test_relocations(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbImage) image = open_assembled(folder, "f: call outside@PLT\n"
                                                      "movq table+8(%rip), %rax\n"
                                                      "movq far@GOTPCREL(%rip), %rax\n"
                                                      ".data\n"
                                                      ".quad 0\n"
                                                      "table: .zero 32\n"
                                                      ".size table, 32\n");
    uint64_t start = find_routine(image, "f")->body.start;
    uint64_t call = start + 1, load = start + 8, got_load = start + 15;
    g_assert_cmpstr(ub_image_callee_name(image, target_of_field(image, call)), ==, "outside");
    g_assert_cmpstr(ub_image_pointee_name(image, target_of_field(image, got_load)), ==, "far");
    g_assert_cmpstr(ub_image_relocation_at(image, got_load)->modifier, ==, "@GOTPCREL");

    const UbSymbol *table = ub_image_object_at(image, target_of_field(image, load));
    g_assert_cmpstr(table->name, ==, "table");
    g_assert_cmpuint(target_of_field(image, load), ==, table->address + 8);
    g_assert_false(ub_image_section_at(image, table->address)->constant);
    const UbRelocation *relocation = ub_image_relocation_at(image, load);
    g_assert_cmpstr(relocation->symbol, ==, "table");
    g_assert_cmpint(relocation->addend, ==, 8 - 4);
    g_assert_true(relocation->pc_relative);
    g_assert_null(ub_image_relocation_at(image, start));
}

static void test_stripped(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbImage) named = open_built(
        folder, UB_WORDS("gcc", "-O2", ub_test_fixture("input/kernels.c"), "-o", "built"));
    g_autoptr(UbTestFolder) other = ub_test_folder_new();
    g_autoptr(UbImage) stripped =
        open_built(other, UB_WORDS("strip", ub_test_path(folder, "built"), "-o", "built"));
    const UbRoutine *expected = find_routine(named, "allocate");
    const UbRoutine *found = ub_image_routine_at(stripped, expected->body.start);
    g_assert_true(g_str_has_prefix(found->name, "sub_"));
    g_assert_cmpuint(found->body.start, ==, expected->body.start);
    g_assert_cmpuint(found->body.end, ==, expected->body.end);
    g_assert_false(found->is_fragment);
    g_assert_true(ub_image_routine_at(stripped, expected->cold.start)->is_fragment);
}

static void test_lines(const void *data) {
    const char *const *build = data;
    if (!ub_test_needs_program(build[0]))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbImage) image =
        open_built(folder, UB_WORDS(build[0], build[1], build[2], "-O1",
                                    ub_test_fixture("input/kernels.c"), "-o", "built"));
    uint64_t address = find_place(image, find_routine(image, "walk"), "input/kernels.c", 39);
    g_assert_cmpstr(ub_image_place(image, address).function, ==, "walk");
}

static void test_library_code_goes_to_its_caller(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autoptr(UbImage) image =
        open_built(folder, UB_WORDS("g++", "-O2", "-g", "-c", ub_test_fixture("input/names.cpp"),
                                    "-o", "built"));
    uint64_t address = find_place(image, find_routine(image, "total"), "stl_iterator.h", 0);
    UbSourcePlace place = ub_image_place(image, address);
    ub_assert_contains(place.file, "names.cpp");
    g_assert_cmpint(place.line, ==, 8);
    g_assert_cmpstr(place.function, ==, "total<double>");
}

static void test_demangle(void) {
    static const char *const cases[][2] = {
        {"_ZN4grid6smoothEPdl", "grid::smooth"},
        {"_ZN5names4grid5total17h73a30eb5dc13baf8E", "names::grid::total"},
        {"_RNvNtCs1234_5names4grid5total", "names::grid::total"},
        {"f", "f"},
        {"caf\xe9", "caf\xef\xbf\xbd"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = ub_demangle(cases[i][0]);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
    for (const char *const *symbol = UB_WORDS("table", "table.1", "main.table", "table.lto_priv.0",
                                              "main.table.2", "_ZL5table");
         *symbol; symbol++) {
        g_autofree char *name = ub_variable_of_symbol(*symbol);
        g_assert_cmpstr(name, ==, "table");
    }
}

static void assert_refused(const char *path, const char *cause) {
    g_autoptr(GError) error = NULL;
    g_assert_null(ub_image_open(path, &error));
    g_assert_error(error, UB_ERROR, UB_ERROR_INPUT);
    ub_assert_contains(error->message, path);
    ub_assert_contains(error->message, cause);
}

static void test_damaged(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_run_ok(folder, UB_WORDS("gcc", "-c", ub_test_fixture("input/kernels.c")));
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(ub_test_path(folder, "kernels.o"), &bytes, &size, NULL));
    for (size_t kept = SELFMAG; kept < size; kept += size / 16)
        assert_refused(ub_test_write_bytes(folder, "cut.o", bytes, kept), "truncated");
    bytes[offsetof(Elf64_Ehdr, e_machine)] = (char)EM_AARCH64;
    assert_refused(ub_test_write_bytes(folder, "arm.o", bytes, size), "AArch64");
}

static void test_foreign(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_run_ok(folder, UB_WORDS("gcc", "-flto", "-c", ub_test_fixture("input/kernels.c")));
    assert_refused(ub_test_path(folder, "kernels.o"), "-flto");
    assert_refused(ub_test_write(folder, "a.a", "!<arch>\n"), "archive");
    assert_refused(ub_test_write(folder, "a.bc", "BC\xc0\xde"), "LLVM bitcode");
    assert_refused(ub_test_write(folder, "empty", ""), "is empty");
    assert_refused(ub_test_path(folder, "."), "is a directory");
    assert_refused(ub_test_path(folder, "absent"), "No such file");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/image/routines", test_routines);
    g_test_add_func("/image/relocations", test_relocations);
    g_test_add_func("/image/stripped", test_stripped);
    g_test_add_data_func("/image/lines/gcc-object", UB_WORDS("gcc", "-g", "-c"), test_lines);
    g_test_add_data_func("/image/lines/gcc-compressed", UB_WORDS("gcc", "-g", "-gz"), test_lines);
    g_test_add_data_func("/image/lines/clang-object", UB_WORDS("clang", "-g", "-c"), test_lines);
    g_test_add_data_func("/image/lines/clang-dwarf-4", UB_WORDS("clang", "-gdwarf-4", "-fPIE"),
                         test_lines);
    g_test_add_func("/image/lines/library", test_library_code_goes_to_its_caller);
    g_test_add_func("/image/demangle", test_demangle);
    g_test_add_func("/image/damaged", test_damaged);
    g_test_add_func("/image/foreign", test_foreign);
    return g_test_run();
}
