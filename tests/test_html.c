/* The web pages: their text from made-up records, and what a browser makes of them. */
#include <math.h>

#include "runner/html/html.h"
#include "runner/judge/judge.h"
#include "tests/support/browser.h"
#include "tests/support/pages.h"
#include "tests/support/records.h"
#include "ubound/backports.h"

#define MARKUP "</script></title><u x='\"&amp;<!--"
static const char odd_text[] = MARKUP "\xff\x01\n\u202e";
static const char odd_text_shown[] = MARKUP "\\xff\\x01\\x0a\\xe2\\x80\\xae";

static guint count_parts(const char *text, const char *part) {
    guint count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static char *full_result_page(void) {
    g_autoptr(UbResult) result = ub_test_full_result();
    return ub_result_to_html(result);
}

static char *full_sweep_page(int benchmark_count) {
    g_autoptr(UbSweep) sweep = ub_test_full_sweep(benchmark_count);
    g_autoptr(GPtrArray) charts = ub_test_size_charts(benchmark_count);
    return ub_sweep_to_html(sweep, charts);
}

static char *overwritten_result_page(const char *text, double number) {
    g_autoptr(UbResult) result = ub_test_parallel_result(20);
    ub_test_overwrite_result(result, text, number);
    return ub_result_to_html(result);
}

static char *overwritten_application_page(const char *text, double number) {
    g_autoptr(UbResult) result = ub_test_application_result(2);
    ub_test_add_trials(result);
    ub_test_overwrite_result(result, text, number);
    return ub_result_to_html(result);
}

static char *overwritten_sweep_page(const char *text, double number) {
    g_autoptr(UbSweep) sweep = ub_test_full_sweep(1);
    g_autoptr(GPtrArray) charts = ub_test_size_charts(1);
    ub_test_overwrite_sweep(sweep, charts, text, number);
    return ub_sweep_to_html(sweep, charts);
}

static char *(*const overwritten_pages[])(const char *, double) = {
    overwritten_result_page, overwritten_application_page, overwritten_sweep_page};

/* Our markup is strict enough for an XML parser, which then checks nesting and escapes. */
static void assert_well_formed(const char *page) {
    g_assert_true(g_utf8_validate(page, -1, NULL));
    const char *start = strstr(page, "<main>"), *end = strstr(page, "</main>") + strlen("</main>");
    g_autoptr(GMarkupParseContext) parser =
        g_markup_parse_context_new(&(const GMarkupParser){0}, 0, NULL, NULL);
    g_autoptr(GError) error = NULL;
    if (g_markup_parse_context_parse(parser, start, end - start, &error))
        g_markup_parse_context_end_parse(parser, &error);
    g_assert_no_error(error);
}

static void test_answer(void) {
    g_autoptr(UbResult) result = ub_test_result(2);
    ub_test_add_loop(result, "smooth", 1.5, 3);
    ub_judge(result);
    g_autofree char *sure = ub_result_to_html(result);
    ub_assert_contains(sure, "can win <strong>2.00× to 4.00×</strong></h1>");
    ub_assert_contains(sure, "memory-bound <b>75%</b>");
    ub_assert_contains(sure, "outside loops <b>25%</b>");

    ub_test_add_refused_loop(result, "read", 0.2, "makes system calls");
    ub_judge(result);
    g_autofree char *unsure = ub_result_to_html(result);
    ub_assert_contains(unsure, "About 3.00× if the 25% of the time that is not fully judged");
    ub_assert_contains(unsure, "makes system calls");
}

static void test_nothing_to_show(void) {
    g_autoptr(UbResult) result = ub_result_new();
    ub_judge(result);
    g_autofree char *page = ub_result_to_html(result);
    assert_well_formed(page);
    ub_assert_contains(page, "No loop could be judged");

    g_autoptr(UbSweep) sweep = ub_sweep_new(NULL);
    g_autoptr(GPtrArray) charts = g_ptr_array_new();
    g_autofree char *index = ub_sweep_to_html(sweep, charts);
    assert_well_formed(index);
    ub_assert_contains(index, "No run has a result");
    ub_assert_contains(index, "No chart");
    ub_assert_contains(index, "No roofline");
}

static void test_roofline_says_what_is_missing(void) {
    g_autoptr(UbResult) result = ub_test_full_result();
    g_autofree char *some = ub_result_to_html(result);
    ub_assert_contains(some, "on data in memory: gather:1, read:1.");

    for (guint i = 0; i < result->loops->len; i++)
        ((UbLoopResult *)result->loops->pdata[i])->operations_per_second = 0;
    g_autofree char *integer = ub_result_to_html(result);
    ub_assert_contains(integer, "No roofline: no hot loop");
    ub_assert_lacks(integer, "<svg class='plot'");

    g_clear_pointer(&result->machine, g_free);
    g_autofree char *unmeasured = ub_result_to_html(result);
    ub_assert_contains(unmeasured, "No roofline: the machine");
}

static void test_counters(void) {
    g_autoptr(UbResult) result = ub_test_full_result();
    g_clear_pointer(&result->no_counters_reason, g_free);
    result->programs[UB_ORIGINAL].counts[UB_COUNTER_CYCLES] = 123e6;
    g_autofree char *page = ub_result_to_html(result);
    assert_well_formed(page);
    ub_assert_contains(page, ">123 M<");
}

/* The notes on a loop and on a job are the terminal's, and wrap. */
static void assert_numbers_are_short(const char *page) {
    g_autoptr(GRegex) notes =
        g_regex_new("<tr class='notes'>.*?</tr>|<p class='job'>.*?</p>", 0, 0, NULL);
    g_autofree char *rest =
        g_regex_replace_literal(notes, strstr(page, "<main>"), -1, 0, "", 0, NULL);
    g_assert_false(g_regex_match_simple("(?<![a-z])(nan|inf)(?![a-z])|[0-9]{20}", rest, 0, 0));
}

static void test_any_value(void) {
    static const double numbers[] = {NAN, INFINITY, -INFINITY, 0, -3, 1, 1e-300, 1e25, DBL_MAX};
    const char *const texts[] = {NULL, "", odd_text};
    for (size_t kind = 0; kind < G_N_ELEMENTS(overwritten_pages); kind++)
        for (size_t i = 0; i < G_N_ELEMENTS(numbers) * G_N_ELEMENTS(texts); i++) {
            g_autofree char *page = overwritten_pages[kind](texts[i % G_N_ELEMENTS(texts)],
                                                            numbers[i / G_N_ELEMENTS(texts)]);
            assert_well_formed(page);
            ub_assert_lacks(page, "<u ");
            ub_assert_lacks(page, "(null)");
            assert_numbers_are_short(page);
        }
}

static void test_code_is_shown_once(void) {
    g_autoptr(UbSweep) sweep = ub_test_full_sweep(1);
    g_autoptr(GPtrArray) charts = g_ptr_array_new();
    const char *const first_rows[] = {"10a0:  nop", "20b0:  nop", "10a0:  pause"};
    for (size_t i = 0; i < G_N_ELEMENTS(first_rows); i++) {
        UbLoopResult *flux = ((UbSweepRun *)sweep->runs->pdata[i])->result->loops->pdata[0];
        g_free(flux->code.original[0]);
        flux->code.original[0] = g_strdup(first_rows[i]);
    }
    g_autofree char *page = ub_sweep_to_html(sweep, charts);
    g_assert_cmpuint(count_parts(page, "class='source'"), ==, 2);
    g_assert_cmpuint(count_parts(page, "addsd -128(%rsp)"), ==, 1);
    g_assert_cmpuint(count_parts(page, ">nop<"), ==, 1);
    g_assert_cmpuint(count_parts(page, ">pause<"), ==, 1);
    g_assert_cmpuint(count_parts(page, "href='#code-1'"), ==, 2);
}

static void test_listings_are_limited(void) {
    g_autoptr(UbSweep) sweep = ub_sweep_new("suite.ini");
    g_autoptr(GPtrArray) charts = g_ptr_array_new();
    for (int i = 0; i < 11; i++) {
        UbResult *result = ub_sweep_add_run(sweep, "kernel")->result = ub_test_full_result();
        UbLoopResult *flux = result->loops->pdata[0];
        g_free(flux->code.original[0]);
        flux->code.original[0] = g_strdup_printf("10a0:  cmpq $%d, %%rax", i);
    }
    g_autofree char *page = ub_sweep_to_html(sweep, charts);
    g_assert_cmpuint(count_parts(page, ">cmpq $"), ==, 8);
    ub_assert_contains(page, "the different code of 3 more runs");
}

static void test_report_command(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *saved = ub_test_fixture("results/format1-why.json");
    const UbTestRun *run = UB_RUN_OK(folder, ub_test_ubound(), "report", saved, "--html", "-");
    g_assert_true(g_str_has_prefix(run->out, "<!DOCTYPE html>"));
    assert_well_formed(run->out);
    ub_assert_contains(run->out, "Loops by arrays");
    ub_assert_contains(run->err, "Locality work can win");
}

static void test_measuring_commands(void) {
    g_autoptr(UbTestFolder) folder = ub_test_folder_new();
    const char *ubound = ub_test_ubound();
    UB_RUN_OK(folder, "gcc", "-O2", "-g", "-S", ub_test_fixture("../../bench/demo/kernels.c"));
    UB_RUN_OK(folder, ubound, "patch", "kernels.s");
    const char *main_file = ub_test_fixture("../../bench/demo/main.c");
    UB_RUN_OK(folder, "gcc", "-O2", main_file, "kernels.s", "-o", "original");
    UB_RUN_OK(folder, "gcc", "-O2", main_file, "kernels.patched.s", "-o", "patched");

    UB_RUN_OK(folder, ubound, "run", "--html", "run.html", "--", "./original");
    const char *page = ub_test_read(folder, "run.html");
    assert_well_formed(page);
    ub_assert_contains(page, "sum += matrix[row * n + column];");
    ub_assert_contains(page, "<tr class='changed'>");
    ub_assert_contains(page, "<figure class='roofline'>");

    UB_RUN_OK(folder, ubound, "compare", "--budget", "0.1", "--html", "compare.html", "./original",
              "./patched");
    ub_assert_contains(ub_test_read(folder, "compare.html"), ">sum_columns:");
    ub_test_assert_error(ub_test_run(folder, UB_WORDS(ubound, "compare", "--html", "original",
                                                      "./original", "./patched")),
                         2, "original");
}

/* From here on, in Chromium. */

#define LOOP_NAMES "texts('#loops .name')"

static void check_result_page(UbTestBrowser *browser) {
    ub_test_load(browser, full_result_page());
    ub_assert_evaluates(browser, LOOP_NAMES, "smooth:1|flux:1|gather:1|read:1");
    ub_assert_evaluates(browser, "texts('.warning')", "Warning: the machine was busy");
    ub_assert_evaluates(browser, "texts('#loop-1 .source td')",
                        "20|for (i = 0; i < n; i++)|21|        sum += u[i];");
    ub_assert_evaluates(browser, "texts('#loop-1 .changed td')",
                        "10a0|addsd (%rax), %xmm0|addsd -128(%rsp), %xmm0|"
                        "10a4|prefetcht0 64(%rax)|left out");
    ub_assert_contains(ub_test_evaluate(browser, "texts('#loop-2 .note')"), "a scout fetches");
    ub_assert_evaluates(browser, "texts('#loop-1 .timings .number')", "8.00 ns|3.00 ns|2.00 ns");
    ub_assert_evaluates(browser, "texts('.matrix th')", "Loop|All misses|grid|u");
    ub_assert_evaluates(browser, "texts('.matrix tbody td + td')",
                        "4.50 s|3.60 s|1.80 s|0.82 s||–");
    ub_assert_evaluates(browser,
                        "[...document.querySelector('.bars').children].slice(0, 2)"
                        ".map((bar) => bar.getBBox().width).reduce((a, b) => a / b).toFixed(1)",
                        "4.0");

    ub_assert_evaluates(browser, "texts('#loop-3 h4')", "");
    ub_test_click(browser, "a[href='#loop-3']");
    ub_assert_evaluates(browser, "texts('#loop-3 h4')", "Source|Assembly");
}

static void press_enter(UbTestBrowser *browser) {
    ub_test_command(browser, "Input.dispatchKeyEvent",
                    "{\"type\": \"keyDown\", \"key\": \"Enter\", \"text\": \"\\r\"}");
}

static void check_sorting(UbTestBrowser *browser) {
    ub_test_load(browser, full_result_page());
    ub_test_click(browser, "#loops th:nth-child(3)");
    ub_assert_evaluates(browser, LOOP_NAMES, "gather:1|smooth:1|flux:1|read:1");
    ub_assert_evaluates(browser, "texts('[aria-sort=descending]')", "Headroom (95%)");
    press_enter(browser);
    ub_assert_evaluates(browser, LOOP_NAMES, "flux:1|smooth:1|gather:1|read:1");
    ub_assert_evaluates(browser, "texts('[aria-sort=ascending]')", "Headroom (95%)");

    ub_test_click(browser, "#loops th:nth-child(1)");
    ub_assert_evaluates(browser, LOOP_NAMES, "flux:1|gather:1|read:1|smooth:1");
    ub_assert_contains(ub_test_evaluate(browser, "texts('#loops tbody:nth-of-type(3)')"),
                       "makes system calls");
    ub_test_click(browser, ".matrix th:nth-child(1)");
    ub_assert_evaluates(browser, "texts('.matrix tfoot .number')", "3.60 s|1.80 s");
}

static void check_without_script(UbTestBrowser *browser) {
    ub_test_command(browser, "Emulation.setScriptExecutionDisabled", "{\"value\": true}");
    ub_test_load(browser, full_sweep_page(20));
    ub_assert_evaluates(browser, "document.querySelectorAll('button, input').length", "0");
    ub_assert_evaluates(browser, "texts('#runs tbody').split('|').length", "200");
    ub_assert_evaluates(browser, "texts('.size-chart .plot').split('|').length", "20");
}

/* Where the centre of an element lies along an axis, by the first and last of that axis's ticks. */
#define READ_AXIS                                                                                  \
    "((selector, axis) => {"                                                                       \
    "const target = document.querySelector(selector);"                                             \
    "const centre = (one, way) => { const box = one.getBBox();"                                    \
    "  return box[way] + box[way == 'x' ? 'width' : 'height'] / 2; };"                             \
    "const all = [...target.closest('svg').querySelectorAll('.tick')];"                            \
    "const ticks = all.filter((tick) => (tick.getAttribute('y') == all[0].getAttribute('y'))"      \
    "  == (axis == 'x')), [first, last] = [ticks[0], ticks.at(-1)];"                               \
    "return Number((first.textContent * (last.textContent / first.textContent) **"                 \
    "  ((centre(target, axis) - centre(first, axis)) / (centre(last, axis) - centre(first, "       \
    "axis)))"                                                                                      \
    ").toPrecision(2)); })"

static void check_charts_by_their_axes(UbTestBrowser *browser) {
    ub_test_load(browser, full_result_page());
    ub_assert_evaluates(browser, READ_AXIS "('.plot .memory:not(.hollow)', 'x')", "0.1");
    ub_assert_evaluates(browser, READ_AXIS "('.plot .memory:not(.hollow)', 'y')", "1");
    ub_assert_evaluates(browser, READ_AXIS "('.plot .memory.hollow', 'y')", "4");
    ub_assert_evaluates(browser, READ_AXIS "('.plot .lesser', 'y')", "6");
    ub_assert_evaluates(browser, "texts('.ceiling-name')",
                        "scalar 6.00 G/s|128-bit 12.0 G/s|peak 24.5 G/s|L1 200 GB/s|L2 100 GB/s|"
                        "L3 90.0 GB/s|memory 20.0 GB/s");

    ub_test_load(browser, full_sweep_page(1));
    ub_assert_evaluates(browser, READ_AXIS "('.size-chart .marker.memory', 'y')", "5");
    ub_assert_evaluates(browser, READ_AXIS "('.size-chart .cache', 'x')", "1000");
    ub_assert_evaluates(browser, READ_AXIS "('.size-chart .change', 'x')", "2000");
    ub_assert_evaluates(browser, "texts('.cache-name')", "L2|L3");
    ub_assert_evaluates(
        browser, "document.querySelector('path.fit').getAttribute('d').match(/[ML]/g)", "M,L,M,L");
}

/* Upright labels only: the box of a sloping one says little. */
static const char overlapping_labels[] =
    "[...document.querySelectorAll('.plot')].flatMap((plot) => {"
    "const labels = [...plot.querySelectorAll('text:not([transform])')];"
    "const meet = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width &&"
    "  Math.abs(a.y - b.y) < 11;"
    "return labels.filter((one) => labels.some((other) => one != other &&"
    "  meet(one.getBBox(), other.getBBox()))).map((one) => one.textContent); })";

static void set_window_width(UbTestBrowser *browser, int width) {
    g_autofree char *window = g_strdup_printf(
        "{\"width\": %d, \"height\": 700, \"deviceScaleFactor\": 1, \"mobile\": false}", width);
    ub_test_command(browser, "Emulation.setDeviceMetricsOverride", window);
}

static void check_layout(UbTestBrowser *browser) {
    set_window_width(browser, 360);
    g_autofree char *long_name = g_strnfill(300, 'W');
    char *pages[] = {full_result_page(), full_sweep_page(12), overwritten_result_page(long_name, 2),
                     overwritten_application_page(long_name, 2),
                     overwritten_sweep_page(long_name, 2)};
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++) {
        ub_test_load(browser, pages[i]);
        ub_assert_evaluates(browser, "document.documentElement.scrollWidth <= innerWidth", "true");
        ub_assert_evaluates(browser, overlapping_labels, "");
    }
}

static void check_colour_schemes(UbTestBrowser *browser) {
    static const char background[] = "getComputedStyle(document.body).backgroundColor";
    ub_test_load(browser, full_result_page());
    const char *colours[2];
    for (int is_dark = 0; is_dark < 2; is_dark++) {
        g_autofree char *media = g_strdup_printf(
            "{\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"%s\"}]}",
            is_dark ? "dark" : "light");
        ub_test_command(browser, "Emulation.setEmulatedMedia", media);
        colours[is_dark] = ub_test_evaluate(browser, background);
    }
    g_assert_cmpstr(colours[0], !=, colours[1]);
}

static void check_odd_names(UbTestBrowser *browser) {
    for (size_t kind = 0; kind < G_N_ELEMENTS(overwritten_pages); kind++) {
        ub_test_load(browser, overwritten_pages[kind](odd_text, 2));
        ub_assert_evaluates(browser, "document.querySelectorAll('u, main script').length", "0");
        ub_assert_contains(ub_test_evaluate(browser, "document.title"), odd_text_shown);
        ub_assert_evaluates(browser, "document.querySelector('section .name').textContent",
                            odd_text_shown);
    }
}

static void check_links_stay_below_the_page(UbTestBrowser *browser) {
    for (const char *const *path = UB_WORDS("logs/a b#c?d%20'\".log", "javascript:void(0)",
                                            "//folder/log", "\\\\folder\\log", "file:log");
         *path; path++) {
        ub_test_load(browser, overwritten_sweep_page(*path, 2));
        ub_assert_evaluates(browser,
                            "decodeURIComponent(document.querySelector('.files a').href"
                            ".replace(new URL('.', location).href, ''))",
                            *path);
        ub_assert_evaluates(browser, "document.querySelector('.files a').protocol", "file:");
    }
}

static void type_into(UbTestBrowser *browser, const char *selector, const char *text) {
    g_autofree char *parameters = g_strdup_printf("{\"text\": \"%s\"}", text);
    ub_test_click(browser, selector);
    ub_test_command(browser, "Input.insertText", parameters);
}

static void check_sweep_page(UbTestBrowser *browser) {
    ub_test_load(browser, full_sweep_page(2));
    ub_assert_evaluates(browser, "texts('#benchmarks tbody:first-of-type td')",
                        "kernel0|1.55×|1.55×||–|–|3|–|1");
    ub_test_click(browser, "#runs th:nth-child(2)");
    press_enter(browser);
    ub_assert_evaluates(browser, "texts('#runs .value').split('|', 3)", "10000,10000,2000");
    ub_test_click(browser, "#runs th:nth-child(7)");
    ub_assert_evaluates(browser, "texts('#runs .badge').split('|').slice(-3)",
                        "unknown,timeout,timeout");

    type_into(browser, "#runs input", "TIMEOUT kernel1");
    ub_assert_evaluates(browser, "texts('#runs td')",
                        "kernel1|10000||timeout|ran for more than 60 s|log ");
    ub_assert_evaluates(browser, "texts('#runs output')", "1 of 20 rows");

    ub_test_load(browser, full_sweep_page(2));
    type_into(browser, "#runs input", "n=1000 kernel0");
    ub_assert_evaluates(browser, "texts('#runs .value')", "1000|1000|1000");
    ub_assert_evaluates(browser, "texts('#runs .warning')", "Warning: the machine was busy");
    ub_test_click(browser, "#runs tbody:not([hidden]) a[href='#code-2']");
    ub_assert_evaluates(browser, "texts('#code .changed .patched')",
                        "addsd -128(%rsp), %xmm0|left out");
}

static void check_thousand_runs(UbTestBrowser *browser) {
    ub_test_load(browser, full_sweep_page(250));
    ub_assert_evaluates(browser, "texts('#runs output, #sizes output')",
                        "50 of 2500 rows|12 of 250 charts");
    ub_test_click(browser, "#runs th:nth-child(1)");
    press_enter(browser);
    ub_assert_evaluates(browser, "texts('#runs .benchmark').split('|').at(-1)", "kernel245");
    ub_test_click(browser, "#runs .more");
    ub_assert_evaluates(browser, "texts('#runs .benchmark').split('|').length", "200");
}

static void load_parallel_result(UbTestBrowser *browser, int rank_count) {
    g_autoptr(UbResult) result = ub_test_parallel_result(rank_count);
    ub_test_load(browser, ub_result_to_html(result));
}

static void check_parallel_program(UbTestBrowser *browser) {
    load_parallel_result(browser, 2);
    ub_assert_evaluates(
        browser, "texts('header .legend li').split('|').filter((one) => /CPU|wait/.test(one))",
        "CPU-bound 30%,waiting 20%");
    ub_assert_contains(ub_test_evaluate(browser, "texts('.job')"), "works 1.25x as long");
    ub_assert_evaluates(
        browser, "texts('#ranks td')",
        "0|node1||4.00 s|75%|25%|0%||1|node1||4.00 s|50%|25%|25%|MPI_Barrier in step, solver.c:31");
    ub_assert_evaluates(browser, "texts('#waits .loop, #waits .number:not(th)')",
                        "MPI_Barrier in step, solver.c:31|1.00 s|5%");
    ub_assert_evaluates(
        browser, "texts('#loop-1 .parallel :is(li, p)')",
        "grid: false sharing with halo|The loop loses 3.00 s against private copies.");
    ub_assert_evaluates(
        browser, "texts('#loop-2 .parallel :is(li, .number)')",
        "local computing 61%|local stalls 6%|shared-access calls 33%|3.00 s|2.25 s|1.00 s");
}

static void check_thousand_ranks(UbTestBrowser *browser) {
    load_parallel_result(browser, 1000);
    ub_assert_evaluates(browser, "texts('#ranks output')", "16 of 1000 ranks");
    /* Only rank 0 computes at 60% of the height. */
    ub_assert_evaluates(browser,
                        "[0.5, 1.5, 999.5].map((x) => document.querySelector('.overview "
                        ".cpu').isPointInFill({x, y: 40}))",
                        "true,false,false");
    type_into(browser, "#ranks input", "rank=99");
    ub_assert_evaluates(browser, "texts('#ranks td:first-child')", "99");
}

static void load_application(UbTestBrowser *browser, int small_loops) {
    g_autoptr(UbResult) result = ub_test_application_result(small_loops);
    ub_test_load(browser, ub_result_to_html(result));
}

static void check_changes_come_first(UbTestBrowser *browser) {
    static const int widths[] = {360, 1280};
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++) {
        set_window_width(browser, widths[i]);
        load_application(browser, 300);
        ub_assert_evaluates(browser, "texts('#changes a')", "solver.c:20|solver.c:10|solver.c:40");
        ub_assert_evaluates(
            browser,
            "document.querySelector('#changes').getBoundingClientRect().bottom < innerHeight",
            "true");
        ub_assert_evaluates(browser, "document.documentElement.scrollWidth <= innerWidth", "true");
    }
}

static void check_trials(UbTestBrowser *browser) {
    g_autoptr(UbResult) result = ub_test_application_result(2);
    ub_test_add_trials(result);
    set_window_width(browser, 360);
    ub_test_load(browser, ub_result_to_html(result));
    ub_assert_evaluates(
        browser, "texts('#trials p')",
        "For 2.5x, edit the source, and run:|solver.c:12: an edit|env NAME=1 ./solver 400");
    ub_assert_evaluates(browser, "document.documentElement.scrollWidth <= innerWidth", "true");
}

static void assert_leads_to(UbTestBrowser *browser, const char *selector, const char *loop) {
    ub_test_click(browser, selector);
    ub_assert_evaluates(
        browser, "document.querySelector(':target').parentNode.querySelector('.name').textContent",
        loop);
    ub_assert_contains(ub_test_evaluate(browser, "texts(':target .callers td')"), "main");
}

static void check_flame_graph(UbTestBrowser *browser) {
    load_application(browser, 0);
    ub_assert_evaluates(browser,
                        "[...document.querySelectorAll('.flame title')].map((one) => "
                        "one.textContent).filter((one) => /^smooth/.test(one))",
                        "smooth:1: 4.00 s, memory,smooth:1: 1.00 s, kernel,smooth:1: 2.00 s, cpu");
    ub_assert_evaluates(browser,
                        "new Set(['cpu', 'memory', 'frame'].map((one) => getComputedStyle("
                        "document.querySelector(`.flame .${one} rect`)).fill)).size",
                        "3");
    assert_leads_to(browser, ".flame .memory rect", "smooth:1");
    assert_leads_to(browser, ".flame .cpu rect", "flux:1");
}

static void check_timeline(UbTestBrowser *browser) {
    load_application(browser, 0);
    ub_assert_evaluates(browser, "texts('#timeline .name')", "smooth:1|flux:1");
    ub_assert_evaluates(browser,
                        "[10, 30].map((x) => document.querySelector('.lane.memory path')"
                        ".isPointInFill({x, y: 90}))",
                        "true,false");
    assert_leads_to(browser, ".lane.cpu", "flux:1");
}

static void check_hundreds_of_entries(UbTestBrowser *browser) {
    load_application(browser, 300);
    type_into(browser, "#loops input", "small299");
    ub_assert_evaluates(browser, LOOP_NAMES, "small299:1");
    ub_assert_evaluates(browser,
                        "[...document.querySelectorAll('a[href^=\"#\"]')].filter((link) => "
                        "!document.querySelector(link.getAttribute('href'))).length",
                        "0");
    assert_leads_to(browser, "#loops tbody:not([hidden]) .name", "small299:1");
}

static void test_policy(void) {
    g_autoptr(UbTestBrowser) browser = ub_test_browser_new();
    if (!browser)
        return;
    g_autofree char *whole = full_result_page();
    GString *page = g_string_new(whole);
    ub_string_replace(page, "<main>", "<main><img src='page1.html'><script>ran = 1</script>", 1);
    ub_test_load(browser, g_string_free(page, false));
    ub_assert_evaluates(browser, "typeof ran", "undefined");
    ub_assert_contains(ub_test_incidents(browser), "default-src 'none'");
}

typedef struct {
    const char *path;
    void (*check)(UbTestBrowser *browser);
} BrowserTest;

static void test_in_browser(const void *test) {
    g_autoptr(UbTestBrowser) browser = ub_test_browser_new();
    if (!browser)
        return;
    ((const BrowserTest *)test)->check(browser);
    g_assert_cmpstr(ub_test_incidents(browser), ==, "");
}

int main(int argc, char **argv) {
    static const BrowserTest browser_tests[] = {
        {"/html/browser/result-page", check_result_page},
        {"/html/browser/sorting", check_sorting},
        {"/html/browser/without-script", check_without_script},
        {"/html/browser/charts-by-their-axes", check_charts_by_their_axes},
        {"/html/browser/layout", check_layout},
        {"/html/browser/colour-schemes", check_colour_schemes},
        {"/html/browser/odd-names", check_odd_names},
        {"/html/browser/links-stay-below-the-page", check_links_stay_below_the_page},
        {"/html/browser/sweep-page", check_sweep_page},
        {"/html/browser/thousand-runs", check_thousand_runs},
        {"/html/browser/parallel-program", check_parallel_program},
        {"/html/browser/thousand-ranks", check_thousand_ranks},
        {"/html/browser/changes-come-first", check_changes_come_first},
        {"/html/browser/trials", check_trials},
        {"/html/browser/flame-graph", check_flame_graph},
        {"/html/browser/timeline", check_timeline},
        {"/html/browser/hundreds-of-entries", check_hundreds_of_entries},
    };
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/html/answer", test_answer);
    g_test_add_func("/html/nothing-to-show", test_nothing_to_show);
    g_test_add_func("/html/roofline-says-what-is-missing", test_roofline_says_what_is_missing);
    g_test_add_func("/html/counters", test_counters);
    g_test_add_func("/html/any-value", test_any_value);
    g_test_add_func("/html/code-is-shown-once", test_code_is_shown_once);
    g_test_add_func("/html/listings-are-limited", test_listings_are_limited);
    g_test_add_func("/html/report-command", test_report_command);
    g_test_add_func("/html/measuring-commands", test_measuring_commands);
    g_test_add_func("/html/browser/policy", test_policy);
    for (size_t i = 0; i < G_N_ELEMENTS(browser_tests); i++)
        g_test_add_data_func(browser_tests[i].path, &browser_tests[i], test_in_browser);
    return g_test_run();
}
