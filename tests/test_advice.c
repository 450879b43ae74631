/* Advice that rests on other loops, on page faults or on the compiler, from made-up records. */
#include "runner/cli/vectoriser.h"
#include "runner/judge/merge.h"
#include "runner/report/result_text.h"
#include "runner/result/result_json.h"
#include "runner/result/result_reader.h"
#include "tests/support/diagnosed.h"
#include "tests/support/pages.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

enum { ARRAY_BYTES = 32 << 20 };

static UbArrayResult *add_stored_at(const UbTestCase *c, const char *name, uint64_t place) {
    UbArrayResult *array = ub_test_add_stream(c, name, 3);
    uint64_t start = place * ARRAY_BYTES;
    UbStorage storage = {1, start, start + ARRAY_BYTES, start, start + ARRAY_BYTES};
    g_array_append_val(array->storage, storage);
    return array;
}

static void run_during(UbLoopResult *loop, int first, int end) {
    g_clear_pointer(&loop->timeline, g_array_unref);
    loop->timeline = g_array_set_size(g_array_new(false, true, sizeof(double)), UB_TIMELINE_STEPS);
    for (int step = first; step < end; step++)
        g_array_index(loop->timeline, double, step) = loop->seconds / (end - first);
}

/* The first writes `between`, and the second reads it. */
static UbTestCase add_consumer(const UbTestCase *producer) {
    UbTestCase consumer = ub_test_add_case(producer->result, "consume", 4);
    producer->result->programs[UB_ORIGINAL].cpu_seconds = 2;
    add_stored_at(producer, "input", 1);
    add_stored_at(producer, "between", 2)->is_stored = true;
    add_stored_at(&consumer, "argument", 2);
    run_during(producer->loop, 0, UB_TIMELINE_STEPS);
    run_during(consumer.loop, 0, UB_TIMELINE_STEPS);
    return consumer;
}

static void test_fusion(void) {
    g_auto(UbTestCase) c = ub_test_case(4);
    UbTestCase consumer = add_consumer(&c);
    ub_assert_outcome(&c, "bandwidth: fuse narrow");
    const UbAdvice *advice = ub_test_best_advice(&c);
    g_assert_cmpstr(advice->with, ==, "consume:1");
    ub_assert_contains(advice->text, "with consume:1 at solver.c:20");
    ub_assert_contains(advice->text, "through between");
    ub_assert_near(advice->most_gain, 2, 1e-6);
    g_assert_cmpstr(ub_test_best_advice(&consumer)->with, ==, "kernel:1");

    /* One change, which saves a half of one loop and three quarters of the other. */
    g_assert_cmpuint(c.result->advice->len, ==, 1);
    ub_assert_near(((UbAdvice *)c.result->advice->pdata[0])->most_gain, 2 / 0.75, 1e-6);
}

static void test_no_fusion(void) {
    g_auto(UbTestCase) phases = ub_test_case(4);
    run_during(add_consumer(&phases).loop, 30, UB_TIMELINE_STEPS);
    run_during(phases.loop, 0, 30);
    ub_assert_outcome(&phases, "bandwidth: narrow");

    g_auto(UbTestCase) seldom = ub_test_case(4);
    add_consumer(&seldom).why->iterations /= 10;
    ub_assert_outcome(&seldom, "bandwidth: narrow");

    g_auto(UbTestCase) little = ub_test_case(4);
    add_consumer(&little);
    add_stored_at(&little, "bulk", 3)->new_lines = 4;
    ub_assert_outcome(&little, "bandwidth: narrow");
}

static void add_refaults(const UbTestCase *c, double seconds, UbAllocator allocator) {
    c->result->kernel_seconds = c->loop->kernel_seconds = 1;
    c->result->programs[UB_ORIGINAL].cpu_seconds = 2;
    c->loop->refault_seconds = seconds;
    ub_add_fault_source(c->loop, (UbFaultSource){g_strdup("work"),
                                                 ub_call_frame_new("step", "solver.c", 7, true),
                                                 allocator, 1, seconds});
}

static void test_keep_memory(void) {
    g_auto(UbTestCase) c = ub_test_case(1);
    add_refaults(&c, 1, UB_ALLOCATOR_MALLOC);
    c.result->data_bytes = 2.5 * (1 << 30);
    ub_assert_outcome(&c, "throughput: keep-memory");
    const UbAdvice *advice = c.result->advice->pdata[0];
    ub_assert_near(advice->most_gain, 2, 1e-6);
    ub_assert_contains(advice->text, "solver.c:7: run with MALLOC_TRIM_THRESHOLD_=3221225472 ");
    g_autofree char *text = ub_result_to_text(c.result, false);
    ub_assert_contains(text, "Keeping freed memory can win about 2.00x");
    ub_assert_contains(text, "work from solver.c:7");

    g_auto(UbTestCase) mapped = ub_test_case(1);
    add_refaults(&mapped, 1, UB_ALLOCATOR_MMAP);
    ub_assert_outcome(&mapped, "throughput: keep-memory");
    ub_assert_contains(ub_test_best_advice(&mapped)->text, "map work once");

    g_auto(UbTestCase) first_touch = ub_test_case(1);
    add_refaults(&first_touch, 0, UB_ALLOCATOR_MALLOC);
    ub_assert_outcome(&first_touch, "throughput:");
    g_assert_cmpuint(first_touch.result->advice->len, ==, 0);
}

static void test_prefetch_distance(void) {
    g_auto(UbTestCase) c = ub_test_case(10);
    ub_test_add_scattered(&c, "b", 17);
    c.loop->trip_count = 20;
    ub_test_explain(&c);
    ub_assert_contains(ub_test_best_advice(&c)->text, "about 10 iterations ahead");
    c.loop->trip_count = 3;
    ub_test_explain(&c);
    ub_assert_contains(ub_test_best_advice(&c)->text, "from the loop around");
}

/* The timing of the array alone shows little of what its conflicts cost. */
static void test_conflict_beyond_its_timing(void) {
    g_auto(UbTestCase) c = ub_test_case(8);
    ub_test_add_column(&c, "m", 1.4)->set_share = 1.0 / 64;
    ub_assert_outcome(&c, "conflict: pad interchange");
    ub_assert_near(ub_test_best_advice(&c)->most_gain, 8, 1e-6);
}

static void test_forwarding(void) {
    g_auto(UbTestCase) c = ub_test_case(1);
    c.why->forwarding_stalls = 1;
    ub_assert_outcome(&c, "forwarding: match-accesses");
    /* An iteration of 6 cycles has no time for four stalls. */
    c.why->forwarding_stalls = 4;
    ub_assert_outcome(&c, "throughput:");
}

static void test_denormals(void) {
    g_auto(UbTestCase) c = ub_test_case(1);
    c.why->trials[UB_TRIAL_FLUSHED_DENORMALS] = 0.1;
    ub_assert_outcome(&c, "denormals: flush-denormals");
    ub_assert_contains(ub_test_best_advice(&c)->text, "_mm_setcsr");
    c.why->compiler = g_strdup("GNU Fortran2008 12.2.0");
    ub_test_explain(&c);
    ub_assert_contains(ub_test_best_advice(&c)->text, "ieee_set_underflow_mode");
    c.why->trials[UB_TRIAL_FLUSHED_DENORMALS] = 1;
    ub_assert_outcome(&c, "throughput:");
}

static void test_toolchains(void) {
    static const struct {
        const char *compiler, *said;
    } cases[] = {
        {"GNU C17 12.2.0 -march=x86-64 -O2",
         " Try -O3, -march=native, restrict pointers, `#pragma omp simd` with -fopenmp-simd. "
         "-fopt-info-vec-missed says"},
        {"GNU C++17 12.2.0 -march=znver3 -O3 -fopenmp",
         " Try __restrict pointers, `#pragma omp simd`. "},
        {"GNU Fortran2008 12.2.0 -mavx2 -Ofast", " Try `!$omp simd` with -fopenmp-simd. "},
        {"Debian clang version 14.0.6", " -Rpass-analysis=loop-vectorize says"},
        {"clang LLVM (rustc version 1.63.0)", " Try -Ctarget-cpu=native. -Cremark"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(UbTestCase) c = ub_test_case(1);
        c.why->float_operations = 2;
        c.why->compiler = g_strdup(cases[i].compiler);
        ub_assert_outcome(&c, "throughput: vectorise");
        ub_assert_contains(ub_test_best_advice(&c)->text, cases[i].said);
    }
}

static void assert_remark(const char *messages, int line, const char *expected) {
    g_autofree char *remark = ub_find_remark(messages, "/home/user/solver.c", line);
    g_assert_cmpstr(remark, ==, expected);
}

static void test_remarks(void) {
    static const char gcc[] = "other.c:4:5: missed: couldn't vectorize loop\n"
                              "other.c:5:9: missed: not vectorized: of another file.\n"
                              "solver.c:4:5: missed: couldn't vectorize loop\n"
                              "solver.c:6:9: missed: not vectorized: control flow in loop.\n";
    static const char clang[] = "solver.c:21:13: remark: loop not vectorized: cannot prove it is "
                                "safe [-Rpass-analysis=loop-vectorize]\n";
    assert_remark(gcc, 4, "control flow in loop");
    assert_remark(gcc, 6, NULL);
    assert_remark(clang, 20, "cannot prove it is safe");
    assert_remark(clang, 30, NULL);
}

static void test_stored_whole(void) {
    g_autoptr(UbResult) result = ub_test_application_result(3);
    json_auto_t *written = ub_result_to_json(result);
    g_autoptr(UbResult) read = ub_result_from_json(written, NULL);
    g_autofree char *before = ub_result_to_text(result, false);
    g_autofree char *after = ub_result_to_text(read, false);
    ub_assert_contains(before, "from main > solve at solver.c:71: memory, 9");
    g_assert_cmpstr(after, ==, before);
}

static void test_merged_callers(void) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    ub_merger_add(merger, ub_test_application_result(0));
    ub_merger_add(merger, ub_test_application_result(0));
    g_autoptr(UbResult) merged = ub_merger_finish(merger);
    const UbLoopResult *smooth = merged->loops->pdata[1];
    g_assert_cmpuint(smooth->callers->len, ==, 2);
    g_assert_cmpuint(smooth->fault_sources->len, ==, 1);
    ub_assert_near(((const UbCaller *)smooth->callers->pdata[0])->seconds, smooth->seconds * 2 / 3,
                   1e-6);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/advice/fusion", test_fusion);
    g_test_add_func("/advice/no-fusion", test_no_fusion);
    g_test_add_func("/advice/keep-memory", test_keep_memory);
    g_test_add_func("/advice/prefetch-distance", test_prefetch_distance);
    g_test_add_func("/advice/conflict-beyond-its-timing", test_conflict_beyond_its_timing);
    g_test_add_func("/advice/forwarding", test_forwarding);
    g_test_add_func("/advice/denormals", test_denormals);
    g_test_add_func("/advice/toolchains", test_toolchains);
    g_test_add_func("/advice/remarks", test_remarks);
    g_test_add_func("/advice/stored-whole", test_stored_whole);
    g_test_add_func("/advice/merged-callers", test_merged_callers);
    return g_test_run();
}
