#include "runner/run/records.h"

#include <math.h>

#include "runner/account/loop_code.h"
#include "runner/account/naming.h"
#include "runner/run/survey.h"

enum { STRIKES_FOR_A_LONG_INSTANCE = 3, STRIKES_TO_STAND_ALONE = 5 };

/* Colder loops would make a result file large, and reading their debug information slow. */
static const double share_for_code = 0.01;

typedef struct {
    double seconds; /* as a namesake */
    int strikes;
} Membership;

struct UbRecords {
    const UbSelection *selection;
    GHashTable *by_loop;
    GPtrArray *all, *measured;
};

static void free_record(void *data) {
    UbLoopRecord *record = data;
    g_clear_pointer(&record->unit, ub_unit_free);
    g_clear_pointer(&record->members, g_hash_table_unref);
    g_clear_pointer(&record->of_threads, g_array_unref);
    g_clear_pointer(&record->of_ranks, g_array_unref);
    g_free(record);
}

UbRecords *ub_records_new(const UbSelection *selection) {
    UbRecords *records = g_new(UbRecords, 1);
    *records = (UbRecords){selection, g_hash_table_new(NULL, NULL),
                           g_ptr_array_new_with_free_func(free_record), g_ptr_array_new()};
    return records;
}

void ub_records_free(UbRecords *records) {
    g_hash_table_unref(records->by_loop);
    g_ptr_array_unref(records->measured);
    g_ptr_array_unref(records->all);
    g_free(records);
}

UbLoopRecord *ub_record_of(UbRecords *records, UbLoopPlace place) {
    UbLoopRecord *record = g_hash_table_lookup(records->by_loop, place.loop);
    if (!record) {
        record = g_memdup2(&(UbLoopRecord){.place = place}, sizeof *record);
        g_hash_table_insert(records->by_loop, (void *)place.loop, record);
        g_ptr_array_add(records->all, record);
    }
    return record;
}

static bool is_in_function(char **names, UbLoopPlace place) {
    for (char **name = names; *name; name++) {
        const char *written_in = ub_loop_place(place.function, place.loop).function;
        if (ub_names_routine(*name, place.function->routine) ||
            (written_in && ub_names_routine(*name, &(UbRoutine){.name = written_in})))
            return true;
    }
    return false;
}

static bool is_in_loop(char **names, UbLoopPlace place) {
    for (char **name = names; *name; name++)
        for (const UbLoop *loop = place.loop; loop; loop = loop->parent)
            if (ub_names_loop(*name, place.function, loop, ub_loop_line(place.function, loop)))
                return true;
    return false;
}

void ub_examine_record(const UbRecords *records, UbLoopRecord *record) {
    const UbSelection *selection = records->selection;
    if (record->is_examined)
        return;
    record->is_examined = true;
    record->obstacle = ub_static_obstacle(record->place, &record->is_waiting);
    record->is_selected =
        ub_selection_is_empty(selection) ||
        (selection->functions && is_in_function(selection->functions, record->place)) ||
        (selection->loops && is_in_loop(selection->loops, record->place));
}

GPtrArray *ub_measured_records(UbRecords *records) {
    return records->measured;
}

bool ub_stands_alone(const UbLoopRecord *owner, const UbLoopRecord *member) {
    const Membership *membership =
        owner->members ? g_hash_table_lookup(owner->members, member) : NULL;
    return membership && membership->strikes >= STRIKES_TO_STAND_ALONE;
}

double ub_owned_share(UbRecords *records, const UbLoopRecord *owner, const UbCourse *course) {
    double all = 0, owned = 0;
    int first = course->iterations > 0 ? ub_arrival(course, 0)->step : 0;
    for (int i = first; i < (int)course->recording->steps->len; i++) {
        const UbPiece *piece = ub_step(course->recording, i)->piece;
        int count = course->is_inside[i] ? piece->instruction_count : 0;
        bool stands_alone =
            owner->members &&
            ub_stands_alone(owner, g_hash_table_lookup(records->by_loop, piece->loop));
        all += count;
        owned += course->is_in_runtime[i] || stands_alone ? 0 : count;
    }
    return owned > 0 ? owned / all : 1;
}

bool ub_unit_covers(const UbLoopRecord *outer, const UbLoopRecord *inner) {
    if (!outer->unit || outer == inner)
        return outer->unit != NULL;
    return !outer->is_retired && !ub_stands_alone(outer, inner) &&
           (ub_census_has_seen(outer->unit->census, inner->place.loop) ||
            (outer->members && g_hash_table_contains(outer->members, inner)));
}

static Membership *membership_of(UbLoopRecord *owner, UbLoopRecord *member) {
    if (!owner->members)
        owner->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Membership *membership = g_hash_table_lookup(owner->members, member);
    if (!membership)
        g_hash_table_insert(owner->members, member, membership = g_new0(Membership, 1));
    return membership;
}

void ub_judge_member(UbLoopRecord *owner, UbLoopRecord *member, bool was_long) {
    int *strikes = &membership_of(owner, member)->strikes;
    *strikes = MAX(*strikes + (was_long ? STRIKES_FOR_A_LONG_INSTANCE : -1), 0);
}

void ub_move_time(UbLoopRecord *from, UbLoopRecord *to) {
    to->seconds += from->seconds;
    to->access_seconds += from->access_seconds;
    from->seconds = from->access_seconds = 0;
    ub_move_parts(from->of_threads, &to->of_threads);
    ub_move_parts(from->of_ranks, &to->of_ranks);
}

void ub_credit_worker(UbLoopRecord *owner, UbWorker worker, double seconds, bool is_access) {
    ub_part_at(&owner->of_threads, worker.seat)->seconds += seconds;
    if (is_access)
        owner->access_seconds += seconds;
    else if (worker.rank != UB_NONE)
        ub_part_at(&owner->of_ranks, worker.rank)->seconds += seconds;
}

void ub_credit_sample(UbLoopRecord *owner, UbLoopRecord *innermost, UbLoopRecord *namesake,
                      double seconds) {
    owner->seconds += seconds;
    /* What it gathered before it was known to be a part of the owner. */
    if (owner != innermost && !innermost->unit) {
        seconds += innermost->seconds;
        innermost->pace.next_try -= innermost->seconds;
        ub_move_time(innermost, owner);
    }
    if (owner != innermost)
        membership_of(owner, innermost);
    if (owner != namesake)
        membership_of(owner, namesake)->seconds += seconds;
}

static const UbLoopRecord *namesake_of(const UbLoopRecord *record) {
    GHashTableIter iterator;
    if (record->members)
        g_hash_table_iter_init(&iterator, record->members);
    for (void *member, *membership;
         record->members && g_hash_table_iter_next(&iterator, &member, &membership);)
        if (((const Membership *)membership)->seconds > record->seconds / 2)
            return member;
    return record;
}

static const char *why_unmeasured(const UbLoopRecord *record) {
    if (record->obstacle)
        return record->obstacle;
    if (!record->is_selected)
        return "was not selected";
    return record->reason ? record->reason : "has too little time to be measured";
}

static void describe_workers(const UbLoopRecord *record, int runs, const UbResult *result,
                             UbLoopResult *entry) {
    UbSpread spread = ub_spread_of(record->of_threads);
    entry->threads = spread.count;
    entry->elapsed_seconds = spread.most / runs;
    entry->least_seconds = spread.least / runs;
    entry->rank_parts = record->of_ranks ? g_array_new(false, false, sizeof(UbRankPart)) : NULL;
    for (guint i = 0; record->of_ranks && i < record->of_ranks->len; i++) {
        const UbPart *part = &g_array_index(record->of_ranks, UbPart, i);
        UbRankPart of_rank = {result->ranks->pdata[i], part->seconds / runs,
                              record->of_ranks->len > 1 ? ub_part_headroom(part) : NAN};
        g_array_append_val(entry->rank_parts, of_rank);
    }
}

/* The unit's rates are those of the local work alone. */
static void describe_access(const UbLoopRecord *record, int runs, UbLoopResult *entry) {
    const UbTransfers *transfers = &record->transfers;
    double local_share = 1 - record->access_seconds / record->seconds;
    entry->access_seconds = record->access_seconds / runs;
    entry->iteration_seconds /= local_share;
    entry->bytes_per_second *= local_share;
    entry->operations_per_second *= local_share;
    if (transfers->calls == 0)
        return;
    if (!entry->diagnosis)
        entry->diagnosis = ub_diagnosis_new();
    entry->diagnosis->local_accesses = (double)transfers->local / transfers->calls;
    entry->diagnosis->small_accesses = (double)transfers->small / transfers->calls;
}

void ub_list_records(UbRecords *records, int runs, UbResult *result) {
    bool any_is_selected = ub_selection_is_empty(records->selection);
    for (guint i = 0; i < records->all->len; i++) {
        UbLoopRecord *record = records->all->pdata[i];
        if (record->seconds <= 0)
            continue;
        const UbLoopRecord *namesake = namesake_of(record);
        UbLoopResult *entry = ub_add_named_loop(result, namesake->place);
        entry->seconds = record->seconds / runs;
        entry->callee = g_strdup(record->called_as);
        if (namesake != record && !record->called_as)
            entry->measured_with = ub_loop_id(record->place.function, record->place.loop);
        ub_examine_record(records, record);
        any_is_selected |= record->is_selected || record->unit;
        entry->is_waiting = record->is_waiting;
        if (record->unit)
            ub_unit_describe(record->unit, record->seconds - record->access_seconds, runs, entry);
        else
            ub_set_reason_sentence(entry, why_unmeasured(record));
        describe_workers(record, runs, result, entry);
        describe_access(record, runs, entry);
        if (entry->seconds >= share_for_code * result->programs[UB_ORIGINAL].cpu_seconds)
            ub_describe_code(namesake->place, entry);
    }
    if (!any_is_selected)
        ub_result_warn(result, "no sample fell in a loop that --function or --loop names");
}
