#include "runner/account/log.h"

#include "ubound/backports.h"

static void clear_scope(void *record) {
    UbScope *scope = record;
    g_clear_pointer(&scope->ranges, g_array_unref);
    g_free(scope->why_no_twin);
}

static void clear_span(void *span) {
    g_free(((UbSpan *)span)->runs);
}

static void clear_window(void *window) {
    g_clear_pointer(&((UbWindow *)window)->parts, g_array_unref);
}

static GArray *new_list(guint size, GDestroyNotify clear) {
    GArray *list = g_array_new(false, false, size);
    g_array_set_clear_func(list, clear);
    return list;
}

static guint hash_frame(const void *key) {
    const UbLogFrame *frame = key;
    return (guint)((frame->address + (uint64_t)frame->caller * 0x1000193) * 0x9e3779b97f4a7c15 >>
                   32);
}

static gboolean are_same_frame(const void *one, const void *other) {
    return memcmp(one, other, sizeof(UbLogFrame)) == 0;
}

static guint hash_call(const void *key) {
    const UbLogCall *call = key;
    return hash_frame(&(UbLogFrame){call->caller, call->routine, call->address});
}

static gboolean are_same_call(const void *one, const void *other) {
    return memcmp(one, other, sizeof(UbLogCall)) == 0;
}

UbLog *ub_log_new(void) {
    UbLog *log = g_new(UbLog, 1);
    *log = (UbLog){new_list(sizeof(UbLogRoutine), NULL),
                   new_list(sizeof(UbLogFrame), NULL),
                   new_list(sizeof(UbScope), clear_scope),
                   new_list(sizeof(UbAnchor), NULL),
                   new_list(sizeof(UbLogSample), NULL),
                   new_list(sizeof(UbSpan), clear_span),
                   new_list(sizeof(UbWindow), clear_window),
                   new_list(sizeof(UbLogCall), NULL),
                   new_list(sizeof(UbSampleCount), NULL),
                   0,
                   g_hash_table_new(NULL, NULL),
                   g_hash_table_new_full(hash_frame, are_same_frame, g_free, NULL),
                   g_hash_table_new_full(hash_call, are_same_call, g_free, NULL),
                   g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    ub_log_add_routine(log, (UbLogRoutine){0});
    ub_log_add_call(log, (UbLogCall){UB_NO_CALL, .routine = UB_NONE});
    ub_log_add_scope(log, (UbScope){UB_SCOPE_REST, .routine = UB_NONE});
    ub_log_add_scope(log, (UbScope){UB_SCOPE_GENERATED, UB_GENERATED_ROUTINE,
                                    .obstacle = UB_REASON_GENERATED_CODE});
    return log;
}

void ub_log_free(UbLog *log) {
    GArray *lists[] = {log->routines, log->frames,  log->scopes, log->anchors, log->samples,
                       log->spans,    log->windows, log->calls,  log->counts};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_unref(lists[i]);
    g_hash_table_unref(log->routine_numbers);
    g_hash_table_unref(log->frame_numbers);
    g_hash_table_unref(log->call_numbers);
    g_hash_table_unref(log->scopes_of_routine);
    g_free(log);
}

int ub_log_add_routine(UbLog *log, UbLogRoutine routine) {
    void *key = routine.routine ? (void *)routine.routine : routine.image, *number;
    if (g_hash_table_lookup_extended(log->routine_numbers, key, NULL, &number))
        return GPOINTER_TO_INT(number);
    g_hash_table_insert(log->routine_numbers, key, GUINT_TO_POINTER(log->routines->len));
    return (int)g_array_append_val(log->routines, routine)->len - 1;
}

static int add_once(GArray *list, GHashTable *numbers, const void *record) {
    void *number;
    if (g_hash_table_lookup_extended(numbers, record, NULL, &number))
        return GPOINTER_TO_INT(number);
    g_hash_table_insert(numbers, ub_memdup(record, g_array_get_element_size(list)),
                        GUINT_TO_POINTER(list->len));
    return (int)g_array_append_vals(list, record, 1)->len - 1;
}

int ub_log_add_frame(UbLog *log, UbLogFrame frame) {
    return add_once(log->frames, log->frame_numbers, &frame);
}

int ub_log_add_call(UbLog *log, UbLogCall call) {
    return add_once(log->calls, log->call_numbers, &call);
}

int ub_log_add_scope(UbLog *log, UbScope scope) {
    int number = (int)log->scopes->len;
    GArray *others = g_hash_table_lookup(log->scopes_of_routine, GINT_TO_POINTER(scope.routine));
    if (!others && scope.routine != UB_NONE)
        g_hash_table_insert(log->scopes_of_routine, GINT_TO_POINTER(scope.routine),
                            others = g_array_new(false, false, sizeof(int)));
    if (others)
        g_array_append_val(others, number);
    g_array_append_val(log->scopes, scope);
    return number;
}

static bool holds(const UbScope *scope, uint64_t address) {
    for (guint i = 0; scope->ranges && i < scope->ranges->len; i++) {
        UbRange range = g_array_index(scope->ranges, UbRange, i);
        if (address >= range.start && address < range.end)
            return true;
    }
    return !scope->ranges;
}

int ub_scope_at(const UbLog *log, const UbLogFrame *frame, const bool *is_left_out) {
    const GArray *scopes =
        g_hash_table_lookup(log->scopes_of_routine, GINT_TO_POINTER(frame->routine));
    int best = UB_NONE;
    for (guint i = 0; scopes && i < scopes->len; i++) {
        int number = g_array_index(scopes, int, i);
        const UbScope *scope = ub_log_scope(log, number);
        if ((best == UB_NONE || scope->depth > ub_log_scope(log, best)->depth) &&
            !(is_left_out && is_left_out[number]) && holds(scope, frame->address))
            best = number;
    }
    return best;
}

/* A window can know more of a stack than a sample would. */
int ub_owner_of(const UbLog *log, int frame, int *holder) {
    for (int distance = 0; frame != UB_NONE && distance < UB_MAX_FRAMES; distance++) {
        int scope = ub_scope_at(log, ub_log_frame(log, frame), NULL);
        if (holder)
            *holder = frame;
        if (scope != UB_NONE)
            return scope;
        frame = ub_log_frame(log, frame)->caller;
    }
    return UB_REST_SCOPE;
}

int *ub_list_owners(const UbLog *log, const bool *is_left_out) {
    int *owners = g_new(int, log->frames->len + 1);
    g_autofree int *distances = g_new(int, log->frames->len + 1);
    for (guint i = 0; i < log->frames->len; i++) {
        int caller = ub_log_frame(log, i)->caller;
        owners[i] = ub_scope_at(log, ub_log_frame(log, i), is_left_out);
        distances[i] = owners[i] != UB_NONE || caller == UB_NONE ? 0 : distances[caller] + 1;
        if (owners[i] == UB_NONE)
            owners[i] =
                caller != UB_NONE && distances[i] < UB_MAX_FRAMES ? owners[caller] : UB_REST_SCOPE;
    }
    return owners;
}

int ub_call_before(const UbLog *log, int call, int routine) {
    int last_of_python = UB_NO_CALL;
    for (int at = call; at != UB_NO_CALL; at = ub_log_call(log, at)->caller) {
        if (ub_log_call(log, at)->routine == routine && routine != UB_NONE)
            return ub_log_call(log, at)->caller;
        if (ub_log_call(log, at)->function && last_of_python == UB_NO_CALL)
            last_of_python = at;
    }
    return last_of_python != UB_NO_CALL ? last_of_python : ub_log_call(log, call)->caller;
}

UbCodePlace ub_place_of_call(const UbLog *log, const UbLogCall *call) {
    return (UbCodePlace){ub_log_routine(log, call->routine)->image, call->address};
}
