#include "runner/report/result_text.h"

#include <math.h>
#include <sys/wait.h>

#include "runner/judge/judge.h"
#include "runner/report/fault_text.h"
#include "runner/report/loop_table.h"
#include "runner/report/parallel_text.h"
#include "runner/report/terminal.h"
#include "runner/report/trial_text.h"
#include "runner/report/why_text.h"
#include "ubound/backports.h"

enum { COMMAND_GAP = 4, PERCENT = 100 };

/* From this share on, the kernel's time is worth a user's attention. */
static const double large_kernel_share = 0.15, large_loopless_share = 0.25;
enum { SOME_SAMPLES = 20 };

static void append_ending(GString *out, int wait_status) {
    if (WIFEXITED(wait_status))
        g_string_append_printf(out, ", exit %d", WEXITSTATUS(wait_status));
    else if (ub_signal_name(WTERMSIG(wait_status)))
        g_string_append_printf(out, ", killed by SIG%s", ub_signal_name(WTERMSIG(wait_status)));
    else
        g_string_append_printf(out, ", killed by signal %d", WTERMSIG(wait_status));
}

static void append_program(GString *out, const UbResult *result) {
    const UbProgramResult *program = &result->programs[UB_ORIGINAL];
    g_autofree char *seconds = ub_format_seconds(program->cpu_seconds);
    g_autoptr(GString) facts = g_string_new(NULL);
    g_string_printf(facts, "%s CPU, %d thread%s", seconds, result->threads,
                    result->threads == 1 ? "" : "s");
    if (result->ranks->len > 1)
        g_string_append_printf(facts, ", %u ranks", result->ranks->len);
    if (result->runs > 1)
        g_string_append_printf(facts, ", %d runs", result->runs);
    if (result->has_ended)
        append_ending(facts, result->wait_status);
    g_autofree char *whole = program->command ? g_strjoinv(" ", program->command) : g_strdup("?");
    g_autofree char *command =
        ub_fit_text(whole, UB_TERMINAL_COLUMNS - COMMAND_GAP - (int)facts->len);
    g_string_append_printf(out, "%s%*s%s\n", command, COMMAND_GAP, "", facts->str);
}

static char *format_range(UbInterval headroom) {
    return isfinite(headroom.high) ? g_strdup_printf("%.2fx to %.2fx", headroom.low, headroom.high)
                                   : g_strdup_printf("%.2fx or more", headroom.low);
}

static void append_answer(GString *out, const UbResult *result) {
    UbInterval headroom = result->headroom;
    if (isnan(headroom.estimate)) {
        g_string_append(out, "No loop could be judged.\n");
        return;
    }
    g_autofree char *range = format_range(headroom);
    g_autofree char *unproven = ub_format_share(ub_unproven_share(result));
    g_autoptr(GString) answer = g_string_new("Locality work can win ");
    if (isnan(headroom.low))
        g_string_append_printf(answer, "about %.2fx in what was measured; the rest may hide more.",
                               headroom.estimate);
    else if (ub_is_mostly_unproven(result))
        g_string_append_printf(answer, "%s; %s of the time is not fully judged.", range, unproven);
    else if (ub_is_much_unproven(result))
        g_string_append_printf(answer,
                               "%s; about %.2fx if the %s not fully judged is like the rest.",
                               range, headroom.estimate, unproven);
    else
        g_string_append_printf(answer, "about %.2fx (%s).", headroom.estimate, range);
    ub_append_wrapped(out, "", answer->str);
}

/* Frees it. Accepts NULL. */
static void append_sentence(GString *out, char *sentence) {
    if (sentence)
        ub_append_wrapped(out, "", sentence);
    g_free(sentence);
}

char *ub_describe_confinement(const UbResult *result) {
    g_autofree char *names = result->under ? g_strjoinv(" or ", result->under) : NULL;
    return names ? g_strdup_printf("Only the time under %s counts here.", names) : NULL;
}

static void append_cost(GString *out, const UbResult *result) {
    if (isnan(result->overhead_seconds))
        return;
    double share = result->overhead_seconds / result->programs[UB_ORIGINAL].wall_seconds;
    g_autofree char *seconds = ub_format_seconds(result->overhead_seconds);
    g_string_append_printf(out, "Measuring cost %s", seconds);
    if (isfinite(share))
        g_string_append_printf(out, ", %.1f%% of the wall time", share * PERCENT);
    g_string_append(out, ".\n");
}

static void append_account(GString *out, const UbTimeAccount *time) {
    const struct {
        const char *name;
        double share;
    } others[] = {{"unknown", time->unknown},
                  {"outside loops", time->outside_loops},
                  {"kernel", time->kernel},
                  {"waiting", time->waiting}};
    /* Rounding the running sum makes the percentages add up to 100. */
    double sum = time->judged;
    long shown = lround(sum * PERCENT);
    g_string_append_printf(out, "Time: judged %ld%%", shown);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        sum += others[i].share;
        long percent = lround(sum * PERCENT) - shown;
        if (percent > 0)
            g_string_append_printf(out, " | %s %ld%%", others[i].name, percent);
        shown += percent;
    }
    g_string_append_c(out, '\n');
}

static void append_loopless(GString *out, const UbResult *result) {
    if (result->time.outside_loops >= large_loopless_share && result->samples >= SOME_SAMPLES)
        g_string_append(out, "Outside loops: recursion, straight code and generated code have no "
                             "iterations to count.\n");
}

static void append_kernel(GString *out, const UbResult *result) {
    if (result->time.kernel < large_kernel_share || isnan(result->page_faults))
        return;
    g_autofree char *seconds = ub_format_seconds(result->kernel_seconds);
    g_string_append_printf(
        out, "Kernel: %s in system calls and %.0f page faults, which no headroom includes.\n",
        seconds, result->page_faults);
}

static void append_count(GString *out, double count) {
    static const char prefixes[] = " kMGT";
    static const double step = 1000;
    size_t prefix = 0;
    for (; count >= step && prefixes[prefix + 1]; prefix++)
        count /= step;
    if (isnan(count))
        g_string_append_printf(out, "  %12s", "?");
    else
        g_string_append_printf(out, "  %10.1f %c", count, prefixes[prefix]);
}

static void append_counters(GString *out, const UbResult *result) {
    static const char *const headings[UB_COUNTER_COUNT] = {
        [UB_COUNTER_CYCLES] = "CYCLES",       [UB_COUNTER_INSTRUCTIONS] = "INSTRUCTIONS",
        [UB_COUNTER_L1_MISSES] = "L1 MISSES", [UB_COUNTER_L2_MISSES] = "L2 MISSES",
        [UB_COUNTER_L3_MISSES] = "L3 MISSES",
    };
    static const char *const sides[] = {[UB_ORIGINAL] = "original", [UB_PATCHED] = "patched"};
    g_string_append(out, "PER RUN ");
    for (int counter = 0; counter < UB_COUNTER_COUNT; counter++)
        g_string_append_printf(out, "  %12s", headings[counter]);
    for (int side = 0; side < UB_SIDE_COUNT && result->programs[side].command; side++) {
        g_string_append_printf(out, "\n%-8s", sides[side]);
        for (int counter = 0; counter < UB_COUNTER_COUNT; counter++)
            append_count(out, result->programs[side].counts[counter]);
    }
    g_string_append_c(out, '\n');
}

static void append_no_counters(GString *out, const char *reason) {
    g_autofree char *whole =
        g_strdup_printf("No hardware counters (%s); the verdicts do not need them.", reason);
    g_autofree char *line = ub_fit_text(whole, UB_TERMINAL_COLUMNS);
    g_string_append_printf(out, "%s\n", line);
}

static GString *start_report(const UbResult *result) {
    GString *out = g_string_new(NULL);
    append_program(out, result);
    append_answer(out, result);
    append_sentence(out, ub_describe_keeping_gain(result));
    append_sentence(out, ub_describe_confinement(result));
    append_account(out, &result->time);
    append_kernel(out, result);
    append_loopless(out, result);
    append_cost(out, result);
    for (guint i = 0; i < result->warnings->len; i++)
        ub_append_wrapped(out, "Warning: ", result->warnings->pdata[i]);
    return g_string_append_c(out, '\n');
}

char *ub_trials_to_text(const UbResult *result) {
    GString *out = start_report(result);
    ub_append_trials(out, result);
    return g_string_free(out, false);
}

char *ub_result_to_text(const UbResult *result, bool colour) {
    GString *out = start_report(result);
    ub_append_first_changes(out, result);
    ub_append_loop_table(out, result, colour);
    ub_append_parallel(out, result);
    ub_append_fault_section(out, result);
    ub_append_diagnoses(out, result);
    if (result->no_counters_reason)
        append_no_counters(out, result->no_counters_reason);
    else if (result->programs[UB_ORIGINAL].command)
        append_counters(out, result);
    g_string_append(out, result->trials->len > 0 ? "\n" : "");
    ub_append_trials(out, result);
    return g_string_free(out, false);
}
