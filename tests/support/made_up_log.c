#include "tests/support/made_up_log.h"

#include <math.h>

enum { CODE_START = 0x1000, CODE_BYTES = 0x400, PIECE_BYTES = 16 };
enum { UNIT_OF_LENGTH = 10, WINDOW_INSTRUCTIONS = 10000 };

static const double seconds_per_miss = 10e-9;

static int add_routine(UbLog *log) {
    return (int)g_array_append_val(log->routines, (UbLogRoutine){0})->len - 1;
}

static UbTestCode add_place(UbLog *log, int scope, UbLogFrame frame) {
    UbAnchor anchor = {scope, frame.routine, frame.address,
                       .counts_iterations = ub_log_scope(log, scope)->kind == UB_SCOPE_LOOP};
    return (UbTestCode){scope, ub_log_add_frame(log, frame),
                        (int)g_array_append_val(log->anchors, anchor)->len - 1};
}

static UbTestCode add_loop(UbLog *log, UbLogFrame header, int depth) {
    UbRange body = {header.address, CODE_START + CODE_BYTES};
    GArray *ranges = g_array_append_vals(g_array_new(false, false, sizeof body), &body, 1);
    UbScope scope = {UB_SCOPE_LOOP, header.routine, ranges, .depth = depth};
    return add_place(log, ub_log_add_scope(log, scope), header);
}

UbTestCode ub_test_add_code(UbLog *log, UbScopeKind kind, int caller) {
    if (kind == UB_SCOPE_GENERATED)
        return add_place(log, UB_GENERATED_SCOPE, (UbLogFrame){caller, UB_GENERATED_ROUTINE, 0});
    UbLogFrame frame = {caller, add_routine(log), CODE_START};
    if (kind == UB_SCOPE_LOOP)
        return add_loop(log, frame, 1);
    if (kind == UB_SCOPE_REST)
        return add_place(log, UB_REST_SCOPE, frame);
    return add_place(log, ub_log_add_scope(log, (UbScope){kind, .routine = frame.routine}), frame);
}

UbTestCode ub_test_add_inner_loop(UbLog *log, UbTestCode outer) {
    UbLogFrame header = *ub_log_frame(log, outer.frame);
    header.address += PIECE_BYTES;
    return add_loop(log, header, ub_log_scope(log, outer.scope)->depth + 1);
}

int ub_test_add_callee(UbLog *log, int caller) {
    return ub_log_add_frame(log, (UbLogFrame){caller, add_routine(log), CODE_START});
}

static void log_window(UbLog *log, UbTestCode code, const UbTestWork *work) {
    double scout = work->scout * UB_TEST_PRICE;
    double stall_seconds = fmax(work->headroom - 1, 0) * WINDOW_INSTRUCTIONS * UB_TEST_PRICE;
    UbWindow window = {(int)log->samples->len, code.scope, work->failure,
                       .price = {NAN, NAN, NAN, .novelty = 0}};
    if (!work->failure) {
        UbPart part = {code.frame, PIECE_BYTES,
                       WINDOW_INSTRUCTIONS / (work->length * UNIT_OF_LENGTH), WINDOW_INSTRUCTIONS};
        window.price =
            (UbPrice){work->twin * UB_TEST_PRICE, scout, scout,
                      .is_exact = !work->has_inexact_scout, .is_partial = work->has_partial_scout};
        window.lines = (int)(stall_seconds / seconds_per_miss);
        window.parts = g_array_append_vals(g_array_new(false, false, sizeof part), &part, 1);
    }
    g_array_append_val(log->windows, window);
}

/* All other anchors are in too, and do not run. */
static int log_span(UbLog *log, UbTestCode code, const UbTestWork *work, int samples) {
    int count = (int)log->anchors->len;
    UbSpan span = {(int)log->samples->len, work->rank, count, g_new0(double, count)};
    double instructions = samples * UB_TEST_SAMPLE / work->headroom / UB_TEST_PRICE;
    span.runs[code.anchor] = work->failure ? 0 : instructions / (work->length * UNIT_OF_LENGTH);
    return (int)g_array_append_val(log->spans, span)->len - 1;
}

void ub_test_log_work(UbLog *log, UbTestCode code, UbTestWork work) {
    double *factors[] = {&work.headroom, &work.length, &work.twin, &work.scout};
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++)
        *factors[i] = *factors[i] == 0 ? 1 : *factors[i];
    int spans = MAX(work.windows, 1), samples = work.samples / spans;
    g_assert_cmpint(work.samples % spans, ==, 0);
    for (int s = 0; s < spans; s++) {
        if (work.windows > 0)
            log_window(log, code, &work);
        UbLogSample sample = {code.frame,
                              UB_USE_OWN,
                              (float)(UB_TEST_SAMPLE + log->stop_seconds),
                              work.is_uncounted ? UB_NONE : log_span(log, code, &work, samples),
                              .seat = work.rank,
                              .rank = work.rank};
        for (int i = 0; i < samples; i++)
            g_array_append_val(log->samples, sample);
    }
}

void ub_test_log_samples(UbLog *log, int frame, UbUse use, int count) {
    UbLogSample sample = {frame, use, (float)UB_TEST_SAMPLE, .span = UB_NONE};
    for (int i = 0; i < count; i++)
        g_array_append_val(log->samples, sample);
}
