/* Which pages stay in the sandbox, after made-up windows. */
#include "runner/sandbox/kept_pages.h"
#include "tests/support/support.h"

enum { PAGE = 0x7000 };

static bool stays_after_window(UbKeptPages *kept, bool is_used) {
    if (is_used)
        ub_note_page_use(kept, PAGE);
    ub_age_page_uses(kept);
    return ub_keep_page(kept, PAGE, false);
}

static void test_data_stays_while_it_is_used(void) {
    UbKeptPages kept = ub_kept_pages_new();
    g_assert_false(stays_after_window(&kept, true));
    g_assert_true(stays_after_window(&kept, true));
    g_assert_true(stays_after_window(&kept, false));
    g_assert_cmpuint(kept.data->len, ==, 1);
    for (int i = 0; i < 32; i++)
        stays_after_window(&kept, false);
    g_assert_cmpuint(kept.data->len, ==, 0);
    g_assert_cmpuint(g_hash_table_size(kept.uses), ==, 0);
    ub_kept_pages_clear(&kept);
}

static void test_code_stays_up_to_limit(void) {
    UbKeptPages kept = ub_kept_pages_new();
    for (uint64_t i = 1; i <= UB_MOST_KEPT_CODE; i++)
        g_assert_true(ub_keep_page(&kept, i * PAGE, true));
    g_assert_false(ub_keep_page(&kept, PAGE / 7, true));
    ub_age_page_uses(&kept);
    g_assert_true(ub_is_kept_code(&kept, PAGE));
    ub_kept_pages_clear(&kept);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kept-pages/data-stays-while-it-is-used", test_data_stays_while_it_is_used);
    g_test_add_func("/kept-pages/code-stays-up-to-limit", test_code_stays_up_to_limit);
    return g_test_run();
}
