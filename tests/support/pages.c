#include "tests/support/pages.h"

#include <math.h>

#include "runner/judge/judge.h"
#include "runner/result/result_fields.h"
#include "tests/support/records.h"
#include "ubound/backports.h"

static const UbMachine machine = {
    .hertz = 3e9,
    .line_bytes = 64,
    .levels = {{32768, 8, 1e-9, 200e9},
               {1 << 20, 8, 4e-9, 100e9},
               {1 << 25, 16, 2e-8, 90e9},
               {NAN, 0, 1e-7, 20e9}},
    .operations_per_second = {6e9, 12e9, 24e9, 24.5e9},
    .balance = 0.1,
};

static void add_array(UbLoopResult *loop, const char *name, double stall_share) {
    UbArrayResult *array = ub_diagnosis_add_array(loop->diagnosis);
    array->name = g_strdup(name);
    array->is_loaded = true;
    array->stride = 8;
    array->footprint = 1 << 26;
    array->stall_share = stall_share;
    array->cause = UB_CAUSE_CONFLICT;
    array->shares_sets_with = g_strdup("halo");
}

static UbLoopResult *add_explained_loop(UbResult *result, const char *function, double seconds,
                                        double headroom) {
    UbLoopResult *loop = ub_test_add_loop(result, function, seconds, headroom);
    loop->iteration_seconds = 8e-9;
    loop->operations_per_second = 1e9;
    loop->bytes_per_second = 10e9;
    loop->code.first_line = loop->line;
    loop->code.source = g_strsplit("for (i = 0; i < n; i++)\r\n\tsum += u[i];", "\n", -1);
    loop->code.original = g_strsplit(
        "10a0:  addsd (%rax), %xmm0\n10a4:  prefetcht0 64(%rax)\n10a8:  jne 0x10a0", "\n", -1);
    loop->diagnosis = ub_diagnosis_new();
    loop->diagnosis->limit = UB_LIMIT_BANDWIDTH;
    loop->diagnosis->trials[UB_TRIAL_IN_L2] = 1.5;
    UbAdvice *advice = ub_advice_list_add(loop->diagnosis->advice);
    advice->kind = g_strdup("fuse");
    advice->text = g_strdup("fuse it with its neighbour");
    return loop;
}

UbResult *ub_test_full_result(void) {
    UbResult *result = ub_test_result(20);
    result->machine = ub_memdup(&machine, sizeof machine);
    result->kernel_seconds = 1;
    ub_result_warn(result, "the machine was busy");

    UbLoopResult *flux = add_explained_loop(result, "flux", 9, 1.1);
    flux->method = UB_METHOD_SCOUT;
    flux->operations_per_second = 4e9;
    add_array(flux, "u", NAN);

    UbLoopResult *smooth = add_explained_loop(result, "smooth", 6, 4);
    smooth->code.patched =
        g_strsplit("10a0:  addsd -128(%rsp), %xmm0\n\n10a8:  jne 0x10a0", "\n", -1);
    add_array(smooth, "grid", 0.8);
    add_array(smooth, "u", 0.4);

    ub_test_add_refused_loop(result, "read", 2, "makes system calls");
    ub_test_add_loop(result, "gather", 0.5, 12);
    ub_test_add_loop(result, "cold", 0.02, 1);
    ub_judge(result);
    return result;
}

static void add_caller(UbLoopResult *loop, const char *function, int line, double seconds,
                       double headroom) {
    UbCaller caller = {ub_call_path_new(), seconds, .headroom = {headroom, headroom, headroom}};
    g_ptr_array_add(caller.path, ub_call_frame_new("main", "solver.c", 90, true));
    g_ptr_array_add(caller.path, ub_call_frame_new(function, "solver.c", line, true));
    ub_add_caller(loop, caller);
}

static void add_timeline(UbLoopResult *loop, int first, int count) {
    loop->timeline = g_array_set_size(g_array_new(false, true, sizeof(double)), UB_TIMELINE_STEPS);
    for (int step = first; step < first + count; step++)
        g_array_index(loop->timeline, double, step) = loop->seconds / count;
}

static void add_change(UbResult *result, const char *kind, const UbLoopResult *loop, double gain) {
    static const char change[] = "change the loop as this long sentence says, which has about as "
                                 "many words as the longest piece of advice that any rule gives, "
                                 "and so takes several lines in a narrow window.";
    UbAdvice *advice = ub_advice_list_add(result->advice);
    *advice = (UbAdvice){g_strdup(kind), g_strdup(change),   g_strdup(change), g_strdup(loop->file),
                         loop->line,     g_strdup(loop->id), .most_gain = gain};
}

static UbTriedChange *make_trial(const char *kind, double speedup) {
    UbTriedChange *trial = ub_tried_change_new(kind);
    trial->outcome = UB_OUTCOME_GAIN;
    trial->speedup = (UbInterval){speedup, speedup - 0.1, speedup + 0.1};
    trial->settings = g_strdupv((char *[]){"NAME=1", NULL});
    trial->edits = g_strdupv((char *[]){"solver.c:12: an edit", NULL});
    trial->how = g_strdup("NAME=1\nsolver.c:12: an edit");
    return trial;
}

void ub_test_add_trials(UbResult *result) {
    g_ptr_array_add(result->trials, make_trial("prefetch", 2));
    g_ptr_array_add(result->trials, make_trial("huge-pages", 1.5));
    result->together = make_trial("prefetch + huge-pages", 2.5);
}

static void add_application(UbResult *result, int small_loops) {
    UbLoopResult *flux = result->loops->pdata[0], *smooth = result->loops->pdata[1];
    add_caller(flux, "solve", 70, 9, 1.1);
    add_caller(smooth, "solve", 71, 4, 9);
    add_caller(smooth, "coarsen", 50, 2, 1);
    add_timeline(flux, 20, 20);
    add_timeline(smooth, 0, 20);
    smooth->kernel_seconds = smooth->refault_seconds = 1;
    ub_add_fault_source(smooth, (UbFaultSource){g_strdup("grid"),
                                                ub_call_frame_new("solve", "solver.c", 68, true),
                                                UB_ALLOCATOR_MALLOC, 1, 1});
    ((UbArrayResult *)smooth->diagnosis->arrays->pdata[0])->allocated_at =
        ub_call_frame_new("solve", "solver.c", 68, true);
    for (int i = 0; i < small_loops; i++) {
        g_autofree char *name = g_strdup_printf("small%d", i);
        UbLoopResult *small = ub_test_add_loop(result, name, 0.2, 1 + i % 3);
        add_caller(small, "relax", 100 + i, small->seconds, 1 + i % 3);
        add_timeline(small, i % UB_TIMELINE_STEPS, 1);
        result->programs[UB_ORIGINAL].cpu_seconds += small->seconds;
    }
    add_change(result, "tile", smooth, 1.3);
    add_change(result, "vectorise", flux, 1.2);
    add_change(result, "prefetch", result->loops->pdata[3], 1.1);
    add_change(result, "pad", smooth, 1.05);
    ub_judge(result);
}

UbResult *ub_test_application_result(int small_loops) {
    UbResult *result = ub_test_full_result();
    add_application(result, small_loops);
    return result;
}

static void add_wait(GPtrArray *waits, const char *callee, double seconds) {
    UbWaitResult *wait = ub_add_wait(waits);
    *wait = (UbWaitResult){g_strdup(callee), g_strdup("step"), g_strdup("solver.c"), 31,
                           .seconds = seconds};
}

static void add_rank(UbResult *result, int number) {
    UbRankResult *rank = ub_result_add_rank(result);
    rank->rank = number;
    rank->host = g_strdup("node1");
    rank->has_ended = true;
    rank->seconds = 4;
    rank->waiting_share = number == 0 ? 0 : 0.25;
    rank->stall_share = 0.25;
    rank->computing_share = 1 - rank->stall_share - rank->waiting_share;
    add_wait(rank->waits, "MPI_Barrier", rank->waiting_share * rank->seconds);
}

UbResult *ub_test_parallel_result(int rank_count) {
    UbResult *result = ub_test_full_result();
    UbLoopResult *flux = result->loops->pdata[0], *smooth = result->loops->pdata[1];
    flux->threads = 4;
    flux->elapsed_seconds = 3;
    flux->least_seconds = 1;
    flux->access_seconds = 3;
    UbArrayResult *grid = smooth->diagnosis->arrays->pdata[0];
    grid->sharing = UB_SHARING_FALSE;
    grid->shares_lines_with = g_strdup("halo");
    grid->sharing_seconds = smooth->iteration_seconds / 2;
    result->waiting_seconds = 1;
    add_wait(result->waits, "MPI_Barrier", 1);
    add_wait(result->waits, "MPI_Bcast", 0.01);
    ub_judge(result);
    for (int number = 0; number < rank_count; number++)
        add_rank(result, number);
    result->imbalance = 1.25;
    return result;
}

UbSweep *ub_test_full_sweep(int benchmark_count) {
    static const char *const sizes[] = {"500", "1000", "2000", "10000"};
    UbSweep *sweep = ub_sweep_new("suite.ini");
    g_ptr_array_add(sweep->axes, g_strdup("n"));
    g_ptr_array_add(sweep->warnings, g_strdup("two builds gave the same binary"));
    for (int benchmark = 0; benchmark < benchmark_count; benchmark++)
        for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
            g_autofree char *name = g_strdup_printf("kernel%d", benchmark);
            UbSweepRun *run = ub_sweep_add_run(sweep, name);
            run->values->pdata[0] = g_strdup(sizes[i]);
            run->host = g_strdup("node1");
            run->log = g_strdup_printf("logs/%s-%s.log", name, sizes[i]);
            if (i + 1 < G_N_ELEMENTS(sizes)) {
                run->result = ub_test_full_result();
            } else {
                run->status = UB_STATUS_TIMEOUT;
                run->problem = g_strdup("ran for more than 60 s");
            }
        }
    return sweep;
}

static void free_chart(void *data) {
    UbSizeChart *chart = data;
    char *texts[] = {chart->benchmark, chart->function, chart->axis, chart->setting,
                     chart->formula};
    GArray *lists[] = {chart->points, chart->curve, chart->changes};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_unref(lists[i]);
    g_free(chart);
}

#define LIST_OF(items)                                                                             \
    g_array_append_vals(g_array_new(false, false, sizeof(items)[0]), items, G_N_ELEMENTS(items))

GPtrArray *ub_test_size_charts(int count) {
    static const UbSizePoint points[] = {{100, {1, 0.95, 1.05}, UB_VERDICT_CPU},
                                         {1000, {1.35, 1.25, 1.45}, UB_VERDICT_MIXED},
                                         {10000, {5, 4, 6}, UB_VERDICT_MEMORY}};
    static const UbCurvePoint curve[] = {{100, 1}, {1000, 1.3}, {2000, NAN}, {3000, 4}, {10000, 5}};
    static const double changes[] = {2000};
    GPtrArray *charts = g_ptr_array_new_with_free_func(free_chart);
    for (int i = 0; i < count; i++) {
        UbSizeChart chart = {g_strdup_printf("kernel%d", i),
                             g_strdup("smooth"),
                             g_strdup("n"),
                             g_strdup("opt=-O2"),
                             LIST_OF(points),
                             g_strdup("c0 + c1*n^2"),
                             LIST_OF(curve),
                             LIST_OF(changes),
                             {20, 1000, 5000}};
        g_ptr_array_add(charts, ub_memdup(&chart, sizeof chart));
    }
    return charts;
}

static void overwrite_text(char **place, const char *text) {
    g_free(*place);
    *place = g_strdup(text);
}

static void overwrite_list(GPtrArray *texts, const char *text) {
    for (guint i = 0; i < texts->len; i++)
        overwrite_text((char **)&texts->pdata[i], text);
}

static void overwrite_lines(char ***lines, const char *text) {
    if (!text)
        g_clear_pointer(lines, g_strfreev);
    for (char **line = *lines; line && *line; line++)
        overwrite_text(line, text);
}

/* By the tables of the result file, so that a new field is covered too. */
static void overwrite_record(const UbField *fields, void *record, const char *text, double number) {
    for (const UbField *field = fields; field->key; field++) {
        void *member = (char *)record + field->offset;
        if (field->kind == UB_FIELD_TEXT)
            overwrite_text(member, text);
        else if (field->kind == UB_FIELD_TEXTS)
            overwrite_lines(member, text);
        else if (field->kind == UB_FIELD_AMOUNT || field->kind == UB_FIELD_SHARE ||
                 field->kind == UB_FIELD_SIGNED)
            *(double *)member = number;
    }
}

static void overwrite_records(const UbField *fields, GPtrArray *records, const char *text,
                              double number) {
    for (guint i = 0; i < records->len; i++)
        overwrite_record(fields, records->pdata[i], text, number);
}

static void overwrite_frame(UbCallFrame *frame, const char *text) {
    if (!frame)
        return;
    overwrite_text(&frame->function, text);
    overwrite_text(&frame->file, text);
}

static void overwrite_origins(UbLoopResult *loop, const char *text, double number) {
    overwrite_records(ub_caller_fields, loop->callers, text, number);
    overwrite_records(ub_fault_source_fields, loop->fault_sources, text, number);
    for (guint i = 0; i < loop->callers->len; i++) {
        const GPtrArray *path = ((UbCaller *)loop->callers->pdata[i])->path;
        for (guint f = 0; f < path->len; f++)
            overwrite_frame(path->pdata[f], text);
    }
    for (guint i = 0; i < loop->fault_sources->len; i++)
        overwrite_frame(((UbFaultSource *)loop->fault_sources->pdata[i])->allocated_at, text);
    for (guint i = 0; loop->diagnosis && i < loop->diagnosis->arrays->len; i++)
        overwrite_frame(((UbArrayResult *)loop->diagnosis->arrays->pdata[i])->allocated_at, text);
    if (loop->timeline)
        g_array_index(loop->timeline, double, 0) = number;
}

static void overwrite_loop(UbLoopResult *loop, const char *text, double number) {
    /* An explained loop keeps the share that gets it shown. */
    double share = loop->time_share;
    overwrite_record(ub_loop_fields, loop, text, number);
    overwrite_record(ub_code_fields, &loop->code, text, number);
    overwrite_origins(loop, text, number);
    if (loop->diagnosis) {
        loop->time_share = share;
        overwrite_record(ub_diagnosis_fields, loop->diagnosis, text, number);
        overwrite_record(ub_trial_fields, loop->diagnosis, text, number);
        overwrite_records(ub_array_fields, loop->diagnosis->arrays, text, number);
        overwrite_records(ub_advice_fields, loop->diagnosis->advice, text, number);
    }
}

void ub_test_overwrite_result(UbResult *result, const char *text, double number) {
    overwrite_record(ub_result_fields, result, text, number);
    overwrite_record(ub_account_fields, &result->time, text, number);
    overwrite_record(ub_program_fields, &result->programs[UB_ORIGINAL], text, number);
    overwrite_list(result->warnings, text);
    overwrite_records(ub_advice_fields, result->advice, text, number);
    for (guint i = 0; i < result->loops->len; i++)
        overwrite_loop(result->loops->pdata[i], text, number);
    overwrite_records(ub_tried_fields, result->trials, text, number);
    if (result->together)
        overwrite_record(ub_tried_fields, result->together, text, number);
    overwrite_records(ub_wait_fields, result->waits, text, number);
    overwrite_records(ub_rank_fields, result->ranks, text, number);
    for (guint i = 0; i < result->ranks->len; i++)
        overwrite_records(ub_wait_fields, ((UbRankResult *)result->ranks->pdata[i])->waits, text,
                          number);
    result->machine->levels[UB_LEVEL_L2].bytes_per_second = number;
    result->machine->operations_per_second[1] = number;
}

static void overwrite_chart(UbSizeChart *chart, const char *text, double number) {
    char **texts[] = {&chart->benchmark, &chart->function, &chart->axis, &chart->setting,
                      &chart->formula};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        overwrite_text(texts[i], text);
    g_array_index(chart->points, UbSizePoint, 0).size = number;
    g_array_index(chart->points, UbSizePoint, 1).headroom = (UbInterval){number, number, number};
    g_array_index(chart->points, UbSizePoint, 2).headroom.high = number;
    g_array_index(chart->curve, UbCurvePoint, 0) = (UbCurvePoint){number, number};
    g_array_index(chart->changes, double, 0) = number;
    chart->fills[UB_LEVEL_L2] = number;
}

void ub_test_overwrite_sweep(UbSweep *sweep, GPtrArray *charts, const char *text, double number) {
    overwrite_text(&sweep->name, text);
    overwrite_list(sweep->axes, text);
    overwrite_list(sweep->warnings, text);
    for (guint i = 0; i < sweep->runs->len; i++) {
        UbSweepRun *run = sweep->runs->pdata[i];
        char **texts[] = {&run->benchmark, &run->problem, &run->log, &run->file, &run->host};
        /* The first run keeps its host, so that there are two. */
        for (size_t j = 0; j < G_N_ELEMENTS(texts) - (i == 0); j++)
            overwrite_text(texts[j], text);
        overwrite_list(run->values, text);
        if (run->result)
            ub_test_overwrite_result(run->result, text, number);
    }
    for (guint i = 0; i < charts->len; i++)
        overwrite_chart(charts->pdata[i], text, number);
}
