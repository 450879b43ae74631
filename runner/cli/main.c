/* Finds the command and runs it. This is the only place that prints an error. */
#include <errno.h>
#include <stdio.h>

#include "runner/cli/cli.h"
#include "runner/report/terminal.h"
#include "runner/trace/host.h"

enum { STATUS_FAILED = 1, STATUS_BAD_INPUT = 2 };

typedef struct {
    const char *name;
    const char *summary;
    bool (*run)(int argc, char **argv, int *status, GError **error);
} Command;

static const Command commands[] = {
    {"run", "measure the hot loops of an unmodified program, in one run",
     UB_HAS_RUN ? ub_command_run : NULL},
    {"try", "try the changes that need no edit, and measure what each gains",
     UB_HAS_RUN ? ub_command_try : NULL},
    {"loops", "list the loops of an assembly, object or executable file", ub_command_loops},
    {"patch", "give each loop of an assembly file a twin without cache misses", ub_command_patch},
    {"compare", "time an original and a patched binary, loop by loop", ub_command_compare},
    {"machine", "measure the machine, and say what works on it", ub_command_machine},
    {"sweep", "build and measure a suite of benchmarks over flags and sizes",
     UB_HAS_RUN ? ub_command_sweep : NULL},
    {"fit", "fit a complexity formula to a sweep, and predict other sizes", ub_command_fit},
    {"report", "show or merge saved results", ub_command_report},
    {"diff", "show what a change won or lost, loop by loop", ub_command_diff},
};

static void print_help(void) {
    puts("Usage: ubound COMMAND [OPTION...] [ARGUMENT...]\n\n"
         "Measures how fast each hot loop would run if no access missed the cache.\n\n"
         "Commands:");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        printf("  %-9s %s\n", commands[i].name, commands[i].summary);
    puts("\nOptions:\n"
         "  --help    show this help; 'ubound COMMAND --help' shows a command's\n"
         "  --version show the version\n\n"
         "Examples:\n"
         "  ubound run -- ./solver input.dat\n\n"
         "  gcc -O3 -g -S kernel.c\n"
         "  ubound patch kernel.s\n"
         "  gcc main.c kernel.s -o original && gcc main.c kernel.patched.s -o patched\n"
         "  ubound compare ./original ./patched");
}

static bool dispatch(int argc, char **argv, int *status, GError **error) {
    if (argc < 1)
        return ub_fail(error, UB_ERROR_INPUT, "no command given; see 'ubound --help'");
    if (g_str_equal(argv[0], "--help") || g_str_equal(argv[0], "-h")) {
        print_help();
        return true;
    }
    if (g_str_equal(argv[0], "--version")) {
        puts("ubound " UB_VERSION);
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[0], commands[i].name))
            return commands[i].run ? commands[i].run(argc, argv, status, error)
                                   : ub_refuse_without_run(argv[0], error);
    return ub_fail(error, UB_ERROR_INPUT, "unknown %s '%s'; see 'ubound --help'",
                   argv[0][0] == '-' ? "option" : "command", argv[0]);
}

static bool flush_standard_output(GError **error) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    return ub_fail(error, UB_ERROR_FAILED, "cannot write to standard output: %s",
                   g_strerror(errno));
}

/* ubound stays in the C locale, where GLib's own printing would turn UTF-8 into question marks. */
static void print_unconverted(const char *text) {
    fputs(text, stdout);
}

int main(int argc, char **argv) {
    g_set_print_handler(print_unconverted);
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (dispatch(argc - 1, argv + 1, &status, &error) && flush_standard_output(&error))
        return status;

    g_autofree char *message = ub_printable(error->message);
    fflush(stdout);
    fprintf(stderr, "ubound: %s\n", message);
    if (status != 0)
        return status;
    return g_error_matches(error, UB_ERROR, UB_ERROR_INPUT) ? STATUS_BAD_INPUT : STATUS_FAILED;
}
