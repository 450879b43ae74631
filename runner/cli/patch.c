/* ubound patch */
#include <string.h>

#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/report/summary.h"

static char *describe_variants(void) {
    GString *text = g_string_new("Variants:\n");
    for (const UbVariant *variant = ub_variants; variant->name; variant++)
        g_string_append_printf(text, "  %-13s %s\n", variant->name, variant->summary);
    return g_string_free(text, false);
}

static char *default_output(const char *input) {
    size_t stem = strlen(input) - (g_str_has_suffix(input, ".s") ? strlen(".s") : 0);
    return g_strdup_printf("%.*s.patched.s", (int)stem, input);
}

static bool patch_file(const char *input, UbResultFiles *files, const UbPatchOptions *options,
                       GError **error) {
    /* Ahead of the assembler, so that a file that it includes is seen to be opened. */
    if (!ub_check_result_files(files, &(UbInputs){.paths = (const char *const[]){input, NULL}},
                               error))
        return false;
    g_autoptr(UbSource) source = ub_source_open(input, error);
    if (!source)
        return false;
    g_autoptr(UbPatch) patch = ub_patch(source, options, error);
    if (!patch)
        return false;
    const UbResultContents contents = {.text = patch->text->str, .text_size = patch->text->len};
    if (!ub_write_contents(files, &contents, error))
        return false;
    g_autoptr(GString) summary = ub_patch_summary(patch, options, input, files->text);
    fputs(summary->str, ub_stream_beside(files));
    return true;
}

bool ub_command_patch(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(UbResultFiles) files = {0};
    g_autofree char *variant = NULL;
    g_auto(GStrv) functions = NULL, loops = NULL;
    gboolean replaces = false;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &files.text,
         "Write to OUT, or - for standard output (default: FILE.patched.s)", "OUT"},
        {"replace", 0, 0, G_OPTION_ARG_NONE, &replaces,
         "Put each twin in its loop's place; the program's results become wrong", NULL},
        {"variant", 0, 0, G_OPTION_ARG_FILENAME, &variant, "The kind of twin (default: l1)",
         "NAME"},
        {"function", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &functions,
         "Patch only this function; may be repeated", "F"},
        {"loop", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &loops, "Patch only this loop; may be repeated",
         "ID|FILE:LINE"},
        {0},
    };
    g_autofree char *variants = describe_variants();
    UbUsage usage = {"FILE.s",
                     "Gives each loop a twin whose array accesses cannot miss the cache.\n"
                     "The twin runs before its loop, so the program's results stay right.",
                     variants, entries, .required = 1};
    UbOperands operands;
    if (!ub_parse_options(&usage, argc, argv, &operands, error))
        return false;
    UbPatchOptions options = {
        variant ? ub_variant_named(variant, error) : ub_variants, replaces, {functions, loops}};
    if (!files.text)
        files.text = default_output(operands.items[0]);
    return options.variant && patch_file(operands.items[0], &files, &options, error);
}
