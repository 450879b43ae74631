#include "runner/cli/run_next.h"

#include "runner/report/terminal.h"
#include "runner/result/derived.h"

static const double least_share = 0.02;

/* The gain of a CPU-bound loop is noise, so among those the hottest wins. */
static double worth(const UbLoopResult *loop) {
    return loop->verdict == UB_VERDICT_CPU ? 0 : loop->gain_seconds;
}

static const UbLoopResult *find_most_to_gain(const UbResult *result) {
    const UbLoopResult *best = NULL;
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        bool is_selectable = loop->kind != UB_ENTRY_POOL && loop->time_share >= least_share;
        if (is_selectable && loop->verdict != UB_VERDICT_UNKNOWN &&
            (!best || worth(loop) > worth(best)))
            best = loop;
    }
    return best;
}

static void append_word(GString *command, const char *word) {
    g_autofree char *quoted = ub_quote_for_shell(word);
    g_string_append_printf(command, " %s", quoted);
}

static void append_selection(GString *command, const UbLoopResult *loop) {
    if (loop->kind == UB_ENTRY_FUNCTION) {
        append_word(command, "--function");
        append_word(command, loop->function);
        return;
    }
    g_autofree char *file = loop->file && loop->line > 0 ? g_path_get_basename(loop->file) : NULL;
    g_autofree char *name = file ? g_strdup_printf("%s:%d", file, loop->line) : g_strdup(loop->id);
    append_word(command, "--loop");
    append_word(command, name);
}

/* Those that decide what is built and which part of the run is seen. */
static void append_options(GString *command, const UbRunOptions *options) {
    for (char **name = options->under; name && *name; name++) {
        append_word(command, "--under");
        append_word(command, *name);
    }
    if (options->delay > 0)
        g_string_append_printf(command, " --delay %g", options->delay);
    if (options->duration > 0)
        g_string_append_printf(command, " --duration %g", options->duration);
    if (options->pid)
        g_string_append_printf(command, " --pid %d", options->pid);
    if (options->repeat > 1)
        g_string_append_printf(command, " --repeat %d", options->repeat);
    if (options->cflags && !g_str_equal(options->cflags, UB_DEFAULT_CFLAGS)) {
        append_word(command, "--cflags");
        append_word(command, options->cflags);
    }
}

char *ub_suggest_next_run(const UbResult *result, const UbRunOptions *options) {
    const UbLoopResult *loop = find_most_to_gain(result);
    if (!loop)
        return NULL;
    GString *command = g_string_new("ubound run --why");
    /* The faults may be anywhere. */
    if (ub_refault_seconds(result) <= worth(loop))
        append_selection(command, loop);
    append_options(command, options);
    for (char **source = options->sources; source && *source; source++)
        append_word(command, *source);
    if (options->words[0])
        append_word(command, "--");
    for (char **word = options->words; *word; word++)
        append_word(command, *word);
    return g_string_free(command, false);
}
