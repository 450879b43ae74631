/* No result replaces an input, and one output that fails leaves the others. */
#include "tests/support/support.h"

/* The script finds ubound as $0. */
static const UbTestRun *shell(UbTestFolder *folder, const char *script) {
    return ub_test_run(folder, UB_WORDS("sh", "-c", script, ub_test_ubound()));
}

static UbTestFolder *folder_with_result(void) {
    UbTestFolder *folder = ub_test_folder_new();
    UB_RUN_OK(folder, ub_test_ubound(), "run", "--json", "r.json", "true");
    return folder;
}

static void test_refused_before_the_start(void) {
    static const char *const scripts[] = {
        "\"$0\" run --json data echo <data",
        "\"$0\" run --json /dev/stdin echo <data",
        "\"$0\" run --html data echo 7<data",
        "\"$0\" run --json data echo 7>>data",
        "\"$0\" run --json data echo >>data",
        "\"$0\" run --json data echo if=data",
        "\"$0\" run --json data echo --input=./data",
        "\"$0\" run --json data echo -idata",
        "\"$0\" run --json data echo @data",
        "\"$0\" run --json data echo a,data,b",
        "\"$0\" run --json data sh -c 'echo; cat <\"hard link\"|wc'",
        "\"$0\" run --json link echo if=data",
        "\"$0\" run --json data echo if=link",
        "\"$0\" run --json new echo of=dangling",
        "\"$0\" run --json data --cflags '-include data' absent.c",
        "PATH=$PWD/bin:$PATH \"$0\" run --json bin/tool tool",
        "PATH=$PWD/bin:$PATH \"$0\" run --json bin/tool env tool",
    };
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "data", "mine");
    UB_RUN_OK(
        folder, "sh", "-ec",
        "ln data 'hard link'; ln -s data link; ln -s new dangling; install -D /bin/echo bin/tool");
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        const UbTestRun *run = shell(folder, scripts[i]);
        ub_test_assert_error(run, 125, "would overwrite");
        g_assert_cmpstr(run->out, ==, "");
    }
    ub_test_assert_error(shell(folder, "\"$0\" compare --json data a b -- if=data"), 2,
                         "overwrite");
    ub_test_assert_error(shell(folder, "\"$0\" machine --json data <data"), 2, "overwrite");
    g_assert_cmpstr(ub_test_read(folder, "data"), ==, "mine");
}

static void test_used_without_being_named(void) {
    static const char *const scripts[][2] = {
        {"cat data", "mine"}, {"printf new >data", "new"}, {"printf made >data", "made"}};
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "data", "mine");
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        ub_test_write(folder, "script", scripts[i][0]);
        const UbTestRun *run = shell(folder, "\"$0\" run --json data sh script");
        g_assert_cmpint(run->status, ==, 125);
        ub_assert_contains(run->err, "would overwrite data");
        g_assert_cmpstr(ub_test_read(folder, "data"), ==, scripts[i][1]);
        if (i == 1)
            UB_RUN_OK(folder, "rm", "data");
    }
    ub_test_write(folder, "part.s", "nop\n");
    ub_test_write(folder, "k.s", ".text\nf:\n.include \"part.s\"\nret\n");
    ub_test_assert_error(shell(folder, "\"$0\" patch k.s -o part.s"), 2, "would overwrite");
    g_assert_cmpstr(ub_test_read(folder, "part.s"), ==, "nop\n");
}

static void test_files_of_a_sweep(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "cp", "-r", ub_test_fixture("sweep-format-1"), "out");
    ub_test_assert_error(shell(folder, "\"$0\" report out --csv $(ls out/runs/*.json | head -1)"),
                         2, "would overwrite the input");
}

static void test_what_is_replaced(void) {
    g_autoptr(UbTestFolder) folder = folder_with_result();
    ub_test_write(folder, "old", "unrelated");
    ub_test_write(folder, "log", "first\n");
    UB_RUN_OK(folder, ub_test_ubound(), "run", "--json", "r.json", "grep", "-r", "unrelated");
    ub_assert_contains(ub_test_read(folder, "r.json"), "unrelated");
    UB_RUN_OK(folder, ub_test_ubound(), "run", "--json", "old", "echo", "old.1", "--bold");
    ub_assert_contains(ub_test_read(folder, "old"), "--bold");
    g_assert_cmpint(shell(folder, "\"$0\" report r.json --json /dev/fd/7 7>>log")->status, ==, 0);
    ub_assert_contains(ub_test_read(folder, "log"), "first\n{");
}

static void test_two_names_of_one_output(void) {
    static const char *const scripts[] = {
        "\"$0\" report r.json --json new --csv dangling",
        "\"$0\" report r.json --json new --html here/new",
        "\"$0\" report r.json --csv old --html hard",
        "\"$0\" report r.json --csv - --html /dev/stdout",
    };
    g_autoptr(UbTestFolder) folder = folder_with_result();
    UB_RUN_OK(folder, "sh", "-ec", "touch old; ln old hard; ln -s new dangling; ln -s . here");
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        ub_test_assert_error(shell(folder, scripts[i]), 2, "both go to");
}

static void test_one_fails(void) {
    g_autoptr(UbTestFolder) folder = folder_with_result();
    UB_RUN_OK(folder, "ln", "-s", "/dev/full", "full");
    const UbTestRun *run =
        shell(folder, "\"$0\" report r.json --json /dev/full --csv full --html a");
    ub_test_assert_error(run, 1, "cannot write /dev/full");
    ub_assert_contains(run->err, "cannot write full");
    ub_assert_contains(ub_test_read(folder, "a"), "</html>");
    /* Descriptor 8 is a pipe whose only reader has been closed. */
    run = shell(folder, "mkfifo pipe; exec 7<>pipe 8>pipe 7<&-; "
                        "\"$0\" report r.json --json - --html b >&8");
    g_assert_cmpint(run->status, ==, 1);
    ub_assert_contains(ub_test_read(folder, "b"), "</html>");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/outputs/refused-before-the-start", test_refused_before_the_start);
    g_test_add_func("/outputs/used-without-being-named", test_used_without_being_named);
    g_test_add_func("/outputs/files-of-a-sweep", test_files_of_a_sweep);
    g_test_add_func("/outputs/what-is-replaced", test_what_is_replaced);
    g_test_add_func("/outputs/two-names-of-one-output", test_two_names_of_one_output);
    g_test_add_func("/outputs/one-fails", test_one_fails);
    return g_test_run();
}
