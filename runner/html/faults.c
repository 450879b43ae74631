#include "runner/html/faults.h"

#include "runner/html/loop.h"
#include "runner/html/markup.h"
#include "runner/report/fault_text.h"

static void append_table(GString *out, const GArray *rows, const GPtrArray *shown) {
    static const UbColumn columns[] = {{"Memory", UB_COLUMN_TEXT},
                                       {"First touched in", UB_COLUMN_TEXT},
                                       {"Time", UB_COLUMN_NUMBER},
                                       {"Of that, again", UB_COLUMN_NUMBER},
                                       {NULL, UB_COLUMN_FIXED}};
    ub_begin_table(out, "faults");
    ub_append_headings(out, columns);
    ub_end_headings(out);
    for (guint i = 0; i < rows->len; i++) {
        UbFaultRow row = g_array_index(rows, UbFaultRow, i);
        g_autofree char *memory = ub_describe_fault_source(row.source);
        g_autofree char *anchor = ub_anchor_of_loop(shown, row.loop);
        ub_begin_entry(out);
        ub_append_element(out, "td class='loop'", "%s", memory);
        g_string_append(out, "<td class='loop'>");
        ub_append_loop_title(out, row.loop, anchor);
        g_string_append(out, "</td>");
        ub_append_seconds_cell(out, row.source->seconds);
        ub_append_share_cell(out, row.source->refault_seconds / row.source->seconds);
        ub_end_entry(out);
    }
    ub_end_table(out);
}

void ub_append_page_fault_section(GString *out, const UbResult *result, const GPtrArray *shown) {
    g_autoptr(GArray) rows = ub_list_fault_rows(result);
    const UbAdvice *keeping = NULL;
    for (guint i = 0; i < result->advice->len; i++)
        if (!((const UbAdvice *)result->advice->pdata[i])->loop)
            keeping = result->advice->pdata[i];
    if (rows->len == 0 && !keeping)
        return;
    ub_begin_section(out, "faults", "Page faults");
    if (keeping)
        ub_append_element(out, "p", "%s", ub_text_or(keeping->text, "?"));
    if (rows->len > 0)
        append_table(out, rows, shown);
    g_string_append(out, "</section>\n");
}
