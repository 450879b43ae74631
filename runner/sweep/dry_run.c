#include "runner/sweep/dry_run.h"

#include "runner/report/terminal.h"
#include "runner/sweep/words.h"

/* Commands run in the private folder, so that is ".". */
static void print_words(const char *lead, char *const words[], FILE *stream) {
    if (!words[0])
        return;
    g_auto(GStrv) placed = ub_place_words(words, ".");
    g_autofree char *line = ub_quote_words((const char *const *)placed);
    g_autofree char *printable = ub_printable(line);
    fprintf(stream, "    %s%s\n", lead, printable);
}

static void print_title(const char *kind, const UbPlannedBuild *build, const char *point,
                        FILE *stream) {
    g_autofree char *title = ub_plan_title(build, point), *printable = ub_printable(title);
    fprintf(stream, "%s %s\n", kind, printable);
}

static void print_build(const UbPlannedBuild *build, FILE *stream) {
    print_title("build", build, build->point, stream);
    print_words("in a copy of ", (char *const[]){build->benchmark->directory, NULL}, stream);
    print_words("with ", build->recipe->build_environment, stream);
    for (guint i = 0; i < build->recipe->steps->len; i++)
        print_words("", build->recipe->steps->pdata[i], stream);
}

static void print_run(const UbPlannedRun *run, FILE *stream) {
    print_title("run", run->build, run->point, stream);
    print_words("with ", run->recipe->environment, stream);
    print_words("", run->recipe->command, stream);
    print_words("reading ", (char *const[]){run->recipe->input, NULL}, stream);
    print_words("expecting ", (char *const[]){run->recipe->pattern, NULL}, stream);
    print_words("measured with ", run->recipe->options, stream);
    print_words("and then with ", (char *const[]){run->recipe->tries ? "try" : NULL, NULL}, stream);
}

void ub_print_dry_run(const UbPlan *plan, const GPtrArray *builds, const GPtrArray *runs,
                      FILE *stream) {
    for (guint i = 0; i < builds->len; i++)
        print_build(builds->pdata[i], stream);
    for (guint i = 0; i < runs->len; i++)
        print_run(runs->pdata[i], stream);
    fprintf(stream, "%u build%s and %u run%s to do", builds->len, builds->len == 1 ? "" : "s",
            runs->len, runs->len == 1 ? "" : "s");
    if (runs->len < plan->runs->len)
        fprintf(stream, "; %u done already", plan->runs->len - runs->len);
    fputc('\n', stream);
}
