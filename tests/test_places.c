/* `ubound run` wherever the code and the user happen to be. */
#include <sys/syscall.h>

#include "runner/trace/rank.h"
#include "tests/support/measured.h"

static const UbTestRun *run_script(UbTestFolder *folder, const char *script) {
    g_autofree char *ubound = g_strconcat("U=", ub_test_ubound(), NULL);
    g_autofree char *fixtures = g_strconcat("F=", ub_test_fixture("."), NULL);
    return UB_RUN_OK(folder, "env", ubound, fixtures, "bash", "-ec", script);
}

#define RUN "\"$U\" run " UB_AMPLE_BUDGET " --json result.json "
#define LIBRARY "gcc -O2 -g -shared -fPIC \"$F/run/kernel.c\" -o kernel.so "

/* In a user namespace even root cannot follow the links in /proc/PID/map_files. */
#define UNPRIVILEGED "unshare --map-root-user "

typedef struct {
    const char *name, *fixture, *script;
    bool has_lines;
} Case;

static const Case cases[] = {
    {"remapped", "moved.c", LIBRARY "; " RUN "./program remapped ./kernel.so", true},
    {"remapped-without-build-id", "moved.c",
     LIBRARY "-Wl,--build-id=none; " RUN "./program remapped ./kernel.so", true},
    {"memfd-library", "moved.c", LIBRARY "; " UNPRIVILEGED RUN "./program memfd ./kernel.so", true},
    {"deleted-library", "moved.c", LIBRARY "; " UNPRIVILEGED RUN "./program deleted ./kernel.so",
     false},
    {"deleted-library-of-one-segment", "moved.c",
     LIBRARY "-Wl,-z,noseparate-code,--build-id=none; " UNPRIVILEGED RUN
             "./program deleted ./kernel.so",
     false},
    {"deleted-library-of-lld", "moved.c",
     LIBRARY "-fuse-ld=lld; " UNPRIVILEGED RUN "./program deleted ./kernel.so", false},
    {"debug-link-in-other-namespace", "plain.c",
     "objcopy --only-keep-debug program p.debug; objcopy -S --add-gnu-debuglink=p.debug program;"
     "mkdir inside;" UNPRIVILEGED RUN "unshare --mount sh -c 'mount -t tmpfs none inside;"
     "mkdir inside/.debug; mv p.debug inside/.debug; mv program inside; exec inside/program'",
     true},
    {"no-process-vm-readv", "plain.c",
     "gcc \"$F/run/forbid_call.c\" -o forbid; ./forbid " G_STRINGIFY(
         SYS_process_vm_readv) " " RUN "./program",
     true},
};

static bool needs_namespaces(UbTestFolder *folder) {
    bool has_them =
        ub_test_run(folder, UB_WORDS("unshare", "--map-root-user", "true"))->status == 0;
    if (!has_them)
        g_test_skip("user namespaces are forbidden");
    return has_them;
}

static void test_case(const void *data) {
    const Case *tested = data;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    if (strstr(tested->script, UNPRIVILEGED) && !needs_namespaces(folder))
        return;
    if (strstr(tested->script, "lld") && !ub_test_needs_program("ld.lld"))
        return;
    ub_test_build_program(folder, tested->fixture, NULL);
    g_assert_cmpstr(run_script(folder, tested->script)->out, ==, "right\n");
    g_assert_cmpfloat(ub_test_headroom(folder, "accumulate"), >, 0);
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *file = json_object_get(ub_test_find_loop(result, "accumulate"), "file");
    g_assert_cmpint(json_is_string(file), ==, tested->has_lines);
}

static void test_missing_debug_file(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "plain.c", NULL);
    const UbTestRun *run =
        run_script(folder, "objcopy --only-keep-debug program gone.debug;"
                           "objcopy -g --add-gnu-debuglink=gone.debug program; rm gone.debug;" RUN
                           "./program; \"$U\" loops program");
    ub_assert_contains(run->err, "debug information was not found: gone.debug, for program\n");
    ub_assert_contains(run->out, "Debug information was not found: gone.debug\n");
}

static void test_source_map(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    run_script(folder, "mkdir old; cp \"$F\"/run/{plain.c,kernel.?} old; cd old;"
                       "gcc -O2 -g *.c -o ../program; cd ..; cp -r old 'new tree'; rm -r old;" RUN
                       "--source-map \"$PWD/ol=/\" --source-map \"$PWD/old/=new tree\" ./program");
    ub_assert_contains(ub_test_read(folder, "result.json"), "sums[i] += terms[i];");
    ub_test_assert_error(UB_MEASURE(folder, "--source-map", "old", "./program"), 125, "OLD=NEW");
    ub_test_assert_error(UB_MEASURE(folder, "--source-map", "old=none", "./program"), 125,
                         "'none' is no folder");
}

static void test_files_that_go_with_namespace(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    if (!needs_namespaces(folder))
        return;
    const UbTestRun *run =
        run_script(folder, "mkdir inside; cd inside; cp \"$F\"/run/{plain.c,kernel.?} .; gcc -O2 "
                           "-g -gsplit-dwarf -c *.c;"
                           "gcc *.o; cd ..; mv inside hidden; mkdir inside;" UNPRIVILEGED RUN
                           "unshare --mount sh -c 'mount --bind hidden inside; exec inside/a.out'");
    ub_assert_lacks(run->err, "not found");
    ub_assert_contains(ub_test_read(folder, "result.json"), "sums[i] += terms[i];");
}

static void test_launchers(void) {
    for (const char *const *name =
             UB_WORDS("PALS_RANKID", "MV2_COMM_WORLD_RANK", "PMI_ID", "FLUX_TASK_RANK");
         *name; name++) {
        g_autofree char *setting = g_strconcat(*name, "=3", NULL);
        UbRank rank;
        g_assert_true(ub_find_rank((char **)UB_WORDS("SLURM_PROCID=0", setting), &rank));
        g_assert_cmpint(rank.number, ==, 3);
    }
}

/* Each waits until all have started, as the ranks of a job do. */
static void test_unknown_launcher(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    static const char script[] =
        "for i in 1 2 3 4; do \"$U\" run --json out.%r.json -- sh -c "
        "'touch started.$0; until [ $(ls started.* | wc -l) = 4 ]; do sleep 0.01; done' rank$i & "
        "done; wait; rm started.*; ls | wc -l; grep -oh 'rank[0-9]' out.*.json | sort -u | xargs";
    const UbTestRun *run = run_script(folder, script);
    g_assert_cmpstr(run->out, ==, "4\nrank1 rank2 rank3 rank4\n");
    ub_assert_contains(run->err,
                       "Another process has written out.0.json, so this one writes out.0.");
    g_assert_cmpstr(run_script(folder, "\"$U\" run --json out.%r.json true; ls | wc -l")->out, ==,
                    "4\n");
}

static void test_processor_without_xsave(void) {
#ifdef __SANITIZE_ADDRESS__
    g_test_skip("the emulator cannot hold AddressSanitizer's memory");
#else
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    if (!ub_test_needs_program("qemu-x86_64"))
        return;
    ub_test_assert_error(ub_test_run(folder, UB_WORDS("qemu-x86_64", "-cpu", "qemu64",
                                                      ub_test_ubound(), "run", "touch", "ran")),
                         125, "needs XSAVE");
    g_assert_false(ub_test_exists(folder, "ran"));
#endif
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/places/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/places/missing-debug-file", test_missing_debug_file);
    g_test_add_func("/places/source-map", test_source_map);
    g_test_add_func("/places/files-that-go-with-namespace", test_files_that_go_with_namespace);
    g_test_add_func("/places/launchers", test_launchers);
    g_test_add_func("/places/unknown-launcher", test_unknown_launcher);
    g_test_add_func("/places/processor-without-xsave", test_processor_without_xsave);
    return g_test_run();
}
