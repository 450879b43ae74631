#include "tests/support/future.h"

enum { MANY_STEPS = 5000, MANY_PAGES = 200 };

/* What the sandbox ran out of depends on the machine's speed. The thread is still stopped, so the
 * pages that it lacks can be added. */
static void record(UbTestFuture *future) {
    for (;;) {
        future->recording =
            ub_recorder_start(future->recorder, future->tid, &future->state, MANY_STEPS);
        g_assert_true(ub_recorder_advance(future->recorder, UB_NO_DEADLINE));
        if (!future->recording->ran_out)
            return;
        uint64_t page = *ub_guest_cell(ub_sandbox_memory(future->sandbox), GUEST_MISSED_PAGE);
        g_assert_false(ub_sandbox_has_page(future->sandbox, page));
        ub_sandbox_fetch(future->sandbox, &page, 1);
        g_assert_true(ub_sandbox_has_page(future->sandbox, page));
    }
}

static void learn_loops(UbTestFuture *future) {
    for (int i = 0; i < (int)future->recording->steps->len; i++) {
        const UbPiece *piece = ub_step(future->recording, i)->piece;
        if (piece->function || !piece->routine ||
            !g_str_has_suffix(ub_image_path(piece->image), "/a.out"))
            continue;
        UbCodePlace place = {piece->image, piece->range.start - piece->bias};
        ub_recorder_learn(future->recorder, ub_code_map_function(future->map, place), piece->bias);
    }
    g_assert_true(ub_recorder_advance(future->recorder, UB_NO_DEADLINE));
}

UbTestFuture ub_test_stop_program(const char *fixture, const char *mode) {
    g_autofree char *name = g_build_filename("sandbox", fixture, NULL);
    UbTestFuture future = {.folder = ub_test_folder_new(), .map = ub_code_map_new(NULL)};
    ub_test_run_ok(future.folder, UB_WORDS("gcc", "-O1", "-Wl,-z,now", ub_test_fixture(name)));
    UbTraceOptions options = {
        {UB_WORDS(ub_test_path(future.folder, "a.out"), mode), .discards_output = true},
        .dies_with_tracer = true};
    future.tracer = ub_tracer_spawn(&options, NULL, NULL);
    UbEvent event;
    while ((event = ub_tracer_next(future.tracer, UB_NO_DEADLINE)).kind != UB_EVENT_SIGNAL)
        g_assert_cmpint(event.kind, !=, UB_EVENT_END);
    future.tid = event.tid;
    g_assert_true(ub_thread_read(event.tid, &future.state));
    future.space = ub_space_new(future.tracer, event.pid);
    future.sandbox = ub_sandbox_new(ub_space_memory(future.space, event.tid), NULL);
    future.recorder = ub_recorder_new(future.sandbox, future.map, event.pid);
    return future;
}

UbTestFuture ub_test_record_future(const char *fixture, const char *mode) {
    UbTestFuture future = ub_test_stop_program(fixture, mode);
    g_assert_true(ub_sandbox_capture(future.sandbox, future.tid, &future.state, MANY_PAGES, NULL));
    record(&future);
    learn_loops(&future);
    return future;
}

int ub_test_finish_future(UbTestFuture *future) {
    UbEvent event;
    while ((event = ub_tracer_next(future->tracer, UB_NO_DEADLINE)).kind != UB_EVENT_PROCESS_EXIT)
        g_assert_cmpint(event.kind, !=, UB_EVENT_END);
    ub_recorder_free(future->recorder);
    ub_sandbox_free(future->sandbox);
    ub_space_free(future->space);
    ub_code_map_free(future->map);
    ub_tracer_free(future->tracer);
    ub_test_folder_free(future->folder);
    return event.wait_status;
}

UbLoopPlace ub_test_first_loop(const UbRecording *recording) {
    for (int i = 0;; i++) {
        const UbPiece *piece = ub_step(recording, i)->piece;
        g_assert_cmpint(i, <, (int)recording->steps->len - 1);
        if (piece->loop)
            return (UbLoopPlace){piece->function, piece->loop};
    }
}
