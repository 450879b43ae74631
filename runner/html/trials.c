#include "runner/html/trials.h"

#include <math.h>

#include "runner/html/markup.h"
#include "runner/html/table.h"
#include "runner/report/trial_text.h"
#include "runner/result/names.h"

static void append_row(GString *out, const UbTriedChange *change) {
    ub_begin_entry(out);
    ub_append_element(out, "td class='loop'", "%s%s%s", ub_text_or(change->kind, "?"),
                      change->loop ? " in " : "", ub_text_or(change->loop, ""));
    ub_append_element(out, "td", "%s", ub_outcome_names[change->outcome]);
    ub_begin_keyed_cell(out, "number", change->speedup.estimate);
    if (!isnan(change->speedup.estimate))
        g_string_append_printf(
            out, "<b>%s</b> %s–%s", ub_figure(change->speedup.estimate, "×").text,
            ub_figure(change->speedup.low, "").text, ub_figure(change->speedup.high, "").text);
    g_string_append(out, "</td>");
    g_autofree char *note =
        g_strdelimit(g_strdup(ub_text_or(change->reason, ub_text_or(change->how, ""))), "\n", ' ');
    ub_append_element(out, "td class='problem'", "%s", note);
    ub_end_entry(out);
}

void ub_append_trial_table(GString *out, const UbResult *result) {
    static const UbColumn columns[] = {{"Change", UB_COLUMN_TEXT},
                                       {"Outcome", UB_COLUMN_TEXT},
                                       {"Speed-up (95%)", UB_COLUMN_NUMBER},
                                       {"How, or why not", UB_COLUMN_FIXED},
                                       {NULL, UB_COLUMN_FIXED}};
    if (result->trials->len == 0)
        return;
    const UbTriedChange *best = ub_best_change(result);
    g_autofree char *conclusion = ub_conclude_trials(result);
    g_autofree char *command = best ? ub_format_changed_command(result, best) : NULL;
    g_string_append(out, "<div id='trials'>");
    ub_append_element(out, "p class='lead'", "%s", conclusion);
    for (char **edit = best ? best->edits : NULL; edit && *edit; edit++)
        ub_append_element(out, "p class='name'", "%s", *edit);
    if (command)
        ub_append_element(out, "p class='name'", "%s", command);
    ub_begin_table(out, "trials");
    ub_append_headings(out, columns);
    ub_end_headings(out);
    for (guint i = 0; i < result->trials->len; i++)
        append_row(out, result->trials->pdata[i]);
    if (result->together)
        append_row(out, result->together);
    ub_end_table(out);
    g_string_append(out, "</div>\n");
}
