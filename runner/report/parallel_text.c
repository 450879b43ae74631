#include "runner/report/parallel_text.h"

#include <math.h>
#include <sys/wait.h>

#include "runner/judge/ranks.h"
#include "runner/report/loop_table.h"
#include "runner/report/terminal.h"
#include "ubound/backports.h"

enum { MOST_RANKS = 8, MOST_WAITS = 5, MOST_NAMED = 5, PERCENT = 100 };
static const double smallest_share = 0.01;

#define RANK_FORMAT "%7s  %7s  %9s  %6s  %7s  %s\n"
#define WAIT_FORMAT "%7s  %5s  %s\n"
enum { RANK_COLUMNS = 46, WAIT_COLUMNS = 16 };

char *ub_describe_wait(const UbWaitResult *wait) {
    GString *text = g_string_new(wait->callee ? wait->callee : "the run time");
    if (!wait->function)
        g_string_append(text, wait->callee ? "" : ", at or between the ends of parallel regions");
    else
        g_string_append_printf(text, " in %s", wait->function);
    g_autofree char *file = wait->file ? g_path_get_basename(wait->file) : NULL;
    if (file)
        g_string_append_printf(text, ", %s:%d", file, wait->line);
    return g_string_free(text, false);
}

static void describe_failures(GString *text, const GPtrArray *ranks) {
    guint failed = 0;
    for (guint i = 0; i < ranks->len; i++) {
        const UbRankResult *rank = ranks->pdata[i];
        int status = rank->wait_status;
        if ((rank->has_ended && status == 0) || failed++ >= MOST_NAMED)
            continue;
        g_string_append_printf(text, " Rank %d ", rank->rank);
        if (!rank->has_ended)
            g_string_append(text, "was not seen to its end.");
        else if (WIFEXITED(status))
            g_string_append_printf(text, "exited with %d.", WEXITSTATUS(status));
        else
            g_string_append_printf(text, "was killed by signal %d.", WTERMSIG(status));
    }
    if (failed > MOST_NAMED)
        g_string_append_printf(text, " %u more did not end well.", failed - MOST_NAMED);
}

static void describe_missing(GString *text, const UbResult *result) {
    int first = 0;
    while (first < (int)result->ranks->len &&
           ((const UbRankResult *)result->ranks->pdata[first])->rank == first)
        first++;
    if (result->ranks->len > 0 && (int)result->ranks->len < result->rank_count)
        g_string_append_printf(text,
                               " This covers %u of %d ranks; the first that is missing is rank %d.",
                               result->ranks->len, result->rank_count, first);
}

char *ub_describe_job(const UbResult *result) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (isfinite(result->imbalance))
        g_string_append_printf(text,
                               " Imbalance: the busiest rank works %.2fx as long as the mean.",
                               result->imbalance);
    describe_missing(text, result);
    describe_failures(text, result->ranks);
    return text->len > 0 ? g_strdup(text->str + 1) : NULL;
}

static void append_rank(GString *out, const UbRankResult *rank) {
    g_autofree char *number = g_strdup_printf("%d", rank->rank);
    g_autofree char *seconds = ub_format_seconds(rank->seconds);
    g_autofree char *computing = ub_format_share(rank->computing_share);
    g_autofree char *stalls = ub_format_share(rank->stall_share);
    g_autofree char *waiting = ub_format_share(rank->waiting_share);
    g_autofree char *whole = rank->waits->len > 0 && rank->waiting_share >= smallest_share
                                 ? ub_describe_wait(rank->waits->pdata[0])
                                 : g_strdup("-");
    g_autofree char *place = ub_fit_text(whole, UB_TERMINAL_COLUMNS - RANK_COLUMNS);
    g_string_append_printf(out, RANK_FORMAT, number, seconds, computing, stalls, waiting, place);
}

static int busiest_first(const void *one, const void *other) {
    double a = fmax(ub_busy_seconds(*(UbRankResult *const *)one), 0);
    double b = fmax(ub_busy_seconds(*(UbRankResult *const *)other), 0);
    return (a < b) - (a > b);
}

/* Of many, the busiest and the least busy. */
static void append_ranks(GString *out, const GPtrArray *all) {
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();
    ub_ptr_array_extend(ranks, all);
    if (ranks->len > MOST_RANKS) {
        g_ptr_array_sort(ranks, busiest_first);
        g_ptr_array_remove_range(ranks, MOST_RANKS / 2, ranks->len - MOST_RANKS);
    }
    g_string_append_printf(out, RANK_FORMAT, "RANK", "TIME", "COMPUTING", "STALLS", "WAITING",
                           "WAITS MOST IN");
    for (guint i = 0; i < ranks->len; i++) {
        if (i == MOST_RANKS / 2 && all->len > MOST_RANKS)
            g_string_append_printf(out, "%7s  %u ranks in between, which --json lists\n", "...",
                                   all->len - MOST_RANKS);
        append_rank(out, ranks->pdata[i]);
    }
}

static void append_waits(GString *out, const UbResult *result) {
    guint shown = 0;
    for (; shown < result->waits->len && shown < MOST_WAITS; shown++) {
        const UbWaitResult *wait = result->waits->pdata[shown];
        double share = wait->seconds / result->programs[UB_ORIGINAL].cpu_seconds;
        if (!(share >= smallest_share))
            break;
        if (shown == 0)
            g_string_append_printf(out, WAIT_FORMAT, "WAITING", "SHARE", "CALL");
        g_autofree char *seconds = ub_format_seconds(wait->seconds),
                        *percent = ub_format_share(share);
        g_autofree char *whole = ub_describe_wait(wait);
        g_autofree char *place = ub_fit_text(whole, UB_TERMINAL_COLUMNS - WAIT_COLUMNS);
        g_string_append_printf(out, WAIT_FORMAT, seconds, percent, place);
    }
    if (shown > 0)
        g_string_append_c(out, '\n');
}

void ub_append_parallel(GString *out, const UbResult *result) {
    if (result->ranks->len > 0) {
        g_autofree char *job = ub_describe_job(result);
        append_ranks(out, result->ranks);
        if (job)
            ub_append_wrapped(out, "", job);
        g_string_append_c(out, '\n');
    }
    append_waits(out, result);
}
