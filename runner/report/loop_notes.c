#include "runner/report/loop_notes.h"

#include <math.h>

#include "runner/judge/judge.h"
#include "runner/report/caller_text.h"
#include "runner/report/loop_table.h"
#include "runner/report/terminal.h"

enum { WIDEST_SCALAR = 8, BITS_PER_BYTE = 8, PERCENT = 100, MOST_MEMBERS = 3 };
static const double giga = 1e9;

/* Two methods whose headrooms are further apart than this disagree. */
static const double agreeing_ratio = 1.2;

/* Of an entry's kernel time to its user time. */
static const double notable_kernel_ratio = 0.1;

/* Notes start under the time. */
static const char note_lead[] = "                ";

/* A compiler's clone keeps the name, and adds to it: smooth.constprop.0. A method's linkage name
 * has its class in front. */
bool ub_was_inlined(const UbLoopResult *loop) {
    return loop->source_function && loop->function &&
           (loop->is_parallel_region || !strstr(loop->function, loop->source_function));
}

static G_GNUC_PRINTF(2, 3) void add_note(GString *notes, const char *format, ...) {
    if (notes->len > 0)
        g_string_append(notes, "; ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(notes, format, arguments);
    va_end(arguments);
}

/* For about three significant digits. */
static int decimals(double value) {
    return (value < 10) + (value < 100);
}

static void describe_iteration(GString *notes, const UbLoopResult *loop) {
    double original = loop->iteration_seconds * giga, bound = original / loop->headroom.estimate;
    if (!isfinite(original))
        return;
    if (loop->method != UB_METHOD_NONE)
        g_string_append_printf(notes, "%s: ", ub_method_names[loop->method]);
    g_string_append_printf(notes, "%.*f ns/iteration", decimals(original), original);
    if (isfinite(bound))
        g_string_append_printf(notes, ", bound %.*f", decimals(bound), bound);
}

static void describe_work(GString *notes, const UbLoopResult *loop) {
    describe_iteration(notes, loop);
    if (isfinite(loop->trip_count))
        add_note(notes, "trip count %.*f", loop->trip_count < 100, loop->trip_count);
    if (notes->len == 0)
        return;
    if (loop->vector_bytes > WIDEST_SCALAR)
        add_note(notes, "%d-bit vectors", loop->vector_bytes * BITS_PER_BYTE);
    else if (loop->vector_bytes > 0)
        add_note(notes, "scalar");
    double rate = loop->bytes_per_second / giga;
    if (rate > 0)
        add_note(notes, "%.*f GB/s", decimals(rate), rate);
}

static void describe_threads(GString *notes, const UbLoopResult *loop) {
    g_autofree char *least = ub_format_seconds(loop->least_seconds);
    g_autofree char *most = ub_format_seconds(loop->elapsed_seconds);
    if (loop->threads > 1)
        add_note(notes, "%d threads, %s to %s each", loop->threads, least, most);
}

static void describe_access(GString *notes, const UbLoopResult *loop) {
    double access = loop->access_seconds / loop->seconds * PERCENT;
    double stalls = loop->stall_seconds / loop->seconds * PERCENT;
    if (!(access > 0))
        return;
    if (isnan(stalls))
        add_note(notes, "local work %.0f%%, shared-access calls %.0f%%", PERCENT - access, access);
    else
        add_note(notes, "local computing %.0f%%, local stalls %.0f%%, shared-access calls %.0f%%",
                 fmax(PERCENT - access - stalls, 0), stalls, access);
}

static void describe_disagreement(GString *notes, const UbLoopResult *loop) {
    double ratio = loop->headroom.estimate / loop->other_headroom;
    UbMethod other = loop->method == UB_METHOD_TWIN ? UB_METHOD_SCOUT : UB_METHOD_TWIN;
    if (ratio > agreeing_ratio || 1 / ratio > agreeing_ratio)
        add_note(notes, "the methods disagree: the %s gives %.*f", ub_method_names[other],
                 decimals(loop->other_headroom), loop->other_headroom);
}

static void describe_verdict(GString *notes, const UbLoopResult *loop) {
    if (ub_was_inlined(loop))
        add_note(notes, "%s, as %s", loop->is_parallel_region ? "parallel region" : "inlined",
                 loop->id);
    g_autofree char *reason = ub_entry_reason(loop);
    if (reason)
        add_note(notes, "%s", reason);
    describe_disagreement(notes, loop);
    if (loop->kind == UB_ENTRY_FUNCTION)
        add_note(notes, "a function: its time outside loops");
    if (loop->callee)
        add_note(notes, "this is the time in %s", loop->callee);
    if (loop->measured_with)
        add_note(notes, "measured with the loop around it, %s", loop->measured_with);
    if (loop->borderline)
        add_note(notes, "borderline: the interval crosses a threshold");
    if (loop->partial && loop->verdict == UB_VERDICT_MEMORY)
        add_note(notes, "partial bound: the headroom is at least this");
    if (loop->stays_in_l1 && !loop->reason)
        add_note(notes, "its data stays in L1, so it does not miss");
    if (loop->method == UB_METHOD_STATIC && !loop->reason)
        add_note(notes, "touches no array, so it cannot miss");
}

static void describe_kernel(GString *notes, const UbLoopResult *loop) {
    if (!(loop->kernel_seconds > notable_kernel_ratio * loop->seconds))
        return;
    g_autofree char *seconds = ub_format_seconds(loop->kernel_seconds);
    add_note(notes, "also %s in the kernel", seconds);
    if (loop->page_faults >= 1)
        g_string_append_printf(notes, ", with %.0f page faults", loop->page_faults);
}

char *ub_format_member(const UbMember *member) {
    GString *text = g_string_new(member->function ? member->function : "?");
    g_autofree char *file = member->file ? g_path_get_basename(member->file) : NULL;
    if (file)
        g_string_append_printf(text, "  %s", file);
    if (file && member->line > 0)
        g_string_append_printf(text, ":%d", member->line);
    return g_string_free(text, false);
}

static void append_members(GString *out, const UbLoopResult *pool) {
    int shown = (int)MIN(pool->members->len, MOST_MEMBERS);
    for (int i = 0; i < shown; i++) {
        const UbMember *member = pool->members->pdata[i];
        g_autofree char *name = ub_format_member(member);
        g_autofree char *whole = g_strdup_printf("%4.1f%%  %s", member->time_share * PERCENT, name);
        g_autofree char *line = ub_fit_text(whole, UB_TERMINAL_COLUMNS - (int)strlen(note_lead));
        g_string_append_printf(out, "%s%s\n", note_lead, line);
    }
    if (shown > 0 && pool->member_count > shown)
        g_string_append_printf(out, "%sand %d more\n", note_lead, pool->member_count - shown);
}

static void append_line(GString *out, const UbLoopResult *loop,
                        void (*describe)(GString *, const UbLoopResult *)) {
    g_autoptr(GString) notes = g_string_new(NULL);
    describe(notes, loop);
    if (notes->len > 0)
        ub_append_wrapped(out, note_lead, notes->str);
}

void ub_append_contents_notes(GString *out, const UbLoopResult *loop) {
    append_line(out, loop, describe_kernel);
    append_members(out, loop);
}

void ub_append_loop_notes(GString *out, const UbLoopResult *loop) {
    append_line(out, loop, describe_work);
    append_line(out, loop, describe_threads);
    append_line(out, loop, describe_access);
    append_line(out, loop, describe_verdict);
    ub_append_caller_lines(out, note_lead, loop);
    ub_append_contents_notes(out, loop);
}
