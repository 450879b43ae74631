/* An anchor counts for all callers alike. So a part gets the counts between two of its own samples,
 * where no turn of another part is likely to lie between those. */
#include "runner/account/portion.h"

#include <math.h>

#include "ubound/backports.h"

enum { FEWEST_PAIRS = 12 };

/* Two samples are close if the part changes between such at most this often, against chance.
 * Samples that fall in step with the program's period, but for their jitter, reach a half. */
static const double most_changes = 0.3;

/* Two samples of one thread in the scope, with none of the scope's between. */
typedef struct {
    int first, last;
    double gap;
    bool stayed;  /* in one run of the loop */
    double *runs; /* by position among the scope's anchors; NAN for one that was not counted */
} Pair;

typedef struct {
    const UbSortedLog *sorted;
    int scope;
    const bool *is_member;
    GArray *pairs;
    double share; /* of the scope's time that the part has */
} Division;

static bool is_of_scope(const Division *division, const UbLogSample *sample) {
    return (sample->use == UB_USE_OWN || sample->use == UB_USE_OUTSIDE) &&
           division->sorted->owners[sample->frame] == division->scope;
}

static void add_counts(const UbLog *log, const GArray *anchors, const UbLogSample *sample,
                       Pair *pair) {
    bool stayed = false;
    for (guint a = 0; a < anchors->len; a++) {
        double runs = NAN;
        for (int i = sample->first_count; i < sample->end_count; i++)
            if (ub_log_count(log, i)->anchor == g_array_index(anchors, int, a)) {
                runs = ub_log_count(log, i)->runs;
                stayed |= ub_log_count(log, i)->stayed;
            }
        pair->runs[a] += runs;
    }
    pair->stayed &= stayed;
    pair->gap += sample->seconds;
}

static void clear_pair(void *pair) {
    g_free(((Pair *)pair)->runs);
}

static GArray *new_pairs(void) {
    GArray *pairs = g_array_new(false, true, sizeof(Pair));
    g_array_set_clear_func(pairs, clear_pair);
    return pairs;
}

static void list_pairs(Division *division) {
    const UbLog *log = division->sorted->log;
    const GArray *anchors = division->sorted->records[division->scope].anchors;
    g_autoptr(GArray) by_seat = new_pairs();
    double all = 0, own = 0;
    for (int i = 0; i < (int)log->samples->len; i++) {
        const UbLogSample *sample = ub_log_sample(log, i);
        g_array_set_size(by_seat, MAX(by_seat->len, (guint)sample->seat + 1));
        Pair *open = &g_array_index(by_seat, Pair, sample->seat);
        if (open->runs)
            add_counts(log, anchors, sample, open);
        if (!is_of_scope(division, sample))
            continue;
        all += sample->seconds;
        own += division->is_member[i] ? sample->seconds : 0;
        open->last = i;
        if (open->runs && !sample->has_borrowed_path)
            g_array_append_val(division->pairs, *open);
        else
            g_free(open->runs);
        *open = (Pair){i, .stayed = ub_log_scope(log, division->scope)->kind == UB_SCOPE_LOOP,
                       .runs = sample->has_borrowed_path ? NULL : g_new0(double, anchors->len + 1)};
    }
    division->share = own / all;
}

static int closest_first(const void *one, const void *other) {
    double a = ((const Pair *)one)->gap, b = ((const Pair *)other)->gap;
    return (a > b) - (a < b);
}

/* The longest that is close, by the rate of changes in all pairs up to it. */
static double find_close_gap(const Division *division) {
    double by_chance = 2 * division->share * (1 - division->share);
    double changes = 1, seconds = 0, longest = 0;
    g_array_sort(division->pairs, closest_first);
    for (guint i = 0; i < division->pairs->len; i++) {
        const Pair *pair = &g_array_index(division->pairs, Pair, i);
        changes += division->is_member[pair->first] != division->is_member[pair->last];
        seconds += pair->gap;
        if (pair->gap * (changes + sqrt(changes)) / seconds <= most_changes * by_chance)
            longest = pair->gap;
    }
    return longest;
}

/* The log as the part alone would have left it. All else is borrowed. */
typedef struct {
    UbLog log;
    UbSortedLog sorted;
    UbScopeRecords *records;
} View;

static void open_view(const Division *division, bool of_whole, View *view) {
    const UbSortedLog *sorted = division->sorted;
    const UbLog *log = sorted->log;
    *view = (View){*log, *sorted, NULL};
    view->sorted.log = &view->log;
    view->sorted.records = ub_memdup(sorted->records, log->scopes->len * sizeof *sorted->records);
    view->log.samples = g_array_append_vals(g_array_new(false, false, sizeof(UbLogSample)),
                                            log->samples->data, log->samples->len);
    UbScopeRecords *records = view->records = &view->sorted.records[division->scope];
    const GArray *windows = records->windows;
    records->samples = g_array_new(false, false, sizeof(int));
    records->windows = g_array_new(false, false, sizeof(int));
    for (int i = 0; i < (int)log->samples->len; i++) {
        UbLogSample *sample = ub_log_sample(&view->log, i);
        if (!is_of_scope(division, sample) || !(of_whole || division->is_member[i]))
            continue;
        sample->use = UB_USE_OWN;
        sample->span = of_whole ? sample->span : UB_NONE;
        g_array_append_val(records->samples, i);
    }
    for (guint i = 0; i < windows->len; i++) {
        int window = g_array_index(windows, int, i);
        g_array_append_vals(records->windows, &window,
                            of_whole || division->is_member[ub_log_window(log, window)->sample]);
    }
}

static void close_view(View *view) {
    g_array_unref(view->records->samples);
    g_array_unref(view->records->windows);
    g_array_unref(view->log.samples);
    g_free(view->sorted.records);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, close_view)

static void add_span(View *view, const Pair *pair, GPtrArray *to_free) {
    const GArray *anchors = view->records->anchors;
    UbLogSample *sample = ub_log_sample(&view->log, pair->last);
    UbSpan span = {pair->last, sample->rank, (int)view->log.anchors->len,
                   g_new(double, view->log.anchors->len + 1)};
    g_ptr_array_add(to_free, span.runs);
    for (guint a = 0; a < anchors->len; a++)
        span.runs[g_array_index(anchors, int, a)] = pair->runs[a];
    sample->span = (int)g_array_append_val(view->log.spans, span)->len - 1;
}

static UbEstimate estimate_apart(const Division *division) {
    double close_gap = find_close_gap(division);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(UbSpan));
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(g_free);
    g_auto(View) view;
    open_view(division, false, &view);
    view.log.spans = spans;
    for (guint i = 0; i < division->pairs->len; i++) {
        const Pair *pair = &g_array_index(division->pairs, Pair, i);
        if (division->is_member[pair->first] && division->is_member[pair->last] &&
            (pair->stayed || pair->gap <= close_gap))
            add_span(&view, pair, runs);
    }
    return ub_estimate_scope(&view.sorted, division->scope, UB_ALL_RANKS);
}

/* The other part's bound lies between nothing and all of its time. */
static UbEstimate estimate_together(const Division *division) {
    static const double least_part = 0.01;
    g_auto(View) view;
    open_view(division, true, &view);
    UbEstimate estimate = ub_estimate_scope(&view.sorted, division->scope, UB_ALL_RANKS);
    double ratio = fmin(estimate.ratio, 1), share = division->share;
    estimate.doubt.above += log(fmin(ratio / share, 1) / ratio);
    estimate.doubt.below -= log(fmax((ratio - (1 - share)) / share / ratio, least_part));
    return estimate;
}

UbPortion ub_estimate_portion(const UbSortedLog *sorted, int scope, const bool *is_member) {
    static const double nearly_all = 0.98;
    g_autoptr(GArray) pairs = new_pairs();
    Division division = {sorted, scope, is_member, pairs, 0};
    list_pairs(&division);
    UbEstimate apart = division.share < nearly_all ? estimate_apart(&division) : (UbEstimate){0};
    if (apart.ratio > 0 && apart.counted_samples >= FEWEST_PAIRS)
        return (UbPortion){apart, false};
    return (UbPortion){estimate_together(&division), division.share < nearly_all};
}
