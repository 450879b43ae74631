/* ubound try: what it picks, what it tells the user to type, and whole runs. */
#include "runner/result/derived.h"
#include "runner/result/result_reader.h"
#include "runner/try/candidates.h"
#include "runner/try/edits.h"
#include "tests/support/diagnosed.h"
#include "tests/support/support.h"

static const UbTriedChange *trial_of(const UbResult *result, const char *kind) {
    for (guint i = 0; i < result->trials->len; i++)
        if (g_str_equal(((const UbTriedChange *)result->trials->pdata[i])->kind, kind))
            return result->trials->pdata[i];
    g_error("no trial of %s", kind);
}

/* NULL for a change that would be tried. */
static void assert_reason(double headroom, const char *setting, const char *kind,
                          const char *expected) {
    g_auto(UbTestCase) c = ub_test_case(headroom);
    c.result->data_bytes = 1e9;
    ub_test_add_stream(&c, "a", 2 * (headroom - 1));
    ub_test_explain(&c);
    g_autoptr(UbCodeMap) map = ub_code_map_new(NULL);
    g_ptr_array_unref(ub_list_candidates(c.result, map, NULL, setting));
    if (expected)
        ub_assert_contains(trial_of(c.result, kind)->reason, expected);
    else
        g_assert_null(trial_of(c.result, kind)->reason);
}

static void test_candidates(void) {
    static const char on_request[] = "always [madvise] never";
    assert_reason(4, on_request, UB_HUGE_PAGES, NULL);
    assert_reason(1, on_request, UB_HUGE_PAGES, "next to nothing");
    assert_reason(4, "always madvise [never]", UB_HUGE_PAGES, "ask its administrator for 'echo");
    assert_reason(4, "[always] madvise never", UB_HUGE_PAGES, "already gives");
    assert_reason(4, NULL, UB_HUGE_PAGES, "CONFIG_TRANSPARENT_HUGEPAGE");
    assert_reason(4, on_request, "keep-memory", "no memory back");
    assert_reason(4, on_request, UB_PREFETCH, "no hot loop waits");
}

static char *edit_for(const char *head, const char *definition, const char *access, int unrolling) {
    g_auto(UbTestCase) c = ub_test_case(4);
    UbArrayResult *array = ub_test_add_scattered(&c, "table", 6);
    g_free(c.loop->file);
    c.loop->file = g_strdup(array->file);
    c.loop->code.first_line = array->line - 2;
    c.loop->code.source = g_strdupv((char **)UB_WORDS(head, definition, access, "}"));
    return ub_describe_prefetch(c.loop, array, 8, unrolling);
}

static void test_edits(void) {
    static const char *const cases[][4] = {
        {"for (int i = 0; i < n; i++) {", "", "sum += table[index[i]];",
         "solver.c:12: in the loop, before this access: "
         "if (i + 8 < n) __builtin_prefetch(&table[index[i + 8]]);"},
        {"for (k = 1; k <= s->n; ++k) {", "const long row = keys[k] % size;",
         "s->table[row][2] = k;",
         "if (k + 8 <= s->n) __builtin_prefetch(&s->table[keys[k + 8] % size][2]);"},
        {"for (int i = 0; i < n; i++) {", "", "x = table[i * pitch + id];",
         "(&table[(i + 8) * pitch + id]);"},
        {"for (int i = 0; i < n; i++) {", "", "x = table[index[i] + next++];",
         "fetch the element of table that the loop will use 8 iterations later"},
        {"while (more) {", "", "x = table[*p];", "fetch the element of table"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *edit = edit_for(cases[i][0], cases[i][1], cases[i][2], 1);
        ub_assert_contains(edit, cases[i][3]);
    }
    g_autofree char *unrolled = edit_for(cases[0][0], "", cases[0][2], 4);
    ub_assert_contains(unrolled, "from vectorising");
    ub_assert_contains(unrolled, "index[i + 32]");
}

static UbResult *read_result(UbTestFolder *folder) {
    g_autoptr(GError) error = NULL;
    UbResult *result = ub_read_result(ub_test_path(folder, "t.json"), &error);
    g_assert_no_error(error);
    return result;
}

static void test_keep_memory(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", ub_test_fixture("../../bench/try/scratch.c"), "-o",
              "my program");
    const UbTestRun *run = UB_RUN_OK(folder, ub_test_ubound(), "try", "--only", "keep-memory",
                                     "--json", "t.json", "./my program");
    g_autoptr(UbResult) result = read_result(folder);
    const UbTriedChange *trial = trial_of(result, "keep-memory");
    g_assert_true(trial->is_checked);
    ub_assert_contains(trial->how, "MALLOC_TRIM_THRESHOLD_=");
    ub_assert_contains(run->err, "many times");
    /* Where every program has huge pages, its faults cost little. */
    if (strstr(ub_test_run(folder, UB_WORDS("cat", "/sys/kernel/mm/transparent_hugepage/enabled"))
                   ->out,
               "[always]"))
        return;
    g_assert_true(ub_best_change(result) == trial);
    const char *command = strstr(run->out, "\n  env MALLOC_");
    g_assert_nonnull(command);
    g_assert_cmpstr(UB_RUN_OK(folder, "sh", "-c", command)->out, ==,
                    UB_RUN_OK(folder, "./my program")->out);
    ub_assert_contains(UB_RUN_OK(folder, ub_test_ubound(), "report", "t.json")->out, command);
}

static UbResult *try_settings(UbTestFolder *folder, const char *mode, const char *said) {
    static const char script[] =
        "echo input | \"$0\" try --only keep-memory --budget 5 --json t.json ./program $1";
    ub_assert_contains(UB_RUN_OK(folder, "sh", "-c", script, ub_test_ubound(), mode)->out, said);
    return read_result(folder);
}

/* The program fails unless each run gets the input. */
static void test_results_are_compared(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", ub_test_fixture("try/settings.c"), "-o", "program");
    g_autoptr(UbResult) printed = try_settings(folder, "prints", "Nothing was tried");
    ub_assert_contains(trial_of(printed, "keep-memory")->reason, "line 3 of its standard output");
    g_autoptr(UbResult) failed = try_settings(folder, "fails", "Nothing was tried");
    ub_assert_contains(trial_of(failed, "keep-memory")->reason, "its exit status");
    g_autoptr(UbResult) same = try_settings(folder, "same", "vary in line 2");
    g_assert_null(trial_of(same, "keep-memory")->reason);
    g_assert_false(trial_of(same, "keep-memory")->is_checked);
}

static void test_prefetch(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", "-DPASSES=150",
              ub_test_fixture("../../bench/try/weights.c"), "-o", "program");
    UB_RUN_OK(folder, ub_test_ubound(), "try", "--only", "prefetch", "--budget=20", "--json",
              "t.json", "./program");
    g_autoptr(UbResult) result = read_result(folder);
    const UbTriedChange *trial = trial_of(result, UB_PREFETCH);
    g_assert_cmpstr(trial->reason, ==, NULL);
    g_assert_cmpstr(trial->loop, ==, "weigh:1");
    g_assert_true(trial->is_checked);
    ub_assert_contains(trial->how, "< count) __builtin_prefetch(&weights[items[i + ");
}

static void test_mistakes(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
#define TRY(...) ub_test_run(folder, UB_WORDS(ub_test_ubound(), "try", __VA_ARGS__))
    ub_test_assert_error(TRY("--only", "tile", "true"), 2, "not 'tile'");
    ub_test_assert_error(TRY("--budget", "-1", "true"), 2, "--budget");
    const UbTestRun *run = TRY("--json", "t.json", "false");
    g_assert_cmpint(run->status, ==, 1);
    ub_assert_contains(run->err, "status 1");
    g_assert_false(ub_test_exists(folder, "t.json"));
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/try/candidates", test_candidates);
    g_test_add_func("/try/edits", test_edits);
    g_test_add_func("/try/keep-memory", test_keep_memory);
    g_test_add_func("/try/results-are-compared", test_results_are_compared);
    g_test_add_func("/try/prefetch", test_prefetch);
    g_test_add_func("/try/mistakes", test_mistakes);
    return g_test_run();
}
