/* A formula, and all that `ubound fit` does with one that is accepted. */
#include "runner/fit/show.h"
#include "runner/judge/judge.h"
#include "tests/fuzz/fuzzer.h"

enum { SIZES = 6 };

static UbSweep *make_sweep(void) {
    UbSweep *sweep = ub_sweep_new("suite.ini");
    g_ptr_array_add(sweep->axes, g_strdup("n"));
    g_ptr_array_add(sweep->axes, g_strdup("p"));
    g_ptr_array_add(sweep->axes, g_strdup("block-size"));
    for (int i = 1; i <= SIZES; i++) {
        UbSweepRun *run = ub_sweep_add_run(sweep, "solver");
        run->values->pdata[0] = g_strdup_printf("%d", 10 << i);
        run->values->pdata[1] = g_strdup_printf("%d", 1 + i % 2);
        run->values->pdata[2] = g_strdup("0");
        run->result = ub_result_new();
        run->result->data_bytes = 1 << (SIZES + 2 * i);
        UbLoopResult *loop = ub_result_add_loop(run->result);
        double headroom = i > SIZES / 2 ? 3 : 1;
        loop->seconds = i * i * headroom;
        loop->samples = 1000;
        loop->time_share = 1;
        loop->headroom = (UbInterval){headroom, headroom, headroom};
        loop->verdict = ub_headroom_verdict(headroom);
    }
    return sweep;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(UbSweep) sweep = make_sweep();
    g_autoptr(GError) error = NULL;
    const UbFitRequest request = {text, .points = (const char *const[]){"n=5000,p=2", NULL}};
    g_autoptr(UbFit) fit = ub_fit_sweep(sweep, &request, &error);
    g_assert_true(!fit != !error);
    if (!fit)
        return 0;
    g_autofree char *report = ub_fit_to_text(fit);
    g_assert_true(g_utf8_validate(report, -1, NULL));
    json_decref(ub_fit_to_json(fit));
    return 0;
}
