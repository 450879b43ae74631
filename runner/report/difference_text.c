#include <math.h>

#include "runner/account/pairs.h"
#include "runner/report/difference.h"
#include "runner/report/loop_table.h"
#include "runner/report/terminal.h"

enum { PERCENT = 100, MOST_ROWS = 20, NUMBERS_COLUMNS = 57 };
static const double smallest_share = 0.01, notable_kernel_ratio = 0.1;

#define NUMBERS_FORMAT "%8s  %8s  %7s  %7s  %-17s  "
static const char note_lead[] = "          ";

static char *format_gap(double before, double after) {
    g_autofree char *size = ub_format_seconds(fabs(after - before));
    return g_strconcat(after < before ? "-" : "+", size, NULL);
}

static char *format_percent(const char *sign, double share) {
    return isfinite(share) ? g_strdup_printf("%s%.0f%%", share >= 0 ? sign : "", share * PERCENT)
                           : g_strdup("");
}

static char *format_headroom(double headroom) {
    return isnan(headroom) ? g_strdup("?") : g_strdup_printf("%.*f", 1 + (headroom < 10), headroom);
}

static void append_part(GString *text, const char *name, double before, double after) {
    g_autofree char *gap = format_gap(before, after);
    g_string_append_printf(text, "%s%s %s", text->len > 0 ? ", " : "", name, gap);
}

static void append_split(GString *out, const char *lead, const UbChange *change) {
    const UbTimeSplit *before = &change->times[UB_BEFORE], *after = &change->times[UB_AFTER];
    if (!change->is_split)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    append_part(text, "instruction overhead", before->instructions, after->instructions);
    append_part(text, "memory time", before->memory, after->memory);
    if (before->access > 0 || after->access > 0)
        append_part(text, "shared-access calls", before->access, after->access);
    if (before->other > 0 || after->other > 0)
        append_part(text, "not judged", before->other, after->other);
    ub_append_wrapped(out, lead, text->str);
}

static void append_version(GString *out, const char *label, const UbResult *result) {
    const UbProgramResult *program = &result->programs[UB_ORIGINAL];
    g_autofree char *seconds = ub_format_seconds(program->cpu_seconds);
    g_autofree char *headroom = format_headroom(result->headroom.estimate);
    g_autofree char *command = program->command ? g_strjoinv(" ", program->command) : NULL;
    g_autofree char *whole = g_strdup_printf("%s %8s CPU, headroom %-5s  %s", label, seconds,
                                             headroom, command ? command : "");
    g_autofree char *line = ub_fit_text(whole, UB_TERMINAL_COLUMNS);
    g_string_append_printf(out, "%s\n", line);
}

static void append_ratio(GString *out, UbInterval ratio) {
    UbOutcome outcome = ub_outcome_of(ratio);
    if (outcome == UB_OUTCOME_GAIN)
        g_string_append_printf(out, "%.2fx faster (%.2fx to %.2fx)", 1 / ratio.estimate,
                               1 / ratio.high, 1 / ratio.low);
    else if (outcome == UB_OUTCOME_LOSS)
        g_string_append_printf(out, "%.2fx slower (%.2fx to %.2fx)", ratio.estimate, ratio.low,
                               ratio.high);
    else
        g_string_append_printf(out, "anything from %.2fx slower to %.2fx faster", ratio.high,
                               1 / ratio.low);
}

static void append_answer(GString *out, const UbChange *whole) {
    if (isnan(whole->ratio.estimate))
        return;
    bool differs = whole->outcome != UB_OUTCOME_NONE;
    g_autoptr(GString) answer =
        g_string_new(differs ? "The program is " : "No difference shows: the program is ");
    append_ratio(answer, whole->ratio);
    if (differs && isfinite(whole->won))
        g_string_append_printf(answer, "; its loops %s %.0f%% of their headroom",
                               whole->won >= 0 ? "won" : "lost", fabs(whole->won) * PERCENT);
    ub_append_wrapped(out, "", g_string_append_c(answer, '.')->str);
    if (differs)
        append_split(out, "The gap: ", whole);
}

/* Threads and waits make the clock differ from the CPU time. */
static void append_elapsed(GString *out, const UbDifference *difference) {
    UbInterval wall = difference->wall_ratio, cpu = difference->whole.ratio;
    if (ub_outcome_of(wall) == UB_OUTCOME_NONE || (wall.low <= cpu.high && cpu.low <= wall.high))
        return;
    g_string_append(out, "That is its CPU time. By the clock it is ");
    append_ratio(out, wall);
    g_string_append(out, ".\n");
}

static void append_evidence(GString *out, const UbDifference *difference) {
    int before = difference->results[UB_BEFORE]->runs, after = difference->results[UB_AFTER]->runs;
    if (difference->ran_in_turn)
        g_string_append_printf(out, "This is from %d pair%s of runs.\n", before,
                               before == 1 ? "" : "s");
    else
        ub_append_wrapped(out, "",
                          MIN(before, after) > 1
                              ? "Saved results cannot show how the machine's speed drifted between "
                                "them, so 10% is assumed. 'ubound diff --run' measures it."
                              : "One run proves little, since a machine's speed drifts; up to 22% "
                                "is assumed. 'ubound diff --run' measures it.");
}

static void append_pairing(GString *out, const UbDifference *difference, const UbChange *change) {
    guint before = change->pair->loops[UB_BEFORE]->len, after = change->pair->loops[UB_AFTER]->len;
    const UbLoopResult *old = ub_changed_loop(change, UB_BEFORE);
    g_autoptr(GString) note = g_string_new(NULL);
    const UbLoopResult *pool = ub_pool_that_holds(difference, change);
    if (old->kind == UB_ENTRY_POOL)
        g_string_append(note, "is a pool, whose members differ from run to run");
    else if (pool)
        g_string_printf(note, "%s in %s", before == 0 ? "was" : "is now", pool->id);
    else if (before == 0 || after == 0)
        g_string_append(note, before == 0 ? "is new" : "is gone");
    else if (before > 1 || after > 1)
        g_string_printf(note, "%u loop%s, then %u; was %s", before, before > 1 ? "s" : "", after,
                        old->id);
    else if (!g_str_equal(old->id, ub_changed_loop(change, UB_AFTER)->id))
        g_string_printf(note, "was %s", old->id);
    if (change->pair->by == UB_PAIRED_AS_LAST)
        g_string_append(note, "; paired only because no other hot function is left");
    if (note->len > 0)
        ub_append_wrapped(out, note_lead, note->str);
}

static void append_kernel(GString *out, const UbChange *change) {
    const UbTimeSplit *before = &change->times[UB_BEFORE], *after = &change->times[UB_AFTER];
    if (!(fabs(after->kernel - before->kernel) > notable_kernel_ratio * before->seconds))
        return;
    g_autofree char *gap = format_gap(before->kernel, after->kernel);
    g_string_append_printf(out, "%salso %s in the kernel\n", note_lead, gap);
}

static void append_row(GString *out, const UbDifference *difference, const UbChange *change) {
    const UbLoopResult *loop = ub_changed_loop(change, UB_AFTER);
    g_autofree char *before = ub_format_seconds(change->times[UB_BEFORE].seconds);
    g_autofree char *after = ub_format_seconds(change->times[UB_AFTER].seconds);
    g_autofree char *growth =
        format_percent("+", ub_pool_that_holds(difference, change) ? NAN : change->growth);
    g_autofree char *won = format_percent("", change->won);
    g_autofree char *old = format_headroom(change->headrooms[UB_BEFORE]);
    g_autofree char *new = format_headroom(change->headrooms[UB_AFTER]);
    g_autofree char *headrooms = g_strconcat(old, " -> ", new, NULL);
    g_autofree char *name = ub_format_loop_name(loop, UB_TERMINAL_COLUMNS - NUMBERS_COLUMNS);
    g_string_append_printf(out, NUMBERS_FORMAT "%s\n", before, after, growth, won, headrooms, name);
    append_pairing(out, difference, change);
    if (isfinite(change->ratio.estimate))
        g_string_append_printf(out, "%s%+.0f%% to %+.0f%%%s\n", note_lead,
                               (change->ratio.low - 1) * PERCENT,
                               (change->ratio.high - 1) * PERCENT,
                               change->outcome == UB_OUTCOME_NONE ? ", so it may be noise" : "");
    if (change->outcome != UB_OUTCOME_NONE)
        append_split(out, note_lead, change);
    append_kernel(out, change);
}

char *ub_difference_to_text(const UbDifference *difference) {
    const UbResult *before = difference->results[UB_BEFORE], *after = difference->results[UB_AFTER];
    GString *out = g_string_new(NULL);
    append_version(out, "Before:", before);
    append_version(out, "After: ", after);
    append_answer(out, &difference->whole);
    append_elapsed(out, difference);
    append_evidence(out, difference);
    for (int version = 0; version < UB_VERSION_COUNT; version++)
        if (difference->results[version]->has_ended &&
            difference->results[version]->wait_status != 0)
            g_string_append_printf(
                out, "Warning: the program failed %s, and may not have done all its work.\n",
                version == UB_BEFORE ? "before" : "after");
    if (before->host && after->host && !g_str_equal(before->host, after->host))
        g_string_append(out, "Warning: the two ran on different hosts, whose speeds may differ.\n");
    for (guint i = 0, shown = 0; i < difference->changes->len && shown < MOST_ROWS; i++) {
        const UbChange *change = &g_array_index(difference->changes, UbChange, i);
        if (change->share < smallest_share)
            continue;
        if (shown++ == 0)
            g_string_append_printf(out, "\n" NUMBERS_FORMAT "LOOP\n", "BEFORE", "AFTER", "CHANGE",
                                   "WON", "HEADROOM");
        append_row(out, difference, change);
    }
    return g_string_free(out, false);
}
