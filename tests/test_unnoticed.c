/* A measured program gives the output and status of a native run. Each test also checks that the
 * hot loop did get measured, so that it cannot pass because ubound kept out. */
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/measured.h"

typedef struct {
    const char *name, *fixture, *argument, *function, *flag;
} Scene;

static const Scene scenes[] = {
    {"threads", "threads.c", "workers", "accumulate", NULL},
    {"watched-scalar", "threads.c", "watched", "count_steps", NULL},
    {"epoll-wait", "threads.c", "epoll", "accumulate", NULL},
    {"timeout-ends", "disturbed.c", "timeout", "follow", NULL},
    {"blocked-trap", "disturbed.c", "blocked", "accumulate", NULL},
    {"blocked-trap-with-handler", "disturbed.c", "handled", "accumulate", NULL},
    {"ignored-trap", "disturbed.c", "ignored", "accumulate", NULL},
    {"threads-come-and-go", "disturbed.c", "threads", "follow", NULL},
    {"spawn-and-wait-for-all", "disturbed.c", "spawn", "follow", NULL},
    {"switched-contexts", "disturbed.c", "contexts", "follow", NULL},
    {"exec-from-thread", "disturbed.c", "exec", "follow", NULL},
    {"timer-handler", "signals.c", "timer", "accumulate", NULL},
    {"crash", "signals.c", "crash", "accumulate", NULL},
    {"repaired-fault", "signals.c", "repair", "accumulate", NULL},
    {"fork", "signals.c", "fork", "accumulate", NULL},
    {"stop-and-continue", "signals.c", "stop", "accumulate", NULL},
    {"floating-point-flags", "traps.c", "flags", "multiply", NULL},
    {"vector-registers", "vectors.c", NULL, "sum_between_saves", NULL},
    {"twin-would-fault", "traps.c", "divide", "divide", NULL},
    {"twin-would-never-end", "traps.c", "count_down", "count_down", NULL},
    {"longjmp", "traps.c", "longjmp", "sum_checked", NULL},
    {"exceptions", "throws.cpp", NULL, "sum_checked", "-lstdc++"},
    {"static", "plain.c", NULL, "accumulate", "-static"},
    {"stripped", "plain.c", NULL, "sub_", "-s"},
    {"not-pie", "plain.c", NULL, "accumulate", "-no-pie"},
};

/* Every run must be unharmed, but it proves that only if the loop was measured. Amid many signals,
 * on a busy machine, a short run may end before that. */
static void check_until_measured(UbTestFolder *folder, const char *const words[],
                                 const UbTestRun *native, const char *function) {
    enum { MOST_RUNS = 4 };
    bool is_measured = false;
    for (int run = 0; run < MOST_RUNS && !is_measured; run++) {
        const UbTestRun *measured = ub_test_measure(folder, words);
        g_test_message("%s", measured->err);
        g_assert_cmpstr(measured->out, ==, native->out);
        g_assert_cmpint(measured->status, ==, native->status);
        json_auto_t *result = ub_test_load_result(folder);
        is_measured =
            json_is_number(json_object_get(ub_test_find_loop(result, function), "headroom"));
    }
    g_assert_cmpfloat(ub_test_headroom(folder, function), >, 0);
}

static void check_unnoticed(UbTestFolder *folder, const char *const command[],
                            const char *function) {
    const UbTestRun *native = ub_test_run(folder, command);
    g_assert_true(g_str_has_prefix(native->out, "right"));
    check_until_measured(folder, command, native, function);
}

static void test_scene(const void *data) {
    const Scene *scene = data;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, scene->fixture, scene->flag);
    check_unnoticed(folder, UB_WORDS("./program", scene->argument), scene->function);
}

/* The twin may be refused or given up, but the loop must be accounted for. */
static void test_forced_twin(const void *function) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "traps.c", NULL);
    const UbTestRun *run = UB_MEASURE(folder, "--method", "twin", "./program", function);
    g_assert_cmpstr(run->out, ==, "right\n");
    g_assert_cmpint(run->status, ==, 0);
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, function);
    g_assert_true(json_is_number(json_object_get(loop, "headroom")) ||
                  json_is_string(json_object_get(loop, "reason")));
}

static void test_detach_amid_signals(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "disturbed.c", NULL);
    check_until_measured(folder, UB_WORDS("--duration", "0.6", "./program", "threads"),
                         &(UbTestRun){.out = "right\n"}, "follow");
}

static void test_dlopen(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *kernel = ub_test_fixture("run/kernel.c");
    UB_RUN_OK(folder, "gcc", "-O2", "-shared", "-fPIC", kernel, "-o", "scalar.so");
    UB_RUN_OK(folder, "gcc", "-O3", "-shared", "-fPIC", kernel, "-o", "vector.so");
    ub_test_build_program(folder, "plugins.c", NULL);
    check_unnoticed(folder, UB_WORDS("./program", "./scalar.so", "./vector.so", "./scalar.so"),
                    "accumulate");
    ub_assert_contains(ub_test_read(folder, "result.json"), "/vector.so\",\n      \"file\"");
}

static void test_fortran(void) {
    if (!ub_test_needs_program("gfortran"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "gfortran", "-O2", "-fno-inline", ub_test_fixture("run/sums.f90"));
    check_unnoticed(folder, UB_WORDS("./a.out"), "add_terms");
}

static void test_rust(void) {
    if (!ub_test_needs_program("rustc"))
        return;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "rustc", "-O", "-g", ub_test_fixture("run/sums.rs"));
    check_unnoticed(folder, UB_WORDS("./sums"), "add_terms");
}

static void test_wrapper_script(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "plain.c", NULL);
    ub_test_write(folder, "wrapper", "#!/bin/sh\n./program | cat\nexec ./program 400 3\n");
    UB_RUN_OK(folder, "chmod", "+x", "wrapper");
    check_unnoticed(folder, UB_WORDS("./wrapper"), "accumulate");
}

static void test_inheritance(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "plain.c", NULL);
    const char *script = "./program; ls /proc/self/fd; grep '^Sig[BI]' /proc/self/status; env";
    const char *native = UB_RUN_OK(folder, "sh", "-c", script)->out;
    g_autofree char *twice = g_strconcat(native, native, NULL);
    g_assert_cmpstr(UB_MEASURE(folder, "--repeat", "2", "sh", "-c", script)->out, ==, twice);
    g_assert_cmpfloat(ub_test_headroom(folder, "accumulate"), >, 0);
}

static void test_ubound_killed(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    /* So that whatever ubound leaves behind becomes a child of this test. */
    g_assert_no_errno(prctl(PR_SET_CHILD_SUBREAPER, 1));
    int output, status;
    g_assert_no_errno(kill(ub_test_start_endless(folder, &output), SIGKILL));
    while (waitpid(-1, &status, WUNTRACED) > 0)
        g_assert_false(WIFSTOPPED(status));
    char more;
    g_assert_cmpint(read(output, &more, 1), ==, 0);
    close(output);
    g_assert_cmpstr(UB_RUN_OK(folder, "ls")->out, ==, "");
}

static void test_ptrace_forbidden(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "forbid_ptrace.c", NULL);
    /* LeakSanitizer needs ptrace itself. */
    const UbTestRun *run =
        ub_test_run(folder, UB_WORDS("./program", "env", "ASAN_OPTIONS=detect_leaks=0",
                                     ub_test_ubound(), "run", "echo", "ran"));
    ub_test_assert_error(run, 125, "--cap-add=SYS_PTRACE");
    g_assert_cmpstr(run->out, ==, "");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
        g_autofree char *path = g_strconcat("/unnoticed/", scenes[i].name, NULL);
        g_test_add_data_func(path, &scenes[i], test_scene);
    }
    g_test_add_data_func("/unnoticed/forced-twin-faults", "divide", test_forced_twin);
    g_test_add_data_func("/unnoticed/forced-twin-never-ends", "count_down", test_forced_twin);
    g_test_add_func("/unnoticed/detach-amid-signals", test_detach_amid_signals);
    g_test_add_func("/unnoticed/dlopen", test_dlopen);
    g_test_add_func("/unnoticed/fortran", test_fortran);
    g_test_add_func("/unnoticed/rust", test_rust);
    g_test_add_func("/unnoticed/wrapper-script", test_wrapper_script);
    g_test_add_func("/unnoticed/inheritance", test_inheritance);
    g_test_add_func("/unnoticed/ubound-killed", test_ubound_killed);
    g_test_add_func("/unnoticed/ptrace-forbidden", test_ptrace_forbidden);
    return g_test_run();
}
