#include "runner/report/trial_text.h"

#include <math.h>

#include "runner/report/terminal.h"
#include "runner/result/names.h"

#define ROW_FORMAT "  %-21s  %-9s  "

char *ub_format_changed_command(const UbResult *result, const UbTriedChange *change) {
    if (!change->settings)
        return NULL;
    GString *line = g_string_new("env");
    char **const lists[] = {change->settings, result->programs[UB_ORIGINAL].command};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **word = lists[i]; word && *word; word++) {
            g_autofree char *quoted = ub_quote_for_shell(*word);
            g_string_append_printf(line, " %s", quoted);
        }
    return g_string_free(line, false);
}

char *ub_conclude_trials(const UbResult *result) {
    const UbTriedChange *best = ub_best_change(result);
    if (best)
        return g_strdup_printf("For %.3gx, %s:", best->speedup.estimate,
                               !best->edits     ? "run"
                               : best->settings ? "edit the source, and run"
                                                : "edit the source");
    for (guint i = 0; i < result->trials->len; i++)
        if (((const UbTriedChange *)result->trials->pdata[i])->outcome != UB_OUTCOME_NOT_TRIED)
            return g_strdup(
                "Nothing helped. 'ubound run --why' has advice that needs larger edits.");
    return g_strdup("Nothing was tried. 'ubound run --why' has advice that needs larger edits.");
}

static void append_row(GString *out, const UbTriedChange *change) {
    UbInterval speedup = change->speedup;
    g_autofree char *figures =
        isnan(speedup.estimate)
            ? g_strdup("")
            : g_strdup_printf("%.3gx (%.3g-%.3g)", speedup.estimate, speedup.low, speedup.high);
    g_autofree char *lead = g_strdup_printf(ROW_FORMAT, figures, ub_outcome_names[change->outcome]);
    g_autoptr(GString) text = g_string_new(change->kind);
    if (change->loop)
        g_string_append_printf(text, " in %s", change->loop);
    else if (change->edits && !change->settings)
        g_string_append(text, ", by an edit");
    if (change->reason)
        g_string_append_printf(text, ": %s", change->reason);
    else
        g_string_append_printf(text, "; %d pair%s of runs", change->pairs,
                               change->pairs == 1 ? "" : "s");
    ub_append_wrapped(out, lead, text->str);
}

/* Not wrapped, so that it can be pasted. */
static void append_answer(GString *out, const char *line) {
    g_autofree char *shown = ub_printable(line);
    g_string_append_printf(out, "  %s\n", shown);
}

void ub_append_trials(GString *out, const UbResult *result) {
    if (result->trials->len == 0)
        return;
    g_string_append_printf(out, ROW_FORMAT "CHANGE\n", "SPEED-UP (95%)", "OUTCOME");
    for (guint i = 0; i < result->trials->len; i++)
        append_row(out, result->trials->pdata[i]);
    if (result->together)
        append_row(out, result->together);
    const UbTriedChange *best = ub_best_change(result);
    g_autofree char *conclusion = ub_conclude_trials(result);
    g_string_append_printf(
        out, "\n%s%s\n",
        best && best->is_checked ? "The program's output and status stayed the same. " : "",
        conclusion);
    for (char **edit = best ? best->edits : NULL; edit && *edit; edit++)
        append_answer(out, *edit);
    g_autofree char *command = best ? ub_format_changed_command(result, best) : NULL;
    if (command)
        append_answer(out, command);
}
