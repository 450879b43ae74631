#include "runner/sweep/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/sweep/job.h"
#include "runner/sweep/progress.h"
#include "runner/sweep/supervisor.h"

typedef struct {
    const void *task;
    char *title;
    json_t *marks;
    pid_t supervisor;
    int complaints; /* a pipe, for the supervisor's error */
} Running;

typedef struct {
    UbSweepState *state;
    const UbTaskKind *kind;
    GPtrArray *running;
    UbProgress progress;
} Pool;

static void free_running(void *record) {
    Running *running = record;
    g_free(running->title);
    json_decref(running->marks);
    close(running->complaints);
    g_free(running);
}

static G_GNUC_NORETURN void work_as_supervisor(const Pool *pool, const void *task, int complaints) {
    g_autoptr(GError) error = NULL;
    if (pool->kind->work(pool->state, task, &error))
        _exit(EXIT_SUCCESS);
    dprintf(complaints, "%.*s", PIPE_BUF - 1, error->message);
    _exit(EXIT_FAILURE);
}

static bool start_task(Pool *pool, const void *task, GError **error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return ub_fail(error, UB_ERROR_FAILED, "cannot make a pipe: %s", g_strerror(errno));
    Running *running = g_new(Running, 1);
    *running = (Running){task, pool->kind->title(task), pool->kind->marks(pool->state, task),
                         .complaints = ends[0]};
    running->supervisor = ub_fork_supervisor();
    if (running->supervisor == 0)
        work_as_supervisor(pool, task, ends[1]);
    int cause = errno;
    close(ends[1]);
    if (running->supervisor < 0) {
        free_running(running);
        return ub_fail(error, UB_ERROR_FAILED, "cannot start a process: %s", g_strerror(cause));
    }
    g_ptr_array_add(pool->running, running);
    return true;
}

static bool fail_as_supervisor(const Running *running, int wait_status, GError **error) {
    char complaint[PIPE_BUF] = "";
    if (read(running->complaints, complaint, sizeof complaint - 1) > 0)
        return ub_fail(error, UB_ERROR_FAILED, "%s", complaint);
    g_autofree char *ending = ub_describe_ending(wait_status);
    return ub_fail(error, UB_ERROR_FAILED, "the process in charge of %s %s", running->title,
                   ending);
}

static bool finish_task(Pool *pool, const Running *running, GError **error) {
    json_auto_t *marks = pool->kind->marks(pool->state, running->task);
    json_auto_t *inputs = ub_common_marks(running->marks, marks);
    g_autofree char *problem = NULL;
    if (pool->kind->finish &&
        !pool->kind->finish(pool->state, running->task, inputs, &problem, error))
        return false;
    ub_progress_count(&pool->progress, running->title, problem ? problem : "ok", problem != NULL);
    return true;
}

static bool finish_ended_tasks(Pool *pool, GError **error) {
    for (guint i = pool->running->len; i-- > 0;) {
        const Running *running = pool->running->pdata[i];
        int wait_status = 0;
        if (waitpid(running->supervisor, &wait_status, WNOHANG) <= 0)
            continue;
        bool is_finished = wait_status == 0 ? finish_task(pool, running, error)
                                            : fail_as_supervisor(running, wait_status, error);
        g_ptr_array_remove_index(pool->running, i);
        if (!is_finished)
            return false;
    }
    return true;
}

static void stop_tasks(const Pool *pool) {
    for (guint i = 0; i < pool->running->len; i++)
        kill(((const Running *)pool->running->pdata[i])->supervisor, SIGTERM);
    for (guint i = 0; i < pool->running->len; i++)
        waitpid(((const Running *)pool->running->pdata[i])->supervisor, NULL, 0);
}

static bool run_pool(Pool *pool, const GPtrArray *tasks, guint at_once, GError **error) {
    const sigset_t signals = ub_block_stop_signals();
    const struct timespec redraw = {.tv_sec = 1};
    guint next = 0;
    while (!pool->state->stop_signal && (next < tasks->len || pool->running->len > 0)) {
        while (next < tasks->len && pool->running->len < at_once)
            if (!start_task(pool, tasks->pdata[next++], error))
                return false;
        ub_progress_show(&pool->progress, ((const Running *)pool->running->pdata[0])->title);
        int number = sigtimedwait(&signals, NULL, &redraw);
        if (number > 0 && number != SIGCHLD)
            pool->state->stop_signal = number;
        else if (!finish_ended_tasks(pool, error))
            return false;
    }
    return true;
}

bool ub_run_tasks(UbSweepState *state, const UbTaskKind *kind, const GPtrArray *tasks, int at_once,
                  GError **error) {
    g_autoptr(GPtrArray) running = g_ptr_array_new_with_free_func(free_running);
    Pool pool = {state, kind, running, ub_progress_start(kind->activity, tasks->len)};
    bool has_run = run_pool(&pool, tasks, (guint)at_once, error);
    stop_tasks(&pool);
    ub_progress_clear(&pool.progress);
    return has_run;
}
