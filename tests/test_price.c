/* A window's price, from made-up timings of twin and scout. */
#include <math.h>

#include "runner/account/price.h"
#include "runner/bound/slices.h"
#include "tests/support/support.h"

enum { WINDOWS = 40 };

static const double rounding = 1e-9;

static UbPrice pair(double twin, double scout, bool is_exact) {
    return (UbPrice){twin, scout, scout, .is_exact = is_exact};
}

static void add_windows(UbLog *log, UbPrice price, int count) {
    for (int i = 0; i < count; i++)
        g_array_append_val(log->windows, (UbWindow){.price = price});
}

static UbWitnesses hear(const UbLog *log, UbMethodChoice choice) {
    g_autoptr(GArray) windows = g_array_new(false, false, sizeof(int));
    for (int i = 0; i < (int)log->windows->len; i++)
        g_array_append_val(windows, i);
    return ub_hear_witnesses(log, windows, choice);
}

static UbWitnesses hear_alike(UbPrice price, UbMethodChoice choice) {
    g_autoptr(UbLog) log = ub_log_new();
    add_windows(log, price, WINDOWS);
    return hear(log, choice);
}

static double price_of(UbPrice price, UbMethodChoice choice) {
    UbWitnesses witnesses = hear_alike(price, choice);
    return ub_window_price(&price, &witnesses);
}

static void test_twin_counts_where_scout_agrees(void) {
    ub_assert_close(price_of(pair(1, 1.01, true), UB_CHOOSE_BEST), 1, rounding);
    ub_assert_close(price_of(pair(1, 0.99, true), UB_CHOOSE_BEST), 1, rounding);
    ub_assert_close(price_of(pair(1, 2, true), UB_CHOOSE_BEST), 2, rounding);
    ub_assert_close(price_of(pair(1, 0.5, true), UB_CHOOSE_BEST), 0.5, rounding);
}

/* Counting can slow a scout somewhat, but cannot speed it up. */
static void test_inexact_scout(void) {
    ub_assert_close(price_of(pair(1, 1.2, false), UB_CHOOSE_BEST), 1, rounding);
    ub_assert_close(price_of(pair(1, 1.8, false), UB_CHOOSE_BEST), 1, rounding);
    ub_assert_close(price_of(pair(1, 4, false), UB_CHOOSE_BEST), 4, rounding);
    ub_assert_close(price_of(pair(1, 0.5, false), UB_CHOOSE_BEST), 0.5, rounding);
}

static void test_short_window_does_not_overrule_lightly(void) {
    UbPrice price = pair(1, 0.6, true);
    price.scout_error = 0.3;
    ub_assert_close(price_of(price, UB_CHOOSE_BEST), 1, rounding);
    price.fresh = price.learnt = 4;
    ub_assert_close(price_of(price, UB_CHOOSE_BEST), 4, rounding);
}

static void test_chosen_twin_is_not_overruled(void) {
    ub_assert_close(price_of(pair(1, 2, true), UB_CHOOSE_BOTH), 1, rounding);
    ub_assert_close(hear_alike(pair(1, 2, true), UB_CHOOSE_BOTH).scout_over_twin, 2, rounding);
}

static void test_one_slow_replay_of_two_does_not_overrule(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_windows(log, pair(1, 4, true), 1);
    g_assert_true(hear(log, UB_CHOOSE_BEST).follows_scout);
    add_windows(log, pair(1, 1.02, true), 1);
    g_assert_false(hear(log, UB_CHOOSE_BEST).follows_scout);
}

static void test_twin_of_the_odd_window_does_not_count(void) {
    g_autoptr(UbLog) log = ub_log_new();
    UbPrice only_scout = pair(NAN, 6, false);
    add_windows(log, only_scout, WINDOWS);
    for (guint i = 0; i < log->windows->len; i++)
        ub_log_window(log, i)->refutes_twin = true;
    add_windows(log, pair(1, 1.5, false), 1);
    UbWitnesses witnesses = hear(log, UB_CHOOSE_BEST);
    ub_assert_close(ub_window_price(&only_scout, &witnesses), 6, rounding);
    add_windows(log, pair(1, 1.5, false), 2 * WINDOWS);
    witnesses = hear(log, UB_CHOOSE_BEST);
    ub_assert_close(ub_window_price(&only_scout, &witnesses), 4, rounding);
}

static void test_lone_witness(void) {
    ub_assert_close(price_of(pair(3, NAN, false), UB_CHOOSE_BEST), 3, rounding);
    ub_assert_close(price_of(pair(NAN, 5, false), UB_CHOOSE_BEST), 5, rounding);
}

static void test_missing_timing_is_scaled(void) {
    UbPrice only_twin = pair(3, NAN, false), only_scout = pair(NAN, 6, false);
    UbWitnesses for_scout = hear_alike(pair(1, 2, true), UB_CHOOSE_BEST);
    ub_assert_close(ub_window_price(&only_twin, &for_scout), 6, rounding);
    UbWitnesses for_twin = hear_alike(pair(1, 1.2, false), UB_CHOOSE_BEST);
    ub_assert_close(ub_window_price(&only_scout, &for_twin), 5, rounding);
}

static void test_what_does_not_overrule(void) {
    g_autoptr(UbLog) log = ub_log_new();
    add_windows(log, pair(1, 1, true), 10);
    add_windows(log, pair(1, 50, true), 1);
    add_windows(log, (UbPrice){1, 5, 5, .is_exact = true, .is_partial = true}, WINDOWS);
    add_windows(log, pair(1, 5, true), WINDOWS);
    for (guint i = log->windows->len - WINDOWS; i < log->windows->len; i++)
        ub_log_window(log, i)->failure = UB_REASON_COPY_DIVERGES;
    UbWitnesses witnesses = hear(log, UB_CHOOSE_BEST);
    g_assert_false(witnesses.follows_scout);
    g_assert_cmpint(witnesses.pairs, ==, 11);
    g_assert_cmpint(witnesses.windows, ==, 11 + WINDOWS);
}

static void test_novelty(void) {
    UbPrice price = {NAN, .fresh = 3, .learnt = 1, .novelty = 0};
    ub_assert_close(ub_scout_price(&price, 1), price.learnt, rounding);
    price.novelty = 1;
    ub_assert_close(ub_scout_price(&price, 1), price.fresh, rounding);
    /* The first window of a pattern that the later ones repeat. */
    ub_assert_close(ub_scout_price(&price, 0), price.learnt, rounding);
    price.novelty = 0.05;
    g_assert_cmpfloat(ub_scout_price(&price, 1), >, price.learnt);
    g_assert_cmpfloat(ub_scout_price(&price, 1), <, price.fresh);
}

static UbDoubt doubt_of(UbPrice price) {
    UbWitnesses witnesses = hear_alike(price, UB_CHOOSE_BEST);
    return ub_window_doubt(&price, &witnesses);
}

static void test_doubt(void) {
    UbDoubt doubt = doubt_of(pair(1, 1.2, false));
    ub_assert_close(exp(doubt.above), 1.2, rounding);
    g_assert_cmpfloat(doubt.below, ==, 0);

    doubt = doubt_of((UbPrice){NAN, .fresh = 3, .learnt = 1, .novelty = 0});
    g_assert_cmpfloat(doubt.below, ==, doubt.above);
    ub_assert_close(exp(doubt.above), 1.12, 0.01);
    doubt = doubt_of((UbPrice){NAN, .fresh = 1, .learnt = 1, .novelty = 0});
    g_assert_cmpfloat(doubt.below + doubt.above, ==, 0);

    doubt = doubt_of((UbPrice){NAN, .fresh = 3, .learnt = 1, .novelty = 1});
    g_assert_cmpfloat(doubt.below, >, 0);
    g_assert_cmpfloat(doubt.above + doubt.of_coldness, ==, 0);

    UbPrice cold = {NAN, .fresh = 3, .learnt = 1, .novelty = 1, .coldness = 1};
    ub_assert_close(price_of(cold, UB_CHOOSE_BEST), cold.learnt, rounding);
    ub_assert_close(exp(doubt_of(cold).of_coldness), cold.fresh, rounding);
}

typedef struct {
    int twins, scouts;
} Timings;

/* Times what is chosen, window after window. */
static Timings count_timings(double twin, double scout, UbMethodChoice choice) {
    g_autoptr(UbLog) log = ub_log_new();
    Timings timings = {0};
    for (int i = 0; i < WINDOWS; i++) {
        UbWitnesses witnesses = hear(log, choice);
        UbMethods methods = ub_choose_methods(&witnesses, choice);
        g_assert_true(methods.twin || methods.scout);
        add_windows(log, pair(methods.twin ? twin : NAN, methods.scout ? scout : NAN, true), 1);
        timings = (Timings){timings.twins + methods.twin, timings.scouts + methods.scout};
    }
    return timings;
}

static void test_methods(void) {
    UbMethods first = ub_choose_methods(&(UbWitnesses){.scout_over_twin = 1}, UB_CHOOSE_BEST);
    g_assert_true(first.scout);

    Timings agreeing = count_timings(1, 1, UB_CHOOSE_BEST);
    g_assert_cmpint(agreeing.twins, >, WINDOWS * 3 / 4);
    g_assert_cmpint(agreeing.scouts, >, 2);
    g_assert_cmpint(agreeing.scouts, <, WINDOWS * 3 / 4);

    Timings disagreeing = count_timings(1, 3, UB_CHOOSE_BEST);
    g_assert_cmpint(disagreeing.twins, <, WINDOWS / 2);
    g_assert_cmpint(disagreeing.scouts, ==, WINDOWS);
}

static void test_chosen_methods(void) {
    g_assert_cmpint(count_timings(1, 3, UB_CHOOSE_TWIN).scouts, ==, 0);
    g_assert_cmpint(count_timings(1, 3, UB_CHOOSE_SCOUT).twins, ==, 0);
    g_assert_cmpint(count_timings(1, 3, UB_CHOOSE_BOTH).twins, ==, WINDOWS);
    g_assert_cmpint(count_timings(1, 1, UB_CHOOSE_BOTH).scouts, ==, WINDOWS);
}

/* Of two slices each, which take half a cycle for an instruction. */
static double overhead_after(double earlier, double of_long, double of_short) {
    return ub_slice_overhead(earlier, (UbSliceTimes){2 * (of_long + 500), 2000, 2},
                             (UbSliceTimes){2 * (of_short + 50), 200, 2});
}

static void test_overhead_follows_the_machine(void) {
    double overhead = overhead_after(NAN, 200, 200);
    ub_assert_near(overhead, 200, rounding);
    for (int i = 0; i < WINDOWS; i++)
        overhead = overhead_after(overhead, 200, 200);
    for (int i = 0; i < 3; i++)
        overhead = overhead_after(overhead, 100, 100);
    ub_assert_near(overhead, 100, 5);
}

static void test_overhead_survives_an_interrupt(void) {
    g_assert_cmpfloat(overhead_after(100, 100, 20000), ==, 100);
    g_assert_cmpfloat(overhead_after(100, 20000, 100), >, 0);
    g_assert_cmpfloat(ub_slice_overhead(100, (UbSliceTimes){600, 1000, 1}, (UbSliceTimes){0}), ==,
                      100);
}

static void test_lead_in_leaves_enough(void) {
    g_autoptr(GArray) arrivals = g_array_new(false, false, sizeof(UbArrival));
    for (int i = 0; i <= 12; i++)
        g_array_append_val(arrivals, ((UbArrival){.inside = 100}));
    const UbLoopTrace trace = {.arrivals = arrivals};
    UbSlice slice = {UB_SLICE_LONG, .first = 2, .iterations = 10, .instructions = 1000};
    UbSlice taken = ub_take_from_slice(&slice, &trace, 250);
    g_assert_cmpint(taken.first, ==, 2);
    g_assert_cmpint(taken.iterations, ==, 3);
    g_assert_cmpint(slice.first, ==, 5);
    g_assert_cmpint(slice.instructions, ==, 700);
    g_assert_cmpint(ub_take_from_slice(&slice, &trace, 5000).iterations, ==, 6);
    g_assert_cmpint(slice.iterations, ==, 1);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/price/twin-counts-where-scout-agrees", test_twin_counts_where_scout_agrees);
    g_test_add_func("/price/inexact-scout", test_inexact_scout);
    g_test_add_func("/price/chosen-twin-is-not-overruled", test_chosen_twin_is_not_overruled);
    g_test_add_func("/price/short-window", test_short_window_does_not_overrule_lightly);
    g_test_add_func("/price/one-slow-replay-of-two-does-not-overrule",
                    test_one_slow_replay_of_two_does_not_overrule);
    g_test_add_func("/price/twin-of-the-odd-window", test_twin_of_the_odd_window_does_not_count);
    g_test_add_func("/price/lone-witness", test_lone_witness);
    g_test_add_func("/price/missing-timing-is-scaled", test_missing_timing_is_scaled);
    g_test_add_func("/price/what-does-not-overrule", test_what_does_not_overrule);
    g_test_add_func("/price/novelty", test_novelty);
    g_test_add_func("/price/doubt", test_doubt);
    g_test_add_func("/price/methods", test_methods);
    g_test_add_func("/price/chosen-methods", test_chosen_methods);
    g_test_add_func("/price/overhead-follows-the-machine", test_overhead_follows_the_machine);
    g_test_add_func("/price/overhead-survives-an-interrupt", test_overhead_survives_an_interrupt);
    g_test_add_func("/price/lead-in-leaves-enough", test_lead_in_leaves_enough);
    return g_test_run();
}
