#include "runner/html/parallel.h"

#include <math.h>

#include "runner/html/bars.h"
#include "runner/html/markup.h"
#include "runner/html/table.h"
#include "runner/report/parallel_text.h"
#include "runner/result/names.h"

enum { RANKS_A_PAGE = 16, PERCENT = 100 };

/* Shorter waits are left to the result file. */
static const double least_wait_share = 0.01;

enum { COMPUTING, STALLS, WAITING, PART_COUNT };

typedef struct {
    UbBarPart parts[PART_COUNT];
} Split;

static Split split_rank(const UbRankResult *rank) {
    return (Split){{
        [COMPUTING] = {"cpu", "computing, or without a verdict",
                       rank->computing_share * rank->seconds},
        [STALLS] = {"memory", "stalled on misses", rank->stall_share * rank->seconds},
        [WAITING] = {"waiting", "waiting", rank->waiting_share * rank->seconds},
    }};
}

static double longest_rank_seconds(const GPtrArray *ranks) {
    double longest = NAN;
    for (guint i = 0; i < ranks->len; i++)
        longest = fmax(longest, ((const UbRankResult *)ranks->pdata[i])->seconds);
    return longest;
}

static void append_rank_legend(GString *out, const GPtrArray *ranks) {
    Split names = split_rank(ranks->pdata[0]);
    g_string_append(out, "<ul class='legend'>");
    for (int part = 0; part < PART_COUNT; part++)
        ub_append_key(out, &names.parts[part], (UbFigure){""});
    g_string_append(out, "</ul>\n");
}

/* One outline for all ranks, as high as each one's parts up to `top`. Lower ones are drawn over it.
 */
static void draw_layer(GString *out, const GPtrArray *ranks, int top, double full_seconds) {
    g_string_append_printf(out, "<path class='%s' d='M0 %d",
                           split_rank(ranks->pdata[0]).parts[top].style, PERCENT);
    for (guint i = 0; i < ranks->len; i++) {
        Split split = split_rank(ranks->pdata[i]);
        double seconds = 0;
        for (int part = 0; part <= top; part++)
            seconds += fmax(split.parts[part].amount, 0);
        g_string_append_printf(out, "V%.1fh1", PERCENT - ub_percent_within(seconds, full_seconds));
    }
    g_string_append_printf(out, "V%dz'/>\n", PERCENT);
}

/* A column for each rank, so that a pattern shows where the table has room for only a few. */
static void append_rank_overview(GString *out, const GPtrArray *ranks, double full_seconds) {
    const UbRankResult *first = ranks->pdata[0], *last = ranks->pdata[ranks->len - 1];
    g_string_append_printf(out,
                           "<figure class='overview'><div class='scale'><span>%s</span><span>0 "
                           "s</span></div><svg viewBox='0 0 %u %d' preserveAspectRatio='none' "
                           "role='img' aria-label='Time of each rank'>\n",
                           ub_seconds_figure(full_seconds).text, ranks->len, PERCENT);
    for (int part = PART_COUNT - 1; part >= 0; part--)
        draw_layer(out, ranks, part, full_seconds);
    g_string_append_printf(out,
                           "</svg><figcaption><span>rank %d</span><span>rank %d</span>"
                           "</figcaption></figure>\n",
                           first->rank, last->rank);
}

static void append_wait_cell(GString *out, const UbWaitResult *wait) {
    g_autofree char *call = wait ? ub_describe_wait(wait) : NULL;
    ub_append_element(out, "td class='loop'", "%s", ub_text_or(call, ""));
}

static void append_rank(GString *out, const UbRankResult *rank, double full_seconds) {
    bool waits = rank->waits->len > 0 && rank->waiting_share >= least_wait_share;
    ub_begin_entry(out);
    ub_append_element(out, "td class='value'", "%d", rank->rank);
    ub_append_element(out, "td class='value'", "%s", ub_text_or(rank->host, "?"));
    g_string_append(out, "<td>");
    ub_append_stacked_bar(out, split_rank(rank).parts, PART_COUNT, full_seconds);
    g_string_append(out, "</td>");
    ub_append_seconds_cell(out, rank->seconds);
    ub_append_share_cell(out, rank->computing_share);
    ub_append_share_cell(out, rank->stall_share);
    ub_append_share_cell(out, rank->waiting_share);
    append_wait_cell(out, waits ? rank->waits->pdata[0] : NULL);
    ub_end_entry(out);
}

static void append_rank_table(GString *out, const GPtrArray *ranks, double full_seconds) {
    static const UbColumn columns[] = {
        {"Rank", UB_COLUMN_TEXT},        {"Host", UB_COLUMN_TEXT},
        {"Its time", UB_COLUMN_FIXED},   {"Time", UB_COLUMN_NUMBER},
        {"Computing", UB_COLUMN_NUMBER}, {"Stalls", UB_COLUMN_NUMBER},
        {"Waiting", UB_COLUMN_NUMBER},   {"Waits most in", UB_COLUMN_TEXT},
        {NULL, UB_COLUMN_FIXED},
    };
    ub_begin_table(out, "ranks");
    ub_append_headings(out, columns);
    ub_end_headings(out);
    for (guint i = 0; i < ranks->len; i++)
        append_rank(out, ranks->pdata[i], full_seconds);
    ub_end_table(out);
}

void ub_append_rank_section(GString *out, const UbResult *result) {
    const GPtrArray *ranks = result->ranks;
    if (ranks->len == 0)
        return;
    double full_seconds = longest_rank_seconds(ranks);
    bool are_many = ranks->len > RANKS_A_PAGE;
    g_autofree char *job = ub_describe_job(result);
    ub_begin_section(out, "ranks", "Ranks");
    if (job)
        ub_append_element(out, "p class='job'", "%s", job);
    append_rank_legend(out, ranks);
    if (are_many) {
        append_rank_overview(out, ranks, full_seconds);
        ub_begin_filtered(out, "ranks", RANKS_A_PAGE);
    }
    append_rank_table(out, ranks, full_seconds);
    g_string_append(out, are_many ? "</div>\n</section>\n" : "</section>\n");
}

static double share_of_wait(const UbResult *result, guint index) {
    const UbWaitResult *wait = result->waits->pdata[index];
    return wait->seconds / result->programs[UB_ORIGINAL].cpu_seconds;
}

static void append_wait(GString *out, const UbResult *result, guint index) {
    const UbWaitResult *wait = result->waits->pdata[index];
    double share = share_of_wait(result, index);
    ub_begin_entry(out);
    append_wait_cell(out, wait);
    ub_append_element(out, "td", "%s",
                      wait->is_access ? "shared access" : "synchronisation or messages");
    g_string_append(out, "<td>");
    ub_append_stacked_bar(out, &(UbBarPart){"waiting", NULL, share}, 1, share_of_wait(result, 0));
    g_string_append(out, "</td>");
    ub_append_seconds_cell(out, wait->seconds);
    ub_append_share_cell(out, share);
    ub_end_entry(out);
}

void ub_append_wait_section(GString *out, const UbResult *result) {
    static const UbColumn columns[] = {
        {"Call", UB_COLUMN_TEXT},   {"For", UB_COLUMN_TEXT},     {"Its time", UB_COLUMN_FIXED},
        {"Time", UB_COLUMN_NUMBER}, {"Share", UB_COLUMN_NUMBER}, {NULL, UB_COLUMN_FIXED},
    };
    guint count = 0;
    while (count < result->waits->len && share_of_wait(result, count) >= least_wait_share)
        count++;
    if (count == 0)
        return;
    ub_begin_section(out, "waits", "Waiting");
    ub_begin_table(out, "waits");
    ub_append_headings(out, columns);
    ub_end_headings(out);
    for (guint i = 0; i < count; i++)
        append_wait(out, result, i);
    ub_end_table(out);
    g_string_append(out, "</section>\n");
}

static void append_spread(GString *out, const UbLoopResult *loop) {
    if (loop->threads <= 1)
        return;
    ub_append_element(out, "h4", "Time in each of its %d threads", loop->threads);
    const char *tone = ub_verdict_names[loop->verdict];
    const UbBarPart times[] = {{tone, "most", loop->elapsed_seconds},
                               {tone, "mean", loop->seconds / loop->threads},
                               {tone, "least", loop->least_seconds}};
    ub_append_bar_list(out, times, G_N_ELEMENTS(times), ub_seconds_figure);
}

static void append_access(GString *out, const UbLoopResult *loop) {
    if (!(loop->access_seconds > 0))
        return;
    double calls = loop->access_seconds / loop->seconds;
    double stalls = loop->stall_seconds / loop->seconds;
    const UbBarPart parts[] = {
        {isnan(stalls) ? "unknown" : "cpu", isnan(stalls) ? "local work" : "local computing",
         1 - calls - fmax(stalls, 0)},
        {"memory", "local stalls", stalls},
        {"waiting", "shared-access calls", calls},
    };
    g_string_append(out, "<h4>Local work and shared access</h4>\n");
    ub_append_share_bar(out, parts, G_N_ELEMENTS(parts));
}

static void append_shared_array(GString *out, const UbArrayResult *array) {
    g_string_append(out, "<li>");
    ub_append_element(out, "code", "%s", ub_array_label(array));
    ub_append_element(out, "span", ": %s sharing%s%s%s", ub_sharing_names[array->sharing],
                      array->shares_lines_with ? " with " : "",
                      ub_text_or(array->shares_lines_with, ""), array->is_atomic ? ", atomic" : "");
    g_string_append(out, "</li>\n");
}

static void append_sharing(GString *out, const UbLoopResult *loop) {
    g_autoptr(GString) items = g_string_new(NULL);
    double lost_share = NAN;
    for (guint i = 0; loop->diagnosis && i < loop->diagnosis->arrays->len; i++) {
        const UbArrayResult *array = loop->diagnosis->arrays->pdata[i];
        if (array->sharing == UB_SHARING_NONE)
            continue;
        append_shared_array(items, array);
        lost_share = fmax(lost_share, array->sharing_seconds / loop->iteration_seconds);
    }
    if (items->len == 0)
        return;
    g_string_append_printf(
        out, "<h4>Cache lines that threads share</h4>\n<ul class='shared'>\n%s</ul>\n", items->str);
    if (isfinite(lost_share))
        ub_append_element(out, "p", "The loop loses %s against private copies.",
                          ub_seconds_figure(lost_share * loop->seconds).text);
}

void ub_append_parallel_details(GString *out, const UbLoopResult *loop) {
    static void (*const parts[])(GString *, const UbLoopResult *) = {append_sharing, append_access,
                                                                     append_spread};
    g_string_append(out, "<div class='columns parallel'>");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_string_append(out, "<div>");
        parts[i](out, loop);
        g_string_append(out, "</div>");
    }
    g_string_append(out, "</div>\n");
}
