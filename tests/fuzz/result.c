/* A result file, and all that `ubound report` and `ubound diff` do with one that is accepted. */
#include "runner/html/html.h"
#include "runner/judge/merge.h"
#include "runner/report/difference.h"
#include "runner/report/result_text.h"
#include "runner/result/csv.h"
#include "runner/result/result_json.h"
#include "runner/result/result_reader.h"
#include "tests/fuzz/fuzzer.h"

static void show(const UbResult *result) {
    g_autofree char *text = ub_result_to_text(result, false), *csv = ub_result_to_csv(result);
    g_assert_true(g_utf8_validate(text, -1, NULL) && g_utf8_validate(csv, -1, NULL));
    g_autofree char *page = ub_result_to_html(result);
    g_assert_true(g_utf8_validate(page, -1, NULL));
    json_decref(ub_result_to_json(result));
}

static UbResult *merge_with_itself(json_t *json) {
    g_autoptr(UbMerger) merger = ub_merger_new();
    ub_merger_add(merger, ub_result_from_json(json, NULL));
    ub_merger_add(merger, ub_result_from_json(json, NULL));
    return ub_merger_finish(merger);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GError) error = NULL;
    json_auto_t *json = ub_parse_json((const char *)data, size, &error);
    g_autoptr(UbResult) result = json ? ub_result_from_json(json, &error) : NULL;
    g_assert_true(!result != !error);
    if (!result)
        return 0;
    g_autoptr(UbResult) merged = merge_with_itself(json);
    show(result);
    show(merged);
    g_autoptr(UbDifference) difference = ub_difference_new(result, merged, false);
    ub_find_regression(difference, 0);
    g_free(ub_difference_to_text(difference));
    json_decref(ub_difference_to_json(difference));
    return 0;
}
