/* Sweeps from end to end, over programs that do next to nothing. */
#include <signal.h>
#include <sys/wait.h>

#include "runner/sweep/load.h"
#include "tests/support/support.h"

#define SWEEP(...) ub_test_ubound(), "sweep", "-o", "out", __VA_ARGS__

static UbSweep *load(const char *path, guint runs) {
    g_autoptr(GError) error = NULL;
    UbSweep *sweep = ub_sweep_load(path, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(sweep->runs->len, ==, runs);
    return sweep;
}

static const UbSweepRun *run_at(const UbSweep *sweep, guint index, UbRunStatus status) {
    const UbSweepRun *run = sweep->runs->pdata[index];
    g_assert_cmpstr(ub_status_names[run->status], ==, ub_status_names[status]);
    return run;
}

static const char *printed(UbTestFolder *folder) {
    return UB_RUN_OK(folder, "grep", "-rh", "--include=*.out", "", "out/runs")->out;
}

static void copy_examples(UbTestFolder *folder) {
    UB_RUN_OK(folder, "cp", "-rT", ub_test_fixture("../../bench/suites"), ".");
}

/* What these tests ask needs no verdicts. */
static void measure_once(UbTestFolder *folder, const char *suite) {
    UB_RUN_OK(folder, "sed", "-i", "$a repeat = 1", suite);
}

static void test_kernels_and_changes(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    copy_examples(folder);
    measure_once(folder, "kernels.ini");
    ub_assert_contains(UB_RUN_OK(folder, SWEEP("kernels.ini"))->out, "4 runs, 4 ok");
    ub_assert_contains(printed(folder), "smooth of side 1000");
    ub_assert_contains(ub_test_read(folder, "out/results.csv"), "\nproduct,SMALL,ok,");
    ub_assert_contains(ub_test_read(folder, "out/index.html"), "smooth");
    UB_RUN_OK(folder, "touch", "kernels/shared/report.c");
    g_assert_cmpstr(UB_RUN_OK(folder, SWEEP("kernels.ini"))->err, ==,
                    "4 of 4 runs are done already\n");

    ub_test_write(folder, "kernels/stencils/smooth/smooth.h", "#define SIDE 7\n");
    const UbTestRun *run = UB_RUN_OK(folder, SWEEP("kernels.ini"));
    ub_assert_contains(run->err, "2 of 4 runs are done already");
    ub_assert_contains(run->out, "smooth: size=SMALL and size=LARGE give the same binary");
    ub_assert_lacks(run->out, "product: ");
    ub_assert_contains(printed(folder), "smooth of side 7");
}

static void test_make_tree(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    copy_examples(folder);
    measure_once(folder, "solvers.ini");
    /* An object from a build by hand, which make would take to be up to date. */
    ub_test_write(folder, "solvers/jacobi/main.o", "\177ELF");
    ub_assert_contains(UB_RUN_OK(folder, SWEEP("solvers.ini"))->out, "4 runs, 4 ok");
    g_assert_false(ub_test_exists(folder, "solvers/config/local.mk"));

    UB_RUN_OK(folder, "sed", "-i", "s/STEPS = 100/STEPS = 2/", "solvers/jacobi/main.c");
    UB_RUN_OK(folder, SWEEP("solvers.ini"));
    g_autoptr(UbSweep) sweep = load(ub_test_path(folder, "out"), 4);
    ub_assert_contains(run_at(sweep, 0, UB_STATUS_FAILED)->problem, "does not match");
    run_at(sweep, 2, UB_STATUS_OK);
}

static void test_one_build_for_all_sizes(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    copy_examples(folder);
    measure_once(folder, "particles.ini");
    ub_assert_contains(UB_RUN_OK(folder, SWEEP("particles.ini", "--strict"))->err,
                       "[building 1/1]");
    ub_assert_contains(printed(folder), "30000 particles");
}

static void test_short_and_endless_runs(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "cp", ub_test_fixture("try/divides.c"), "k.c");
    ub_test_write(folder, "s.ini",
                  "[suite]\nbuild = cc -O2 -g k.c -o {program}\n"
                  "[benchmark short]\nrun = {program} 1000000\n"
                  "[benchmark endless]\nrun = {program} -1\ntimeout = 4\n");
    UB_RUN_OK(folder, SWEEP("s.ini"));
    g_autoptr(UbSweep) sweep = load(ub_test_path(folder, "out"), 2);
    const UbResult *results[] = {run_at(sweep, 0, UB_STATUS_OK)->result,
                                 run_at(sweep, 1, UB_STATUS_TIMEOUT)->result};
    g_assert_cmpint(results[0]->runs, >, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(results); i++) {
        const UbLoopResult *loop = results[i]->loops->pdata[0];
        g_assert_cmpint(loop->verdict, !=, UB_VERDICT_UNKNOWN);
        g_assert_cmpfloat(loop->headroom.estimate, <, 2);
    }
}

static void test_program_that_runs_once(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "s.ini", "[benchmark x]\nrun = mkdir made\n");
    UB_RUN_OK(folder, SWEEP("s.ini", "--strict"));
    g_autoptr(UbSweep) sweep = load(ub_test_path(folder, "out"), 1);
    g_assert_cmpint(run_at(sweep, 0, UB_STATUS_OK)->result->runs, ==, 1);
    ub_assert_contains(run_at(sweep, 0, UB_STATUS_OK)->result->warnings->pdata[0], "run again");
}

static void test_try(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "s.ini", "[benchmark x]\nrun = true\ntry = yes\ntimeout = 15\n");
    UB_RUN_OK(folder, SWEEP("s.ini", "--strict"));
    g_autoptr(UbSweep) sweep = load(ub_test_path(folder, "out"), 1);
    g_assert_cmpuint(run_at(sweep, 0, UB_STATUS_OK)->result->trials->len, ==, 3);
}

static void assert_gone(UbTestFolder *folder, const char *pid_file) {
    g_assert_cmpint(kill((pid_t)strtol(ub_test_read(folder, pid_file), NULL, 10), 0), ==, -1);
}

static void test_failures(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "s.ini",
                  "[benchmark unbuilt]\nbuild = cc absent.c -o {program}\n"
                  "[benchmark failing]\nrun = sh -c 'echo last words; exit 3'\n"
                  "[benchmark endless]\ntimeout = 2\n"
                  "run = sh -c 'setsid sleep 99 & echo $! >\"$0\"; wait' {suite}/pid\n"
                  "[benchmark absent]\nrun = ./absent\n[benchmark fine]\nrun = true\n");
    UB_RUN_OK(folder, SWEEP("s.ini"));
    g_autoptr(UbSweep) sweep = load(ub_test_path(folder, "out"), 5);
    g_autofree char *build_log =
        g_strconcat("out/", run_at(sweep, 0, UB_STATUS_BUILD_FAILED)->log, NULL);
    g_autofree char *run_log = g_strconcat("out/", run_at(sweep, 1, UB_STATUS_FAILED)->log, NULL);
    ub_assert_contains(ub_test_read(folder, build_log), "absent.c: No such file");
    ub_assert_contains(ub_test_read(folder, run_log), "\nlast words\n");
    run_at(sweep, 2, UB_STATUS_TIMEOUT);
    assert_gone(folder, "pid");
    ub_assert_contains(run_at(sweep, 3, UB_STATUS_FAILED)->problem, "cannot run ./absent");
    g_assert_nonnull(run_at(sweep, 4, UB_STATUS_OK)->result->machine);
    g_assert_cmpint(ub_test_run(folder, UB_WORDS(SWEEP("s.ini", "--strict")))->status, ==, 1);
    ub_assert_contains(UB_RUN_OK(folder, SWEEP("s.ini", "--dry-run"))->out, " 0 runs to do");
    ub_assert_contains(UB_RUN_OK(folder, SWEEP("s.ini", "--dry-run", "--retry"))->out, " 4 runs");
}

static void test_resume_after_kill(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "step.sh",
                  "echo $1 >>\"$2\"\n"
                  "if [ $1 = 2 ] && [ ! -e \"$2.pid\" ]; then\n"
                  "  setsid sleep 99 & echo $! >pid; mv pid \"$2.pid\"; wait\nfi\n");
    ub_test_write(folder, "s.ini",
                  "[benchmark x]\nrun = sh step.sh {n} {suite}/calls\nn = 1;2;3\nrepeat = 1");
    GPid pid = 0;
    g_assert_true(g_spawn_async(ub_test_path(folder, "."), (char **)UB_WORDS(SWEEP("s.ini")), NULL,
                                G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, NULL));
    while (!ub_test_exists(folder, "calls.pid")) {
        g_assert_cmpint(waitpid(pid, NULL, WNOHANG), ==, 0);
        g_usleep(G_USEC_PER_SEC / 100);
    }
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(SWEEP("s.ini"))), 2, "another sweep");
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    g_autoptr(UbSweep) half = load(ub_test_path(folder, "out"), 1);
    ub_assert_contains(half->warnings->pdata[0], "1 of its 3 runs");
    ub_assert_contains(ub_test_read(folder, "out/results.csv"), "\nx,1,ok,");
    UB_RUN_OK(folder, SWEEP("s.ini", "--strict"));
    assert_gone(folder, "calls.pid");
    g_assert_cmpstr(ub_test_read(folder, "calls"), ==, "1\n2\n2\n3\n");
}

static void test_launcher_and_inputs(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "mkdir", "my suite");
    ub_test_write(folder, "above", "from above\n");
    ub_test_write(folder, "my suite/in", "first\n");
    ub_test_write(folder, "my suite/s.ini",
                  "[benchmark x]\nthreads = 1; 2\nenv = OMP_NUM_THREADS={threads}\nstdin = in\n"
                  "run = sh -c 'echo $VIA $OMP_NUM_THREADS $(cat - $0)' ../above\n");
    const char *const *command =
        UB_WORDS(SWEEP("my suite/s.ini", "--jobs", "2", "--launcher", "env -C / VIA='a b'"));
    ub_test_run_ok(folder, command);
    ub_assert_contains(printed(folder), "a b 2 first from above");
    ub_test_write(folder, "my suite/in", "second\n");
    ub_test_run_ok(folder, command);
    ub_assert_contains(printed(folder), "a b 1 second from above");
    g_autoptr(UbSweep) sweep = load(ub_test_path(folder, "out"), 2);
    g_assert_cmpstr(run_at(sweep, 1, UB_STATUS_OK)->host, ==, g_get_host_name());
}

static const char *dry_run_text(UbTestFolder *folder, const char *suite) {
    return UB_RUN_OK(folder, SWEEP(suite, "--dry-run"))->out;
}

static void test_private_tree(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "mkdir", "src", "logs");
    ub_test_write(folder, "src/k.c", "int main(void) { return N - N; }\n");
    ub_test_write(folder, "result", "mine");
    ub_test_write(folder, "logs/last", "mine");
    ub_test_write(folder, "s.ini",
                  "[benchmark k]\nn = 1; 2\nbuild = make -C src k CFLAGS=-DN={n}\n"
                  "run = sh -c 'src/k && echo >result && echo >logs/last'\n");
    const UbTestRun *run = UB_RUN_OK(folder, SWEEP("s.ini", "--strict"));
    ub_assert_contains(run->out, "same binary");
    g_assert_false(ub_test_exists(folder, "src/k"));
    g_assert_cmpstr(ub_test_read(folder, "result"), ==, "mine");
    g_assert_cmpstr(ub_test_read(folder, "logs/last"), ==, "mine");

    UB_RUN_OK(folder, "mkdir", "bin");
    UB_RUN_OK(folder, "ln", "-s", "/bin/false", "bin/cc");
    g_autofree char *path =
        g_strconcat("PATH=", ub_test_path(folder, "bin"), ":", g_getenv("PATH"), NULL);
    ub_assert_contains(UB_RUN_OK(folder, "env", path, SWEEP("s.ini", "--dry-run"))->err,
                       "2 runs to redo: a tool");
    ub_assert_contains(dry_run_text(folder, "s.ini"), " 0 runs to do");
    ub_test_write(folder, "src/k.c", "broken");
    ub_assert_contains(UB_RUN_OK(folder, SWEEP("s.ini"))->err,
                       "2 runs to redo: a command or a source");
    ub_assert_contains(UB_RUN_OK(folder, "ls", "out/runs")->out, ".outdated");
}

static void test_originals_stay(void) {
    static const char *const suites[] = {"", "directory = .\nbuild = true\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(suites); i++) {
        g_autoptr(UbTestFolder) folder = ub_test_folder_new();
        UB_RUN_OK(folder, "sh", "-ec",
                  "mkdir -p top/s/many top/far/in; cd top/s\n"
                  "for f in plain many/0 ../file ../far/in/file ../far/beside ../named; do\n"
                  "  echo mine >$f; done\n"
                  "(cd many; touch $(seq 400)); echo mine >large; head -c 70M /dev/zero >>large\n"
                  "echo mine >holes; truncate -s 9M holes; echo end >>holes\n"
                  "ln ../file hard; ln -s ../file out; ln -s out chain; ln -s $PWD/plain absolute\n"
                  "ln -s ../far/in folder; ln -s ../new dangling; ln -s loop loop; ln -s .. up\n"
                  "ln -s /dev/null null");
        ub_test_write(
            folder, "top/s/run.sh",
            "set -e; test -c null; test $(tail -c 4 holes) = end\n"
            "files='large holes many/0 hard chain absolute folder/file folder/../beside'\n"
            "for f in $files $1; do test $(head -c 4 $f) = mine; done\n"
            "for f in $files $1 dangling; do echo lost >$f; done\n"
            "test $(cat plain) = lost; test $(cat out) = lost\n"
            "for f in .. ../.. ../../.. ../../../..; do echo lost >$f/top/file || :; done");
        g_autofree char *suite =
            g_strconcat("[benchmark x]\nrun = sh run.sh ../named\n", suites[i], NULL);
        ub_test_write(folder, "top/s/s.ini", suite);
        const char *const *survey = UB_WORDS("find", "top", "-printf", "%p %s %T@\n");
        const char *before = ub_test_run_ok(folder, survey)->out;
        ub_assert_lacks(UB_RUN_OK(folder, SWEEP("top/s/s.ini", "--strict"))->err, "warning");
        g_assert_cmpstr(ub_test_run_ok(folder, survey)->out, ==, before);
    }
}

static void test_large_folder(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "sh", "-c", "mkdir many && cd many && touch $(seq 10001)");
    ub_test_write(folder, "run.sh", "echo lost >many/1");
    ub_test_write(folder, "s.ini", "[benchmark x]\nrun = sh run.sh\n");
    const UbTestRun *run = UB_RUN_OK(folder, SWEEP("s.ini"));
    ub_assert_contains(run->err, "do not see files such as many");
    ub_assert_contains(ub_test_read(folder, "out/results.csv"), "\nx,failed,");
    ub_test_write(folder, "s.ini", "[benchmark x]\nrun = sh run.sh\ninputs = many\n");
    ub_assert_lacks(UB_RUN_OK(folder, SWEEP("s.ini", "--strict"))->err, "do not see");
    g_assert_cmpstr(ub_test_read(folder, "many/1"), ==, "");
}

static void test_table_cannot_be_written(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "s.ini", "[benchmark first]\nrun = true\n");
    UB_RUN_OK(folder, SWEEP("s.ini"));
    UB_RUN_OK(folder, "ln", "-sf", "/dev/full", "out/results.csv");
    ub_test_write(folder, "s.ini", "[benchmark second]\nrun = true\n");
    const UbTestRun *run = ub_test_run(folder, UB_WORDS(SWEEP("s.ini")));
    g_assert_cmpint(run->status, ==, 1);
    ub_assert_contains(run->err, "cannot write out/results.csv");
    ub_assert_contains(run->out, "1 ok");
    ub_assert_contains(ub_test_read(folder, "out/index.html"), "second");
}

static void test_what_is_redone(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "mkdir", "-p", "a/lib");
    ub_test_write(folder, "a/k.c", "");
    ub_test_write(folder, "a/data", "first\n");
    ub_test_write(folder, "a/lib/libf.a", "one");
#define REST                                                                                       \
    "[benchmark x]\nsources = k.c\nbuild = true {source} {opt} -Llib -lf\nrun = cat {file}\n"
    ub_test_write(folder, "a/s.ini", "[axes]\nopt = -O2 -g\nfile = data\n" REST);
    UB_RUN_OK(folder, SWEEP("a/s.ini", "--strict"));
    ub_test_write(folder, "a/data", "second\n");
    UB_RUN_OK(folder, SWEEP("a/s.ini", "--strict"));
    ub_assert_contains(printed(folder), "second");
    UB_RUN_OK(folder, "mv", "a", "b");
    ub_test_write(folder, "b/s.ini", "[axes]\nfile = data\nopt = -O2  -g\n" REST);
    ub_assert_contains(dry_run_text(folder, "b/s.ini"), "0 builds and 0 runs to do");
    ub_test_write(folder, "b/lib/libf.a", "two");
    ub_assert_contains(dry_run_text(folder, "b/s.ini"), "1 build and 1 run to do");
}

static void test_output(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "s.ini",
                  "[benchmark endless]\nrun = yes\n[benchmark long]\n"
                  "run = sh -c 'seq 500000; echo größe'\nexpect = ^\\p{L}{5}$\n");
    UB_RUN_OK(folder, SWEEP("s.ini"));
    g_autoptr(UbSweep) sweep = load(ub_test_path(folder, "out"), 2);
    ub_assert_contains(run_at(sweep, 0, UB_STATUS_FAILED)->problem, "limit of 256 MiB");
    run_at(sweep, 1, UB_STATUS_OK);
    g_assert_cmpstr(UB_RUN_OK(folder, "find", "out", "-size", "+8M")->out, ==, "");
}

static void test_advice_names_the_key(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "s.ini", "[benchmark x]\nrun = true\nrepeat = 1\n");
    UB_RUN_OK(folder, SWEEP("s.ini"));
    UB_RUN_OK(folder, "sh", "-c",
              "sed -i 's/\"warnings\": *\\[/&\"try --repeat 8\",/; s/8\",]/8\"]/' out/runs/*.json");
    g_autoptr(UbSweep) sweep = load(ub_test_path(folder, "out"), 1);
    ub_assert_contains(run_at(sweep, 0, UB_STATUS_OK)->result->warnings->pdata[0], "repeat = 8");
}

static void test_foreign_folder(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "mkdir", "out");
    ub_test_write(folder, "out/index.html", "mine");
    ub_test_write(folder, "s.ini", "[benchmark x]\nrun = true\n");
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(SWEEP("s.ini"))), 2, "is not from a sweep");
    g_assert_cmpstr(ub_test_read(folder, "out/index.html"), ==, "mine");
    g_autoptr(GError) error = NULL;
    g_assert_null(ub_sweep_load(ub_test_path(folder, "out"), &error));
    g_assert_error(error, UB_ERROR, UB_ERROR_INPUT);
}

/* The fixture is what the first release wrote, and must never be written anew. */
static void test_first_format(void) {
    g_autoptr(UbSweep) sweep = load(ub_test_fixture("sweep-format-1"), 3);
    g_assert_cmpstr(sweep->axes->pdata[0], ==, "class");
    g_assert_cmpstr(run_at(sweep, 1, UB_STATUS_OK)->values->pdata[0], ==, "A");
    g_assert_nonnull(run_at(sweep, 0, UB_STATUS_OK)->result);
    ub_assert_contains(run_at(sweep, 2, UB_STATUS_FAILED)->problem, "does not match");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sweep/kernels-and-changes", test_kernels_and_changes);
    g_test_add_func("/sweep/make-tree", test_make_tree);
    g_test_add_func("/sweep/one-build-for-all-sizes", test_one_build_for_all_sizes);
    g_test_add_func("/sweep/short-and-endless-runs", test_short_and_endless_runs);
    g_test_add_func("/sweep/program-that-runs-once", test_program_that_runs_once);
    g_test_add_func("/sweep/try", test_try);
    g_test_add_func("/sweep/failures", test_failures);
    g_test_add_func("/sweep/resume-after-kill", test_resume_after_kill);
    g_test_add_func("/sweep/launcher-and-inputs", test_launcher_and_inputs);
    g_test_add_func("/sweep/foreign-folder", test_foreign_folder);
    g_test_add_func("/sweep/first-format", test_first_format);
    g_test_add_func("/sweep/private-tree", test_private_tree);
    g_test_add_func("/sweep/originals-stay", test_originals_stay);
    g_test_add_func("/sweep/large-folder", test_large_folder);
    g_test_add_func("/sweep/table-cannot-be-written", test_table_cannot_be_written);
    g_test_add_func("/sweep/what-is-redone", test_what_is_redone);
    g_test_add_func("/sweep/output", test_output);
    g_test_add_func("/sweep/advice-names-the-key", test_advice_names_the_key);
    return g_test_run();
}
