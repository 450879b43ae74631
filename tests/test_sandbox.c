/* The sandbox runs a stopped thread's future, and the recorder tells what that was. */
#include <sys/wait.h>

#include "runner/trace/memory.h"
#include "tests/support/future.h"

enum { LENGTH = 300, STRIDE = 24 };

static void test_stores_stay_inside(void) {
    UbTestFuture future = ub_test_record_future("future.c", "stores");
    g_autoptr(UbLoopTrace) trace =
        ub_loop_trace_new(future.recording, ub_test_first_loop(future.recording));
    g_assert_cmpint(trace->arrivals->len, ==, LENGTH);
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    uint64_t first = 0;
    for (int i = 0; i < LENGTH; i++) {
        ub_list_accesses(future.recording, ub_step(future.recording, ub_arrival(trace, i)->step),
                         accesses);
        const UbAccess *store = &g_array_index(accesses, UbAccess, accesses->len - 1);
        first = i ? first : store->address;
        g_assert_true(store->logged->stores);
        g_assert_cmpuint(store->address, ==, first + (uint64_t)i * STRIDE);
    }
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static void test_page_limit(void) {
    UbTestFuture future = ub_test_stop_program("future.c", "stores");
    g_assert_true(ub_sandbox_capture(future.sandbox, future.tid, &future.state, 1, NULL));
    g_assert_cmpint(ub_guest_page_count(ub_sandbox_memory(future.sandbox)), <=, 1);
    const UbRecording *recording =
        ub_recorder_start(future.recorder, future.tid, &future.state, LENGTH);
    g_assert_true(ub_recorder_advance(future.recorder, UB_NO_DEADLINE));
    g_assert_true(recording->ran_out);
    g_assert_cmpint(recording->obstacle, ==, UB_REASON_NONE);
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static uint64_t word_in_sandbox(UbSandbox *sandbox, uint64_t address) {
    const uint64_t *word = ub_sandbox_read(sandbox, address, sizeof *word);
    g_assert_true(ub_sandbox_execute(sandbox, NULL));
    return *word;
}

static void capture_again(UbTestFuture *future, int pages) {
    ub_sandbox_clear(future->sandbox);
    g_assert_true(ub_sandbox_capture(future->sandbox, future->tid, &future->state, pages, NULL));
}

static void test_kept_data_is_read_again(void) {
    UbTestFuture future = ub_test_record_future("future.c", "stores");
    uint64_t address = ub_thread_stack(&future.state) & -(uint64_t)UB_PAGE, before = 0;
    for (int i = 0; i < 2; i++) {
        ub_sandbox_fetch(future.sandbox, &address, 1);
        ub_sandbox_note_use(future.sandbox, address);
        g_assert_true(ub_peek(future.tid, address, &before, sizeof before));
        g_assert_true(ub_poke(future.tid, address, &(uint64_t){~before}, sizeof before));
        capture_again(&future, 0);
    }
    g_assert_true(ub_sandbox_has_page(future.sandbox, address));
    ub_sandbox_rewind(future.sandbox);
    g_assert_cmpuint(word_in_sandbox(future.sandbox, address), ==, ~before);
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static void test_kept_code_is_restored(void) {
    UbTestFuture future = ub_test_record_future("future.c", "stores");
    uint64_t pc = ub_thread_pc(&future.state) & -sizeof(uint64_t);
    uint64_t original = word_in_sandbox(future.sandbox, pc);
    ub_sandbox_alter_code(future.sandbox, pc, &(uint64_t){~original}, sizeof original);
    g_assert_cmpuint(word_in_sandbox(future.sandbox, pc), ==, ~original);
    capture_again(&future, 0);
    g_assert_cmpuint(word_in_sandbox(future.sandbox, pc), ==, original);
    ub_sandbox_distrust_code(future.sandbox);
    capture_again(&future, 0);
    g_assert_false(ub_sandbox_has_page(future.sandbox, pc));
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static void test_system_calls_are_barred(void) {
    UbTestFuture future = ub_test_record_future("future.c", "write");
    g_assert_cmpint(future.recording->obstacle, ==, UB_REASON_SYSTEM_CALLS);
    /* The real code, which the recorder stopped short of. */
    g_autoptr(GError) error = NULL;
    ub_sandbox_run(future.sandbox, *ub_guest_cell(ub_sandbox_memory(future.sandbox), GUEST_PC), 0,
                   GUEST_STOPPED);
    g_assert_false(ub_sandbox_execute(future.sandbox, &error));
    g_assert_error(error, UB_REASON_ERROR, UB_REASON_SYSTEM_CALLS);
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

static void test_fault_ends_recording(void) {
    UbTestFuture future = ub_test_record_future("future.c", "crash");
    g_assert_cmpint(future.recording->obstacle, ==, UB_REASON_UNCOPYABLE);
    g_assert_true(ub_sandbox_is_alive(future.sandbox));
    g_assert_cmpint(WTERMSIG(ub_test_finish_future(&future)), ==, SIGSEGV);
}

static void test_endless_run_is_killed(void) {
    UbTestFuture future = ub_test_record_future("future.c", "stores");
    g_autoptr(GError) error = NULL;
    ub_sandbox_run(future.sandbox,
                   ub_guest_address(ub_sandbox_memory(future.sandbox), ub_guest_spin), 0,
                   GUEST_STOPPED);
    g_assert_false(ub_sandbox_execute(future.sandbox, &error));
    g_assert_error(error, UB_REASON_ERROR, UB_REASON_COPY_ENDLESS);
    g_assert_false(ub_sandbox_is_alive(future.sandbox));
    g_assert_cmpint(ub_test_finish_future(&future), ==, 0);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sandbox/stores-stay-inside", test_stores_stay_inside);
    g_test_add_func("/sandbox/page-limit", test_page_limit);
    g_test_add_func("/sandbox/kept-data-is-read-again", test_kept_data_is_read_again);
    g_test_add_func("/sandbox/kept-code-is-restored", test_kept_code_is_restored);
    g_test_add_func("/sandbox/system-calls-are-barred", test_system_calls_are_barred);
    g_test_add_func("/sandbox/fault-ends-recording", test_fault_ends_recording);
    g_test_add_func("/sandbox/endless-run-is-killed", test_endless_run_is_killed);
    return g_test_run();
}
