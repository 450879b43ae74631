/* A measured program gives the output and status of a native run. Each test also checks that the
 * hot loop did get measured, so that it cannot pass because ubound kept out. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/inject/hooks.h"
#include "runner/trace/calls.h"
#include "runner/trace/mappings.h"
#include "tests/support/measured.h"
#include "ubound/backports.h"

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

/* So that hooks go in early, and many experiments run. */
#define EAGERLY "--overhead", "50"

static void check_measured(UbTestFolder *folder, const char *const words[], const UbTestRun *native,
                           const char *function) {
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_add_many(builder, EAGERLY, NULL);
    ub_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) all_words = ub_strv_builder_end(builder);
    const UbTestRun *measured = ub_test_measure(folder, (const char *const *)all_words);
    g_test_message("%s", measured->err);
    g_assert_cmpstr(measured->out, ==, native->out);
    g_assert_cmpint(measured->status, ==, native->status);
    ub_assert_measured(folder, function);
}

static void check_unnoticed(UbTestFolder *folder, const char *const command[],
                            const char *function) {
    const UbTestRun *native = ub_test_run(folder, command);
    g_assert_true(g_str_has_prefix(native->out, "right"));
    check_measured(folder, command, native, function);
}

static void test_scene(const void *data) {
    const Scene *scene = data;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, scene->fixture, scene->flag);
    check_unnoticed(folder, UB_WORDS("./program", scene->argument), scene->function);
}

/* Their twins would fault or never end. */
static void test_forced_twin(const void *function) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "traps.c", NULL);
    const UbTestRun *run = UB_MEASURE(folder, EAGERLY, "--method", "twin", "./program", function);
    g_assert_cmpstr(run->out, ==, "right\n");
    g_assert_cmpint(run->status, ==, 0);
    json_auto_t *result = ub_test_load_result(folder);
    const json_t *loop = ub_test_find_loop(result, function);
    ub_assert_contains(json_string_value(json_object_get(loop, "reason")),
                       "a twin cannot redirect");
}

static void test_detach_amid_signals(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "disturbed.c", NULL);
    check_measured(folder, UB_WORDS("--duration", "0.6", "./program", "threads"),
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
    g_assert_cmpstr(UB_MEASURE(folder, EAGERLY, "--repeat", "2", "sh", "-c", script)->out, ==,
                    twice);
    g_assert_cmpfloat(ub_test_headroom(folder, "accumulate"), >, 0);
}

static void test_keeps_its_own(const void *scene) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "alone.c", NULL);
    g_assert_cmpstr(UB_RUN_OK(folder, ub_test_ubound(), "run", EAGERLY, "./program", scene)->out,
                    ==, "right\n");
}

/* The program kills it. */
static void test_ubound_killed(const void *scene) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    g_autofree char *temporary = g_strconcat("TMPDIR=", ub_test_path(folder, "."), NULL);
    /* So that whatever ubound leaves behind becomes a child of this test. */
    ub_assert_succeeds(prctl(PR_SET_CHILD_SUBREAPER, 1));
    const UbTestRun *run =
        ub_test_run(folder, UB_WORDS("env", temporary, ub_test_ubound(), "run", EAGERLY, "--cflags",
                                     "-O2 -D_GNU_SOURCE -pthread", ub_test_fixture("run/alone.c"),
                                     ub_test_fixture("run/kernel.c"), "--", scene));
    g_assert_cmpint(run->status, ==, 128 + SIGKILL);
    g_assert_cmpstr(run->out, ==, "right\n");
    for (int status; waitpid(-1, &status, WUNTRACED) > 0;)
        g_assert_false(WIFSTOPPED(status));
    g_assert_cmpstr(UB_RUN_OK(folder, "ls")->out, ==, "");
}

/* A running program, to which ubound can attach. */
typedef struct {
    UbTestFolder *folder;
    GPid pid;
    int input;
    FILE *output;
} Running;

static void expect_line(const Running *program, const char *expected) {
    char line[sizeof "hooked\n"] = "";
    g_assert_cmpstr(fgets(line, sizeof line, program->output), ==, expected);
}

static Running start_running(void) {
    Running program = {.folder = ub_test_folder_new()};
    ub_test_build_program(program.folder, "alone.c", NULL);
    int output;
    g_assert_true(g_spawn_async_with_pipes(
        NULL, (char **)UB_WORDS(ub_test_path(program.folder, "program"), "attached"), NULL,
        G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &program.pid, &program.input, &output, NULL, NULL));
    program.output = fdopen(output, "r");
    expect_line(&program, "ready\n");
    while (!ub_stop_could_cut_sleep(program.pid))
        sched_yield();
    return program;
}

static int reap(GPid pid) {
    int status;
    ub_assert_succeeds(waitpid(pid, &status, 0));
    return status;
}

static void finish_running(Running *program) {
    close(program->input);
    expect_line(program, "right\n");
    g_assert_cmpint(reap(program->pid), ==, 0);
    fclose(program->output);
    ub_test_folder_free(program->folder);
}

static void take_interrupts(G_GNUC_UNUSED void *nothing) {
    signal(SIGINT, SIG_DFL);
}

/* Sends ubound the signal once the program has seen a hook. Returns ubound's wait status. */
static int attach_until(const Running *program, int signal) {
    g_autofree char *pid = g_strdup_printf("%d", program->pid);
    GPid ubound;
    g_assert_true(g_spawn_async(
        NULL,
        (char **)UB_WORDS(ub_test_ubound(), "run", EAGERLY, "--duration", "1000", "--pid", pid),
        NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, take_interrupts, NULL,
        &ubound, NULL));
    ub_assert_succeeds(kill(program->pid, SIGUSR1));
    expect_line(program, "hooked\n");
    ub_assert_succeeds(kill(ubound, signal));
    return reap(ubound);
}

/* Its mappings, its code, and how often its main thread has gone to sleep. */
static const char *describe(const Running *program) {
    g_autofree char *script = g_strdup_printf(
        "cd /proc/%d; cat maps; grep '^TracerPid\\|^voluntary' status; "
        "set -- $(grep -m 1 r-xp maps | tr -- - ' '); "
        "dd if=mem bs=4096 skip=$((0x$1 / 4096)) count=$(((0x$2 - 0x$1) / 4096)) | cksum",
        program->pid);
    return UB_RUN_OK(program->folder, "sh", "-ec", script)->out;
}

static void test_attach_twice(void) {
    Running program = start_running();
    const char *before = describe(&program);
    for (int i = 0; i < 2; i++) {
        g_assert_cmpint(attach_until(&program, SIGINT), ==, 0);
        g_assert_cmpstr(describe(&program), ==, before);
    }
    finish_running(&program);
}

static void test_attach_after_kill(void) {
    Running program = start_running();
    g_assert_cmpint(attach_until(&program, SIGKILL), ==, W_EXITCODE(0, SIGKILL));
    g_autofree char *pid = g_strdup_printf("%d", program.pid);
    UB_RUN_OK(program.folder, ub_test_ubound(), "run", EAGERLY, "--duration", "0.3", "--pid", pid);
    finish_running(&program);
}

static void test_attach_to_nothing(void) {
    static const char *const cases[][2] = {{"0", "--pid takes"},
                                           {"-1", "--pid takes"},
                                           {"12x", "--pid takes"},
                                           {"99999999999", "--pid takes"},
                                           {"2147483647", "no such process"}};
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ub_test_assert_error(
            ub_test_run(folder, UB_WORDS(ub_test_ubound(), "run", "--pid", cases[i][0])), 125,
            cases[i][1]);
}

static void test_unsafe_sites(void) {
    enum { NOP = 0x90, SITE = 64 };
    static _Alignas(UB_PAGE) uint8_t code[2 * UB_PAGE];
    static const uint8_t over_lock[] = {0x74, 0x01, 0xf0};
    uint64_t start = (uint64_t)code;
    memset(code, NOP, sizeof code);
    g_assert_true(ub_is_safe_site(getpid(), start + SITE, UB_HOOK_SIZE));
    g_assert_true(ub_is_safe_site(getpid(), start + UB_PAGE - 3, 3));
    g_assert_false(ub_is_safe_site(getpid(), start + UB_PAGE - 3, 4));

    memcpy(code + SITE - sizeof over_lock, over_lock, sizeof over_lock);
    g_assert_false(ub_is_safe_site(getpid(), start + SITE, UB_HOOK_SIZE));

    ub_encode_hook(start + SITE - 3, start, code + SITE - 3);
    g_assert_false(ub_is_safe_site(getpid(), start + SITE, UB_HOOK_SIZE));
    g_assert_true(ub_is_safe_site(getpid(), start + SITE + 2, UB_HOOK_SIZE));
}

static void test_ptrace_forbidden(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_build_program(folder, "forbid_call.c", NULL);
    /* LeakSanitizer needs ptrace itself. */
    const UbTestRun *run = ub_test_run(folder, UB_WORDS("./program", G_STRINGIFY(SYS_ptrace), "env",
                                                        "ASAN_OPTIONS=detect_leaks=0",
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
    g_test_add_data_func("/unnoticed/gs", "gs", test_keeps_its_own);
    g_test_add_data_func("/unnoticed/address-space", "address-space", test_keeps_its_own);
    g_test_add_data_func("/unnoticed/heap", "heap", test_keeps_its_own);
    g_test_add_data_func("/unnoticed/ubound-killed", "killed", test_ubound_killed);
    g_test_add_data_func("/unnoticed/ubound-killed-amid-signals", "killed-amid-signals",
                         test_ubound_killed);
    g_test_add_func("/unnoticed/attach-twice", test_attach_twice);
    g_test_add_func("/unnoticed/attach-after-kill", test_attach_after_kill);
    g_test_add_func("/unnoticed/attach-to-nothing", test_attach_to_nothing);
    g_test_add_func("/unnoticed/unsafe-sites", test_unsafe_sites);
    g_test_add_func("/unnoticed/ptrace-forbidden", test_ptrace_forbidden);
    return g_test_run();
}
