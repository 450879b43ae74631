/* Suite files, as a dry run shows them. */
#include "tests/support/support.h"

static const UbTestRun *dry_run(UbTestFolder *folder, const char *suite) {
    UB_RUN_OK(folder, "mkdir", "-p", "a/deep", "b");
    UB_RUN_OK(folder, "touch", "a/deep/one.c", "a/main.c", "b/main.c", "b/two words.c");
    ub_test_write(folder, "s.ini", suite);
    return ub_test_run(folder, UB_WORDS(ub_test_ubound(), "sweep", "s.ini", "--dry-run"));
}

static void test_words(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *text = dry_run(folder, "[axes]\nopt = -O2 -g; \"a;b $(c)\"\n[benchmark x]\n"
                                       "run = echo {opt} \\\n \"<{opt}>\" {{opt}} # why\n")
                           ->out;
    ub_assert_contains(text, "    echo -O2 -g '<-O2 -g>' '{opt}'\n");
    ub_assert_contains(text, "    echo 'a;b $(c)' '<a;b $(c)>' '{opt}'\n");
}

static void test_sources_and_overrides(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "list", "# one\r\n./a/deep/one.c\r\n");
    const char *text =
        dry_run(folder, "[suite]\nbuild = cc {source} -o {program}\nrun = {program} {n}\n"
                        "[axes]\nn = 1; 2\n[benchmark all]\nsources = **/*.c\nexclude = deep\n"
                        "[benchmark listed]\nsource-list = list\nn = 7\nwhy = Yes\n")
            ->out;
    for (const char *const *part =
             UB_WORDS("run a/main n=2\n", "run b/main n=1\n", "/b/two words.c' -o", "run one n=7\n",
                      "measured with --why\n", "4 builds and 7 runs to do\n");
         *part; part++)
        ub_assert_contains(text, *part);
}

static void test_spellings(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *plain = dry_run(folder, "[axes]\nn = 1; 2\n[benchmark x]\nrun = echo {n}\n")->out;
    ub_assert_contains(plain, "echo 2");
    const char *other =
        "\xef\xbb\xbf[ AXES ] \r\n\r\n\tN=1 ;2; \r\n[Benchmark  x]\r  Run=echo\xc2\xa0{N}";
    g_assert_cmpstr(dry_run(folder, other)->out, ==, plain);
}

static void test_near_mistakes(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *text = dry_run(folder, "[benchmark x]\nnames = cg mg\nexclude = m*\n"
                                       "n = \"1,2\"; -Wl,x; a';'b\n"
                                       "run = echo {n} 'a/*.c' 2*3 '$CC { print }'\n")
                           ->out;
    ub_assert_contains(text, "echo 1,2 'a/*.c' '2*3' '$CC { print }'\n");
    ub_assert_contains(text, " 3 runs to do");
    text = dry_run(folder, "[axes]\ntry = 1; 2; auto\nbest_change = one thing; another thing\n"
                           "[benchmark x]\nrun = echo {try} {best_change}\n")
               ->out;
    ub_assert_contains(text, " 6 runs to do");
}

static void test_mistakes(void) {
#define TEN "= 0;1;2;3;4;5;6;7;8;9\n"
#define START "[benchmark x]\nrun = true\n"
    static const char *const cases[][2] = {
        {"", "s.ini: has no [benchmark NAME]"},
        {"[suit]\n", "s.ini:1: unknown section"},
        {START "timeuot = 1\n", "s.ini:3: unknown key 'timeuot'; did you mean 'timeout'?"},
        {START "run = false\n", "s.ini:3: 'run' is set on line 2 already"},
        {START "build = cc {nmae}\n", "s.ini:3: unknown placeholder {nmae}; did you mean {name}?"},
        {START "build = cc 'a\n", "s.ini:3: a quote is not closed"},
        {START "build = cc > log\n", "s.ini:3: '>' needs a shell"},
        {START "sources = *.f\n", "s.ini:3: no file matches '*.f'"},
        {START "timeout = 1,5\n", "s.ini:3: 'timeout' takes seconds"},
        {START "repeat = 0\n", "s.ini:3: 'repeat' takes a whole number"},
        {START "expect = (\n", "s.ini:3: "},
        {START "stdin = absent\n", "s.ini:3: there is no file"},
        {START "env = CFLAGS=-O2\n", "s.ini:3: only runs see 'env'"},
        {START "[axes]\nstatus = 1\n", "s.ini:4: the axis 'status' has the name of a column"},
        {START "[axes]\nn = 1; 2 ; a comment\n", "s.ini:4: is 'a comment' a value"},
        {START "[axes]\nn = 1 ; 2 ; two sizes\n", "s.ini:4: is 'two sizes' a value"},
        {START "[axes]\nopt = -O2; -O3 ; our flags\n", "s.ini:4: is 'our flags' a value"},
        {START "try = maybe\n", "s.ini:3: 'try' takes yes or no"},
        {START "[axes]\nn = 1; 1\n", "s.ini:4: the axis 'n' has the value '1' twice"},
        {"[benchmark x]\ndirectory = a\n", "s.ini:1: nothing makes the {program}"},
        {START "[axes]\nn = 500, 1000\n", "s.ini:4: semicolons part the values"},
        {START "[axes]\nn = \"500; 1000\"\n", "s.ini:4: the quotes make one value"},
        {START "[axes]\ngröße = 1\n", "s.ini:4: the name 'größe' may have only ASCII"},
        {START "build = \"cc -O2 a/main.c\"\n", "s.ini:3: the quotes make one word"},
        {START "build = cc {größe}\n", "s.ini:3: unknown placeholder {größe}"},
        {START "build = cc { name }\n", "s.ini:3: a placeholder has no blanks"},
        {START "build = $CC x.c\n", "s.ini:3: '$CC' needs a shell"},
        {START "build = cc a/*.c\n", "s.ini:3: 'a/*.c' needs a shell"},
        {START "build = make -C {suite}/a\n", "s.ini:3: make would build in"},
        {START "names = a\nexclude = a\n", "s.ini:4: no name is left"},
        {"[benchmark x]\nrun = {program}\nbuild = cc\n", "s.ini:3: nothing makes the {program}"},
        {START "[axes]\na" TEN "b" TEN "c" TEN "d" TEN "e" TEN "f" TEN "g" TEN "h" TEN "i" TEN,
         "has 1000000000 runs, and the limit is 100000"},
    };
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ub_test_assert_error(dry_run(folder, cases[i][0]), 2, cases[i][1]);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/suite/words", test_words);
    g_test_add_func("/suite/sources-and-overrides", test_sources_and_overrides);
    g_test_add_func("/suite/spellings", test_spellings);
    g_test_add_func("/suite/mistakes", test_mistakes);
    g_test_add_func("/suite/near-mistakes", test_near_mistakes);
    return g_test_run();
}
