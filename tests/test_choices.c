/* What to measure and where to count, from made-up views of a window. */
#include "runner/run/choices.h"
#include "tests/support/support.h"

#define CHOOSE_LOOP(...)                                                                           \
    ub_choose_loop((UbLoopView[]){__VA_ARGS__},                                                    \
                   sizeof((UbLoopView[]){__VA_ARGS__}) / sizeof(UbLoopView))
#define CHOOSE_SITE(missing, ...)                                                                  \
    ub_choose_site((UbSiteView[]){__VA_ARGS__},                                                    \
                   sizeof((UbSiteView[]){__VA_ARGS__}) / sizeof(UbSiteView), missing, 2000)

enum { WINDOW = 20000 }; /* instructions */

static UbLoopView loop_of(int iterations, int entries) {
    return (UbLoopView){iterations, entries, WINDOW, .share = 1, .never_leaves = entries == 0};
}

static void test_long_instance_stands_alone(void) {
    g_assert_cmpint(CHOOSE_LOOP(loop_of(2000, 0), loop_of(0, 0)), ==, 0);
    g_assert_cmpint(CHOOSE_LOOP(loop_of(2000, 2), loop_of(2, 0)), ==, 0);
}

static void test_short_instance_goes_with_outer_loop(void) {
    g_assert_cmpint(CHOOSE_LOOP(loop_of(2000, 500), loop_of(500, 0), loop_of(0, 0)), ==, 1);
    g_assert_cmpint(CHOOSE_LOOP(loop_of(2000, 700), loop_of(700, 200), loop_of(200, 0)), ==, 2);
}

static void test_regular_loop_of_many_trips(void) {
    UbLoopView inner = {.iterations = 12000, .entries = 40, .instructions = WINDOW, .share = 1};
    g_assert_cmpint(CHOOSE_LOOP(inner, loop_of(40, 0)), ==, 1);
    inner.suits_twin = true;
    g_assert_cmpint(CHOOSE_LOOP(inner, loop_of(40, 0)), ==, 0);
}

static void test_outer_loop_that_window_cannot_hold(void) {
    UbLoopView inner = loop_of(2000, 500);
    g_assert_cmpint(CHOOSE_LOOP(inner, loop_of(1, 0)), ==, 0);
    inner.share = 0.05;
    g_assert_cmpint(CHOOSE_LOOP(inner, loop_of(1, 0)), ==, -1);
    g_assert_cmpint(ub_choose_loop(NULL, 0), ==, -1);
}

static void test_known_scope(void) {
    const UbLoopView known = {.is_scope = true};
    g_assert_cmpint(CHOOSE_LOOP(known), ==, 0);
    g_assert_cmpint(CHOOSE_LOOP(loop_of(2000, 500), known), ==, 1);
    g_assert_cmpint(CHOOSE_LOOP(loop_of(2000, 0), known), ==, 0);
}

static void test_site_covers_missing_sections(void) {
    const UbSiteView early = {0x0f, 2000, 1, true}, late = {0x30, 2000, 1, true};
    g_assert_cmpint(CHOOSE_SITE(0xff, late, early), ==, 1);
    g_assert_cmpint(CHOOSE_SITE(0xf0, late, early), ==, 0);
    g_assert_cmpint(CHOOSE_SITE(0xc0, late, early), ==, -1);
}

static void test_site_is_cheap_and_often_met(void) {
    const UbSiteView usual = {1, 2000, 1, true}, frequent = {1, 60, 1, true},
                     familiar = {1, 2000, 20, true};
    g_assert_cmpint(CHOOSE_SITE(1, frequent, usual), ==, 1);
    g_assert_cmpint(CHOOSE_SITE(1, usual, familiar), ==, 1);
    g_assert_cmpint(CHOOSE_SITE(1, (UbSiteView){1, 2000, 1, false}, usual), ==, 1);
    g_assert_cmpint(CHOOSE_SITE(1, (UbSiteView){1, 3, 100, true}), ==, -1);
}

static void test_frequent_site_needs_frequent_stops(void) {
    const UbSiteView sites[] = {{1, 5, 1, true}, {1, 12, 1, true}};
    g_assert_cmpint(ub_choose_site(sites, 2, 1, 12), ==, 1);
    g_assert_cmpint(ub_choose_site(sites, 2, 1, 24), ==, -1);
}

static void test_new_scopes_come_first(void) {
    g_assert_cmpfloat(ub_window_reserve(UB_SCOPE_LOOP, 0, 0, 0), ==, 0);
    double usual = ub_window_reserve(UB_SCOPE_LOOP, 0.1, 5, 0);
    g_assert_cmpfloat(ub_window_reserve(UB_SCOPE_LOOP, 0.1, 10, 0), >, 2 * usual);
    g_assert_cmpfloat(ub_window_reserve(UB_SCOPE_LOOP, 0.5, 5, 0), <, usual);
    g_assert_cmpfloat(ub_window_reserve(UB_SCOPE_FUNCTION, 0.1, 5, 0), <, usual);
    g_assert_cmpfloat(ub_window_reserve(UB_SCOPE_LOOP, 0.1, 5, 5), >, usual);
}

static int settled_pages(bool runs_out, int instructions) {
    int pages = UB_FIRST_PAGES;
    for (int i = 0; i < 100; i++)
        pages =
            ub_choose_pages(UB_SCOPE_LOOP, (UbWindowView){pages, instructions, runs_out, false, 1});
    return pages;
}

static void test_pages(void) {
    g_assert_cmpint(settled_pages(true, 100), ==, UB_MOST_PAGES);
    g_assert_cmpint(settled_pages(true, WINDOW), ==, UB_FIRST_PAGES);
    g_assert_cmpint(settled_pages(false, WINDOW), <, UB_FIRST_PAGES);
    g_assert_cmpint(settled_pages(false, WINDOW), >=, 4);
    g_assert_cmpint(
        ub_choose_pages(UB_SCOPE_LOOP, (UbWindowView){UB_FIRST_PAGES, 2000, true, true, 1}), >,
        UB_FIRST_PAGES);
    UbWindowView learnt = {UB_MOST_PAGES, 1500, true, .gain_by_learning = 7};
    g_assert_cmpint(ub_choose_pages(UB_SCOPE_LOOP, learnt), ==, UB_PAGES_FOR_PATTERNS);
    learnt.is_unforeseen = true;
    g_assert_cmpint(ub_choose_pages(UB_SCOPE_LOOP, learnt), ==, UB_MOST_PAGES);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/choices/long-instance-stands-alone", test_long_instance_stands_alone);
    g_test_add_func("/choices/short-instance-goes-with-outer-loop",
                    test_short_instance_goes_with_outer_loop);
    g_test_add_func("/choices/regular-loop-of-many-trips", test_regular_loop_of_many_trips);
    g_test_add_func("/choices/outer-loop-that-window-cannot-hold",
                    test_outer_loop_that_window_cannot_hold);
    g_test_add_func("/choices/known-scope", test_known_scope);
    g_test_add_func("/choices/site-covers-missing-sections", test_site_covers_missing_sections);
    g_test_add_func("/choices/frequent-site-needs-frequent-stops",
                    test_frequent_site_needs_frequent_stops);
    g_test_add_func("/choices/site-is-cheap-and-often-met", test_site_is_cheap_and_often_met);
    g_test_add_func("/choices/new-scopes-come-first", test_new_scopes_come_first);
    g_test_add_func("/choices/pages", test_pages);
    return g_test_run();
}
