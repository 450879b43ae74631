/* What surrounds the commands: help, version, layout, installation and the source archive. */
#include "tests/support/support.h"

static void test_help(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *help = UB_RUN_OK(folder, ub_test_ubound(), "--help")->out;
    const char *list = strstr(help, "Commands:\n");
    g_assert_nonnull(list);
    g_auto(GStrv) lines = g_strsplit(list, "\n", -1);
    g_assert_cmpstr(lines[1], !=, "");
    for (char **line = lines + 1; **line; line++) {
        const char *command = g_strdelimit(g_strchug(*line), " ", '\0');
        g_autofree char *usage = g_strconcat("ubound ", command, " [OPTION", NULL);
        ub_assert_contains(UB_RUN_OK(folder, ub_test_ubound(), command, "--help")->out, usage);
    }
}

/* Every option that a command's help lists. */
static void test_manual_is_complete(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *page = NULL;
    g_assert_true(g_file_get_contents(ub_test_fixture("../../docs/ubound.1"), &page, NULL, NULL));
    g_autoptr(GString) plain = g_string_new(page);
    ub_string_replace(plain, "\\-", "-", 0);
    g_autoptr(GRegex) option = g_regex_new("^  (--[a-z-]+)", G_REGEX_MULTILINE, 0, NULL);
    for (const char *const *command = UB_WORDS("run", "loops", "patch", "compare", "machine",
                                               "sweep", "fit", "report", "diff", "try");
         *command; command++) {
        g_autofree char *heading = g_strdup_printf(".SS %s\n", *command);
        ub_assert_contains(plain->str, heading);
        const char *start = strstr(plain->str, heading);
        g_autofree char *section = g_strndup(start, (size_t)(strstr(start, "\n.S") - start));
        g_autoptr(GMatchInfo) match = NULL;
        g_assert_true(g_regex_match(
            option, UB_RUN_OK(folder, ub_test_ubound(), *command, "--help")->out, 0, &match));
        for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
            g_autofree char *name = g_match_info_fetch(match, 1);
            ub_assert_contains(section, name);
        }
    }
}

static void test_version(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_assert_cmpstr(UB_RUN_OK(folder, ub_test_ubound(), "--version")->out, ==,
                    "ubound " UB_VERSION "\n");
}

static void test_wrong_usage(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(ub_test_ubound())), 2, "no command");
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(ub_test_ubound(), "pach\n")), 2,
                         "unknown command 'pach\\x0a'");
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(ub_test_ubound(), "compare", "--fast")), 2,
                         "see 'ubound compare --help'");
}

/* A folder may include from its own row and from those above it. */
static const char *const layers[][4] = {
    {"patcher"},
    {"patcher/mc", "patcher/x86", "patcher/aarch64"},
    {"patcher/object", "patcher/flow", "patcher/nest"},
    {"patcher/code", "patcher/twin", "patcher/probe"},
    {"patcher/text"},
    {"runner/result"},
    {"runner/machine", "runner/trace", "runner/symbols"},
    {"runner/inject", "runner/sandbox"},
    {"runner/bound", "runner/why"},
    {"runner/account"},
    {"runner/judge"},
    {"runner/run", "runner/compare", "runner/try"},
    {"runner/report", "runner/html"},
    {"runner/sweep", "runner/fit", "runner/cli"},
};

static size_t layer_of(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path);
    for (size_t layer = 0; layer < G_N_ELEMENTS(layers); layer++)
        if (g_strv_contains(layers[layer], folder))
            return layer;
    g_error("%s is in no layer", folder);
}

static void test_includes_point_upwards(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const UbTestRun *found = UB_RUN_OK(folder, "env", "-C", ub_test_fixture("../.."), "grep", "-rE",
                                       "^#include \"(patcher|runner)/", "patcher", "runner");
    g_auto(GStrv) lines = g_strsplit(found->out, "\n", -1);
    g_autoptr(GString) faults = g_string_new(NULL);
    for (char **line = lines; **line; line++) {
        g_auto(GStrv) parts = g_strsplit_set(*line, ":\"", -1);
        g_autofree char *include = g_strdup_printf("%s includes %s", parts[0], parts[2]);
        if (layer_of(parts[2]) > layer_of(parts[0]))
            g_string_append_printf(faults, "%s; ", include);
    }
    g_assert_cmpstr(faults->str, ==, "");
}

/* Without the variables of the make that runs the tests. */
#define MAKE_IN(source) "env", "-u", "MAKEFLAGS", "-u", "DESTDIR", "make", "-C", source

static const char *unpack_archive(UbTestFolder *folder) {
    g_autofree char *build = g_strconcat("BUILD=", ub_test_path(folder, "."), NULL);
    UB_RUN_OK(folder, MAKE_IN(ub_test_fixture("../..")), "dist-source", build);
    UB_RUN_OK(folder, "tar", "xf", "ubound-" UB_VERSION ".tar.gz");
    return ub_test_path(folder, "ubound-" UB_VERSION);
}

static void test_archive_is_complete(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *source = unpack_archive(folder);
    const char *checkout = ub_test_fixture("../..");
    const char *plans[2];
    for (int i = 0; i < 2; i++)
        plans[i] = UB_RUN_OK(folder, MAKE_IN(i ? source : checkout), "--no-print-directory",
                             "--dry-run", "--always-make", "BUILD=plan", "install", "check-format")
                       ->out;
    ub_assert_contains(plans[0], "runner/cli/main.c");
    g_assert_cmpstr(plans[0], ==, plans[1]);
}

/* The program under test stands in for a second build. */
static void test_install(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *source = unpack_archive(folder);
    g_autofree char *prefix = g_strconcat("PREFIX=", ub_test_path(folder, "my prefix"), NULL);
    g_autofree char *built = g_build_filename(source, "build", "ubound", NULL);
    UB_RUN_OK(folder, "install", "-D", ub_test_ubound(), built);
    UB_RUN_OK(folder, MAKE_IN(source), "BUILD=build", "--old-file=build/ubound", "install", prefix);
    ub_assert_contains(ub_test_read(folder, "my prefix/share/man/man1/ubound.1"), ".TH");

    UB_RUN_OK(folder, "gcc", "-O2", "-S", ub_test_fixture("compare/kernels.c"));
    UB_RUN_OK(folder, ub_test_path(folder, "my prefix/bin/ubound"), "patch", "kernels.s");
    ub_assert_contains(ub_test_read(folder, "kernels.patched.s"), "ubound.twin.");

    UB_RUN_OK(folder, MAKE_IN(source), "uninstall", prefix);
    g_assert_cmpstr(UB_RUN_OK(folder, "find", "my prefix", "-type", "f")->out, ==, "");
}

static void test_debian_package(void) {
    if (!ub_test_needs_program("dpkg-shlibdeps"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *source = unpack_archive(folder);
    g_autofree char *built = g_build_filename(source, "build", "ubound", NULL);
    UB_RUN_OK(folder, "install", "-D", ub_test_ubound(), built);
    UB_RUN_OK(folder, MAKE_IN(source), "BUILD=build", "--old-file=build/ubound", "deb");
    UB_RUN_OK(folder, "find", source, "-name", "*.deb", "-exec", "mv", "{}", "ubound.deb", ";");
    UB_RUN_OK(folder, "rm", "-r", source);
    ub_assert_contains(UB_RUN_OK(folder, "dpkg-deb", "--field", "ubound.deb", "Depends")->out,
                       "libjansson");
    UB_RUN_OK(folder, "dpkg-deb", "--extract", "ubound.deb", "root");
    g_assert_true(ub_test_exists(folder, "root/usr/share/bash-completion/completions/ubound"));
    ub_assert_contains(UB_RUN_OK(folder, "root/usr/bin/ubound", "report",
                                 ub_test_fixture("results/format1-why.json"))
                           ->out,
                       "sum_columns");
}

/* What Tab offers for the last word. */
static const char *complete(UbTestFolder *folder, const char *words) {
    static const char script[] =
        "source \"$1\"; read -ra COMP_WORDS <<<\"ubound $3\"; COMP_CWORD=$((${#COMP_WORDS[@]} - "
        "1));"
        "_ubound \"$2\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; printf %s \"${COMPREPLY[*]}\"";
    return UB_RUN_OK(folder, "bash", "-c", script, "bash",
                     ub_test_fixture("../../runner/cli/completion.bash"), ub_test_ubound(), words)
        ->out;
}

static void test_completion(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_assert_cmpstr(complete(folder, "r"), ==, "run report");
    g_assert_cmpstr(complete(folder, "diff --f"), ==, "--fail-over");
    g_assert_cmpstr(complete(folder, "run --method s"), ==, "scout");
    g_assert_cmpstr(complete(folder, "patch --variant = no-"), ==, "no-div no-reduction");
    g_assert_cmpstr(complete(folder, "run -- ./solver --j"), ==, "");
}

static void test_missing_package(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const UbTestRun *run = ub_test_run(
        folder, UB_WORDS(MAKE_IN(ub_test_fixture("../..")), "--dry-run", "LLVM_CONFIG=absent"));
    g_assert_cmpint(run->status, !=, 0);
    ub_assert_contains(run->err, "apt-get install llvm-");
}

static void test_missing_library_without_apt(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    static const char script[] =
        "mkdir bin; for tool in bash env dirname find sort make cc g++ as ld pkg-config; do"
        "  ln -s \"$(command -v $tool)\" bin; done;"
        "PATH=$PWD/bin MAKEFLAGS= make -C \"$0\" --dry-run LLVM_CONFIG=absent";
    const UbTestRun *run =
        ub_test_run(folder, UB_WORDS("bash", "-c", script, ub_test_fixture("../..")));
    g_assert_cmpint(run->status, !=, 0);
    ub_assert_contains(run->err,
                       "These are missing, or their development files are: LLVM 16 to 22");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/project/help", test_help);
    g_test_add_func("/project/manual-is-complete", test_manual_is_complete);
    g_test_add_func("/project/version", test_version);
    g_test_add_func("/project/wrong-usage", test_wrong_usage);
    g_test_add_func("/project/includes-point-upwards", test_includes_point_upwards);
    g_test_add_func("/project/archive-is-complete", test_archive_is_complete);
    g_test_add_func("/project/install", test_install);
    g_test_add_func("/project/debian-package", test_debian_package);
    g_test_add_func("/project/completion", test_completion);
    g_test_add_func("/project/missing-package", test_missing_package);
    g_test_add_func("/project/missing-library-without-apt", test_missing_library_without_apt);
    return g_test_run();
}
