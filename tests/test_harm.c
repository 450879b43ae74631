/* What tracing alone could do to a program, whether or not a loop is measured. */
#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/trace/proc.h"
#include "tests/support/support.h"

enum { CALL_GROUPS = 6, LINE_SIZE = 64 };

/* The script finds ubound as $U, and the fixtures in $F. */
static const UbTestRun *run_script(UbTestFolder *folder, const char *script) {
    g_setenv("U", ub_test_ubound(), true);
    g_setenv("F", ub_test_fixture("harm"), true);
    return ub_test_run(folder, UB_WORDS("sh", "-ec", script));
}

static void check_script(UbTestFolder *folder, const char *script, const char *note) {
    const UbTestRun *run = run_script(folder, script);
    g_test_message("%s", run->err);
    g_assert_cmpstr(run->out, ==, "right\n");
    g_assert_cmpint(run->status, ==, 0);
    ub_assert_contains(run->err, note ? note : "");
}

/* Each call is made once, under the next of the disturbances that natively change nothing. */
static void test_calls(const void *group) {
    static const char *const disturbances[] = {"ignored-signals", "busy-thread",
                                               "exiting-children"};
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const UbTestRun *list = run_script(
        folder, "gcc -O1 -D_GNU_SOURCE -pthread \"$F\"/../../../bench/programs/blocking/*.c "
                "-o blocking; ./blocking --list");
    g_assert_cmpint(list->status, ==, 0);
    g_auto(GStrv) names = g_strsplit(g_strchomp(list->out), "\n", -1);
    for (guint i = GPOINTER_TO_UINT(group); i < g_strv_length(names); i += CALL_GROUPS) {
        const UbTestRun *run =
            UB_RUN_OK(folder, ub_test_ubound(), "run", "./blocking", "1", names[i],
                      disturbances[i / CALL_GROUPS % G_N_ELEMENTS(disturbances)]);
        if (g_str_has_suffix(run->out, ": unavailable\n"))
            ub_test_skip("the others hold, but the kernel lacks %s", names[i]);
        else
            ub_assert_contains(run->out, ": ok\n");
    }
}

typedef struct {
    const char *name, *script; /* which prints "right" */
    const char *note;          /* in the report */
    const char *program;       /* that it needs */
} Scene;

#define WAITS "gcc -O1 -pthread \"$F/waits.c\" -o waits; "
#define TRACES "gcc \"$F/traces.c\" -o debugger; gcc -DRAW \"$F/traces.c\" -o raw; "
#define RUN "\"$U\" run "

static const Scene scenes[] = {
    {"threads-amid-ignored-signals", .script = WAITS RUN "./waits threads"},
    {"duration-ends-in-write", .script = WAITS RUN "--duration 0.2 ./waits write"},
    {"duration-ends-in-wait", .script = WAITS RUN "--delay 0.1 --duration 0.2 ./waits wait"},
    {"daemon", .script = WAITS RUN "./waits daemon | cat"},
    {"compare",
     .script = "gcc -O1 -S \"$F/../run/kernel.c\"; \"$U\" patch kernel.s >&2; "
               "for k in kernel kernel.patched; do gcc -pthread \"$F/waits.c\" $k.s -o $k; done; "
               "\"$U\" compare --budget 0.1 kernel kernel.patched -- read >&2; echo right"},
    {"sweep", .script = WAITS
              "printf '[benchmark b]\\nrun = {suite}/waits read\\n' >suite.ini; "
              "\"$U\" sweep suite.ini -o out >&2; grep -q '^b,ok,' out/results.csv; echo right"},
    {"traces-by-name", TRACES RUN "./debugger child", .note = "stepped aside"},
    {"raw-trace-me", TRACES RUN "./raw me", .note = "stepped aside"},
    {"raw-attach-to-child", TRACES RUN "./raw child", .note = "stepped aside"},
    {"raw-attach-to-parent", TRACES RUN "./raw parent", .note = "stepped aside"},
    {"starts-its-debugger", TRACES RUN "./raw debugger", .note = "stepped aside"},
    {"strace", RUN "sh -c 'strace -o log echo right; :'", "stepped aside", "strace"},
    {"gdb", RUN "gdb -nx -batch -ex run --args echo right | grep -x right", "stepped aside", "gdb"},
    {"ubound", RUN RUN "echo right", .note = "stepped aside"},
    {"own-group", .script = "gcc \"$F/group.c\" -o group; setsid -w " RUN "./group"},
    {"timeout", .script = "setsid -w " RUN "timeout 0.1 sleep 100 || test $? = 124; echo right"},
    /* Yama lets only an ancestor open that file, and proc_mem.force_override refuses to write a
       jump of 5 bytes through it. LeakSanitizer does not work under strace. */
    {"memory-file",
     "gcc -O2 -D_GNU_SOURCE \"$F/../run/plain.c\" \"$F/../run/kernel.c\" -o plain; "
     "ASAN_OPTIONS=detect_leaks=0 strace -y -o log " RUN "--overhead 100 ./plain; "
     "grep -q '^openat.*/mem>$' log; "
     "test -z \"$(grep -E '^pwrite64[^,]*/mem>, .*, 5, ' log)\"",
     .program = "strace"},
    /* In these three, the program ends only after the other side has seen the descriptor go. */
    {"closed-input",
     .script = "mkfifo seen; { yes || :; echo right >seen; } | " RUN "sh -c 'exec <&-; cat seen'"},
    {"closed-output", .script = "mkfifo seen; " RUN
                                "sh -c 'exec >&-; read x <seen' | { cat; echo right | tee seen; }"},
    {"inherited-lock",
     .script = "exec 7>lock; flock 7; exec " RUN "sh -c 'exec 7>&-; flock lock echo right'"},
};

static void test_scene(const void *data) {
    const Scene *scene = data;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    if (!scene->program || ub_test_needs_program(scene->program))
        check_script(folder, scene->script, scene->note);
}

static const struct {
    const char *name, *compiler, *environment;
} sanitizers[] = {
    {"gcc-address", "gcc -fsanitize=address", ""},
    {"gcc-leak", "gcc -fsanitize=leak -s", ""},
    {"gcc-address-static", "gcc -fsanitize=address -static-libasan -s", ""},
    {"clang-address", "clang -fsanitize=address -s", ""},
    {"clang-leak", "clang -fsanitize=leak -s", ""},
    {"clang-address-shared",
     "clang -fsanitize=address -shared-libasan -Wl,-rpath,$(clang -print-runtime-dir)", ""},
    {"preloaded", "gcc", "LD_PRELOAD=$(gcc -print-file-name=liblsan.so)"},
};

static void test_sanitizer(const void *index) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *environment = sanitizers[GPOINTER_TO_UINT(index)].environment;
    g_autofree char *build =
        g_strdup_printf("%s \"$F/hello.c\" -o hello; %s ./hello",
                        sanitizers[GPOINTER_TO_UINT(index)].compiler, environment);
    const UbTestRun *native = run_script(folder, build);
    if (native->status != 0 || *native->err) {
        g_test_skip("this sanitizer is not installed, or does not work here");
        return;
    }
    g_autofree char *script = g_strdup_printf(RUN "sh -c '%s ./hello; exit $?'", environment);
    check_script(folder, script, "has a sanitizer");
}

static void test_32_bit(void) {
    enum { WHOLE_READS = 7 };
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    UB_RUN_OK(folder, "as", "--32", ub_test_fixture("harm/exit32.s"), "-o", "program.o");
    UB_RUN_OK(folder, "ld", "-m", "elf_i386", "program.o", "-o", "program");
    if (run_script(folder, "./program </dev/zero")->status != WHOLE_READS)
        g_test_skip("the kernel runs no 32-bit programs");
    else
        g_assert_cmpint(run_script(folder, RUN "./program </dev/zero")->status, ==, WHOLE_READS);
}

#define AS_NOBODY                                                                                  \
    "chmod 755 .; cp \"$U\" .; setpriv --reuid 65534 --regid 65534 --clear-groups ./ubound run "

static void test_as_ordinary_user(const void *script) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    struct statvfs mount;
    ub_assert_succeeds(statvfs(ub_test_path(folder, "."), &mount));
    if (geteuid() != 0 || (mount.f_flag & ST_NOSUID))
        g_test_skip("this needs root, and a folder in which set-user-ID counts");
    else if (ub_test_needs_program("setpriv"))
        check_script(folder, script, "stepped aside");
}

typedef struct {
    GPid ubound, program;
    int terminal;
} Job;

static void take_terminal(void *name) {
    setsid();
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    int terminal = open(name, O_RDWR);
    dup2(terminal, STDIN_FILENO);
}

/* Runs the command under ubound on a terminal of its own. It must first print a process id. */
static Job start_job(const char *command) {
    Job job = {.terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
    ub_assert_succeeds(unlockpt(job.terminal));
    g_autoptr(GError) error = NULL;
    int output;
    g_spawn_async_with_pipes(NULL, (char **)UB_WORDS(ub_test_ubound(), "run", "sh", "-c", command),
                             NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
                             take_terminal, ptsname(job.terminal), &job.ubound, NULL, &output, NULL,
                             &error);
    g_assert_no_error(error);
    char line[LINE_SIZE] = "";
    ub_assert_succeeds(read(output, line, sizeof line - 1));
    close(output);
    job.program = (pid_t)g_ascii_strtoll(line, NULL, 10);
    g_assert_cmpint(job.program, >, 0);
    return job;
}

static int await_change(const Job *job) {
    int status;
    ub_assert_succeeds(waitpid(job->ubound, &status, WUNTRACED));
    return status;
}

/* timeout moves to a process group of its own, which the terminal does not signal. Until it has
 * gone to sleep, it answers a signal with an exit status instead. */
static void test_interrupt_in_own_group(void) {
    Job job = start_job("exec timeout 1000 sh -c 'until grep -q sleeping /proc/$PPID/status; "
                        "do :; done; echo $$; exec sleep 1000'");
    g_assert_cmpint(write(job.terminal, "\003", 1), ==, 1);
    g_assert_cmpint(await_change(&job), ==, W_EXITCODE(0, SIGINT));
    close(job.terminal);
}

static void test_hang_up(void) {
    Job job = start_job("echo $$; exec sleep 1000");
    close(job.terminal);
    g_assert_cmpint(await_change(&job), ==, W_EXITCODE(0, SIGHUP));
}

/* The group has no parent in its session, so SIGTSTP by itself would not stop it. */
static void test_suspend_and_continue(void) {
    Job job = start_job("trap 'kill -STOP $$; exit 7' TSTP; echo $$; while :; do :; done");
    ub_assert_succeeds(kill(job.ubound, SIGTSTP));
    g_assert_true(WIFSTOPPED(await_change(&job)));
    g_assert_cmpint(g_ascii_toupper(ub_proc_state(job.program)), ==, UB_STATE_SUSPENDED);
    ub_assert_succeeds(kill(job.ubound, SIGCONT));
    g_assert_cmpint(await_change(&job), ==, W_EXITCODE(7, 0));
    close(job.terminal);
}

static void add_case(const char *group, const char *name, const void *data, GTestDataFunc test) {
    g_autofree char *path = g_strconcat("/harm/", group, name, NULL);
    g_test_add_data_func(path, data, test);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (guint i = 0; i < CALL_GROUPS; i++)
        add_case("calls-", (char[]){(char)('1' + i), '\0'}, GUINT_TO_POINTER(i), test_calls);
    for (guint i = 0; i < G_N_ELEMENTS(scenes); i++)
        add_case("", scenes[i].name, &scenes[i], test_scene);
    for (guint i = 0; i < G_N_ELEMENTS(sanitizers); i++)
        add_case("sanitizer-", sanitizers[i].name, GUINT_TO_POINTER(i), test_sanitizer);
    add_case("", "set-user-id",
             "gcc \"$F/hello.c\" -o hello; chmod 4755 hello; " AS_NOBODY
             "./hello user | sed s/^0$/right/",
             test_as_ordinary_user);
    add_case("", "undumpable", WAITS AS_NOBODY "./waits undumpable", test_as_ordinary_user);
    add_case("", "duration-ends-undumpable", WAITS AS_NOBODY "--duration 0.3 ./waits undumpable",
             test_as_ordinary_user);
    g_test_add_func("/harm/interrupt-in-own-group", test_interrupt_in_own_group);
    g_test_add_func("/harm/32-bit", test_32_bit);
    g_test_add_func("/harm/hang-up", test_hang_up);
    g_test_add_func("/harm/suspend-and-continue", test_suspend_and_continue);
    return g_test_run();
}
