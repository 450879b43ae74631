#include "runner/report/summary.h"

#include <string.h>

#include "runner/report/terminal.h"

static const char *plural(int count) {
    return count == 1 ? "" : "s";
}

static void append_lines(GString *out, const char *lead, const GPtrArray *lines) {
    for (guint i = 0; i < lines->len; i++)
        ub_append_wrapped(out, lead, lines->pdata[i]);
}

static char *describe_changes(const UbPatchedLoop *loop) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d load%s and %d store%s", loop->loads, plural(loop->loads),
                    loop->stores, plural(loop->stores));
    if (loop->in_registers)
        g_string_append_printf(text, ", %d of them to registers", loop->in_registers);
    if (loop->inner_loops)
        g_string_append_printf(text, ", with %d inner loop%s", loop->inner_loops,
                               plural(loop->inner_loops));
    if (loop->calls)
        g_string_append_printf(text, ", with %d call%s", loop->calls, plural(loop->calls));
    if (loop->extra)
        g_string_append_printf(text, "; %d more instruction%s than the loop", loop->extra,
                               plural(loop->extra));
    if (loop->kept->len)
        g_string_append(text, "; the bound is partial");
    return g_string_free(text, false);
}

static void append_loop(GString *out, const UbPatchedLoop *loop) {
    bool is_patched = loop->outcome == UB_PATCH_TWIN;
    g_autofree char *file = g_path_get_basename(loop->file);
    g_autofree char *what = is_patched ? describe_changes(loop) : g_strdup(loop->reason);
    g_autofree char *line = g_strdup_printf("%s (%s:%d): %s", loop->id, file, loop->line, what);
    ub_append_wrapped(out, is_patched ? "patched  " : "left     ", line);
    append_lines(out, "         kept ", loop->kept);
    append_lines(out, "         assumed that ", loop->assumed);
}

/* Plain names stay bare, so that the command reads as a person would type it. */
static char *shell_word(const char *path) {
    bool is_plain = strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_./+-") == strlen(path);
    g_autofree char *word = is_plain ? g_strdup(path) : g_shell_quote(path);
    return ub_printable(word);
}

static void append_next_steps(GString *out, const UbPatchOptions *options, const char *input,
                              const char *output) {
    g_autofree char *original = input ? shell_word(input) : g_strdup("the originals");
    g_autofree char *patched = input ? shell_word(output) : g_strdup("all patched files");
    ub_append_wrapped(out, "",
                      "Each twin assumes that different arrays do not overlap within a few "
                      "iterations, unless their addresses show it.");
    ub_append_wrapped(
        out, "",
        options->replaces
            ? "The twins replace their loops: the program's results are wrong by design."
            : "Each twin runs before its loop, so the program's results stay right.");
    g_string_append_printf(out,
                           "\nNext: link the program once with %s and once with %s, then run\n"
                           "      ubound compare ./original ./patched -- ARGUMENTS\n",
                           original, patched);
}

/* Returns the number of its twins. */
static int append_file(GString *out, const UbPatch *patch, const UbPatchOptions *options,
                       const char *output, bool is_alone) {
    int twins = 0;
    g_string_append(out, out->len ? "\n" : "");
    for (guint i = 0; i < patch->loops->len; i++) {
        const UbPatchedLoop *loop = patch->loops->pdata[i];
        append_loop(out, loop);
        twins += loop->outcome == UB_PATCH_TWIN;
    }
    g_autofree char *total = g_strdup_printf(
        "Wrote %s with %d twin%s of variant %s%s.%s", output, twins, plural(twins),
        options->variant->name,
        patch->follows_markers ? ", for the loops between the analyser's markers" : "",
        twins || !is_alone  ? ""
        : patch->loops->len ? " No loop could be patched, so there is nothing to compare."
                            : " No loop was found, so there is nothing to compare.");
    g_string_append(out, patch->loops->len ? "\n" : "");
    ub_append_wrapped(out, "", total);
    if (patch->missing_label)
        ub_append_wrapped(out, "", patch->missing_label);
    return twins;
}

GString *ub_patch_summary(const GPtrArray *patches, const UbPatchOptions *options,
                          char *const *inputs, char *const *outputs) {
    GString *out = g_string_new(NULL);
    int twins = 0;
    for (guint i = 0; i < patches->len; i++)
        twins += append_file(out, patches->pdata[i], options, outputs[i], patches->len == 1);
    if (twins)
        append_next_steps(out, options, patches->len > 1 ? NULL : inputs[0], outputs[0]);
    return out;
}
