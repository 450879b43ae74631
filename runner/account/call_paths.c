#include "runner/account/call_paths.h"

#include <math.h>

#include "runner/account/portion.h"

enum { MOST_CALLERS = 12, MOST_PATHS_OF_POOL = 32 };

/* Of the program's time. Each path may need the debug information of other source files. */
static const double share_for_caller = 0.002, share_for_path_of_pool = 0.01;

static const double share_for_verdict = 0.05; /* of the entry's */

typedef struct {
    int call;
    double seconds, kernel_seconds;
} Group;

static void append_path(const UbLog *log, int number, GPtrArray *path) {
    if (number == UB_NO_CALL)
        return;
    const UbLogCall *call = ub_log_call(log, number);
    append_path(log, call->caller, path);
    if (call->function)
        ub_append_frame(path, ub_call_frame_new(call->function, call->file, (int)call->address,
                                                call->file && !ub_is_library_source(call->file)));
    else
        ub_append_frames(path, ub_place_of_call(log, call));
}

static int largest_first(const void *one, const void *other) {
    const Group *a = one, *b = other;
    double difference = b->seconds + b->kernel_seconds - a->seconds - a->kernel_seconds;
    return (difference > 0) - (difference < 0);
}

/* `calls` has that of each sample. */
static GArray *group_samples(const UbLog *log, const GArray *samples, const int *calls) {
    GArray *groups = g_array_new(false, false, sizeof(Group));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->len; i++) {
        UbSampleShare share = g_array_index(samples, UbSampleShare, i);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GINT_TO_POINTER(calls[i])));
        if (!number) {
            number = g_array_append_val(groups, ((Group){.call = calls[i]}))->len;
            g_hash_table_insert(numbers, GINT_TO_POINTER(calls[i]), GUINT_TO_POINTER(number));
        }
        Group *group = &g_array_index(groups, Group, number - 1);
        *(ub_is_in_kernel(ub_log_sample(log, share.sample)) ? &group->kernel_seconds
                                                            : &group->seconds) += share.seconds;
    }
    g_array_sort(groups, largest_first);
    return groups;
}

/* A pool's time is spread too thinly for whole paths. Each ends where it still has enough. */
static void shorten_paths(const UbLog *log, const GArray *samples, double enough, int *calls) {
    g_autofree double *seconds = g_new0(double, log->calls->len);
    for (guint i = 0; i < samples->len; i++) {
        UbSampleShare share = g_array_index(samples, UbSampleShare, i);
        calls[i] = ub_log_sample(log, share.sample)->call;
        for (int call = calls[i]; call != UB_NO_CALL; call = ub_log_call(log, call)->caller)
            seconds[call] += share.seconds;
    }
    for (guint i = 0; i < samples->len; i++)
        while (calls[i] != UB_NO_CALL && seconds[calls[i]] < enough)
            calls[i] = ub_log_call(log, calls[i])->caller;
}

/* A thread of OpenMP has no path before the one that opened the region has had a sample. */
static void fill_in_paths(int *calls, guint count) {
    for (guint i = count; i-- > 1;)
        calls[i - 1] = calls[i - 1] == UB_NO_CALL ? calls[i] : calls[i - 1];
}

static UbInterval headroom_of_group(const UbSortedLog *sorted, const UbAccountEntry *account,
                                    const GArray *samples, const int *calls, const Group *group) {
    if (account->reason || account->scope <= UB_GENERATED_SCOPE ||
        group->seconds < share_for_verdict * account->seconds ||
        group->seconds > (1 - share_for_verdict) * account->seconds)
        return (UbInterval){NAN, NAN, NAN};
    g_autofree bool *is_member = g_new0(bool, sorted->log->samples->len);
    for (guint i = 0; i < samples->len; i++)
        is_member[g_array_index(samples, UbSampleShare, i).sample] = calls[i] == group->call;
    UbPortion portion = ub_estimate_portion(sorted, account->scope, is_member);
    return portion.estimate.ratio > 0 ? ub_headroom_of(&portion.estimate)
                                      : (UbInterval){NAN, NAN, NAN};
}

void ub_add_callers(const UbSortedLog *sorted, const UbAccountEntry *account, const GArray *samples,
                    const UbEntryName *name, const UbResult *result, UbLoopResult *entry) {
    const UbLog *log = sorted->log;
    double total = result->programs[UB_ORIGINAL].cpu_seconds * result->runs;
    bool is_pool = entry->kind == UB_ENTRY_POOL;
    g_autofree int *calls = g_new0(int, samples->len + 1);
    if (is_pool)
        shorten_paths(log, samples, share_for_path_of_pool * total, calls);
    for (guint i = 0; !is_pool && i < samples->len; i++)
        calls[i] = ub_call_before(
            log, ub_log_sample(log, g_array_index(samples, UbSampleShare, i).sample)->call,
            name->routine);
    if (entry->is_parallel_region)
        fill_in_paths(calls, samples->len);
    g_autoptr(GArray) groups = group_samples(log, samples, calls);
    for (guint i = 0; i < MIN(groups->len, is_pool ? MOST_PATHS_OF_POOL : MOST_CALLERS); i++) {
        const Group *group = &g_array_index(groups, Group, i);
        if (i > 0 && group->seconds + group->kernel_seconds < share_for_caller * total)
            break;
        UbCaller caller = {ub_call_path_new(), group->seconds / result->runs,
                           .headroom = headroom_of_group(sorted, account, samples, calls, group)};
        append_path(log, group->call, caller.path);
        const UbFunction *function = name->place.function;
        if (name->place.loop)
            ub_append_inlining_frames(
                caller.path,
                (UbCodePlace){function->image, ub_loop_address(function, name->place.loop)});
        ub_add_caller(entry, caller);
    }
}
