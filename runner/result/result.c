#include "ubound/result.h"

#include <math.h>

#include "ubound/backports.h"

void ub_loop_result_free(UbLoopResult *loop) {
    if (!loop)
        return;
    g_free(loop->id);
    g_free(loop->function);
    g_free(loop->source_function);
    g_free(loop->object);
    g_free(loop->file);
    g_free(loop->variant);
    g_free(loop->measured_with);
    g_free(loop->callee);
    ub_diagnosis_free(loop->diagnosis);
    g_strfreev(loop->code.source);
    g_strfreev(loop->code.original);
    g_strfreev(loop->code.patched);
    g_free(loop->reason_detail);
    g_ptr_array_unref(loop->members);
    g_ptr_array_unref(loop->callers);
    g_ptr_array_unref(loop->fault_sources);
    g_clear_pointer(&loop->timeline, g_array_unref);
    g_clear_pointer(&loop->run_seconds, g_array_unref);
    g_clear_pointer(&loop->rank_parts, g_array_unref);
    g_free(loop);
}

void ub_member_free(UbMember *member) {
    g_free(member->function);
    g_free(member->file);
    g_free(member);
}

static void free_caller(void *caller) {
    g_clear_pointer(&((UbCaller *)caller)->path, g_ptr_array_unref);
    g_free(caller);
}

static void free_fault_source(void *source) {
    g_free(((UbFaultSource *)source)->name);
    ub_call_frame_free(((UbFaultSource *)source)->allocated_at);
    g_free(source);
}

static void free_wait(void *record) {
    UbWaitResult *wait = record;
    g_free(wait->callee);
    g_free(wait->function);
    g_free(wait->file);
    g_free(wait);
}

static void free_rank(void *record) {
    UbRankResult *rank = record;
    g_free(rank->host);
    g_ptr_array_unref(rank->waits);
    g_free(rank);
}

UbTriedChange *ub_tried_change_new(const char *kind) {
    UbTriedChange change = {g_strdup(kind), .outcome = UB_OUTCOME_NOT_TRIED,
                            .speedup = {NAN, NAN, NAN}};
    return ub_memdup(&change, sizeof change);
}

void ub_tried_change_free(UbTriedChange *change) {
    if (!change)
        return;
    g_free(change->kind);
    g_free(change->loop);
    g_free(change->reason);
    g_free(change->how);
    g_strfreev(change->settings);
    g_strfreev(change->edits);
    g_free(change);
}

void ub_note_repeat(GArray **seconds, double more) {
    if (!*seconds)
        *seconds = g_array_new(false, true, sizeof(double));
    g_array_append_vals(*seconds, &more, (*seconds)->len < UB_MOST_REPEATS);
}

UbResult *ub_result_new(void) {
    UbResult *result = g_new0(UbResult, 1);
    for (int side = 0; side < UB_SIDE_COUNT; side++) {
        UbProgramResult *program = &result->programs[side];
        program->cpu_seconds = program->wall_seconds = NAN;
        for (int counter = 0; counter < UB_COUNTER_COUNT; counter++)
            program->counts[counter] = NAN;
    }
    result->warnings = g_ptr_array_new_with_free_func(g_free);
    result->loops = g_ptr_array_new_with_free_func((GDestroyNotify)ub_loop_result_free);
    result->waits = g_ptr_array_new_with_free_func(free_wait);
    result->ranks = g_ptr_array_new_with_free_func(free_rank);
    result->advice = ub_advice_list_new();
    result->trials = g_ptr_array_new_with_free_func((GDestroyNotify)ub_tried_change_free);
    result->headroom = (UbInterval){NAN, NAN, NAN};
    result->overhead_seconds = result->imbalance = result->page_faults = result->data_bytes = NAN;
    return result;
}

void ub_result_free(UbResult *result) {
    if (!result)
        return;
    for (int side = 0; side < UB_SIDE_COUNT; side++) {
        g_strfreev(result->programs[side].command);
        g_clear_pointer(&result->programs[side].run_seconds, g_array_unref);
        g_clear_pointer(&result->programs[side].run_wall_seconds, g_array_unref);
    }
    g_ptr_array_unref(result->trials);
    ub_tried_change_free(result->together);
    g_free(result->host);
    g_strfreev(result->under);
    g_ptr_array_unref(result->advice);
    g_clear_pointer(&result->kernel_timeline, g_array_unref);
    g_free(result->machine);
    g_free(result->no_counters_reason);
    g_ptr_array_unref(result->warnings);
    g_ptr_array_unref(result->loops);
    g_ptr_array_unref(result->waits);
    g_ptr_array_unref(result->ranks);
    g_free(result);
}

UbLoopResult *ub_loop_result_new(void) {
    UbLoopResult *loop = g_new(UbLoopResult, 1);
    *loop = (UbLoopResult){
        .members = g_ptr_array_new_with_free_func((GDestroyNotify)ub_member_free),
        .callers = g_ptr_array_new_with_free_func(free_caller),
        .fault_sources = g_ptr_array_new_with_free_func(free_fault_source),
        .refault_seconds = NAN,
        .measured = {NAN, NAN, NAN},
        .kernel_seconds = NAN,
        .page_faults = NAN,
        .seconds = NAN,
        .trip_count = NAN,
        .iteration_seconds = NAN,
        .bytes_per_second = NAN,
        .operations_per_second = NAN,
        .other_headroom = NAN,
        .elapsed_seconds = NAN,
        .least_seconds = NAN,
        .stall_seconds = NAN,
        .time_share = NAN,
        .bound_seconds = NAN,
        .gain_seconds = NAN,
        .headroom = {NAN, NAN, NAN},
    };
    return loop;
}

UbLoopResult *ub_result_add_loop(UbResult *result) {
    UbLoopResult *loop = ub_loop_result_new();
    g_ptr_array_add(result->loops, loop);
    return loop;
}

void ub_set_reason(UbLoopResult *entry, UbReason reason, const char *detail) {
    char *copy = g_strdup(detail);
    g_free(entry->reason_detail);
    entry->reason = reason;
    entry->reason_detail = copy;
}

void ub_set_reason_sentence(UbLoopResult *entry, const char *sentence) {
    const char *detail = NULL;
    UbReason reason = sentence ? ub_parse_reason(sentence, &detail) : UB_REASON_NONE;
    ub_set_reason(entry, reason, detail);
}

char *ub_entry_reason(const UbLoopResult *entry) {
    return ub_reason_sentence(entry->reason, entry->reason_detail);
}

UbMember *ub_add_member(UbLoopResult *entry) {
    UbMember *member = g_new(UbMember, 1);
    *member = (UbMember){.seconds = NAN, .time_share = NAN};
    g_ptr_array_add(entry->members, member);
    return member;
}

/* Bounds add up. A part without one goes by the other, if that is the larger. */
static double joint_headroom(double seconds, double headroom, double more, double of_more) {
    if (isnan(headroom) || isnan(of_more))
        return seconds >= more ? headroom : of_more;
    return (seconds + more) / (seconds / headroom + more / of_more);
}

void ub_add_caller(UbLoopResult *entry, UbCaller caller) {
    for (guint i = 0; i < entry->callers->len; i++) {
        UbCaller *known = entry->callers->pdata[i];
        if (!ub_are_same_paths(known->path, caller.path))
            continue;
        UbInterval a = known->headroom, b = caller.headroom;
        known->headroom =
            (UbInterval){joint_headroom(known->seconds, a.estimate, caller.seconds, b.estimate),
                         joint_headroom(known->seconds, a.low, caller.seconds, b.low),
                         joint_headroom(known->seconds, a.high, caller.seconds, b.high)};
        known->seconds += caller.seconds;
        g_ptr_array_unref(caller.path);
        return;
    }
    g_ptr_array_add(entry->callers, ub_memdup(&caller, sizeof caller));
}

void ub_add_fault_source(UbLoopResult *entry, UbFaultSource source) {
    UbFaultSource *added = ub_memdup(&source, sizeof source);
    for (guint i = 0; i < entry->fault_sources->len; i++) {
        UbFaultSource *known = entry->fault_sources->pdata[i];
        if (known->allocator != source.allocator ||
            !ub_are_same_frames(known->allocated_at, source.allocated_at))
            continue;
        known->seconds += source.seconds;
        known->refault_seconds += source.refault_seconds;
        free_fault_source(added);
        return;
    }
    g_ptr_array_add(entry->fault_sources, added);
}

void ub_add_timeline(GArray **sum, const GArray *part, double weight) {
    if (!part)
        return;
    if (!*sum)
        *sum = g_array_new(false, true, sizeof(double));
    g_array_set_size(*sum, MAX((*sum)->len, part->len));
    for (guint i = 0; i < part->len; i++)
        g_array_index(*sum, double, i) += weight * g_array_index(part, double, i);
}

void ub_add_if_known(double *sum, double part) {
    if (!isnan(part))
        *sum = isnan(*sum) ? part : *sum + part;
}

UbRankResult *ub_result_add_rank(UbResult *result) {
    UbRankResult *rank = g_new(UbRankResult, 1);
    *rank = (UbRankResult){.seconds = NAN,
                           .waiting_share = NAN,
                           .waits = g_ptr_array_new_with_free_func(free_wait),
                           .stall_share = NAN,
                           .judged_share = NAN,
                           .computing_share = NAN};
    g_ptr_array_add(result->ranks, rank);
    return rank;
}

static int lowest_rank_first(const void *one, const void *other) {
    return (*(UbRankResult *const *)one)->rank - (*(UbRankResult *const *)other)->rank;
}

void ub_sort_ranks(UbResult *result) {
    g_ptr_array_sort(result->ranks, lowest_rank_first);
}

UbWaitResult *ub_add_wait(GPtrArray *waits) {
    g_ptr_array_add(waits, g_new0(UbWaitResult, 1));
    return waits->pdata[waits->len - 1];
}

static int by_place(const void *one, const void *other) {
    const UbWaitResult *a = *(UbWaitResult *const *)one, *b = *(UbWaitResult *const *)other;
    const int orders[] = {a->line - b->line, g_strcmp0(a->callee, b->callee),
                          g_strcmp0(a->function, b->function), g_strcmp0(a->file, b->file)};
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return 0;
}

static int longest_first(const void *one, const void *other) {
    double a = (*(UbWaitResult *const *)one)->seconds, b = (*(UbWaitResult *const *)other)->seconds;
    return (a < b) - (a > b);
}

void ub_condense_waits(GPtrArray *waits, guint most) {
    g_ptr_array_sort(waits, by_place);
    for (guint i = waits->len; i-- > 1;)
        if (by_place(&waits->pdata[i - 1], &waits->pdata[i]) == 0) {
            ((UbWaitResult *)waits->pdata[i - 1])->seconds +=
                ((UbWaitResult *)waits->pdata[i])->seconds;
            g_ptr_array_remove_index_fast(waits, i);
        }
    g_ptr_array_sort(waits, longest_first);
    g_ptr_array_set_size(waits, (int)MIN(waits->len, most));
}

void ub_result_warn(UbResult *result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(result->warnings, warning, g_str_equal, NULL))
        g_ptr_array_add(result->warnings, g_steal_pointer(&warning));
}
