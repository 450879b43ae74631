#include "runner/report/caller_text.h"

#include "runner/report/terminal.h"
#include "runner/result/derived.h"
#include "runner/result/names.h"

enum { PERCENT = 100, MOST_CALLERS = 3, MOST_FRAMES = 2 };

static const UbCallFrame *frame_of(const UbCaller *caller, guint index) {
    return index < caller->path->len ? caller->path->pdata[index] : NULL;
}

static const char *function_of(const UbCallFrame *frame) {
    return frame->function ? frame->function : "?";
}

/* The last frames up to the user's own line. */
static GString *describe_end(const UbCaller *caller) {
    const UbCallFrame *own = ub_own_frame(caller);
    guint end = caller->path->len;
    while (own && frame_of(caller, end - 1) != own)
        end--;
    GString *text = g_string_new(end == 0 ? "an unknown caller" : "");
    for (guint i = end - MIN(end, MOST_FRAMES); i < end; i++)
        g_string_append_printf(text, "%s%s", function_of(frame_of(caller, i)),
                               i + 1 < end ? " > " : "");
    g_autofree char *place = own ? ub_format_frame_place(own) : NULL;
    if (place)
        g_string_append_printf(text, " at %s", place);
    return text;
}

/* Where its path parts from that of another with the same end; NULL if there is no such one. */
static const UbCallFrame *find_fork(const GPtrArray *callers, guint count, const UbCaller *caller) {
    g_autoptr(GString) end = describe_end(caller);
    const UbCallFrame *fork = NULL;
    for (guint i = 0, deepest = 0; i < count; i++) {
        const UbCaller *other = callers->pdata[i];
        g_autoptr(GString) other_end = describe_end(other);
        guint depth = 0;
        while (frame_of(caller, depth) &&
               ub_are_same_frames(frame_of(caller, depth), frame_of(other, depth)))
            depth++;
        if (other != caller && g_string_equal(end, other_end) && depth >= deepest)
            fork = frame_of(caller, deepest = depth);
    }
    return fork;
}

static void append_caller(GString *out, const char *lead, const UbCaller *caller,
                          const UbCallFrame *fork) {
    g_autoptr(GString) end = describe_end(caller);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%4.1f%%  from %s", caller->time_share * PERCENT, end->str);
    g_autofree char *place = fork ? ub_format_frame_place(fork) : NULL;
    if (place)
        g_string_append_printf(line, ", by way of %s", place);
    if (caller->verdict != UB_VERDICT_UNKNOWN)
        g_string_append_printf(line, ": %s, %.3g", ub_verdict_names[caller->verdict],
                               caller->headroom.estimate);
    ub_append_wrapped(out, lead, line->str);
}

/* A single caller is news only for a library's code. */
void ub_append_caller_lines(GString *out, const char *lead, const UbLoopResult *entry) {
    static const double notable_share = 0.1;
    const GPtrArray *callers = entry->callers;
    guint count = 0;
    while (entry->kind != UB_ENTRY_POOL && count < MIN(callers->len, MOST_CALLERS) &&
           ((const UbCaller *)callers->pdata[count])->seconds >= notable_share * entry->seconds)
        count++;
    for (guint i = 0; count > 1 && i < count; i++)
        append_caller(out, lead, callers->pdata[i], find_fork(callers, count, callers->pdata[i]));
    const UbCallFrame *own = count <= 1 ? ub_called_from(entry) : NULL;
    if (!own)
        return;
    g_autofree char *place = ub_format_frame_place(own);
    g_autofree char *line = g_strdup_printf(
        "%scalled from %s at %s", callers->len > 1 ? "most often " : "", function_of(own), place);
    ub_append_wrapped(out, lead, line);
}
