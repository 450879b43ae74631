/* Fits to made-up sweeps, whose noise is seeded. */
#include <math.h>

#include "runner/fit/charts.h"
#include "runner/fit/show.h"
#include "runner/judge/judge.h"
#include "runner/report/terminal.h"
#include "runner/result/result_json.h"
#include "tests/support/records.h"
#include "tests/support/support.h"

#define assert_near(value, expected, share) ub_assert_near((value) / (expected), 1, share)

static const double l2_bytes = 1 << 20, l3_bytes = 32 << 20;

/* Its data is n KiB. */
typedef struct {
    double (*bound)(double n, double p);
    double (*headroom)(double n); /* NULL for 1 */
    double largest;               /* n doubles from 64 up to this */
    int threads;                  /* p goes from 1 up to this */
    double noise;
    guint seed;
    bool is_refused;
} Kernel;

static double constant(G_GNUC_UNUSED double n, G_GNUC_UNUSED double p) {
    return 2;
}

static double linear(double n, G_GNUC_UNUSED double p) {
    return 0.01 * n;
}

static double cubic(double n, G_GNUC_UNUSED double p) {
    return 0.5 + 1e-6 * n * n * n;
}

static double power(double n, G_GNUC_UNUSED double p) {
    return 1e-4 * pow(n, 2.3);
}

static double sorting(double n, double p) {
    return 1e-2 * n * log(n) / p;
}

static double staircase(double n) {
    return n > 32768 ? 4 : n > 1024 ? 1.35 : 1;
}

static double one_step(double n) {
    return n > 1024 ? 3 : 1;
}

static double jitter(GRand *random, double noise) {
    return exp(g_rand_double_range(random, -noise, noise) * sqrt(3));
}

static UbMachine *make_machine(void) {
    const UbMachine machine = {
        .hertz = 3e9,
        .line_bytes = 64,
        .levels = {{32768, 8, 1e-9, 2e11},
                   {l2_bytes, 8, 4e-9, 1e11},
                   {l3_bytes, 16, 2e-8, 8e10},
                   {NAN, 0, 1e-7, 3e10}},
        .operations_per_second = {7e9, 1e10, 2e10, 2e10},
        .balance = 0.2,
    };
    return ub_memdup(&machine, sizeof machine);
}

static void add_run(UbSweep *sweep, const Kernel *kernel, GRand *random, double n, int p) {
    double work = kernel->bound(n, p) * p, headroom = kernel->headroom ? kernel->headroom(n) : 1;
    double seconds = work * headroom * jitter(random, kernel->noise);
    UbSweepRun *run = ub_sweep_add_run(sweep, "solver");
    run->values->pdata[0] = g_strdup("-O2");
    run->values->pdata[1] = g_strdup_printf("%.0f", n);
    run->values->pdata[2] = g_strdup_printf("%d", p);
    UbResult *result = run->result = ub_test_result(seconds);
    result->threads = p;
    result->data_bytes = (n + 150) * 1024;
    result->machine = make_machine();
    UbLoopResult *loop =
        kernel->is_refused
            ? ub_test_add_refused_loop(result, "smooth", seconds, "makes system calls")
            : ub_test_add_loop(result, "smooth", seconds,
                               seconds / work / jitter(random, kernel->noise));
    loop->elapsed_seconds = p > 1 ? seconds / p : NAN;
    loop->iteration_seconds = kernel->is_refused ? NAN : 1e-9 * seconds / work;
    ub_judge(result);
}

static UbSweep *make_sweep(Kernel kernel) {
    UbSweep *sweep = ub_sweep_new("suite.ini");
    g_autoptr(GRand) random = g_rand_new_with_seed(kernel.seed);
    g_ptr_array_add(sweep->axes, g_strdup("opt"));
    g_ptr_array_add(sweep->axes, g_strdup("n"));
    g_ptr_array_add(sweep->axes, g_strdup("p"));
    for (int n = 64; n <= kernel.largest; n *= 2)
        for (int p = 1; p <= MAX(kernel.threads, 1); p++)
            add_run(sweep, &kernel, random, n, p);
    return sweep;
}

static UbSweepRun *run_at(const UbSweep *sweep, guint index) {
    return sweep->runs->pdata[index];
}

static json_t *fit_json(const UbSweep *sweep, const char *formula, const char *point) {
    g_autoptr(GError) error = NULL;
    const UbFitRequest request = {formula, .points = UB_WORDS(point)};
    g_autoptr(UbFit) fit = ub_fit_sweep(sweep, &request, &error);
    g_assert_no_error(error);
    g_autofree char *report = ub_fit_to_text(fit);
    g_auto(GStrv) lines = g_strsplit(report, "\n", -1);
    for (char **line = lines; *line; line++)
        g_assert_cmpint(ub_text_width(*line), <=, UB_TERMINAL_COLUMNS);
    return ub_fit_to_json(fit);
}

static json_t *fit_kernel(Kernel kernel, const char *formula, const char *point) {
    g_autoptr(UbSweep) sweep = make_sweep(kernel);
    return fit_json(sweep, formula, point);
}

/* By a path such as "fits.0.error", which must be there. */
static json_t *find(json_t *value, const char *path) {
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    for (char **key = keys; *key; key++)
        value = json_is_array(value) ? json_array_get(value, strtoul(*key, NULL, 10))
                                     : json_object_get(value, *key);
    g_assert_nonnull(value);
    return value;
}

static double number(json_t *json, const char *path) {
    g_assert_true(json_is_number(find(json, path)));
    return json_number_value(find(json, path));
}

static const char *text(json_t *json, const char *path) {
    return json_string_value(find(json, path));
}

static void test_constants(void) {
    json_auto_t *json =
        fit_kernel((Kernel){cubic, NULL, 2048, .noise = 0.02}, "c0 + c1*n^2 + c2*n^3", "n=4096");
    assert_near(number(json, "fits.0.constants.c0"), 0.5, 0.1);
    g_assert_cmpfloat(number(json, "fits.0.constants.c1"), ==, 0);
    assert_near(number(json, "fits.0.constants.c2"), 1e-6, 0.03);
    assert_near(number(json, "fits.0.predicted_seconds"), cubic(4096, 1), 0.03);
    assert_near(number(json, "fits.0.error"), 0.03, 0.8);
    g_assert_cmpstr(text(json, "fits.0.quality"), ==, "good");
    g_assert_cmpstr(text(json, "fits.1.series"), ==, "bound");
    g_assert_cmpstr(text(json, "fits.0.predictions.0.verdict"), ==, "cpu");
}

static void test_intervals_cover(void) {
    int covered = 0;
    for (guint seed = 0; seed < 100; seed++) {
        json_auto_t *json = fit_kernel((Kernel){cubic, NULL, 8192, .noise = 0.05, .seed = seed},
                                       "c0 + c1*n^3", NULL);
        double low = number(json, "fits.0.intervals.c1.0");
        double high = number(json, "fits.0.intervals.c1.1");
        covered += low < 1e-6 && high > 1e-6 && high < 1.4 * low;
    }
    g_assert_cmpint(covered, >=, 88);
}

static void test_nonlinear(void) {
    json_auto_t *json = fit_kernel((Kernel){power, NULL, 4096, .noise = 0.02}, "c0*n^c1", NULL);
    assert_near(number(json, "fits.0.constants.c1"), 2.3, 0.01);
    assert_near(number(json, "fits.0.constants.c0"), 1e-4, 0.15);
    g_assert_true(json_is_null(find(json, "fits.0.predicted_seconds")));
}

static void test_caches(void) {
    for (int grows = 0; grows < 2; grows++) {
        Kernel kernel = {grows ? linear : constant, staircase, 262144, .noise = 0.03};
        json_auto_t *json = fit_kernel(kernel, "c0 + c1*n", "n=1e6");
        g_assert_cmpuint(json_array_size(find(json, "fits.0.boundaries")), ==, 2);
        g_assert_cmpstr(text(json, "fits.0.boundaries.0.cache"), ==, "L2");
        g_assert_cmpstr(text(json, "fits.0.boundaries.1.cache"), ==, "L3");
        assert_near(number(json, "fits.0.boundaries.1.bytes"), G_SQRT2 * l3_bytes, 0.05);
        assert_near(number(json, "fits.0.predicted_seconds"), 4 * kernel.bound(1e6, 1), 0.1);
        assert_near(number(json, "fits.1.predicted_seconds"), kernel.bound(1e6, 1), 0.1);
        g_assert_cmpstr(text(json, "fits.0.predictions.0.verdict"), ==, "memory");
    }
}

static void test_noise_is_no_boundary(void) {
    int with_boundaries = 0;
    for (guint seed = 0; seed < 200; seed++) {
        Kernel kernel = {linear, NULL, 262144, .noise = seed % 2 ? 0.03 : 0.1, .seed = seed};
        json_auto_t *json = fit_kernel(kernel, "c0*n", NULL);
        with_boundaries += json_array_size(find(json, "fits.0.boundaries")) > 0;
    }
    g_test_message("%d of 200 have a boundary", with_boundaries);
    g_assert_cmpint(with_boundaries, <=, 10);
}

static void test_without_verdicts(void) {
    json_auto_t *json = fit_kernel(
        (Kernel){linear, one_step, 32768, .noise = 0.02, .is_refused = true}, "c0*n", "n=20000");
    g_assert_cmpfloat(number(json, "fits.0.boundaries.0.below"), ==, 1024);
    assert_near(number(json, "fits.0.predicted_seconds"), 600, 0.05);
    ub_assert_contains(text(json, "fits.0.predictions.0.reason"), "makes system calls");
    g_assert_true(json_is_null(find(json, "fits.1.constants")));
}

static void test_wrong_formula(void) {
    json_auto_t *json =
        fit_kernel((Kernel){cubic, staircase, 4096, .noise = 0.02}, "c0 + c1*n^2", "n=3000");
    g_assert_cmpstr(text(json, "fits.0.quality"), ==, "wrong");
    g_assert_cmpstr(text(json, "fits.0.suggestion"), ==, "c0 + c1*n^3");
    ub_assert_contains(text(json, "fits.0.predictions.0.caveats.0"), "does not fit");
}

static void test_threads(void) {
    json_auto_t *json =
        fit_kernel((Kernel){sorting, NULL, 4096, .threads = 3, .noise = 0.02}, NULL, "n=3000,p=8");
    g_assert_cmpstr(text(json, "fits.0.formula"), ==, "c0*n*log(n)/p");
    assert_near(number(json, "fits.0.predicted_seconds"), sorting(3000, 8), 0.03);
    assert_near(number(json, "fits.1.predicted_seconds"), sorting(3000, 8), 0.03);
    ub_assert_contains(text(json, "fits.0.predictions.0.reason"), "no run had p above 3");
}

static void test_unknown_verdicts(void) {
    static const struct {
        double largest;
        const char *point, *reason;
    } cases[] = {
        {256, "n=4000", "may leave the L2 cache"},
        {4096, "n=100000", "may leave the L3 cache"},
        {8192, "n=1500", "change between 1024 and 2048"},
        {8192, "n=3000,p=2", "measured only at p=1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *json =
            fit_kernel((Kernel){linear, staircase, .largest = cases[i].largest},
                       strchr(cases[i].point, 'p') ? "c0*n + c1*n/p" : "c0*n", cases[i].point);
        g_assert_cmpstr(text(json, "fits.0.predictions.0.verdict"), ==, "unknown");
        ub_assert_contains(text(json, "fits.0.predictions.0.reason"), cases[i].reason);
    }
}

static void test_shifting_loop_and_failed_run(void) {
    g_autoptr(UbSweep) sweep = make_sweep((Kernel){linear, .largest = 4096});
    for (guint i = 0; i < 3; i++)
        ((UbLoopResult *)run_at(sweep, i)->result->loops->pdata[0])->line--;
    g_clear_pointer(&run_at(sweep, 4)->result, ub_result_free);
    run_at(sweep, 4)->status = UB_STATUS_TIMEOUT;
    json_auto_t *json = fit_json(sweep, "c0*n", NULL);
    g_assert_cmpuint(json_array_size(find(json, "fits")), ==, 2);
    g_assert_cmpfloat(number(json, "fits.0.points"), ==, 6);
    ub_assert_contains(text(json, "warnings.0"), "1 of its 7 runs gave no result");
}

static void test_two_loops_of_a_function(void) {
    g_autoptr(UbSweep) sweep = make_sweep((Kernel){constant, .largest = 512, .threads = 2});
    for (guint i = 0; i < sweep->runs->len; i++) {
        ub_test_add_loop(run_at(sweep, i)->result, "smooth", 1, 3);
        ub_judge(run_at(sweep, i)->result);
    }
    json_auto_t *json = fit_json(sweep, "c0 + c1*n", NULL);
    g_assert_cmpuint(json_array_size(find(json, "fits")), ==, 8);
    assert_near(number(json, "fits.3.constants.c0"), 1.0 / 3, 0.01);
    g_assert_cmpstr(text(json, "fits.4.setting.p"), ==, "2");
}

static void test_charts(void) {
    g_autoptr(UbSweep) sweep = make_sweep((Kernel){cubic, one_step, .largest = 4096});
    g_autoptr(GPtrArray) charts = ub_size_charts(sweep);
    g_assert_cmpuint(charts->len, ==, 1);
    const UbSizeChart *chart = charts->pdata[0];
    g_assert_cmpstr(chart->setting, ==, "opt=-O2, p=1");
    g_assert_cmpstr(chart->formula, ==, "c0 + c1*n^3");
    g_assert_cmpuint(chart->points->len, ==, 7);
    g_assert_cmpuint(chart->changes->len, ==, 1);
    assert_near(chart->fills[UB_LEVEL_L3], 32768, 0.01);
    for (guint i = 0; i < chart->curve->len; i++) {
        UbCurvePoint point = g_array_index(chart->curve, UbCurvePoint, i);
        if (i == chart->curve->len / 2)
            g_assert_true(isnan(point.headroom));
        else
            assert_near(point.headroom, i < chart->curve->len / 2 ? 1 : 3, 0.01);
    }
}

static void save_sweep(UbTestFolder *folder, const UbSweep *sweep) {
    json_auto_t *manifest = json_pack("{si ss s[ss] s[] s[]}", "format", 1, "suite", "suite.ini",
                                      "axes", "opt", "n", "warnings", "runs");
    for (guint i = 0; i < sweep->runs->len; i++) {
        char **values = (char **)run_at(sweep, i)->values->pdata;
        g_autofree char *file = g_strconcat(values[1], ".json", NULL);
        json_auto_t *result = ub_result_to_json(run_at(sweep, i)->result);
        json_object_set_new(result, "sweep", json_pack("{ss}", "status", "ok"));
        g_assert_true(ub_write_json(ub_test_path(folder, file), result, NULL));
        json_array_append_new(find(manifest, "runs"),
                              json_pack("{ss ss s{ss ss}}", "benchmark", "sol\033ver", "file", file,
                                        "axes", "opt", values[0], "n", values[1]));
    }
    g_assert_true(ub_write_json(ub_test_path(folder, "sweep.manifest"), manifest, NULL));
}

static UbTestFolder *make_folder(void) {
    UbTestFolder *folder = ub_test_folder_new();
    g_autoptr(UbSweep) sweep = make_sweep((Kernel){linear, one_step, .largest = 8192});
    save_sweep(folder, sweep);
    return folder;
}

static void test_command(void) {
    g_autoptr(UbTestFolder) folder = make_folder();
    const char *out = UB_RUN_OK(folder, ub_test_ubound(), "fit", ".", "--formula", "c0*n",
                                "--predict", "n=100", "--predict", "n=5000", "--function", "smo*",
                                "--json", "fit.json", "--extra-p", "fit.jsonl")
                          ->out;
    ub_assert_contains(out, "sol\\x1bver (opt=-O2): smooth  solver.c:10\n  c0*n fits.");
    ub_assert_contains(out, "At n=5000: 150 s");
    ub_assert_contains(out, "as the data leaves L2");
    json_auto_t *json = json_loads(ub_test_read(folder, "fit.json"), 0, NULL);
    assert_near(number(json, "fits.0.predicted_seconds"), 1, 1e-6);
    g_assert_cmpstr(text(json, "fits.0.predictions.1.verdict"), ==, "memory");
    json_auto_t *line = json_loads(ub_test_read(folder, "fit.jsonl"), JSON_DISABLE_EOF_CHECK, NULL);
    g_assert_cmpfloat(number(line, "params.n"), ==, 64);
    assert_near(number(line, "value"), 0.64, 1e-6);
    g_assert_cmpstr(text(line, "callpath"), ==, "sol\033ver->opt=-O2->smooth->line 10");
}

/* Extra-P's reader wants each series at each point. */
static void test_extra_p_table_is_full(void) {
    g_autoptr(UbSweep) sweep = make_sweep((Kernel){linear, one_step, .largest = 8192});
    for (guint i = 1; i < sweep->runs->len; i++) {
        ub_test_add_loop(run_at(sweep, i)->result, "late", 1 + i, 2);
        ub_judge(run_at(sweep, i)->result);
    }
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    save_sweep(folder, sweep);
    ub_assert_contains(
        UB_RUN_OK(folder, ub_test_ubound(), "fit", ".", "--extra-p", "fit.jsonl")->out,
        "its file lacks");
    g_auto(GStrv) lines = g_strsplit(ub_test_read(folder, "fit.jsonl"), "\n", -1);
    json_auto_t *series = json_object(), *points = json_object();
    for (char **line = lines; **line; line++) {
        json_auto_t *json = json_loads(*line, 0, NULL);
        g_autofree char *name = g_strconcat(text(json, "callpath"), text(json, "metric"), NULL);
        g_autofree char *point = g_strdup_printf("%g", number(json, "params.n"));
        json_object_set(series, name, json_null());
        json_object_set(points, point, json_null());
    }
    ub_assert_contains(ub_test_read(folder, "fit.jsonl"), "late");
    g_assert_cmpuint(json_object_size(points), ==, sweep->runs->len - 1);
    g_assert_cmpuint(g_strv_length(lines) - 1, ==,
                     json_object_size(series) * json_object_size(points));
}

static void test_bad_input(void) {
    static const char *const cases[][3] = {
        {"--formula", "c0*m", "'m' is neither an axis (opt, n)"},
        {"--formula", "c0*opt", "axis 'opt' is no number in 8 of its runs, as in '-O2'"},
        {"--formula", "c0*log(n - 100)", "no finite value"},
        {"--predict", "4000", "expected AXIS=VALUE"},
        {"--predict", "q=1", "--predict q=1: the sweep has no axis 'q'"},
        {"--predict", "n=big", "'n' takes a positive number, not 'big'"},
        {"--predict", "n=0", "'n' takes a positive number"},
        {"--predict", "opt=-O2", "gives no value for 'n'"},
        {"--predict", "n=5,opt=-O3", "no run has these values"},
        {"--benchmark", "lu", "no benchmark matches 'lu'"},
        {"--function", "lu", "no hot loop is in a function that matches 'lu'"},
        {"--json", "64.json", "64.json"},
    };
    g_autoptr(UbTestFolder) folder = make_folder();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ub_test_assert_error(
            ub_test_run(folder, UB_WORDS(ub_test_ubound(), "fit", ".", cases[i][0], cases[i][1])),
            2, cases[i][2]);
}

static void test_few_points(void) {
    g_autoptr(UbSweep) sweep = make_sweep((Kernel){cubic, .largest = 128});
    json_auto_t *json = fit_json(sweep, "c0 + c1*n^3", NULL);
    g_assert_cmpstr(text(json, "fits.0.quality"), ==, "untested");
    g_assert_true(json_is_null(find(json, "fits.0.error")));
    g_autoptr(GError) error = NULL;
    g_assert_null(ub_fit_sweep(sweep, &(UbFitRequest){.formula = "c0 + c1*n^c2"}, &error));
    ub_assert_contains(error->message, "samples in 2 of 2 runs, and the formula needs 3");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fit/constants", test_constants);
    g_test_add_func("/fit/intervals-cover", test_intervals_cover);
    g_test_add_func("/fit/nonlinear", test_nonlinear);
    g_test_add_func("/fit/caches", test_caches);
    g_test_add_func("/fit/noise-is-no-boundary", test_noise_is_no_boundary);
    g_test_add_func("/fit/without-verdicts", test_without_verdicts);
    g_test_add_func("/fit/wrong-formula", test_wrong_formula);
    g_test_add_func("/fit/threads", test_threads);
    g_test_add_func("/fit/unknown-verdicts", test_unknown_verdicts);
    g_test_add_func("/fit/shifting-loop-and-failed-run", test_shifting_loop_and_failed_run);
    g_test_add_func("/fit/two-loops-of-a-function", test_two_loops_of_a_function);
    g_test_add_func("/fit/charts", test_charts);
    g_test_add_func("/fit/command", test_command);
    g_test_add_func("/fit/bad-input", test_bad_input);
    g_test_add_func("/fit/few-points", test_few_points);
    g_test_add_func("/fit/extra-p-table-is-full", test_extra_p_table_is_full);
    return g_test_run();
}
