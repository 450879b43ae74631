/* What the entry of a loop is called whose time is in a callee, from made-up samples. */
#include "runner/account/scope_names.h"
#include "tests/support/made_up_log.h"
#include "tests/support/support.h"

static const char source[] = ".text\n"
                             ".type row, @function\n"
                             "row: mov $16, %eax\n"
                             "1: dec %eax\n"
                             "jne 1b\n"
                             "ret\n"
                             ".size row, .-row\n"
                             ".type rows, @function\n"
                             "rows: mov $48, %ecx\n"
                             "1: call row\n"
                             "dec %ecx\n"
                             "jne 1b\n"
                             "ret\n"
                             ".size rows, .-rows\n";

enum { LOOP_OFFSET = 5 }; /* in both */

typedef struct {
    int in_caller, before_loop, in_loop; /* samples */
    const char *name;
} Case;

static int add_frame(UbLog *log, UbImage *image, const char *name, int offset, int caller) {
    const GArray *routines = ub_image_routines(image);
    for (guint i = 0; i < routines->len; i++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        if (g_str_equal(routine->name, name))
            return ub_log_add_frame(
                log, (UbLogFrame){caller, ub_log_add_routine(log, (UbLogRoutine){image, routine}),
                                  routine->body.start + (uint64_t)offset});
    }
    g_assert_not_reached();
}

static void test_name(gconstpointer data) {
    const Case *tested = data;
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    ub_test_write(folder, "rows.s", source);
    UB_RUN_OK(folder, "gcc", "-shared", "-nostdlib", "rows.s", "-o", "rows.so");
    g_autoptr(UbCodeMap) map = ub_code_map_new(NULL);
    UbImage *image = ub_code_map_open(map, ub_test_path(folder, "rows.so"), NULL);
    g_autoptr(UbLog) log = ub_log_new();
    int call = add_frame(log, image, "rows", LOOP_OFFSET, UB_NONE);
    const UbLogFrame frame = *ub_log_frame(log, call);
    const UbFunction *function = ub_code_map_function(map, (UbCodePlace){image, frame.address});
    int scope = ub_log_add_scope(
        log, (UbScope){UB_SCOPE_LOOP, frame.routine,
                       .place = {function, ub_function_loop_at(function, frame.address)}});
    ub_test_log_samples(log, call, UB_USE_OWN, tested->in_caller);
    ub_test_log_samples(log, add_frame(log, image, "row", 0, call), UB_USE_OWN,
                        tested->before_loop);
    ub_test_log_samples(log, add_frame(log, image, "row", LOOP_OFFSET, call), UB_USE_OWN,
                        tested->in_loop);

    g_autoptr(UbSortedLog) sorted = ub_sort_log(log, UB_CHOOSE_BEST);
    g_autoptr(UbResult) result = ub_result_new();
    UbEntryName named;
    g_assert_cmpstr(
        ub_add_named_entry(result, sorted, map, &(UbAccountEntry){.scope = scope}, &named)->id, ==,
        tested->name);
}

int main(int argc, char **argv) {
    static const Case mostly_loop = {10, 10, 80, "row:1"}, short_loop = {20, 40, 40, "row:1"},
                      mostly_caller = {55, 5, 40, "rows:1"}, little_loop = {5, 85, 10, "rows:1"};
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/scope-names/mostly-the-callees-loop", &mostly_loop, test_name);
    g_test_add_data_func("/scope-names/short-loop-in-the-callee", &short_loop, test_name);
    g_test_add_data_func("/scope-names/mostly-the-caller", &mostly_caller, test_name);
    g_test_add_data_func("/scope-names/little-loop-in-the-callee", &little_loop, test_name);
    return g_test_run();
}
