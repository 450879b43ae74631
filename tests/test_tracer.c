/* The tracer, on a program that does one awkward thing at a time. Endless modes are sampled until
 * the expected event comes, so no test depends on speed. */
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/symbols/code_map.h"
#include "runner/trace/proc.h"
#include "runner/trace/registers.h"
#include "runner/trace/sampler.h"
#include "tests/support/support.h"

enum { WORKERS = 3, CHILD_STATUS = 7, SAMPLES = 50 };

typedef struct {
    UbTestFolder *folder;
    UbTracer *tracer;
    UbCodeMap *map;
    const char *program;
    UbTraceOptions options;
    int seen[UB_EVENT_END + 1];
} Fixture;

static void set_up(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    fixture->folder = ub_test_folder_new();
    fixture->map = ub_code_map_new(NULL);
    fixture->program = ub_test_path(fixture->folder, "tracee");
    fixture->options.dies_with_tracer = true;
    ub_test_run_ok(fixture->folder, UB_WORDS("gcc", "-O1", "-pthread", "-o", fixture->program,
                                             ub_test_fixture("trace/tracee.c"), "-ldl"));
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    ub_tracer_free(fixture->tracer);
    ub_code_map_free(fixture->map);
    ub_test_folder_free(fixture->folder);
}

static pid_t start(Fixture *fixture, const char *mode, const char *argument) {
    g_autoptr(GError) error = NULL;
    UbTraceOptions options = fixture->options;
    options.program.argv = UB_WORDS(fixture->program, mode, argument);
    fixture->tracer = ub_tracer_spawn(&options, NULL, &error);
    g_assert_no_error(error);
    ub_tracer_set_sample_period(fixture->tracer, UB_DENSE_SAMPLE_PERIOD);
    return ub_tracer_root(fixture->tracer);
}

static UbEvent await(Fixture *fixture, UbEventKind kind) {
    for (;;) {
        UbEvent event = ub_tracer_next(fixture->tracer, UB_NO_DEADLINE);
        ub_code_map_follow(fixture->map, &event);
        fixture->seen[event.kind]++;
        if (event.kind == kind)
            return event;
        g_assert_cmpint(event.kind, !=, UB_EVENT_END);
    }
}

static int await_exit_status(Fixture *fixture) {
    UbEvent event;
    do
        event = await(fixture, UB_EVENT_PROCESS_EXIT);
    while (event.pid != ub_tracer_root(fixture->tracer));
    g_assert_true(WIFEXITED(event.wait_status));
    return WEXITSTATUS(event.wait_status);
}

static const char *routine_name(Fixture *fixture, const UbEvent *event) {
    const UbFunction *function = ub_code_map_function(
        fixture->map, ub_code_map_locate(fixture->map, event->pid, event->tid, event->pc));
    return function ? function->routine->name : "";
}

static UbEvent await_sample_in(Fixture *fixture, const char *routine) {
    UbEvent event;
    do
        event = await(fixture, UB_EVENT_SAMPLE);
    while (!g_str_equal(routine_name(fixture, &event), routine));
    return event;
}

static UbLoopPlace running_loop(Fixture *fixture, const UbEvent *event) {
    UbThreadState state;
    UbStack stack;
    g_assert_true(ub_thread_read(event->tid, &state));
    ub_code_map_read_stack(fixture->map, event->pid, &state, &(UbStackCopy){.tid = event->tid},
                           &stack);
    for (int frame = 0; frame < stack.count; frame++) {
        const UbFunction *function = ub_code_map_function(fixture->map, stack.places[frame]);
        const UbLoop *loop =
            function ? ub_function_loop_at(function, stack.places[frame].address) : NULL;
        if (loop)
            return (UbLoopPlace){function, loop};
    }
    return (UbLoopPlace){0};
}

static void test_start_and_end(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "child", NULL);
    UbEvent first = ub_tracer_next(fixture->tracer, UB_NO_DEADLINE);
    g_assert_cmpint(first.kind, ==, UB_EVENT_EXEC);
    g_assert_cmpint(first.pid, ==, root);
    g_assert_cmpint(await_exit_status(fixture), ==, CHILD_STATUS);
    g_assert_cmpint(fixture->seen[UB_EVENT_THREAD_EXIT], ==, 1);
    g_assert_cmpint(ub_tracer_next(fixture->tracer, UB_NO_DEADLINE).kind, ==, UB_EVENT_END);
}

static void test_cannot_start(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    const char *text = ub_test_write(fixture->folder, "text", "exit 0\n");
    ub_assert_succeeds(chmod(text, S_IRWXU));
    const struct {
        const char *path;
        int cause;
    } cases[] = {{ub_test_path(fixture->folder, "absent"), ENOENT}, {text, ENOEXEC}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        int cause = 0;
        UbTraceOptions options = {.program.argv = UB_WORDS(cases[i].path)};
        g_assert_null(ub_tracer_spawn(&options, &cause, &error));
        g_assert_error(error, UB_ERROR, UB_ERROR_INPUT);
        g_assert_cmpint(cause, ==, cases[i].cause);
    }
}

static void test_samples(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "spin", NULL);
    await_sample_in(fixture, "spin");
    uint64_t before = ub_proc_times(root).running;
    double seconds = 0;
    int in_loop = 0;
    for (int i = 0; i < SAMPLES; i++) {
        UbEvent event = await(fixture, UB_EVENT_SAMPLE);
        seconds += event.cpu_seconds;
        in_loop += !event.in_kernel && running_loop(fixture, &event).loop;
    }
    g_assert_cmpint(in_loop, >, SAMPLES / 2);
    ub_assert_near(seconds * 1e9, (double)(ub_proc_times(root).running - before), 1);
}

static void test_callee(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    start(fixture, "leaf", NULL);
    UbEvent event = await_sample_in(fixture, "leaf");
    UbLoopPlace place = running_loop(fixture, &event);
    g_assert_nonnull(place.loop);
    g_assert_cmpstr(place.function->routine->name, ==, "call_leaf");
}

static void test_dlopen(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    const char *library = ub_test_path(fixture->folder, "a plugin.so");
    ub_test_run_ok(fixture->folder, UB_WORDS("gcc", "-O1", "-shared", "-fPIC", "-o", library,
                                             ub_test_fixture("trace/plugin.c")));
    start(fixture, "library", library);
    UbEvent event = await_sample_in(fixture, "spin_in_plugin");
    UbCodePlace place = ub_code_map_locate(fixture->map, event.pid, event.tid, event.pc);
    ub_assert_contains(ub_image_path(place.image), "a plugin.so");
}

static long system_call_of(pid_t tid) {
    UbThreadState state;
    g_assert_true(ub_thread_read(tid, &state));
    return ub_thread_system_call(&state);
}

static void test_system_calls(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "calls", NULL);
    UbEvent event;
    do
        event = await(fixture, UB_EVENT_SAMPLE);
    while (system_call_of(root) != SYS_read);
    g_assert_true(event.in_kernel);
}

static void assert_samples_fault(Fixture *fixture, const char *mode, const char *routine) {
    pid_t root = start(fixture, mode, NULL);
    int in_kernel = 0;
    for (int i = 0; i < SAMPLES; i++) {
        in_kernel += await_sample_in(fixture, routine).in_kernel;
        g_assert_cmpint(system_call_of(root), <, 0);
    }
    g_assert_cmpint(in_kernel, >, SAMPLES / 4);
}

static void test_page_faults(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    assert_samples_fault(fixture, "faults", "make_page_faults");
}

static void test_string_faults(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    assert_samples_fault(fixture, "fill", "fill_fresh_pages");
}

static void test_threads(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "threads", NULL);
    g_autoptr(GHashTable) sampled = g_hash_table_new(NULL, NULL);
    while (g_hash_table_size(sampled) < WORKERS)
        g_hash_table_add(sampled, GINT_TO_POINTER(await_sample_in(fixture, "spin").tid));
    g_assert_cmpint(fixture->seen[UB_EVENT_THREAD_CREATED], ==, WORKERS);

    g_autoptr(GArray) stopped = ub_tracer_stop_process(fixture->tracer, root);
    g_assert_cmpuint(stopped->len, ==, WORKERS + 1);
    for (guint i = 0; i < stopped->len; i++) {
        UbThreadState state;
        g_assert_true(ub_thread_read(g_array_index(stopped, pid_t, i), &state));
    }
    ub_tracer_resume_process(fixture->tracer, root);
    for (int i = 0; i < SAMPLES; i++)
        g_assert_cmpint(await_sample_in(fixture, "spin").tid, !=, root);
}

static void test_fork_and_exec(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "fork", NULL);
    UbEvent created = await(fixture, UB_EVENT_PROCESS_CREATED);
    g_assert_cmpint(created.parent, ==, root);
    g_assert_false(created.shares_memory);
    g_assert_cmpint(await(fixture, UB_EVENT_EXEC).pid, ==, created.pid);
    g_assert_cmpint(await_exit_status(fixture), ==, 0);
    g_assert_cmpint(fixture->seen[UB_EVENT_PROCESS_EXIT], ==, 2);
}

static void test_exec_in_thread(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "thread-exec", NULL);
    pid_t thread = await(fixture, UB_EVENT_THREAD_CREATED).tid;
    UbEvent event = await(fixture, UB_EVENT_EXEC);
    g_assert_cmpint(event.tid, ==, root);
    g_assert_cmpint(event.former_tid, ==, thread);
    g_assert_cmpint(await_exit_status(fixture), ==, CHILD_STATUS);
    g_assert_cmpint(fixture->seen[UB_EVENT_THREAD_EXIT], ==, 2);
}

static void test_signal_passed_on(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    start(fixture, "signal", NULL);
    g_assert_cmpint(await(fixture, UB_EVENT_SIGNAL).signal.si_signo, ==, SIGUSR1);
    g_assert_cmpint(await_exit_status(fixture), ==, 0);
}

/* The program ends, or stops for its exit, without another call for an event. */
static void test_release(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "signal", NULL);
    await(fixture, UB_EVENT_SIGNAL);
    g_assert_cmpint(ub_proc_state(root), ==, UB_STATE_IN_TRACER_STOP);
    ub_tracer_release(fixture->tracer);
    siginfo_t next;
    ub_assert_succeeds(waitid(P_PID, (id_t)root, &next, WEXITED | WSTOPPED | WNOWAIT | __WALL));
    g_assert_cmpint(next.si_status, !=, SIGUSR1);
    g_assert_cmpint(await_exit_status(fixture), ==, 0);
}

static void test_poll(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "spin", NULL);
    await_sample_in(fixture, "spin");
    for (int samples = 0; samples < SAMPLES;) {
        UbEvent event = ub_tracer_poll(fixture->tracer);
        if (event.kind == UB_EVENT_DEADLINE) {
            g_usleep(G_TIME_SPAN_MILLISECOND);
            continue;
        }
        g_assert_cmpint(event.kind, ==, UB_EVENT_SAMPLE);
        g_assert_cmpint(event.tid, ==, root);
        samples++;
    }
}

/* With no sample due and no event to come, a call that waited would never return. */
static void test_poll_does_not_wait(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "spin", NULL);
    ub_tracer_set_sample_period(fixture->tracer, 0);
    await(fixture, UB_EVENT_EXEC);
    g_assert_cmpint(ub_tracer_poll(fixture->tracer).kind, ==, UB_EVENT_DEADLINE);
    g_assert_cmpint(ub_proc_state(root), !=, UB_STATE_IN_TRACER_STOP);
}

static bool is_always_running(G_GNUC_UNUSED pid_t tid, G_GNUC_UNUSED void *counts) {
    return true;
}

static void count_sample(pid_t tid, void *counts) {
    ((int *)counts)[tid]++;
}

static void test_favour(void) {
    enum { THREADS = 8, FAVOURED = 3, ROUNDS = 56, TICKS = THREADS * ROUNDS };
    UbSampler *sampler = ub_sampler_new();
    ub_sampler_set_period(sampler, UB_DENSE_SAMPLE_PERIOD);
    for (pid_t tid = 1; tid <= THREADS; tid++)
        ub_sampler_add(sampler, tid);
    int even[THREADS + 1] = {0}, uneven[THREADS + 1] = {0};
    for (int i = 0; i < TICKS; i++)
        ub_sampler_tick(sampler, is_always_running, count_sample, even);
    ub_sampler_favour(sampler, FAVOURED);
    for (int i = 0; i < TICKS; i++)
        ub_sampler_tick(sampler, is_always_running, count_sample, uneven);
    for (pid_t tid = 1; tid <= THREADS; tid++) {
        int expected = tid == FAVOURED ? TICKS / 2 : TICKS / 2 / (THREADS - 1);
        g_assert_cmpint(even[tid], ==, ROUNDS);
        g_assert_cmpint(abs(uneven[tid] - expected), <=, 1);
    }
    ub_sampler_free(sampler);
}

static void test_group_stop(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    start(fixture, "stop", NULL);
    g_assert_cmpint(await_exit_status(fixture), ==, 0);
}

static void run_briefly(Fixture *fixture) {
    int64_t deadline = g_get_monotonic_time() + G_USEC_PER_SEC / 100;
    UbEventKind kind;
    while ((kind = ub_tracer_next(fixture->tracer, deadline).kind) != UB_EVENT_DEADLINE)
        g_assert_cmpint(kind, !=, UB_EVENT_THREAD_EXIT);
}

static void test_interrupted_call(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    const char *fifo = fixture->options.program.input = ub_test_path(fixture->folder, "fifo");
    ub_assert_succeeds(mkfifo(fifo, S_IRWXU));
    int writer = open(fifo, O_RDWR | O_CLOEXEC);
    pid_t root = start(fixture, "epoll", NULL);
    for (int interrupts = 0; interrupts < 3;) {
        run_briefly(fixture);
        g_array_unref(ub_tracer_stop_process(fixture->tracer, root));
        interrupts += system_call_of(root) == SYS_epoll_wait;
        ub_tracer_resume_process(fixture->tracer, root);
    }
    g_assert_cmpint(write(writer, "", 1), ==, 1);
    g_assert_cmpint(await_exit_status(fixture), ==, 0);
    close(writer);
}

static void test_caught_signal(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    static sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGUSR1);
    fixture->options.caught_signals = &caught;
    start(fixture, "spin", NULL);
    raise(SIGUSR1);
    g_assert_cmpint(await(fixture, UB_EVENT_CAUGHT_SIGNAL).signal.si_signo, ==, SIGUSR1);
}

static void test_detach(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "threads", NULL);
    pid_t worker = await_sample_in(fixture, "spin").tid;
    ub_tracer_detach(fixture->tracer, true);
    g_assert_cmpint(ub_proc_status_field(root, "TracerPid"), ==, 0);
    g_assert_cmpint(ub_proc_status_field(worker, "TracerPid"), ==, 0);
    g_assert_cmpint(ub_proc_state(worker), ==, UB_STATE_RUNNING);
    kill(root, SIGTERM);
    UbEvent event = ub_tracer_next(fixture->tracer, UB_NO_DEADLINE);
    g_assert_cmpint(event.kind, ==, UB_EVENT_PROCESS_EXIT);
    g_assert_cmpint(event.wait_status, ==, W_EXITCODE(0, SIGTERM));
}

static void test_detach_keeps_signal(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    start(fixture, "signal", NULL);
    await(fixture, UB_EVENT_SIGNAL);
    ub_tracer_detach(fixture->tracer, true);
    g_assert_cmpint(await_exit_status(fixture), ==, 0);
}

/* As a subreaper, the test inherits the orphans and sees how they end. */
static void test_killed_tracer(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    ub_assert_succeeds(prctl(PR_SET_CHILD_SUBREAPER, 1));
    if (fork() == 0) {
        start(fixture, "family", NULL);
        await(fixture, UB_EVENT_PROCESS_CREATED);
        raise(SIGKILL);
    }
    int killed = 0;
    for (int status; wait(&status) > 0;)
        killed += status == W_EXITCODE(0, SIGKILL);
    g_assert_cmpint(killed, ==, 3);
}

static void test_kill(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start(fixture, "family", NULL);
    pid_t child = await(fixture, UB_EVENT_PROCESS_CREATED).pid;
    ub_tracer_kill(fixture->tracer);
    g_assert_cmpint(ub_proc_status_field(root, "Tgid"), ==, 0);
    g_assert_cmpint(ub_proc_state(child), !=, UB_STATE_RUNNING);
    g_assert_cmpint(ub_tracer_next(fixture->tracer, UB_NO_DEADLINE).kind, ==, UB_EVENT_END);
}

/* An untraced child, which reads *input. */
static pid_t start_untraced(Fixture *fixture, const char *mode, int *input) {
    g_autoptr(GError) error = NULL;
    GPid pid;
    g_spawn_async_with_pipes(NULL, (char **)UB_WORDS(fixture->program, mode), NULL,
                             G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid, input, NULL, NULL,
                             &error);
    g_assert_no_error(error);
    return pid;
}

static void attach(Fixture *fixture, pid_t pid) {
    g_autoptr(GError) error = NULL;
    fixture->tracer = ub_tracer_attach(pid, NULL, &error);
    g_assert_no_error(error);
    ub_tracer_set_sample_period(fixture->tracer, UB_DENSE_SAMPLE_PERIOD);
}

static pid_t expect_stopped_for(Fixture *fixture, UbEventKind kind) {
    UbEvent event = ub_tracer_next(fixture->tracer, UB_NO_DEADLINE);
    g_assert_cmpint(event.kind, ==, kind);
    g_assert_cmpint(ub_proc_state(event.tid), ==, UB_STATE_IN_TRACER_STOP);
    return event.tid;
}

static void await_sleep_in(pid_t tid, long call) {
    while (ub_proc_state(tid) != UB_STATE_ASLEEP || ub_proc_sleeping_call(tid) != call)
        g_usleep(G_TIME_SPAN_MILLISECOND);
}

static int reap(pid_t pid) {
    int status;
    ub_assert_succeeds(waitpid(pid, &status, 0));
    return status;
}

static void test_attach_to_threads(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start_untraced(fixture, "threads", NULL);
    while (ub_proc_status_field(root, "Threads") <= WORKERS)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    attach(fixture, root);
    g_assert_cmpint(expect_stopped_for(fixture, UB_EVENT_EXEC), ==, root);
    pid_t worker = 0;
    uint64_t before = 0;
    for (int i = 0; i < WORKERS; i++) {
        worker = expect_stopped_for(fixture, UB_EVENT_THREAD_CREATED);
        before = ub_proc_times(worker).running;
    }
    UbEvent event;
    do
        event = await(fixture, UB_EVENT_SAMPLE);
    while (event.tid != worker);
    ub_assert_near(event.cpu_seconds * 1e9, (double)(ub_proc_times(worker).running - before), 1);
    g_clear_pointer(&fixture->tracer, ub_tracer_free);
    g_assert_cmpint(ub_proc_status_field(worker, "TracerPid"), ==, 0);
    kill(root, SIGTERM);
    g_assert_cmpint(reap(root), ==, W_EXITCODE(0, SIGTERM));
}

static void test_attach_to_family(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    pid_t root = start_untraced(fixture, "waiting-parent", NULL);
    await_sleep_in(root, SYS_wait4);
    attach(fixture, root);
    expect_stopped_for(fixture, UB_EVENT_EXEC);
    pid_t child = expect_stopped_for(fixture, UB_EVENT_PROCESS_CREATED);
    while (await(fixture, UB_EVENT_SAMPLE).pid != child)
        continue;
    kill(child, SIGTERM);
    g_assert_cmpint(await_exit_status(fixture), ==, 0);
}

/* Any stop would add to the count of its sleeps. */
static void test_attach_leaves_wait_alone(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    int input;
    pid_t root = start_untraced(fixture, "epoll", &input);
    await_sleep_in(root, SYS_epoll_wait);
    long sleeps = ub_proc_status_field(root, "voluntary_ctxt_switches");
    attach(fixture, root);
    g_assert_cmpint(ub_tracer_next(fixture->tracer, UB_NO_DEADLINE).kind, ==, UB_EVENT_EXEC);
    run_briefly(fixture);
    ub_tracer_detach(fixture->tracer, false);
    g_assert_cmpint(ub_proc_status_field(root, "voluntary_ctxt_switches"), ==, sleeps);
    g_assert_cmpint(write(input, "", 1), ==, 1);
    g_assert_cmpint(await_exit_status(fixture), ==, 0);
    close(input);
}

static void assert_no_attach(pid_t pid, const char *cause) {
    g_autoptr(GError) error = NULL;
    g_assert_null(ub_tracer_attach(pid, NULL, &error));
    g_assert_error(error, UB_ERROR, UB_ERROR_INPUT);
    ub_assert_contains(error->message, cause);
}

static void test_cannot_attach(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    assert_no_attach(G_MAXINT, "no such process");
    assert_no_attach(getpid(), "ubound itself");
    assert_no_attach(start(fixture, "threads", NULL), "traces it already");
    assert_no_attach(await(fixture, UB_EVENT_THREAD_CREATED).tid, "is a thread of");
    g_clear_pointer(&fixture->tracer, ub_tracer_free);

    UB_RUN_OK(fixture->folder, "gcc", "-pthread", "-Wl,-u,ptrace", "-o", fixture->program,
              ub_test_fixture("trace/tracee.c"), "-ldl");
    int input;
    pid_t pid = start_untraced(fixture, "epoll", &input);
    await_sleep_in(pid, SYS_epoll_wait);
    assert_no_attach(pid, "can trace processes itself");
    close(input);
    g_assert_cmpint(reap(pid), ==, 0);
}

/* The tracer dies while the rest of a write is in the stub, and only then is the pipe read. */
static void test_killed_in_stub(Fixture *fixture, G_GNUC_UNUSED const void *unused) {
    const char *fifo = ub_test_path(fixture->folder, "fifo");
    ub_assert_succeeds(mkfifo(fifo, S_IRWXU));
    ub_assert_succeeds(prctl(PR_SET_CHILD_SUBREAPER, 1));
    pid_t tracer = fork();
    if (tracer == 0) {
        fixture->options.dies_with_tracer = false;
        pid_t root = start(fixture, "write", fifo);
        while (ub_proc_state(root) != UB_STATE_ASLEEP || ub_proc_sleeping_call(root) != SYS_write)
            run_briefly(fixture);
        g_array_unref(ub_tracer_stop_process(fixture->tracer, root));
        ub_tracer_resume_process(fixture->tracer, root);
        while (ub_proc_state(root) != UB_STATE_ASLEEP)
            run_briefly(fixture);
        raise(SIGKILL);
    }
    int reader = open(fifo, O_RDONLY | O_CLOEXEC);
    g_assert_cmpint(reap(tracer), ==, W_EXITCODE(0, SIGKILL));
    for (char bytes[PIPE_BUF]; read(reader, bytes, sizeof bytes) > 0;)
        continue;
    g_assert_cmpint(reap(-1), ==, 0);
    close(reader);
}

static void test_refusals(void) {
    const struct {
        UbPtraceLimits limits;
        const char *remedy;
    } cases[] = {{{.tracer = 42}, "process 42"},
                 {{.yama_scope = 2}, "sysctl kernel.yama.ptrace_scope=1"},
                 {{.yama_scope = 1, .attaches = true}, "ptrace_scope=0"},
                 {{.yama_scope = 3}, "reboot"},
                 {{.yama_scope = 1, .has_seccomp_filter = true}, "SYS_PTRACE"},
                 {{0}, "audit log"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *explanation = ub_explain_ptrace_refusal(&cases[i].limits);
        ub_assert_contains(explanation, cases[i].remedy);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *path;
        void (*run)(Fixture *, const void *);
    } cases[] = {
        {"/tracer/start-and-end", test_start_and_end},
        {"/tracer/cannot-start", test_cannot_start},
        {"/tracer/samples", test_samples},
        {"/tracer/callee", test_callee},
        {"/tracer/dlopen", test_dlopen},
        {"/tracer/system-calls", test_system_calls},
        {"/tracer/page-faults", test_page_faults},
        {"/tracer/string-faults", test_string_faults},
        {"/tracer/threads", test_threads},
        {"/tracer/fork-and-exec", test_fork_and_exec},
        {"/tracer/exec-in-thread", test_exec_in_thread},
        {"/tracer/signal-passed-on", test_signal_passed_on},
        {"/tracer/release", test_release},
        {"/tracer/poll", test_poll},
        {"/tracer/poll-does-not-wait", test_poll_does_not_wait},
        {"/tracer/group-stop", test_group_stop},
        {"/tracer/interrupted-call", test_interrupted_call},
        {"/tracer/caught-signal", test_caught_signal},
        {"/tracer/detach", test_detach},
        {"/tracer/detach-keeps-signal", test_detach_keeps_signal},
        {"/tracer/killed-tracer", test_killed_tracer},
        {"/tracer/killed-in-stub", test_killed_in_stub},
        {"/tracer/kill", test_kill},
        {"/tracer/attach-to-threads", test_attach_to_threads},
        {"/tracer/attach-to-family", test_attach_to_family},
        {"/tracer/attach-leaves-wait-alone", test_attach_leaves_wait_alone},
        {"/tracer/cannot-attach", test_cannot_attach},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add(cases[i].path, Fixture, NULL, set_up, cases[i].run, tear_down);
    g_test_add_func("/tracer/favour", test_favour);
    g_test_add_func("/tracer/refusals", test_refusals);
    return g_test_run();
}
