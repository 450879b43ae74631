/* The page of a sweep. */
#include "runner/report/html.h"
#include "runner/report/html_markup.h"
#include "runner/report/html_runs.h"

char *ub_sweep_to_html(const UbSweep *sweep, G_GNUC_UNUSED const GPtrArray *charts) {
    g_autoptr(GHashTable) anchors = g_hash_table_new(NULL, NULL);
    GString *out = ub_begin_page("sweep of", ub_text_or(sweep->name, "?"));
    ub_append_element(out, "h1", "%u run%s", sweep->runs->len, ub_plural(sweep->runs->len));
    ub_append_warnings(out, sweep->warnings);
    g_string_append(out, "</header>\n");
    ub_append_run_section(out, sweep, anchors);
    return ub_end_page(out);
}
