#include "runner/cli/run_options.h"

#include <unistd.h>

#include "runner/cli/cli.h"
#include "runner/cli/run_build.h"
#include "ubound/backports.h"

static const double default_overhead = 5, least_overhead = 0.1, most_overhead = 100;
static const double seconds_of_running_process = 5;

static const char details[] = "The program keeps standard input and output, and its exit status "
                              "becomes ubound's. The report\n"
                              "goes to standard error. Sources are built with $CC, $CXX or $FC.\n\n"
                              "Examples:\n"
                              "  ubound run -- ./solver input.dat\n"
                              "  ubound run --cflags '-O3 -march=native' kernel.s main.c -- 400\n"
                              "  ubound run --pid 4711 --duration 10\n"
                              "  ubound run -- mpirun -np 4 ./app\n"
                              "  srun ubound run --json out.%r.json -- ./app\n";

void ub_run_options_clear(UbRunOptions *options) {
    ub_result_files_clear(&options->files);
    g_free(options->json_glob);
    g_strfreev(options->source_map);
    g_free(options->cflags);
    g_strfreev(options->selection.functions);
    g_strfreev(options->selection.loops);
    g_strfreev(options->under);
    g_strfreev(options->sources);
    g_strfreev(options->words);
}

static bool take_operands(const UbOperands *operands, UbRunOptions *options, GError **error) {
    options->words = g_strdupv(operands->items + operands->before_separator);
    if (operands->count == 0 && !options->pid)
        return ub_fail(error, UB_ERROR_INPUT,
                       "run needs a program, sources or --pid; see 'ubound run --help'");
    if (options->pid)
        return (operands->count == 0 && !options->cflags && options->repeat == 1 &&
                options->repeat_seconds == 0) ||
               ub_fail(error, UB_ERROR_INPUT, "--pid goes with no program, --cflags or --repeat");
    if (operands->before_separator == 0)
        return !options->cflags ||
               ub_fail(error, UB_ERROR_INPUT, "--cflags is for sources, and %s is a program",
                       options->words[0]);
    if (!options->cflags)
        options->cflags = g_strdup(UB_DEFAULT_CFLAGS);
    options->sources = g_new0(char *, operands->before_separator + 1);
    for (int i = 0; i < operands->before_separator; i++) {
        if (!ub_is_source(operands->items[i]))
            return ub_fail(error, UB_ERROR_INPUT,
                           "'%s' is no source file; the program's own arguments follow --",
                           operands->items[i]);
        options->sources[i] = g_strdup(operands->items[i]);
    }
    return true;
}

static bool choose_method(const char *name, UbMethodChoice *method, GError **error) {
    static const char *const names[] = {
        [UB_CHOOSE_TWIN] = "twin", [UB_CHOOSE_SCOUT] = "scout", [UB_CHOOSE_BOTH] = "both"};
    for (*method = UB_CHOOSE_BEST; *method <= UB_CHOOSE_BOTH; ++*method)
        if (g_strcmp0(name, names[*method]) == 0)
            return true;
    return ub_fail(error, UB_ERROR_INPUT, "--method takes twin, scout or both, not '%s'", name);
}

static bool read_pid(const char *text, UbRunOptions *options, GError **error) {
    enum { DECIMAL = 10 };
    gint64 pid = 0;
    if (text && !g_ascii_string_to_signed(text, DECIMAL, 1, G_MAXINT, &pid, NULL))
        return ub_fail(error, UB_ERROR_INPUT, "--pid takes the id of a process, not '%s'", text);
    options->pid = (int)pid;
    return true;
}

static bool check_values(const UbRunOptions *options, GError **error) {
    if (options->repeat < 1)
        return ub_fail(error, UB_ERROR_INPUT, "--repeat takes 1 or more, not %d", options->repeat);
    if (!(options->overhead >= least_overhead && options->overhead <= most_overhead))
        return ub_fail(error, UB_ERROR_INPUT, "--overhead takes %g to %g percent, not %g",
                       least_overhead, most_overhead, options->overhead);
    for (char **loop = options->selection.loops; loop && *loop; loop++)
        if (!g_regex_match_simple(".:[0-9]+$", *loop, G_REGEX_RAW, 0))
            return ub_fail(error, UB_ERROR_INPUT,
                           "--loop takes FUNCTION:NUMBER or FILE:LINE, not '%s'", *loop);
    return ub_check_source_map(options->source_map, error) &&
           ub_check_seconds("--repeat-for", options->repeat_seconds, error) &&
           ub_check_seconds("--delay", options->delay, error) &&
           ub_check_seconds("--duration", options->duration, error);
}

/* NULL if there is no path, or no %r in its last part. A folder's name is taken as it is. */
static char *with_rank(const char *path, const char *rank) {
    const char *slash = path ? strrchr(path, '/') : NULL, *name = slash ? slash + 1 : path;
    if (!name || !strstr(name, "%r"))
        return NULL;
    GString *own = g_string_new(name);
    ub_string_replace(own, "%r", rank, 0);
    return g_string_free(g_string_prepend_len(own, path, name - path), false);
}

static void name_files_for_rank(UbRunOptions *options) {
    ub_find_rank(environ, &options->rank);
    g_autofree char *number = g_strdup_printf("%d", options->rank.number);
    options->json_glob = with_rank(options->files.json, "*");
    char **paths[] = {&options->files.json, &options->files.html};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        char *own = with_rank(*paths[i], number);
        if (!own)
            continue;
        g_free(*paths[i]);
        *paths[i] = own;
    }
}

bool ub_parse_run_options(int argc, char **argv, UbRunOptions *options, GError **error) {
    g_autofree char *method = NULL;
    g_autofree char *pid = NULL;
    options->repeat = 1;
    options->overhead = default_overhead;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options->files.json,
         "Also write the result to FILE; %r is the rank", "FILE"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &options->files.html,
         "Also write the report as a web page to FILE", "FILE"},
        {"why", 0, 0, G_OPTION_ARG_NONE, &options->why,
         "Also find each loop's limit, its costliest arrays and what to try", NULL},
        {"function", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->selection.functions,
         "Measure only this function's loops; may be repeated", "F"},
        {"loop", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->selection.loops,
         "Measure only this loop; may be repeated", "ID|FILE:LINE"},
        {"under", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->under,
         "Measure only the time under this function; may be repeated", "F"},
        {"delay", 0, 0, G_OPTION_ARG_DOUBLE, &options->delay,
         "Start measuring this long after the program starts", "SECONDS"},
        {"duration", 0, 0, G_OPTION_ARG_DOUBLE, &options->duration,
         "Measure for this long (default: to the end)", "SECONDS"},
        {"overhead", 0, 0, G_OPTION_ARG_DOUBLE, &options->overhead,
         "Slow the program by about this much (default: 5)", "PERCENT"},
        {"pid", 0, 0, G_OPTION_ARG_FILENAME, &pid, "Measure a running process, for 5 s by default",
         "PID"},
        {"repeat", 0, 0, G_OPTION_ARG_INT, &options->repeat,
         "Run a short program N times, for one report", "N"},
        {"repeat-for", 0, 0, G_OPTION_ARG_DOUBLE, &options->repeat_seconds,
         "Repeat a short program until it has its verdicts, for at most this long", "SECONDS"},
        {"method", 0, 0, G_OPTION_ARG_FILENAME, &method,
         "How to find each bound (default: what suits the loop)", "twin|scout|both"},
        {"cflags", 0, 0, G_OPTION_ARG_FILENAME, &options->cflags,
         "Compile and link sources with -g and these (default: " UB_DEFAULT_CFLAGS ")", "FLAGS"},
        ub_source_map_option(&options->source_map),
        {0},
    };
    const UbUsage usage = {
        .operands = "[--] PROGRAM [ARGS] | SOURCE... [-- ARGS] | --pid PID",
        .summary =
            "Runs a program once, unmodified, and gives each hot loop its headroom: its time\n"
            "over the time that it would take if no access missed the cache.",
        .details = details,
        .options = entries,
        .takes_more = true,
    };
    g_autoptr(GPtrArray) words = ub_separate_program(argc, argv, entries, ub_is_source);
    UbOperands operands;
    if (!ub_parse_options(&usage, (int)words->len - 1, (char **)words->pdata, &operands, error) ||
        !read_pid(pid, options, error))
        return false;
    name_files_for_rank(options);
    if (options->pid && options->duration == 0)
        options->duration = seconds_of_running_process;
    return take_operands(&operands, options, error) &&
           choose_method(method, &options->method, error) && check_values(options, error);
}
