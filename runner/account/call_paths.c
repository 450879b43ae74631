#include "runner/account/call_paths.h"

#include <math.h>

#include "runner/account/portion.h"

enum { MOST_CALLERS = 12, MOST_PATHS_OF_POOL = 32 };

/* Of the program's time. Each path may need the debug information of other source files. */
static const double share_for_caller = 0.002, share_for_path_of_pool = 0.01;

static const double share_for_verdict = 0.05; /* of the entry's */

/* How a sample came to its entry. */
typedef struct {
    int call;
    int member; /* in a pool, the scope of a loop that has a path of its own; else 0 */
} Route;

typedef struct {
    Route route;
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

static void *key_of(Route route) {
    return GSIZE_TO_POINTER((gsize)route.member << 32 | (guint)route.call);
}

/* `routes` has that of each sample. */
static GArray *group_samples(const UbLog *log, const GArray *samples, const Route *routes) {
    GArray *groups = g_array_new(false, false, sizeof(Group));
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->len; i++) {
        UbSampleShare share = g_array_index(samples, UbSampleShare, i);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key_of(routes[i])));
        if (!number) {
            number = g_array_append_val(groups, ((Group){.route = routes[i]}))->len;
            g_hash_table_insert(numbers, key_of(routes[i]), GUINT_TO_POINTER(number));
        }
        Group *group = &g_array_index(groups, Group, number - 1);
        *(ub_is_in_kernel(ub_log_sample(log, share.sample)) ? &group->kernel_seconds
                                                            : &group->seconds) += share.seconds;
    }
    g_array_sort(groups, largest_first);
    return groups;
}

static int loop_of_sample(const UbLog *log, const UbLogSample *sample) {
    int holder = UB_NONE, scope = ub_owner_of(log, sample->frame, &holder);
    return ub_log_scope(log, scope)->place.loop ? scope : 0;
}

/* A pool's time is spread too thinly for whole paths. Each ends where it still has enough. */
static void route_pool(const UbLog *log, const GArray *samples, double enough, Route *routes) {
    g_autofree double *of_calls = g_new0(double, log->calls->len);
    g_autofree double *of_loops = g_new0(double, log->scopes->len);
    for (guint i = 0; i < samples->len; i++) {
        UbSampleShare share = g_array_index(samples, UbSampleShare, i);
        const UbLogSample *sample = ub_log_sample(log, share.sample);
        routes[i] = (Route){sample->call, loop_of_sample(log, sample)};
        of_loops[routes[i].member] += share.seconds;
        for (int call = sample->call; call != UB_NO_CALL; call = ub_log_call(log, call)->caller)
            of_calls[call] += share.seconds;
    }
    for (Route *route = routes; route < routes + samples->len; route++) {
        route->member = of_loops[route->member] < enough ? 0 : route->member;
        if (route->member)
            route->call =
                ub_call_before(log, route->call, ub_log_scope(log, route->member)->routine);
        while (!route->member && route->call != UB_NO_CALL && of_calls[route->call] < enough)
            route->call = ub_log_call(log, route->call)->caller;
    }
}

/* A thread of OpenMP has no path before the one that opened the region has had a sample. */
static void fill_in_paths(Route *routes, guint count) {
    for (guint i = count; i-- > 1;)
        routes[i - 1] = routes[i - 1].call == UB_NO_CALL ? routes[i] : routes[i - 1];
}

static UbCodePlace code_of(UbLoopPlace place) {
    return (UbCodePlace){place.function->image, ub_loop_address(place.function, place.loop)};
}

static UbInterval headroom_of_group(const UbSortedLog *sorted, const UbAccountEntry *account,
                                    const GArray *samples, const Route *routes,
                                    const Group *group) {
    if (account->reason || account->scope <= UB_GENERATED_SCOPE ||
        group->seconds < share_for_verdict * account->seconds ||
        group->seconds > (1 - share_for_verdict) * account->seconds)
        return (UbInterval){NAN, NAN, NAN};
    g_autofree bool *is_member = g_new0(bool, sorted->log->samples->len);
    for (guint i = 0; i < samples->len; i++)
        is_member[g_array_index(samples, UbSampleShare, i).sample] =
            routes[i].call == group->route.call;
    UbPortion portion = ub_estimate_portion(sorted, account->scope, is_member);
    return portion.estimate.ratio > 0 ? ub_headroom_of(&portion.estimate)
                                      : (UbInterval){NAN, NAN, NAN};
}

void ub_add_callers(const UbSortedLog *sorted, const UbAccountEntry *account, const GArray *samples,
                    const UbEntryName *name, const UbResult *result, UbLoopResult *entry) {
    const UbLog *log = sorted->log;
    double total = result->programs[UB_ORIGINAL].cpu_seconds * result->runs;
    bool is_pool = entry->kind == UB_ENTRY_POOL;
    g_autofree Route *routes = g_new0(Route, samples->len + 1);
    if (is_pool)
        route_pool(log, samples, share_for_path_of_pool * total, routes);
    for (guint i = 0; !is_pool && i < samples->len; i++) {
        int call = ub_log_sample(log, g_array_index(samples, UbSampleShare, i).sample)->call;
        routes[i].call = ub_call_before(
            log, call, name->callee ? ub_log_call(log, call)->routine : name->routine);
    }
    if (entry->is_parallel_region)
        fill_in_paths(routes, samples->len);
    g_autoptr(GArray) groups = group_samples(log, samples, routes);
    for (guint i = 0; i < MIN(groups->len, is_pool ? MOST_PATHS_OF_POOL : MOST_CALLERS); i++) {
        const Group *group = &g_array_index(groups, Group, i);
        if (i > 0 && group->seconds + group->kernel_seconds < share_for_caller * total)
            break;
        UbCaller caller = {ub_call_path_new(), group->seconds / result->runs,
                           .headroom = headroom_of_group(sorted, account, samples, routes, group)};
        append_path(log, group->route.call, caller.path);
        if (group->route.member)
            ub_append_frames(caller.path, code_of(ub_log_scope(log, group->route.member)->place));
        else if (name->place.loop && !name->callee)
            ub_append_inlining_frames(caller.path, code_of(name->place));
        ub_add_caller(entry, caller);
    }
}
