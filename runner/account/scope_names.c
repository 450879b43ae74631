#include "runner/account/scope_names.h"

#include "runner/account/naming.h"
#include "runner/symbols/runtime_names.h"

enum { MOST_VOTES = 48, MOST_MEMBERS = 8 };

/* Looking up a line can mean unpacking much debug information, as for the C library. */
static const double share_for_line = 0.005;

static UbCodePlace place_of(const UbLog *log, int frame) {
    int routine = ub_log_frame(log, frame)->routine;
    return routine == UB_NONE ? (UbCodePlace){0}
                              : (UbCodePlace){ub_log_routine(log, routine)->image,
                                              ub_log_frame(log, frame)->address};
}

static UbLoopPlace loop_at(UbCodeMap *map, UbCodePlace place, bool is_outermost) {
    const UbFunction *function = ub_code_map_function(map, place);
    const UbLoop *loop = function ? ub_function_loop_at(function, place.address) : NULL;
    while (is_outermost && loop && loop->parent)
        loop = loop->parent;
    return (UbLoopPlace){loop ? function : NULL, loop};
}

/* The C library's own name for such a function is one of dozens, or is stripped. So its time goes
 * by the loop that calls it, or else by the function. */
static bool name_copy(const UbLog *log, UbCodeMap *map, int caller, UbEntryName *name) {
    static const char *const names[] = {"memcpy",       "memmove",       "memset",       "mempcpy",
                                        "__memcpy_chk", "__memmove_chk", "__memset_chk", NULL};
    const char *callee = caller == UB_NONE ? NULL : ub_callee_at(place_of(log, caller));
    if (!callee || !g_strv_contains(names, callee) ||
        !ub_log_routine(log, ub_log_frame(log, caller)->routine)->routine)
        return false;
    *name = (UbEntryName){.routine = ub_log_frame(log, caller)->routine,
                          .callee = g_intern_string(callee)};
    for (int frame = caller; frame != UB_NONE; frame = ub_log_frame(log, frame)->caller) {
        UbLoopPlace place = loop_at(map, place_of(log, frame), false);
        if (place.loop) {
            name->place = place;
            name->routine = ub_log_frame(log, frame)->routine;
            break;
        }
    }
    return true;
}

/* The innermost function of the scope's own file that has a loop or calls itself. */
static UbEntryName name_by_sample(const UbLog *log, UbCodeMap *map, const UbScope *scope,
                                  int leaf) {
    UbEntryName name = {scope->place, scope->routine, NULL};
    int holder = UB_NONE;
    ub_owner_of(log, leaf, &holder);
    if (name_copy(log, map, ub_log_frame(log, holder)->caller, &name))
        return name;
    for (int frame = leaf; frame != holder; frame = ub_log_frame(log, frame)->caller) {
        const UbLogFrame *at = ub_log_frame(log, frame);
        if (place_of(log, frame).image != scope->place.function->image)
            continue;
        UbLoopPlace place = loop_at(map, place_of(log, frame), true);
        if (place.loop || ub_log_frame(log, at->caller)->routine == at->routine)
            return (UbEntryName){place, at->routine, NULL};
    }
    return name;
}

static bool are_same(const UbEntryName *a, const UbEntryName *b) {
    return a->place.loop == b->place.loop && a->routine == b->routine && a->callee == b->callee;
}

/* A short loop leaves many samples on the way into its function and out of it. Those abstain. */
static bool wins(const UbEntryName *candidate, const UbEntryName *votes, const int *sampled,
                 guint count) {
    enum { QUORUM_FRACTION = 4 };
    guint same = 0, against = 0;
    for (guint i = 0; i < count; i++) {
        bool abstains = sampled[i] == candidate->routine && votes[i].routine != sampled[i];
        same += are_same(candidate, &votes[i]);
        against += !are_same(candidate, &votes[i]) && !abstains;
    }
    return same > against && QUORUM_FRACTION * same > count;
}

static UbEntryName name_by_majority(const UbSortedLog *sorted, UbCodeMap *map, int number) {
    const UbScope *scope = ub_log_scope(sorted->log, number);
    const GArray *samples = sorted->records[number].samples;
    UbEntryName votes[MOST_VOTES];
    int sampled[MOST_VOTES]; /* routines */
    guint count = MIN(samples->len, MOST_VOTES);
    for (guint i = 0; i < count; i++) {
        int sample = g_array_index(samples, int, (size_t)i * samples->len / count);
        int leaf = ub_log_sample(sorted->log, sample)->frame;
        votes[i] = name_by_sample(sorted->log, map, scope, leaf);
        sampled[i] = ub_log_frame(sorted->log, leaf)->routine;
    }
    const UbEntryName own = {scope->place, scope->routine, NULL};
    const char *callee = NULL;
    guint copies = 0;
    for (guint i = 0; i < count; i++) {
        if (!are_same(&votes[i], &own) && wins(&votes[i], votes, sampled, count))
            return votes[i];
        if (votes[i].callee && 2 * ++copies > count)
            callee = votes[i].callee;
    }
    return (UbEntryName){own.place, own.routine, callee};
}

static char *name_of_routine(const UbLogRoutine *routine) {
    return routine->routine ? ub_demangle(routine->routine->name)
                            : g_path_get_basename(ub_image_path(routine->image));
}

static UbLoopResult *add_function(UbResult *result, const UbLogRoutine *routine) {
    UbLoopResult *entry = ub_result_add_loop(result);
    UbSourcePlace source = ub_image_line(routine->image, routine->routine->body.start);
    entry->kind = UB_ENTRY_FUNCTION;
    entry->function = name_of_routine(routine);
    entry->id = g_strdup(entry->function);
    entry->is_parallel_region = ub_is_outlined(routine->routine);
    entry->object = g_strdup(ub_image_path(routine->image));
    entry->file = g_strdup(source.file);
    entry->line = source.line;
    return entry;
}

static UbLoopResult *add_pool(UbResult *result, const char *name) {
    UbLoopResult *entry = ub_result_add_loop(result);
    entry->kind = UB_ENTRY_POOL;
    entry->id = g_strdup(name);
    entry->function = g_strdup(name);
    return entry;
}

typedef struct {
    UbEntryName name;
    double seconds;
} Member;

static int largest_first(const void *one, const void *other) {
    double a = ((const Member *)one)->seconds, b = ((const Member *)other)->seconds;
    return (a < b) - (a > b);
}

static void add_sampled(const UbSortedLog *sorted, int scope, double share, Member *by_routine,
                        Member *sum) {
    const GArray *samples = sorted->records[scope].samples;
    for (guint i = 0; i < samples->len; i++) {
        const UbLogSample *sample = ub_log_sample(sorted->log, g_array_index(samples, int, i));
        int routine = ub_log_frame(sorted->log, sample->frame)->routine;
        Member *member = sum ? sum : routine > UB_GENERATED_ROUTINE ? &by_routine[routine] : NULL;
        if (!member || sample->use != UB_USE_OWN)
            continue;
        member->seconds += share * sample->seconds;
        member->name.routine = sum ? member->name.routine : routine;
    }
}

static GArray *list_members(const UbSortedLog *sorted, const UbAccountEntry *account) {
    GArray *members = g_array_new(false, true, sizeof(Member));
    g_array_set_size(members, sorted->log->routines->len);
    add_sampled(sorted, UB_REST_SCOPE, account->rest_share, (Member *)members->data, NULL);
    for (guint i = 0; account->members && i < account->members->len; i++) {
        int number = g_array_index(account->members, int, i);
        const UbScope *scope = ub_log_scope(sorted->log, number);
        Member member = {{scope->place, scope->routine, NULL}, 0};
        add_sampled(sorted, number, 1, NULL, &member);
        g_array_append_val(members, member);
    }
    g_array_sort(members, largest_first);
    while (members->len > 0 && g_array_index(members, Member, members->len - 1).seconds <= 0)
        g_array_set_size(members, members->len - 1);
    return members;
}

/* A routine's own name has its class or module, which that in the debug information lacks. */
static char *name_as_written(const UbLogRoutine *routine, const char *source_function) {
    g_autofree char *own = name_of_routine(routine);
    g_autofree char *written = source_function ? ub_demangle(source_function) : NULL;
    return written && !strstr(own, written) ? g_steal_pointer(&written) : g_steal_pointer(&own);
}

static void add_members(const UbResult *result, const UbSortedLog *sorted,
                        const UbAccountEntry *account, UbLoopResult *entry) {
    g_autoptr(GArray) members = list_members(sorted, account);
    entry->member_count = (int)members->len;
    for (guint i = 0; i < MIN(members->len, MOST_MEMBERS); i++) {
        const Member *found = &g_array_index(members, Member, i);
        const UbLogRoutine *routine = ub_log_routine(sorted->log, found->name.routine);
        UbMember *member = ub_add_member(entry);
        member->seconds = found->seconds / result->runs;
        UbSourcePlace source = {0};
        bool has_line =
            member->seconds >= share_for_line * result->programs[UB_ORIGINAL].cpu_seconds &&
            ub_kind_of_file(ub_image_path(routine->image)) != UB_CODE_SYSTEM;
        if (has_line && found->name.place.loop)
            source = ub_loop_place(found->name.place.function, found->name.place.loop);
        else if (has_line && routine->routine)
            source = ub_image_line(routine->image, routine->routine->body.start);
        member->function =
            name_as_written(routine, found->name.place.loop ? source.function : NULL);
        member->file = g_strdup(source.file);
        member->line = source.line;
    }
}

UbLoopResult *ub_add_named_entry(UbResult *result, const UbSortedLog *sorted, UbCodeMap *map,
                                 const UbAccountEntry *account, UbEntryName *named) {
    if (account->scope == UB_GENERATED_SCOPE)
        return add_pool(result, "(generated code)");
    if (account->scope <= UB_REST_SCOPE) {
        UbLoopResult *pool = add_pool(result, account->members  ? "(small loops)"
                                              : account->reason ? "(unmeasured code)"
                                                                : "(other code)");
        add_members(result, sorted, account, pool);
        return pool;
    }
    const UbScope *scope = ub_log_scope(sorted->log, account->scope);
    UbEntryName name = scope->place.loop ? name_by_majority(sorted, map, account->scope)
                                         : (UbEntryName){.routine = scope->routine};
    UbLoopResult *entry = name.place.loop
                              ? ub_add_named_loop(result, name.place)
                              : add_function(result, ub_log_routine(sorted->log, name.routine));
    entry->callee = g_strdup(name.callee);
    if (name.place.loop != scope->place.loop && !name.callee)
        entry->measured_with = ub_loop_id(scope->place.function, scope->place.loop);
    entry->is_in_library = name.callee ||
                           ub_is_library_image(ub_log_routine(sorted->log, name.routine)->image) ||
                           (entry->file && ub_is_library_source(entry->file));
    *named = name;
    return entry;
}
