/* ubound fit: a complexity formula for each hot loop of a sweep. */
#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/fit/show.h"
#include "runner/sweep/load.h"
#include "ubound/backports.h"

typedef struct {
    UbResultFiles files;
    char *formula;
    char **points, **benchmarks, **functions;
} Options;

static void clear_options(Options *options) {
    g_free(options->formula);
    ub_result_files_clear(&options->files);
    g_strfreev(options->points);
    g_strfreev(options->benchmarks);
    g_strfreev(options->functions);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, clear_options)

static bool parse(int argc, char **argv, Options *options, UbOperands *operands, GError **error) {
    const GOptionEntry entries[] = {
        {"formula", 0, 0, G_OPTION_ARG_FILENAME, &options->formula,
         "Seconds, in the axes and constants c0, c1, ...; else one is suggested", "FORMULA"},
        {"predict", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->points,
         "Predict time and verdict at a point; may be repeated", "AXIS=VALUE,..."},
        {"benchmark", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->benchmarks,
         "Only benchmarks that match; may be repeated", "PATTERN"},
        {"function", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->functions,
         "Only loops in functions that match; may be repeated", "PATTERN"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options->files.json, "Also write the fits to FILE",
         "FILE"},
        {"extra-p", 0, 0, G_OPTION_ARG_FILENAME, &options->files.text,
         "Also write the measurements as Extra-P's JSON Lines", "FILE"},
        {0},
    };
    const UbUsage usage = {
        .operands = "DIR",
        .summary =
            "Fits a complexity formula to each hot loop of a sweep, finds the sizes at which\n"
            "the data leaves a cache, and predicts time and verdict at sizes not run.",
        .details = "Examples:\n"
                   "  ubound fit out --formula 'c0 + c1*n^3' --predict n=4000\n"
                   "  ubound fit out --formula 'c0 + c1*n*log(n)/p' --predict n=1e9,p=8\n",
        .options = entries,
        .required = 1,
    };
    return ub_parse_options(&usage, argc, argv, operands, error);
}

static bool check_outputs(Options *options, const char *folder, const UbSweep *sweep,
                          GError **error) {
    g_auto(GStrv) results = ub_sweep_files(folder, sweep);
    g_autofree char *table = g_build_filename(folder, "results.csv", NULL);
    g_autofree char *page = g_build_filename(folder, "index.html", NULL);
    g_autoptr(UbStrvBuilder) builder = ub_strv_builder_new();
    ub_strv_builder_addv(builder, (const char **)results);
    ub_strv_builder_add_many(builder, table, page, NULL);
    g_auto(GStrv) paths = ub_strv_builder_end(builder);
    return ub_check_result_files(&options->files, &(UbInputs){.paths = (const char *const *)paths},
                                 error);
}

static bool report(const UbFit *fit, const UbResultFiles *files, GError **error) {
    json_auto_t *json = files->json ? ub_fit_to_json(fit) : NULL;
    guint left_out = 0;
    g_autofree char *lines = files->text ? ub_fit_to_extra_p(fit, &left_out) : NULL;
    const UbResultContents contents = {json, .text = lines, .text_size = lines ? strlen(lines) : 0};
    bool is_written = ub_write_contents(files, &contents, error);
    g_autofree char *text = ub_fit_to_text(fit);
    fputs(text, ub_stream_beside(files));
    if (left_out > 0)
        fprintf(ub_stream_beside(files),
                "Warning: Extra-P needs every loop at every point, so its file lacks %u "
                "measurement%s;\n"
                "         --benchmark and --function export them apart.\n",
                left_out, left_out == 1 ? "" : "s");
    return is_written;
}

bool ub_command_fit(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    g_auto(Options) options = {0};
    UbOperands operands;
    if (!parse(argc, argv, &options, &operands, error))
        return false;
    g_autoptr(UbSweep) sweep = ub_sweep_load(operands.items[0], error);
    if (!sweep || !check_outputs(&options, operands.items[0], sweep, error))
        return false;
    const UbFitRequest request = {options.formula, (const char *const *)options.points,
                                  (const char *const *)options.benchmarks,
                                  (const char *const *)options.functions};
    g_autoptr(UbFit) fit = ub_fit_sweep(sweep, &request, error);
    return fit && report(fit, &options.files, error);
}
