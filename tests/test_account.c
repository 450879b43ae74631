/* From a log to its entries: their times, their pools, and why some have no headroom. */
#include <math.h>

#include "runner/account/account.h"
#include "tests/support/made_up_log.h"
#include "tests/support/saved_log.h"
#include "tests/support/support.h"

enum { POOL = UB_NONE, SMALL_LOOPS = 60, SAMPLES_OF_SMALL_LOOP = 3 };

static const double rounding = 1e-4;

static const UbTestWork plenty = {1200, 60, .headroom = 3};

static UbTestCode add_work(UbLog *log, UbScopeKind kind, UbTestWork work) {
    UbTestCode code = ub_test_add_code(log, kind, UB_NONE);
    ub_test_log_work(log, code, work);
    return code;
}

static void assert_times_add_up(const UbLog *log, const GArray *entries) {
    double by_use[UB_USE_OTHER + 1] = {0};
    for (guint i = 0; i < log->samples->len; i++)
        by_use[ub_log_sample(log, i)->use] += ub_log_sample(log, i)->seconds;
    UbAccountEntry sum = {0};
    for (guint i = 0; i < entries->len; i++) {
        const UbAccountEntry *entry = &g_array_index(entries, UbAccountEntry, i);
        g_assert_cmpfloat(entry->seconds, >=, 0);
        sum.seconds += entry->seconds;
        sum.access_seconds += entry->access_seconds;
        sum.kernel_seconds += entry->kernel_seconds;
        sum.fault_seconds += entry->fault_seconds;
    }
    ub_assert_near(sum.seconds, by_use[UB_USE_OWN] + by_use[UB_USE_ACCESS], 1e-6);
    ub_assert_near(sum.access_seconds, by_use[UB_USE_ACCESS], 1e-6);
    ub_assert_near(sum.kernel_seconds, by_use[UB_USE_CALL] + by_use[UB_USE_FAULT], 1e-6);
    ub_assert_near(sum.fault_seconds, by_use[UB_USE_FAULT], 1e-6);
}

static GArray *account_with(const UbLog *log, UbMethodChoice choice, bool may_pool) {
    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, choice);
    GArray *entries = ub_account(sorted, may_pool);
    assert_times_add_up(log, entries);
    return entries;
}

static GArray *account(const UbLog *log) {
    return account_with(log, UB_CHOOSE_BEST, true);
}

/* The rest can have two entries, of which one has a reason. */
static const UbAccountEntry *find_entry(const GArray *entries, int scope, bool has_reason) {
    for (guint i = 0; i < entries->len; i++) {
        const UbAccountEntry *entry = &g_array_index(entries, UbAccountEntry, i);
        if (entry->scope == scope && has_reason == (entry->reason != UB_REASON_NONE))
            return entry;
    }
    g_error("scope %d has no entry %s a reason", scope, has_reason ? "with" : "without");
}

static const UbAccountEntry *measured(const GArray *entries, int scope) {
    return find_entry(entries, scope, false);
}

static const UbAccountEntry *unmeasured(const GArray *entries, int scope) {
    return find_entry(entries, scope, true);
}

static UbInterval headroom_of(const GArray *entries, int scope) {
    return ub_headroom_of(&measured(entries, scope)->estimate);
}

static void test_empty_log(void) {
    g_autoptr(UbLog) log = ub_log_new();
    ub_test_add_code(log, UB_SCOPE_LOOP, UB_NONE);
    ub_test_log_samples(log, UB_NONE, UB_USE_OTHER, 100);
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpuint(entries->len, ==, 0);
}

static void test_nested_scopes(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode function = add_work(log, UB_SCOPE_FUNCTION, (UbTestWork){600, 60, .headroom = 1});
    UbTestCode outer = ub_test_add_code(log, UB_SCOPE_LOOP, function.frame);
    UbTestCode inner = ub_test_add_inner_loop(log, outer);
    ub_test_log_work(log, outer, (UbTestWork){900, 30, .headroom = 2});
    ub_test_log_work(log, inner, (UbTestWork){1200, 30, .headroom = 5});
    ub_test_log_samples(log, ub_test_add_callee(log, inner.frame), UB_USE_OWN, 300);
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpuint(entries->len, ==, 3);
    g_assert_cmpint(measured(entries, function.scope)->samples, ==, 600);
    g_assert_cmpint(measured(entries, outer.scope)->samples, ==, 900);
    g_assert_cmpint(measured(entries, inner.scope)->samples, ==, 1500);
    ub_assert_close(headroom_of(entries, function.scope).estimate, 1, rounding);
    ub_assert_close(headroom_of(entries, outer.scope).estimate, 2, rounding);
    ub_assert_close(headroom_of(entries, inner.scope).estimate, 5, rounding);
}

static void log_samples_in_last_span(UbLog *log, int frame, UbUse use, int count) {
    ub_test_log_samples(log, frame, use, count);
    for (int i = 1; i <= count; i++)
        ub_log_sample(log, log->samples->len - i)->span = (int)log->spans->len - 1;
}

static void test_kernel_time(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode other = add_work(log, UB_SCOPE_LOOP, plenty);
    UbTestCode loop = add_work(log, UB_SCOPE_LOOP, plenty);
    log_samples_in_last_span(log, loop.frame, UB_USE_FAULT, 500);
    log_samples_in_last_span(log, ub_test_add_callee(log, loop.frame), UB_USE_CALL, 200);
    g_autoptr(GArray) entries = account(log);
    const UbAccountEntry *entry = measured(entries, loop.scope);
    ub_assert_close(entry->seconds, 1.2, rounding);
    ub_assert_close(entry->kernel_seconds, 0.7, rounding);
    ub_assert_close(entry->fault_seconds, 0.5, rounding);
    g_assert_cmpint(entry->samples, ==, plenty.samples);
    ub_assert_close(headroom_of(entries, loop.scope).estimate, plenty.headroom, rounding);
    g_assert_cmpfloat(measured(entries, other.scope)->kernel_seconds, ==, 0);
}

static void test_only_kernel_time(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = ub_test_add_code(log, UB_SCOPE_LOOP, UB_NONE);
    ub_test_log_samples(log, loop.frame, UB_USE_FAULT, 500);
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpfloat(unmeasured(entries, loop.scope)->seconds, ==, 0);
    ub_assert_close(unmeasured(entries, loop.scope)->kernel_seconds, 0.5, rounding);
}

static void test_shared_access_is_no_miss(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_work(log, UB_SCOPE_LOOP, plenty);
    log_samples_in_last_span(log, loop.frame, UB_USE_ACCESS, 800);
    g_autoptr(GArray) entries = account(log);
    ub_assert_close(measured(entries, loop.scope)->seconds, 2, rounding);
    ub_assert_close(measured(entries, loop.scope)->access_seconds, 0.8, rounding);
    ub_assert_close(headroom_of(entries, loop.scope).estimate, plenty.headroom, rounding);
}

static void test_signals(void) {
    g_autoptr(UbLog) log = ub_log_new();
    log->stop_seconds = 1e-5;
    UbTestCode loop = add_work(log, UB_SCOPE_LOOP, plenty),
               quiet = add_work(log, UB_SCOPE_LOOP, plenty);
    ub_log_sample(log, 0)->signals = 1000;
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpfloat(measured(entries, loop.scope)->signal_seconds, >=, 1000 * log->stop_seconds);
    g_assert_cmpfloat(measured(entries, quiet.scope)->signal_seconds, ==, 0);
}

/* Half have a headroom of 1 and half of 4, which makes 1.6. */
static void add_small_loops(UbLog *log, bool were_rest) {
    for (int i = 0; i < SMALL_LOOPS; i++) {
        UbTestWork work = {SAMPLES_OF_SMALL_LOOP, 1, .headroom = i % 2 ? 4 : 1};
        int scope = add_work(log, UB_SCOPE_LOOP, work).scope;
        ub_log_scope(log, scope)->was_rest = were_rest;
    }
}

static void test_pool(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode large = add_work(log, UB_SCOPE_LOOP, plenty);
    add_small_loops(log, false);
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpuint(entries->len, ==, 2);
    g_assert_cmpuint(measured(entries, POOL)->members->len, ==, SMALL_LOOPS);
    g_assert_cmpint(measured(entries, POOL)->samples, ==,
                    (gint64)SMALL_LOOPS * SAMPLES_OF_SMALL_LOOP);
    ub_assert_close(headroom_of(entries, POOL).estimate, 1.6, rounding);
    ub_assert_close(headroom_of(entries, large.scope).estimate, plenty.headroom, rounding);

    g_autoptr(GArray) apart = account_with(log, UB_CHOOSE_BEST, false);
    g_assert_cmpuint(apart->len, ==, SMALL_LOOPS + 1);
    g_assert_cmpint(unmeasured(apart, large.scope + 1)->reason, ==, UB_REASON_TOO_FEW_SAMPLES);
}

/* Each small loop's windows also run the next small loop, or the large one. */
static double doubt_of_pool(bool turns_with_members) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode large = add_work(log, UB_SCOPE_LOOP, plenty);
    guint first = log->windows->len;
    add_small_loops(log, false);
    for (guint i = first; i < log->windows->len; i++) {
        UbWindow *window = ub_log_window(log, i);
        const UbWindow *next = ub_log_window(log, i + 1 < log->windows->len ? i + 1 : first);
        UbPart other = g_array_index(next->parts, UbPart, 0);
        other.frame = turns_with_members ? other.frame : large.frame;
        other.bytes = 0;
        g_array_append_val(window->parts, other);
        window->turns = (int)(other.instructions / 100);
    }
    g_autoptr(GArray) entries = account(log);
    return measured(entries, POOL)->estimate.doubt.above;
}

static void test_turns_among_members_leave_no_doubt(void) {
    g_assert_cmpfloat(doubt_of_pool(true), <, 0.01);
    g_assert_cmpfloat(doubt_of_pool(false), >, 0.1);
}

static void test_impossible_member_does_not_sink_pool(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_work(log, UB_SCOPE_LOOP, plenty);
    add_small_loops(log, false);
    add_work(log, UB_SCOPE_LOOP, (UbTestWork){8, 1, .headroom = 1, .twin = NAN, .scout = 20});
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpuint(measured(entries, POOL)->members->len, ==, SMALL_LOOPS + 1);
    g_assert_cmpfloat(headroom_of(entries, POOL).estimate, >, 1.35);
}

static void test_member_keeps_its_page_faults(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_work(log, UB_SCOPE_LOOP, plenty);
    add_small_loops(log, false);
    UbTestCode faulting = add_work(log, UB_SCOPE_LOOP, (UbTestWork){3, 1, .headroom = 2});
    ub_test_log_samples(log, faulting.frame, UB_USE_FAULT, 500);
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpuint(measured(entries, POOL)->members->len, ==, SMALL_LOOPS + 1);
    g_assert_cmpint(unmeasured(entries, faulting.scope)->reason, ==, UB_REASON_POOLED);
    g_assert_cmpfloat(unmeasured(entries, faulting.scope)->seconds, ==, 0);
    ub_assert_close(unmeasured(entries, faulting.scope)->fault_seconds, 0.5, rounding);
}

static void test_what_stays_out_of_pool(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_work(log, UB_SCOPE_LOOP, (UbTestWork){30000, 60, .headroom = 1});
    add_small_loops(log, false);
    UbTestCode well_known = add_work(log, UB_SCOPE_LOOP, (UbTestWork){200, 20, .headroom = 9});
    UbTestCode calling =
        add_work(log, UB_SCOPE_LOOP, (UbTestWork){3, 3, .failure = UB_REASON_SYSTEM_CALLS});
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpuint(measured(entries, POOL)->members->len, ==, SMALL_LOOPS);
    ub_assert_close(headroom_of(entries, well_known.scope).estimate, 9, rounding);
    g_assert_cmpint(unmeasured(entries, calling.scope)->reason, ==, UB_REASON_SYSTEM_CALLS);
}

static GArray *account_of_function_with_loops(int windows_of_function) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode function = ub_test_add_code(log, UB_SCOPE_FUNCTION, UB_NONE);
    UbTestCode weak = ub_test_add_code(log, UB_SCOPE_LOOP, function.frame),
               strong = ub_test_add_code(log, UB_SCOPE_LOOP, function.frame);
    ub_test_log_work(log, weak, (UbTestWork){4, 2, .headroom = 2});
    ub_test_log_work(log, function, (UbTestWork){1200, windows_of_function, .headroom = 2});
    ub_test_log_work(log, strong, plenty);
    g_autoptr(UbSortedLog) apart = ub_sort_log(log, UB_CHOOSE_BEST);
    g_autoptr(UbSortedLog) joined = ub_join_weak_scopes(apart);
    GArray *entries = ub_account(joined, true);
    assert_times_add_up(log, entries);
    ub_assert_close(headroom_of(entries, function.scope).estimate, 2, 0.02);
    ub_assert_close(headroom_of(entries, strong.scope).estimate, plenty.headroom, rounding);
    return entries;
}

static void test_weak_loop_joins_its_caller(void) {
    g_autoptr(GArray) joined = account_of_function_with_loops(60);
    g_assert_cmpuint(joined->len, ==, 2);
    g_autoptr(GArray) apart = account_of_function_with_loops(5);
    g_assert_cmpuint(apart->len, ==, 3);
}

static guint entries_of_function_around_loop(int turns) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode function = add_work(log, UB_SCOPE_FUNCTION, (UbTestWork){600, 30, .headroom = 3});
    UbTestCode loop = ub_test_add_inner_loop(log, function);
    for (guint i = 0; i < log->windows->len; i++) {
        g_array_append_val(ub_log_window(log, i)->parts, ((UbPart){loop.frame, 1, 1e5, 1e6}));
        ub_log_window(log, i)->turns = turns;
    }
    ub_test_log_work(log, loop, plenty);
    g_autoptr(UbSortedLog) apart = ub_sort_log(log, UB_CHOOSE_BEST);
    g_autoptr(UbSortedLog) joined = ub_join_weak_scopes(apart);
    g_autoptr(GArray) entries = ub_account(joined, true);
    assert_times_add_up(log, entries);
    g_assert_nonnull(measured(entries, function.scope));
    return entries->len;
}

static void test_interwoven_loop_joins_its_function(void) {
    g_assert_cmpuint(entries_of_function_around_loop(1), ==, 2);
    g_assert_cmpuint(entries_of_function_around_loop(1000), ==, 1);
}

/* Each of its few instructions comes after the exit from a long and fast inner loop. */
static void test_thin_outer_loop_may_hold_inner_exits(void) {
    static const double speed = 16;
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode outer =
        add_work(log, UB_SCOPE_LOOP,
                 (UbTestWork){600, 30, .headroom = 6 / speed, .twin = NAN, .scout = 1 / speed});
    UbTestCode inner = ub_test_add_inner_loop(log, outer);
    for (guint i = 0; i < log->windows->len; i++) {
        UbWindow *window = ub_log_window(log, i);
        double own = g_array_index(window->parts, UbPart, 0).instructions;
        g_array_append_val(window->parts, ((UbPart){inner.frame, 1, 5 * own, 30 * own}));
        window->turns = (int)(own / 50);
    }
    ub_test_log_work(log, inner, plenty);
    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, UB_CHOOSE_BEST);
    UbEstimate estimate = ub_estimate_scope(sorted, outer.scope, UB_ALL_RANKS);
    g_assert_cmpfloat(ub_headroom_of(&estimate).estimate, >, 4);
    g_assert_cmpfloat(ub_headroom_of(&estimate).low, <, 1.1);
}

/* Neither misses. Its windows also run that loop, whose instructions have the usual price. */
static UbInterval headroom_beside_loop(double own_price) {
    static const double others = 5;
    double price = (own_price + others) / (1 + others);
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode outer =
        add_work(log, UB_SCOPE_LOOP,
                 (UbTestWork){600, 30, .headroom = own_price, .twin = NAN, .scout = price});
    UbTestCode inner = ub_test_add_inner_loop(log, outer);
    for (guint i = 0; i < log->windows->len; i++) {
        GArray *parts = ub_log_window(log, i)->parts;
        double own = g_array_index(parts, UbPart, 0).instructions;
        g_array_append_val(parts, ((UbPart){inner.frame, 1, own, others * own}));
    }
    ub_test_log_work(log, inner, plenty);
    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, UB_CHOOSE_BEST);
    UbEstimate estimate = ub_estimate_scope(sorted, outer.scope, UB_ALL_RANKS);
    return ub_headroom_of(&estimate);
}

static void test_slow_code_beside_fast_loop(void) {
    UbInterval of_slow_code = headroom_beside_loop(100);
    g_assert_cmpfloat(of_slow_code.estimate, >, 4);
    g_assert_cmpfloat(of_slow_code.low, <, 1.2);
    g_assert_cmpfloat(headroom_beside_loop(1).low, >, 0.8);
}

static guint entries_of_loop_in_rest(double coldness) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode rest = ub_test_add_code(log, UB_SCOPE_REST, UB_NONE);
    UbTestCode loop = ub_test_add_code(log, UB_SCOPE_LOOP, rest.frame);
    ub_test_log_work(log, loop, (UbTestWork){10, 10, .headroom = 1, .twin = NAN});
    for (guint i = 0; i < log->windows->len; i++) {
        UbPrice *price = &ub_log_window(log, i)->price;
        price->fresh = 2 * price->learnt;
        price->novelty = 1;
        price->coldness = coldness;
    }
    ub_test_log_work(log, rest, (UbTestWork){20, 5, .headroom = 1, .twin = NAN});
    g_autoptr(UbSortedLog) apart = ub_sort_log(log, UB_CHOOSE_BEST);
    g_autoptr(UbSortedLog) joined = ub_join_weak_scopes(apart);
    g_autoptr(GArray) entries = ub_account(joined, true);
    return entries->len;
}

static void test_cold_loop_brings_its_windows(void) {
    g_assert_cmpuint(entries_of_loop_in_rest(0), ==, 2);
    g_assert_cmpuint(entries_of_loop_in_rest(1), ==, 1);
}

static void test_one_loop_is_no_pool(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_work(log, UB_SCOPE_LOOP, plenty);
    UbTestCode small = add_work(log, UB_SCOPE_LOOP, (UbTestWork){3, 1, .headroom = 2});
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpuint(entries->len, ==, 2);
    g_assert_cmpint(unmeasured(entries, small.scope)->reason, ==, UB_REASON_TOO_FEW_SAMPLES);
}

/* Every other window in the rest has found a new loop, so half of it is taken to be more of them.
 */
static void test_pool_stands_for_unmet_loops(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_small_loops(log, true);
    UbTestCode rest = ub_test_add_code(log, UB_SCOPE_REST, UB_NONE);
    int unmet = ub_test_add_callee(log, UB_NONE);
    for (int i = 0; i < SMALL_LOOPS; i++) {
        ub_test_log_work(log, rest, (UbTestWork){10, 1, .headroom = 3});
        log_samples_in_last_span(log, unmet, UB_USE_OWN, 10);
    }
    ub_test_log_samples(log, rest.frame, UB_USE_FAULT, 100);
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpuint(entries->len, ==, 2);
    ub_assert_close(measured(entries, POOL)->seconds, 0.18 + 0.6, rounding);
    ub_assert_close(headroom_of(entries, POOL).estimate, 1.6, rounding);
    ub_assert_close(measured(entries, UB_REST_SCOPE)->seconds, 0.6, rounding);
    ub_assert_close(headroom_of(entries, UB_REST_SCOPE).estimate, 3, rounding);
}

/* A quarter of its time is in code that makes system calls. */
static UbTestCode add_partly_failing(UbLog *log, UbScopeKind kind, double headroom) {
    UbTestCode code = ub_test_add_code(log, kind, UB_NONE);
    for (int i = 0; i < 60; i++) {
        ub_test_log_work(log, code, (UbTestWork){30, 3, .headroom = headroom});
        ub_test_log_work(log, code, (UbTestWork){10, 1, .failure = UB_REASON_SYSTEM_CALLS});
    }
    return code;
}

static void test_rest_is_divided(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_partly_failing(log, UB_SCOPE_REST, 2);
    g_autoptr(GArray) entries = account(log);
    ub_assert_close(measured(entries, UB_REST_SCOPE)->seconds, 1.8, rounding);
    ub_assert_close(headroom_of(entries, UB_REST_SCOPE).estimate, 2, 0.02);
    ub_assert_close(unmeasured(entries, UB_REST_SCOPE)->seconds, 0.6, rounding);
    g_assert_cmpint(unmeasured(entries, UB_REST_SCOPE)->reason, ==, UB_REASON_SYSTEM_CALLS);
}

static void test_failing_code_is_no_proof_of_misses(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode function = add_partly_failing(log, UB_SCOPE_FUNCTION, 1);
    g_autoptr(GArray) entries = account(log);
    g_assert_cmpfloat(headroom_of(entries, function.scope).low, <=, 1);
}

static UbReason reason_of_only_entry(const UbLog *log, UbMethodChoice choice) {
    g_autoptr(GArray) entries = account_with(log, choice, true);
    g_assert_cmpuint(entries->len, ==, 1);
    return g_array_index(entries, UbAccountEntry, 0).reason;
}

static UbReason reason_of_work(UbScopeKind kind, UbTestWork work, UbMethodChoice choice) {
    g_autoptr(UbLog) log = ub_log_new();
    add_work(log, kind, work);
    return reason_of_only_entry(log, choice);
}

static void test_memory_needs_more_than_a_twin(void) {
    UbTestWork work = {1200, 60, .headroom = 3, .scout = NAN};
    g_assert_cmpint(reason_of_work(UB_SCOPE_LOOP, work, UB_CHOOSE_BEST), ==, UB_REASON_UNCONFIRMED);
    g_assert_cmpint(reason_of_work(UB_SCOPE_LOOP, work, UB_CHOOSE_TWIN), ==, UB_REASON_NONE);
    work.headroom = 1;
    g_assert_cmpint(reason_of_work(UB_SCOPE_LOOP, work, UB_CHOOSE_BEST), ==, UB_REASON_NONE);
    work = (UbTestWork){1200, 60, .has_partial_scout = true, .headroom = 3};
    g_assert_cmpint(reason_of_work(UB_SCOPE_LOOP, work, UB_CHOOSE_BEST), ==, UB_REASON_NONE);
    work = (UbTestWork){1200, 60, .headroom = 3, .twin = NAN};
    g_assert_cmpint(reason_of_work(UB_SCOPE_LOOP, work, UB_CHOOSE_BEST), ==, UB_REASON_NONE);
}

static void test_reasons_of_work(void) {
    static const struct {
        UbScopeKind kind;
        UbReason reason;
        UbTestWork work;
    } cases[] = {
        {UB_SCOPE_GENERATED, UB_REASON_GENERATED_CODE, {.samples = 1000}},
        {UB_SCOPE_REST, UB_REASON_TOO_LITTLE_TIME, {.samples = 1000}},
        {UB_SCOPE_LOOP, UB_REASON_TOO_LITTLE_TIME, {.samples = 1000}},
        {UB_SCOPE_FUNCTION, UB_REASON_TOO_LITTLE_TIME, {.samples = 1000, .windows = 1}},
        {UB_SCOPE_LOOP, UB_REASON_NONE, {.samples = 1000, .windows = 1}},
        {UB_SCOPE_LOOP, UB_REASON_TOO_FEW_SAMPLES, {.samples = 2, .windows = 1}},
        {UB_SCOPE_LOOP, UB_REASON_ENDED_SOON, {1000, 10, .is_uncounted = true}},
        {UB_SCOPE_LOOP, UB_REASON_COPY_FAULTS, {1000, 10, .failure = UB_REASON_COPY_FAULTS}},
        {UB_SCOPE_REST, UB_REASON_NO_SANDBOX, {1000, 10, .failure = UB_REASON_NO_SANDBOX}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(
            ub_reason_text(reason_of_work(cases[i].kind, cases[i].work, UB_CHOOSE_BEST)), ==,
            ub_reason_text(cases[i].reason));
}

static void test_reasons_of_scope(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_work(log, UB_SCOPE_LOOP, (UbTestWork){1000, 10, .is_uncounted = true});
    UbScope *scope = ub_log_scope(log, loop.scope);
    scope->counting_failure = UB_REASON_NO_COUNTING_PLACE;
    g_assert_cmpint(reason_of_only_entry(log, UB_CHOOSE_BEST), ==, UB_REASON_NO_COUNTING_PLACE);
    scope->is_static = true;
    g_assert_cmpint(reason_of_only_entry(log, UB_CHOOSE_BEST), ==, UB_REASON_NONE);
    scope->obstacle = UB_REASON_SPINS;
    g_assert_cmpint(reason_of_only_entry(log, UB_CHOOSE_BEST), ==, UB_REASON_SPINS);
}

static void test_unselected_rest_stays_whole(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_partly_failing(log, UB_SCOPE_REST, 2);
    ub_log_scope(log, UB_REST_SCOPE)->obstacle = UB_REASON_NOT_SELECTED;
    g_assert_cmpint(reason_of_only_entry(log, UB_CHOOSE_BEST), ==, UB_REASON_NOT_SELECTED);
}

static void test_first_brief_windows_prove_nothing(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop =
        add_work(log, UB_SCOPE_LOOP, (UbTestWork){100, 2, .failure = UB_REASON_TOO_BRIEF});
    g_assert_cmpint(reason_of_only_entry(log, UB_CHOOSE_BEST), ==, UB_REASON_TOO_LITTLE_TIME);
    ub_test_log_work(log, loop, (UbTestWork){100, 10, .failure = UB_REASON_TOO_BRIEF});
    g_assert_cmpint(reason_of_only_entry(log, UB_CHOOSE_BEST), ==, UB_REASON_TOO_BRIEF);
}

static void test_commonest_failure(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode loop = add_work(log, UB_SCOPE_LOOP, (UbTestWork){.samples = 100, .windows = 2});
    ub_test_log_work(log, loop, (UbTestWork){100, 10, .failure = UB_REASON_TOO_BRIEF});
    ub_test_log_work(log, loop, (UbTestWork){500, 50, .failure = UB_REASON_SYSTEM_CALLS});
    ub_test_log_work(log, loop, (UbTestWork){100, 10, .failure = UB_REASON_COPY_DIVERGES});
    g_assert_cmpint(reason_of_only_entry(log, UB_CHOOSE_BEST), ==, UB_REASON_SYSTEM_CALLS);
    ub_test_log_work(log, loop, (UbTestWork){.samples = 6000, .windows = 600});
    g_assert_cmpint(reason_of_only_entry(log, UB_CHOOSE_BEST), ==, UB_REASON_NONE);
}

static int loop_in(const UbLog *log, const GPtrArray *routine_names, const char *name) {
    for (int i = 0; i < (int)log->scopes->len; i++)
        if (ub_log_scope(log, i)->kind == UB_SCOPE_LOOP &&
            g_str_equal(routine_names->pdata[ub_log_scope(log, i)->routine], name))
            return i;
    g_error("%s has no loop", name);
}

static void test_saved_log(void) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(UbLog) log = ub_test_read_log("account/demo.txt", names);
    g_autoptr(GArray) entries = account(log);
    int columns = loop_in(log, names, "sum_columns"), smooth = loop_in(log, names, "smooth");
    ub_assert_close(measured(entries, columns)->seconds, 0.567244, rounding);
    ub_assert_close(measured(entries, smooth)->seconds, 0.275847, rounding);

    /* Each makes 48 million iterations, which their twins time at 0.98 ns and 5.75 ns. */
    ub_assert_close(headroom_of(entries, columns).estimate, 0.567 / (48e6 * 0.98e-9), 0.15);
    ub_assert_close(headroom_of(entries, smooth).estimate, 0.276 / (48e6 * 5.75e-9), 0.1);
    g_assert_cmpfloat(headroom_of(entries, columns).low, >, 6);
    g_assert_cmpfloat(headroom_of(entries, smooth).low, <, 1);
    g_assert_cmpfloat(headroom_of(entries, smooth).high, <, 1.4);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/account/empty-log", test_empty_log);
    g_test_add_func("/account/nested-scopes", test_nested_scopes);
    g_test_add_func("/account/kernel-time", test_kernel_time);
    g_test_add_func("/account/only-kernel-time", test_only_kernel_time);
    g_test_add_func("/account/shared-access-is-no-miss", test_shared_access_is_no_miss);
    g_test_add_func("/account/signals", test_signals);
    g_test_add_func("/account/turns-among-members-leave-no-doubt",
                    test_turns_among_members_leave_no_doubt);
    g_test_add_func("/account/pool", test_pool);
    g_test_add_func("/account/what-stays-out-of-pool", test_what_stays_out_of_pool);
    g_test_add_func("/account/interwoven-loop-joins-its-function",
                    test_interwoven_loop_joins_its_function);
    g_test_add_func("/account/member-keeps-its-page-faults", test_member_keeps_its_page_faults);
    g_test_add_func("/account/weak-loop-joins-its-caller", test_weak_loop_joins_its_caller);
    g_test_add_func("/account/one-loop-is-no-pool", test_one_loop_is_no_pool);
    g_test_add_func("/account/pool-stands-for-unmet-loops", test_pool_stands_for_unmet_loops);
    g_test_add_func("/account/rest-is-divided", test_rest_is_divided);
    g_test_add_func("/account/failing-code-is-no-proof-of-misses",
                    test_failing_code_is_no_proof_of_misses);
    g_test_add_func("/account/memory-needs-more-than-a-twin", test_memory_needs_more_than_a_twin);
    g_test_add_func("/account/reasons-of-work", test_reasons_of_work);
    g_test_add_func("/account/reasons-of-scope", test_reasons_of_scope);
    g_test_add_func("/account/unselected-rest-stays-whole", test_unselected_rest_stays_whole);
    g_test_add_func("/account/first-brief-windows-prove-nothing",
                    test_first_brief_windows_prove_nothing);
    g_test_add_func("/account/cold-loop-brings-its-windows", test_cold_loop_brings_its_windows);
    g_test_add_func("/account/impossible-member-does-not-sink-pool",
                    test_impossible_member_does_not_sink_pool);
    g_test_add_func("/account/commonest-failure", test_commonest_failure);
    g_test_add_func("/account/saved-log", test_saved_log);
    g_test_add_func("/account/slow-code-beside-fast-loop", test_slow_code_beside_fast_loop);
    g_test_add_func("/account/thin-outer-loop-may-hold-inner-exits",
                    test_thin_outer_loop_may_hold_inner_exits);
    return g_test_run();
}
