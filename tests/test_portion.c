/* The headroom of one caller's part of a loop, from made-up logs. */
#include "runner/account/portion.h"
#include "tests/support/made_up_log.h"
#include "tests/support/support.h"

enum { SAMPLES = 1200, FAR_HEADROOM = 8, INSTRUCTIONS_OF_ITERATION = 10 };

/* A near and a far caller take turns of that many samples. Returns whether each sample is far. */
static bool *log_turns(UbLog *log, UbTestCode code, int turn) {
    bool *is_far = g_new0(bool, SAMPLES);
    for (int first = 0; first < SAMPLES; first += turn) {
        double headroom = first / turn % 2 ? FAR_HEADROOM : 1;
        ub_test_log_work(log, code, (UbTestWork){turn, 1, .headroom = headroom});
        for (int i = first; i < first + turn; i++) {
            double instructions = UB_TEST_SAMPLE / headroom / UB_TEST_PRICE;
            UbSampleCount count = {code.anchor, (float)(instructions / INSTRUCTIONS_OF_ITERATION)};
            ub_log_sample(log, i)->first_count = (int)log->counts->len;
            ub_log_sample(log, i)->end_count = (int)g_array_append_val(log->counts, count)->len;
            is_far[i] = headroom > 1;
        }
    }
    return is_far;
}

/* Of the far caller, and of the near one. */
static void estimate_both(int turn, UbPortion portions[2]) {
    g_autoptr(UbLog) log = ub_log_new();
    UbTestCode code = ub_test_add_code(log, UB_SCOPE_LOOP, UB_NONE);
    g_autofree bool *is_member = log_turns(log, code, turn);
    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, UB_CHOOSE_BEST);
    portions[0] = ub_estimate_portion(sorted, code.scope, is_member);
    for (int i = 0; i < SAMPLES; i++)
        is_member[i] = !is_member[i];
    portions[1] = ub_estimate_portion(sorted, code.scope, is_member);
}

static void test_long_turns(void) {
    UbPortion portions[2];
    estimate_both(50, portions);
    g_assert_false(portions[0].is_mixed || portions[1].is_mixed);
    ub_assert_close(ub_headroom_of(&portions[0].estimate).estimate, FAR_HEADROOM, 0.02);
    ub_assert_close(ub_headroom_of(&portions[1].estimate).estimate, 1, 0.02);
}

/* What was counted between two samples may be of either. */
static void test_short_turns(void) {
    UbPortion portions[2];
    estimate_both(2, portions);
    g_assert_true(portions[0].is_mixed && portions[1].is_mixed);
    g_assert_cmpfloat(ub_headroom_of(&portions[0].estimate).high, >, FAR_HEADROOM);
    g_assert_cmpfloat(ub_headroom_of(&portions[1].estimate).low, <, 1);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/portion/long-turns", test_long_turns);
    g_test_add_func("/portion/short-turns", test_short_turns);
    return g_test_run();
}
