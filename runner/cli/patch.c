/* ubound patch */
#include <string.h>

#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/report/summary.h"
#include "ubound/heap.h"

/* Each is linked with all the others. */
enum { MOST_FILES = 100 };

static char *describe_variants(void) {
    GString *text = g_string_new("Variants:\n");
    for (const UbVariant *variant = ub_variants; variant->name; variant++)
        g_string_append_printf(text, "  %-13s %s\n", variant->name, variant->summary);
    return g_string_free(text, false);
}

static char *default_output(const char *input) {
    size_t stem = strlen(input) - (g_str_has_suffix(input, ".s") ? strlen(".s") : 0);
    return ub_is_standard_input(input) ? g_strdup("-")
                                       : g_strdup_printf("%.*s.patched.s", (int)stem, input);
}

static bool write_patches(char *const *inputs, const GArray *files, const UbPatchOptions *options,
                          GError **error) {
    g_autoptr(GPtrArray) sources = ub_sources_open((const char *const *)inputs, error);
    g_autoptr(GPtrArray) patches = sources ? ub_patch(sources, options, error) : NULL;
    if (!patches)
        return false;
    g_autofree char **outputs = g_new(char *, files->len);
    for (guint i = 0; i < files->len; i++) {
        const UbResultFiles *file = &g_array_index(files, UbResultFiles, i);
        const GString *text = ((const UbPatch *)patches->pdata[i])->text;
        outputs[i] = file->text;
        if (!ub_write_contents(file, &(UbResultContents){.text = text->str, .text_size = text->len},
                               error))
            return false;
    }
    g_autoptr(GString) summary = ub_patch_summary(patches, options, inputs, outputs);
    fputs(summary->str, ub_stream_beside(&g_array_index(files, UbResultFiles, 0)));
    return true;
}

static bool patch_files(const UbOperands *inputs, const char *output, const UbPatchOptions *options,
                        GError **error) {
    if (inputs->count > 1 && output)
        return ub_fail(error, UB_ERROR_INPUT,
                       "-o takes one file; several each get a FILE.patched.s");
    if (inputs->count > MOST_FILES)
        return ub_fail(error, UB_ERROR_INPUT, "at most %d files can be patched together",
                       MOST_FILES);
    g_autoptr(GArray) files = g_array_new(false, true, sizeof(UbResultFiles));
    g_array_set_clear_func(files, (GDestroyNotify)ub_result_files_clear);
    g_array_set_size(files, (guint)inputs->count);
    for (int i = 0; i < inputs->count; i++) {
        UbResultFiles *file = &g_array_index(files, UbResultFiles, i);
        const char *input = inputs->items[i];
        if (inputs->count > 1 &&
            (ub_is_standard_input(input) ||
             g_strv_contains((const char *const *)inputs->items + i + 1, input)))
            return ub_fail(
                error, UB_ERROR_INPUT,
                "%s cannot be patched together with the others: each needs an output of its own",
                input);
        file->text = output ? g_strdup(output) : default_output(input);
        /* Ahead of the assembler, so that a file that it includes is seen to be opened. */
        if (!ub_check_result_files(file, &(UbInputs){.paths = (const char *const *)inputs->items},
                                   error))
            return false;
    }
    return write_patches(inputs->items, files, options, error);
}

bool ub_command_patch(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_autofree char *output = NULL, *variant = NULL;
    g_auto(GStrv) functions = NULL, loops = NULL;
    gboolean replaces = false;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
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
    UbUsage usage = {"FILE.s...",
                     "Gives each loop a twin whose array accesses cannot miss the cache.\n"
                     "The twin runs before its loop, so the program's results stay right.\n"
                     "Give several files for the calls between them, or - for standard input.",
                     variants,
                     entries,
                     .required = 1,
                     .takes_more = true};
    UbOperands operands;
    ub_reserve_heap();
    if (!ub_parse_options(&usage, argc, argv, &operands, error))
        return false;
    UbPatchOptions options = {
        variant ? ub_variant_named(variant, error) : ub_variants, replaces, {functions, loops}};
    return options.variant && patch_files(&operands, output, &options, error);
}
