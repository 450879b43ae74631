#include "tests/support/saved_log.h"

#include "tests/support/support.h"

typedef struct {
    UbLog *log;
    GPtrArray *routine_names;
    char **words; /* that are left of the line */
} Reader;

static const char *next_word(Reader *reader) {
    g_assert_nonnull(*reader->words);
    return *reader->words++;
}

static double next_number(Reader *reader) {
    char *end;
    double number = g_ascii_strtod(next_word(reader), &end);
    g_assert_cmpstr(end, ==, "");
    return number;
}

static int next_int(Reader *reader) {
    return (int)next_number(reader);
}

static uint64_t next_address(Reader *reader) {
    return g_ascii_strtoull(next_word(reader), NULL, 16);
}

static UbReason next_reason(Reader *reader) {
    const char *text = next_word(reader), *detail;
    UbReason reason = *text ? ub_parse_reason(text, &detail) : UB_REASON_NONE;
    g_assert_cmpint(reason, !=, UB_REASON_OTHER);
    return reason;
}

static UbUse next_use(Reader *reader) {
    static const char *const names[] = {[UB_USE_OWN] = "own",
                                        [UB_USE_ACCESS] = "access",
                                        [UB_USE_CALL] = "call",
                                        [UB_USE_FAULT] = "fault",
                                        [UB_USE_OTHER] = "other"};
    const char *word = next_word(reader);
    for (size_t use = 0; use < G_N_ELEMENTS(names); use++)
        if (g_str_equal(word, names[use]))
            return (UbUse)use;
    g_error("a sample cannot be '%s'", word);
}

static void append(GArray **list, const void *record, guint size) {
    *list = g_array_append_vals(*list ? *list : g_array_new(false, false, size), record, 1);
}

static void read_stop(Reader *reader) {
    reader->log->stop_seconds = next_number(reader);
}

static void read_routine(Reader *reader) {
    g_ptr_array_add(reader->routine_names, g_strdup(next_word(reader)));
    g_array_append_val(reader->log->routines, (UbLogRoutine){0});
}

static void read_frame(Reader *reader) {
    UbLogFrame frame = {.caller = next_int(reader)};
    frame.routine = next_int(reader);
    frame.address = next_address(reader);
    ub_log_add_frame(reader->log, frame);
}

static void read_scope(Reader *reader) {
    UbScope scope = {.kind = g_str_equal(next_word(reader), "loop") ? UB_SCOPE_LOOP
                                                                    : UB_SCOPE_FUNCTION};
    scope.routine = next_int(reader);
    scope.depth = next_int(reader);
    scope.is_static = next_int(reader);
    scope.was_rest = next_int(reader);
    scope.obstacle = next_reason(reader);
    scope.counting_failure = next_reason(reader);
    ub_log_add_scope(reader->log, scope);
}

static void read_range(Reader *reader) {
    UbRange range = {.start = next_address(reader)};
    range.end = next_address(reader);
    append(&ub_log_scope(reader->log, reader->log->scopes->len - 1)->ranges, &range, sizeof range);
}

static void read_anchor(Reader *reader) {
    UbAnchor anchor = {.scope = next_int(reader)};
    anchor.routine = next_int(reader);
    anchor.address = next_address(reader);
    anchor.first_window = next_int(reader);
    anchor.counts_iterations = next_int(reader);
    g_array_append_val(reader->log->anchors, anchor);
}

static void read_sample(Reader *reader) {
    UbLogSample sample = {.frame = next_int(reader)};
    sample.use = next_use(reader);
    sample.seconds = (float)next_number(reader);
    sample.span = next_int(reader);
    sample.seat = next_int(reader);
    sample.rank = next_int(reader);
    sample.signals = next_int(reader);
    g_array_append_val(reader->log->samples, sample);
}

static void read_span(Reader *reader) {
    UbSpan span = {.first_sample = next_int(reader)};
    span.rank = next_int(reader);
    span.runs = g_new(double, g_strv_length(reader->words));
    while (*reader->words)
        span.runs[span.anchor_count++] = next_number(reader);
    g_array_append_val(reader->log->spans, span);
}

static void read_window(Reader *reader) {
    UbWindow window = {.sample = next_int(reader)};
    window.scope = next_int(reader);
    window.failure = next_reason(reader);
    window.lines = next_int(reader);
    window.price.twin = next_number(reader);
    window.price.fresh = next_number(reader);
    window.price.learnt = next_number(reader);
    window.price.novelty = next_number(reader);
    window.price.is_exact = next_int(reader);
    window.price.is_partial = next_int(reader);
    g_array_append_val(reader->log->windows, window);
}

static void read_part(Reader *reader) {
    UbPart part = {.frame = next_int(reader)};
    part.bytes = next_int(reader);
    part.runs = next_number(reader);
    part.instructions = next_number(reader);
    append(&ub_log_window(reader->log, reader->log->windows->len - 1)->parts, &part, sizeof part);
}

static void read_record(Reader *reader) {
    static const struct {
        const char *name;
        void (*read)(Reader *reader);
    } records[] = {{"stop", read_stop},     {"routine", read_routine}, {"frame", read_frame},
                   {"scope", read_scope},   {"range", read_range},     {"anchor", read_anchor},
                   {"sample", read_sample}, {"span", read_span},       {"window", read_window},
                   {"part", read_part}};
    const char *name = next_word(reader);
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
        if (g_str_equal(name, records[i].name)) {
            records[i].read(reader);
            g_assert_null(*reader->words);
            return;
        }
    g_error("a log has no record '%s'", name);
}

UbLog *ub_test_read_log(const char *fixture, GPtrArray *routine_names) {
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(ub_test_fixture(fixture), &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    UbLog *log = ub_log_new();
    g_ptr_array_add(routine_names, g_strdup("generated code"));
    for (char **line = lines; *line; line++) {
        if (**line == '#' || **line == '\0')
            continue;
        g_auto(GStrv) words = NULL;
        g_assert_true(g_shell_parse_argv(*line, NULL, &words, NULL));
        read_record(&(Reader){log, routine_names, words});
    }
    return log;
}
