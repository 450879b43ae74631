#include "runner/html/callers.h"

#include "runner/html/loop.h"
#include "runner/html/markup.h"

enum { MOST_CALLERS = 8 };

static void append_path(GString *out, const GPtrArray *path) {
    for (guint i = 0; i < path->len; i++) {
        const UbCallFrame *frame = path->pdata[i];
        g_string_append(out, i > 0 ? " › " : "");
        ub_append_element(out, "span class='name'", "%s", ub_text_or(frame->function, "?"));
        g_autofree char *place = frame->file ? ub_format_frame_place(frame) : NULL;
        if (place)
            ub_append_element(out, "span class='place'", " %s", place);
    }
}

void ub_append_callers(GString *out, const UbLoopResult *loop) {
    static const UbColumn columns[] = {{"Share", UB_COLUMN_NUMBER},
                                       {"Verdict", UB_COLUMN_TEXT},
                                       {"Headroom", UB_COLUMN_NUMBER},
                                       {"Called from", UB_COLUMN_TEXT},
                                       {NULL, UB_COLUMN_FIXED}};
    if (loop->callers->len == 0 ||
        (loop->callers->len == 1 && ((const UbCaller *)loop->callers->pdata[0])->path->len == 0))
        return;
    ub_begin_table(out, "callers");
    ub_append_headings(out, columns);
    ub_end_headings(out);
    for (guint i = 0; i < MIN(loop->callers->len, MOST_CALLERS); i++) {
        const UbCaller *caller = loop->callers->pdata[i];
        ub_begin_entry(out);
        ub_append_share_cell(out, caller->time_share);
        g_string_append(out, "<td>");
        ub_append_badge(out, caller->verdict);
        g_string_append(out, "</td>");
        ub_append_number_cell(out, caller->headroom.estimate,
                              ub_figure(caller->headroom.estimate, "×"));
        g_string_append(out, "<td class='problem'>");
        append_path(out, caller->path);
        g_string_append(out, "</td>");
        ub_end_entry(out);
    }
    ub_end_table(out);
}
