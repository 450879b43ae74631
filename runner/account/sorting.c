/* Gives each sample, window and anchor of a log to its scope. */
#include <math.h>

#include "runner/account/estimate.h"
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
        if (sample->frame != UB_NONE)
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

static void sort_part(UbSortedLog *sorted, Anchors *anchors, int window, const UbPart *part) {
    const UbLog *log = sorted->log;
    const UbLogFrame *frame = ub_log_frame(log, part->frame);
    int owner = sorted->owners[part->frame], scope = ub_log_window(log, window)->scope;
    const GArray *candidates =
        g_hash_table_lookup(anchors->of_routine, GINT_TO_POINTER(frame->routine));
    sorted->instructions[window] += owner == scope ? part->instructions : 0;
    for (guint i = 0; candidates && i < candidates->len; i++) {
        int number = g_array_index(candidates, int, i);
        const UbAnchor *anchor = ub_log_anchor(log, number);
        if (anchor->address - frame->address >= (uint64_t)part->bytes)
            continue;
        (anchor->scope == owner ? anchors->own_runs : anchors->foreign_runs)[number] += part->runs;
        if (anchor->scope == scope)
            add_hits(sorted->hits[window], number, part->runs);
    }
}

static void sort_windows(UbSortedLog *sorted, Anchors *anchors) {
    const UbLog *log = sorted->log;
    sorted->hits = g_new(GArray *, log->windows->len + 1);
    sorted->instructions = g_new0(double, log->windows->len + 1);
    for (int i = 0; i < (int)log->windows->len; i++) {
        const UbWindow *window = ub_log_window(log, i);
        sorted->hits[i] = g_array_new(false, false, sizeof(UbHits));
        for (guint p = 0; window->parts && p < window->parts->len; p++)
            sort_part(sorted, anchors, i, &g_array_index(window->parts, UbPart, p));
        /* A scope that was made later may have taken its sample. */
        if (sorted->owners[ub_log_sample(log, window->sample)->frame] == window->scope)
            g_array_append_val(sorted->records[window->scope].windows, i);
    }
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

UbSortedLog *ub_sort_log(const UbLog *log, UbMethodChoice choice) {
    UbSortedLog *sorted = g_new(UbSortedLog, 1);
    *sorted = (UbSortedLog){log, choice, ub_list_owners(log),
                            .records = g_new(UbScopeRecords, log->scopes->len)};
    for (guint i = 0; i < log->scopes->len; i++)
        sorted->records[i] = (UbScopeRecords){g_array_new(false, false, sizeof(int)),
                                              g_array_new(false, false, sizeof(int)),
                                              g_array_new(false, false, sizeof(int))};
    g_autoptr(GHashTable) index = index_anchors(log);
    g_autofree double *own = g_new0(double, log->anchors->len + 1);
    g_autofree double *foreign = g_new0(double, log->anchors->len + 1);
    sort_samples(sorted);
    sort_windows(sorted, &(Anchors){index, own, foreign});
    for (int i = 0; i < (int)log->anchors->len; i++)
        if (foreign[i] <= most_foreign_runs * own[i])
            g_array_append_val(sorted->records[ub_log_anchor(log, i)->scope].anchors, i);
    return sorted;
}

void ub_sorted_log_free(UbSortedLog *sorted) {
    for (guint i = 0; i < sorted->log->scopes->len; i++) {
        g_array_unref(sorted->records[i].samples);
        g_array_unref(sorted->records[i].windows);
        g_array_unref(sorted->records[i].anchors);
    }
    for (guint i = 0; i < sorted->log->windows->len; i++)
        g_array_unref(sorted->hits[i]);
    g_free(sorted->hits);
    g_free(sorted->instructions);
    g_free(sorted->variances);
    g_free(sorted->records);
    g_free(sorted->owners);
    g_free(sorted);
}
