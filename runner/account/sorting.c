#include "runner/account/sorting.h"

#include <math.h>

#include "runner/account/uncertainty.h"

/* An anchor that other scopes run this often, against its own, counts their work too. */
static const double most_foreign_runs = 0.05;

static void sort_samples(UbSortedLog *sorted) {
    const UbLog *log = sorted->log;
    g_autoptr(GHashTable) last_of_seat = g_hash_table_new(NULL, NULL);
    sorted->variances = g_new0(double, log->samples->len + 1);
    g_autofree int *owners = g_new(int, log->samples->len + 1);
    for (int i = 0; i < (int)log->samples->len; i++) {
        const UbLogSample *sample = ub_log_sample(log, i);
        owners[i] = sample->use == UB_USE_OWN ? sorted->owners[sample->frame] : UB_NONE;
        if (sample->use == UB_USE_OUTSIDE)
            sorted->records[sorted->owners[sample->frame]].outside_seconds += sample->seconds;
        else if (sample->frame != UB_NONE)
            g_array_append_val(sorted->records[sorted->owners[sample->frame]].samples, i);
        int last =
            GPOINTER_TO_INT(g_hash_table_lookup(last_of_seat, GINT_TO_POINTER(sample->seat))) - 1;
        g_hash_table_insert(last_of_seat, GINT_TO_POINTER(sample->seat), GINT_TO_POINTER(i + 1));
        double change =
            last >= 0 && owners[last] == owners[i] ? 0 : ub_variance_of_change(sample->seconds);
        sorted->variances[i] += change;
        if (last >= 0)
            sorted->variances[last] += change;
    }
}

typedef struct {
    GHashTable *of_routine; /* GArray of their indices */
    int *scopes;
    double *own_runs, *foreign_runs;
} Anchors;

static void add_hits(GArray *hits, int anchor, double runs) {
    for (guint i = 0; i < hits->len; i++)
        if (g_array_index(hits, UbHits, i).anchor == anchor) {
            g_array_index(hits, UbHits, i).runs += runs;
            return;
        }
    g_array_append_val(hits, ((UbHits){anchor, runs}));
}

static int owner_of_window(const UbSortedLog *sorted, int window) {
    return sorted
        ->owners[ub_log_sample(sorted->log, ub_log_window(sorted->log, window)->sample)->frame];
}

static void sort_part(UbSortedLog *sorted, Anchors *anchors, int window, const UbPart *part) {
    const UbLog *log = sorted->log;
    const UbLogFrame *frame = ub_log_frame(log, part->frame);
    int owner = sorted->owners[part->frame], scope = owner_of_window(sorted, window);
    const GArray *candidates =
        g_hash_table_lookup(anchors->of_routine, GINT_TO_POINTER(frame->routine));
    sorted->windows[window].instructions += owner == scope ? part->instructions : 0;
    for (guint i = 0; candidates && i < candidates->len; i++) {
        int number = g_array_index(candidates, int, i);
        if (ub_log_anchor(log, number)->address - frame->address >= (uint64_t)part->bytes)
            continue;
        (anchors->scopes[number] == owner ? anchors->own_runs : anchors->foreign_runs)[number] +=
            part->runs;
        if (anchors->scopes[number] == scope)
            add_hits(sorted->windows[window].hits, number, part->runs);
    }
}

static void sort_windows(UbSortedLog *sorted, const UbSortedLog *whole, Anchors *anchors) {
    const UbLog *log = sorted->log;
    sorted->windows = g_new0(UbSortedWindow, log->windows->len + 1);
    for (int i = 0; i < (int)log->windows->len; i++) {
        const UbWindow *window = ub_log_window(log, i);
        double instructions = 0;
        sorted->windows[i].hits = g_array_new(false, false, sizeof(UbHits));
        for (guint p = 0; window->parts && p < window->parts->len; p++) {
            sort_part(sorted, anchors, i, &g_array_index(window->parts, UbPart, p));
            instructions += g_array_index(window->parts, UbPart, p).instructions;
        }
        sorted->windows[i].share = sorted->windows[i].instructions / fmax(instructions, 1);
        /* A scope that was made later may have taken its sample. */
        if (owner_of_window(whole, i) == window->scope)
            g_array_append_val(sorted->records[owner_of_window(sorted, i)].windows, i);
    }
}

static double all_runs(const UbSortedWindow *window) {
    double runs = 0;
    for (guint i = 0; i < window->hits->len; i++)
        runs += g_array_index(window->hits, UbHits, i).runs;
    return runs;
}

/* A stop slows a replay by up to this many instructions, as an anchor does the program. Returns the
 * logarithm of what those that no anchor matches may have added. */
static double doubt_of_stops(const UbSortedWindow *window, int stops) {
    enum { INSTRUCTIONS_OF_STOP = 10 };
    return log1p(INSTRUCTIONS_OF_STOP * fmax(stops - all_runs(window), 0) * window->share /
                 fmax(window->instructions, 1));
}

/* A window that found a scope was started for the rest. So it stands for the like of that scope
 * which no window has found, wherever the two are joined. */
static GArray *list_windows_for(const UbSortedLog *sorted, const UbSortedLog *whole, int scope) {
    if (scope != UB_REST_SCOPE)
        return g_array_ref(whole->records[scope].windows);
    const GArray *joined = sorted->records[scope].windows;
    GArray *windows = g_array_new(false, false, sizeof(int));
    for (guint i = 0; i < joined->len; i++) {
        int number = g_array_index(joined, int, i), own = ub_log_window(sorted->log, number)->scope;
        bool found_scope = ub_log_scope(sorted->log, own)->was_rest &&
                           g_array_index(whole->records[own].windows, int, 0) == number;
        g_array_append_vals(windows, &number, own == scope || found_scope);
    }
    return windows;
}

/* Scopes get windows at different rates, and at first more often than later. So a sample's time
 * goes to the few windows that are nearest to it. */
static void share_out_samples(UbSortedLog *sorted, const UbSortedLog *whole, int scope) {
    enum { NEAREST = 6 };
    const UbLog *log = sorted->log;
    const GArray *samples = whole->records[scope].samples;
    g_autoptr(GArray) windows = list_windows_for(sorted, whole, scope);
    const int *numbers = (const int *)windows->data;
    guint count = MIN(windows->len, NEAREST);
    for (guint i = 0, next = 0; i < samples->len; i++) {
        int sample = g_array_index(samples, int, i);
        while (next < windows->len && ub_log_window(log, numbers[next])->sample <= sample)
            next++;
        guint first = MIN(next - MIN(next, count / 2), windows->len - count);
        for (guint w = first; w < first + count; w++)
            sorted->windows[numbers[w]].seconds_sampled +=
                ub_log_sample(log, sample)->seconds / (double)count;
    }
}

static void price_windows(UbSortedLog *sorted, const UbSortedLog *whole, int scope) {
    const UbScopeRecords *records = &whole->records[scope];
    UbWitnesses *witnesses = &sorted->records[scope].witnesses;
    *witnesses = ub_hear_witnesses(sorted->log, records->windows, sorted->choice);
    for (guint i = 0; i < records->windows->len; i++) {
        const UbWindow *logged =
            ub_log_window(sorted->log, g_array_index(records->windows, int, i));
        UbSortedWindow *window = &sorted->windows[g_array_index(records->windows, int, i)];
        window->price = logged->failure ? NAN : ub_window_price(&logged->price, witnesses);
        window->doubt = ub_window_doubt(&logged->price, witnesses);
        double half = witnesses->twins > 0 ? 0 : doubt_of_stops(window, logged->stops) / 2;
        window->price /= exp(half);
        window->doubt.below += half;
        window->doubt.above += half;
    }
}

/* Code that has not been timed may be fast. */
static double usual_price(const UbSortedLog *sorted, int scope) {
    static const double low_price = 0.1e-9;
    const GArray *windows = sorted->records[scope].windows;
    double seconds = 0, instructions = 0;
    for (guint i = 0; i < windows->len; i++) {
        const UbSortedWindow *window = &sorted->windows[g_array_index(windows, int, i)];
        seconds += window->price > 0 ? window->price * window->instructions : 0;
        instructions += window->price > 0 ? window->instructions : 0;
    }
    return instructions > 0 ? seconds / instructions : low_price;
}

/* All instructions of a window get one price. Where other scopes' usually cost far less, the
 * scope's own cost more. Returns the logarithm of how much. */
static double doubt_of_mixture(const UbSortedLog *sorted, int scope, int number,
                               const double *usual_prices) {
    static const double most_by_stops_and_noise = 3;
    const UbWindow *logged = ub_log_window(sorted->log, number);
    double price = ub_window_price(&logged->price, &sorted->records[scope].witnesses), excess = 0;
    for (guint p = 0; logged->parts && p < logged->parts->len; p++) {
        const UbPart *part = &g_array_index(logged->parts, UbPart, p);
        int owner = sorted->owners[part->frame];
        if (owner != scope)
            excess += part->instructions *
                      fmax(1 - most_by_stops_and_noise * usual_prices[owner] / price, 0);
    }
    return log1p(excess / fmax(sorted->windows[number].instructions, 1));
}

static void doubt_mixed_windows(UbSortedLog *sorted) {
    int count = (int)sorted->log->scopes->len;
    g_autofree double *usual_prices = g_new(double, sorted->log->scopes->len);
    for (int scope = 0; scope < count; scope++)
        usual_prices[scope] = usual_price(sorted, scope);
    for (int scope = 0; scope < count; scope++) {
        const GArray *windows = sorted->records[scope].windows;
        for (guint i = 0; i < windows->len; i++) {
            int number = g_array_index(windows, int, i);
            sorted->windows[number].doubt.of_mixture =
                doubt_of_mixture(sorted, scope, number, usual_prices);
        }
    }
}

static double find_unseen_share(const UbLog *log, const UbScopeRecords *records) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < records->windows->len; i++) {
        const GArray *parts = ub_log_window(log, g_array_index(records->windows, int, i))->parts;
        for (guint p = 0; parts && p < parts->len; p++)
            g_hash_table_add(
                seen,
                GINT_TO_POINTER(ub_log_frame(log, g_array_index(parts, UbPart, p).frame)->routine));
    }
    int unseen = 0;
    for (guint i = 0; i < records->samples->len; i++) {
        const UbLogSample *sample = ub_log_sample(log, g_array_index(records->samples, int, i));
        unseen += sample->use == UB_USE_OWN &&
                  !g_hash_table_contains(
                      seen, GINT_TO_POINTER(ub_log_frame(log, sample->frame)->routine));
    }
    return (double)unseen / MAX(records->samples->len, 1);
}

/* A window's time is shared among the runs in it. So an anchor in a tight loop does not outweigh
 * one that stands for as much time with fewer runs. */
static void weigh_anchors(UbSortedLog *sorted) {
    const UbLog *log = sorted->log;
    g_autofree double *rates = g_new0(double, log->anchors->len + 1);
    sorted->worths = g_new0(double, log->anchors->len + 1);
    for (guint i = 0; i < log->windows->len; i++) {
        const UbSortedWindow *window = &sorted->windows[i];
        double seconds = window->price * window->instructions, runs = all_runs(window);
        for (guint h = 0; seconds > 0 && h < window->hits->len; h++) {
            UbHits hits = g_array_index(window->hits, UbHits, h);
            sorted->worths[hits.anchor] += hits.runs / runs;
            rates[hits.anchor] += hits.runs / seconds;
        }
    }
    for (guint i = 0; i < log->anchors->len; i++)
        sorted->worths[i] = rates[i] > 0 ? sorted->worths[i] / rates[i] : 0;
}

static GHashTable *index_anchors(const UbLog *log) {
    GHashTable *index = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (int i = 0; i < (int)log->anchors->len; i++) {
        void *routine = GINT_TO_POINTER(ub_log_anchor(log, i)->routine);
        if (!g_hash_table_contains(index, routine))
            g_hash_table_insert(index, routine, g_array_new(false, false, sizeof(int)));
        g_array_append_val((GArray *)g_hash_table_lookup(index, routine), i);
    }
    return index;
}

int ub_heir_of(const UbSortedLog *whole, int scope, const int *other_owners) {
    const GArray *samples = whole->records[scope].samples;
    return samples->len > 0
               ? other_owners[ub_log_sample(whole->log, g_array_index(samples, int, 0))->frame]
               : UB_NONE;
}

static UbSortedLog *sort_log(const UbLog *log, UbMethodChoice choice, const UbSortedLog *whole,
                             const bool *is_left_out) {
    UbSortedLog *sorted = g_new(UbSortedLog, 1);
    *sorted = (UbSortedLog){log, choice, ub_list_owners(log, is_left_out),
                            .records = g_new(UbScopeRecords, log->scopes->len)};
    whole = whole ? whole : sorted;
    for (guint i = 0; i < log->scopes->len; i++)
        sorted->records[i] = (UbScopeRecords){g_array_new(false, false, sizeof(int)),
                                              g_array_new(false, false, sizeof(int)),
                                              .anchors = g_array_new(false, false, sizeof(int))};
    g_autoptr(GHashTable) index = index_anchors(log);
    g_autofree int *scopes = g_new0(int, log->anchors->len + 1);
    g_autofree double *own = g_new0(double, log->anchors->len + 1);
    g_autofree double *foreign = g_new0(double, log->anchors->len + 1);
    for (guint i = 0; i < log->anchors->len; i++) {
        int scope = ub_log_anchor(log, i)->scope;
        scopes[i] =
            is_left_out && is_left_out[scope] ? ub_heir_of(whole, scope, sorted->owners) : scope;
    }
    sort_samples(sorted);
    sort_windows(sorted, whole, &(Anchors){index, scopes, own, foreign});
    for (int i = 0; i < (int)log->scopes->len; i++) {
        share_out_samples(sorted, whole, i);
        price_windows(sorted, whole, i);
        sorted->records[i].unseen_share = find_unseen_share(log, &sorted->records[i]);
    }
    doubt_mixed_windows(sorted);
    weigh_anchors(sorted);
    for (int i = 0; i < (int)log->anchors->len; i++) {
        /* It lies in its loop, even where the piece around it starts outside. */
        bool is_own =
            ub_log_anchor(log, i)->counts_iterations && scopes[i] == ub_log_anchor(log, i)->scope;
        if (is_own || (scopes[i] != UB_NONE && foreign[i] <= most_foreign_runs * own[i]))
            g_array_append_val(sorted->records[scopes[i]].anchors, i);
    }
    return sorted;
}

UbSortedLog *ub_sort_log(const UbLog *log, UbMethodChoice choice) {
    return sort_log(log, choice, NULL, NULL);
}

UbSortedLog *ub_sort_log_without(const UbSortedLog *whole, const bool *is_left_out) {
    return sort_log(whole->log, whole->choice, whole, is_left_out);
}

void ub_sorted_log_free(UbSortedLog *sorted) {
    for (guint i = 0; i < sorted->log->scopes->len; i++) {
        g_array_unref(sorted->records[i].samples);
        g_array_unref(sorted->records[i].windows);
        g_array_unref(sorted->records[i].anchors);
    }
    for (guint i = 0; i < sorted->log->windows->len; i++)
        g_array_unref(sorted->windows[i].hits);
    g_free(sorted->windows);
    g_free(sorted->worths);
    g_free(sorted->variances);
    g_free(sorted->records);
    g_free(sorted->owners);
    g_free(sorted);
}
