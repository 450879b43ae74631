/* Times are summed, and so are the bounds at both ends of their intervals: the parts may share
 * their errors, so more parts do not make an interval narrower. What cannot be summed, such as a
 * loop's diagnosis, comes from the part in which the loop was hottest. */
#include "runner/judge/merge.h"

#include <math.h>

#include "runner/judge/advice.h"
#include "runner/judge/judge.h"
#include "runner/judge/merge_ranks.h"
#include "runner/judge/whole.h"
#include "ubound/backports.h"

/* A rank that had no verdict of its own for a loop, with the share of its time in that. */
typedef struct {
    UbRankResult *rank;
    double share;
} Unjudged;

typedef struct {
    UbLoopResult *model;
    GArray *unjudged;
    double seconds, judged_seconds;
    UbInterval bound; /* of the judged seconds; `low` goes with the low headroom */
    double samples, threads, access_seconds, stall_seconds;
    double all_elapsed, most_elapsed, least_seconds;
    double kernel_seconds, page_faults;
    UbLoopResult *lists; /* holds the sums of the callers, the fault sources and the timelines */
    GPtrArray *members;  /* UbMember */
    int member_count;
    bool partial, may_miss;
    char *reason; /* of a part without a verdict */
} LoopSum;

struct UbMerger {
    GPtrArray *parts;  /* UbResult */
    GHashTable *loops; /* LoopSum */
    GPtrArray *order;  /* the same, as they were met */
};

static void free_loop_sum(void *record) {
    LoopSum *sum = record;
    ub_loop_result_free(sum->model);
    ub_loop_result_free(sum->lists);
    g_clear_pointer(&sum->unjudged, g_array_unref);
    g_clear_pointer(&sum->members, g_ptr_array_unref);
    g_free(sum->reason);
    g_free(sum);
}

UbMerger *ub_merger_new(void) {
    UbMerger *merger = g_new0(UbMerger, 1);
    merger->parts = g_ptr_array_new_with_free_func((GDestroyNotify)ub_result_free);
    merger->loops = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    merger->order = g_ptr_array_new_with_free_func(free_loop_sum);
    return merger;
}

void ub_merger_free(UbMerger *merger) {
    g_ptr_array_unref(merger->parts);
    g_hash_table_unref(merger->loops);
    g_ptr_array_unref(merger->order);
    g_free(merger);
}

/* The same file may have another path on another host. */
static LoopSum *sum_for(UbMerger *merger, const UbLoopResult *loop) {
    g_autofree char *object = g_path_get_basename(loop->object ? loop->object : "");
    char *key = g_strdup_printf("%s\n%s\n%d\n%s", object, loop->id, loop->line,
                                loop->callee ? loop->callee : "");
    const LoopSum empty = {
        .most_elapsed = NAN, .least_seconds = NAN, .kernel_seconds = NAN, .page_faults = NAN};
    LoopSum *sum = g_hash_table_lookup(merger->loops, key);
    if (!sum) {
        g_ptr_array_add(merger->order, sum = ub_memdup(&empty, sizeof empty));
        sum->lists = ub_loop_result_new();
    }
    g_hash_table_insert(merger->loops, key, sum);
    return sum;
}

static bool is_better_model(const UbLoopResult *loop, const UbLoopResult *model) {
    if (!model || !loop->reason != !model->reason)
        return !model || !loop->reason;
    return loop->seconds > model->seconds;
}

static void note_unjudged(LoopSum *sum, const UbResult *part, const UbLoopResult *loop) {
    if (!sum->unjudged)
        sum->unjudged = g_array_new(false, false, sizeof(Unjudged));
    for (guint i = 0; part->time.waiting < 1 && i < part->ranks->len; i++) {
        UbRankResult *rank = part->ranks->pdata[i];
        double share = loop->time_share / (1 - part->time.waiting) * (1 - rank->waiting_share);
        g_array_append_val(sum->unjudged, ((Unjudged){rank, share}));
    }
}

/* Otherwise a rank with too few samples would count as computing, and pass for the slowest. */
static void share_verdict(const LoopSum *sum, const UbLoopResult *loop) {
    for (guint i = 0; sum->unjudged && !loop->reason && i < sum->unjudged->len; i++) {
        const Unjudged *part = &g_array_index(sum->unjudged, Unjudged, i);
        double stalls = fmin(part->share * fmax(1 - 1 / loop->headroom.estimate, 0),
                             part->rank->computing_share);
        part->rank->stall_share += stalls;
        part->rank->judged_share = MIN(1, part->rank->judged_share + part->share);
        part->rank->computing_share -= stalls;
    }
}

static gboolean is_same_member(const void *one, const void *other) {
    const UbMember *a = one, *b = other;
    return a->line == b->line && g_strcmp0(a->function, b->function) == 0 &&
           g_strcmp0(a->file, b->file) == 0;
}

static void add_members(LoopSum *sum, UbLoopResult *pool, double weight) {
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    ub_ptr_array_move(members, pool->members);
    if (!sum->members)
        sum->members = g_ptr_array_new_with_free_func((GDestroyNotify)ub_member_free);
    sum->member_count = MAX(sum->member_count, pool->member_count);
    for (guint i = 0; i < members->len; i++) {
        UbMember *member = members->pdata[i];
        guint known = 0;
        member->seconds *= weight;
        if (g_ptr_array_find_with_equal_func(sum->members, member, is_same_member, &known)) {
            ((UbMember *)sum->members->pdata[known])->seconds += member->seconds;
            ub_member_free(member);
        } else {
            g_ptr_array_add(sum->members, member);
        }
    }
}

static void move_lists(UbLoopResult *to, UbLoopResult *from, double weight) {
    for (guint i = 0; i < from->callers->len; i++) {
        UbCaller *caller = from->callers->pdata[i];
        ub_add_caller(to, (UbCaller){g_steal_pointer(&caller->path), weight * caller->seconds,
                                     .headroom = caller->headroom});
    }
    for (guint i = 0; i < from->fault_sources->len; i++) {
        UbFaultSource *source = from->fault_sources->pdata[i];
        ub_add_fault_source(to, (UbFaultSource){g_steal_pointer(&source->name),
                                                g_steal_pointer(&source->allocated_at),
                                                source->allocator, weight * source->seconds,
                                                weight * source->refault_seconds});
    }
    ub_add_timeline(&to->timeline, from->timeline, weight);
    ub_add_if_known(&to->refault_seconds, weight * from->refault_seconds);
    g_ptr_array_set_size(from->callers, 0);
    g_ptr_array_set_size(from->fault_sources, 0);
    g_clear_pointer(&from->timeline, g_array_unref);
    from->refault_seconds = NAN;
}

static void add_loop(UbMerger *merger, const UbResult *part, UbLoopResult *loop, double weight) {
    LoopSum *sum = sum_for(merger, loop);
    if (loop->reason && loop->access_seconds == 0)
        note_unjudged(sum, part, loop);
    loop->seconds *= weight;
    sum->seconds += loop->seconds;
    sum->samples += loop->samples;
    g_clear_pointer(&loop->run_seconds, g_array_unref);
    if (part->ranks->len == 0)
        ub_note_repeat(&sum->lists->run_seconds, loop->seconds / weight);
    ub_add_if_known(&sum->kernel_seconds, weight * loop->kernel_seconds);
    ub_add_if_known(&sum->page_faults, weight * loop->page_faults);
    add_members(sum, loop, weight);
    move_lists(sum->lists, loop, weight);
    sum->may_miss |= !loop->stays_in_l1;
    sum->threads += weight * loop->threads;
    sum->access_seconds += weight * loop->access_seconds;
    sum->stall_seconds +=
        weight * (loop->access_seconds > 0 ? loop->stall_seconds : loop->gain_seconds);
    sum->all_elapsed += weight * loop->elapsed_seconds;
    sum->most_elapsed = fmax(sum->most_elapsed, loop->elapsed_seconds);
    sum->least_seconds = fmin(sum->least_seconds, loop->least_seconds);
    g_clear_pointer(&loop->rank_parts, g_array_unref);
    if (!loop->reason) {
        sum->judged_seconds += loop->seconds;
        sum->bound.estimate += loop->seconds / loop->headroom.estimate;
        sum->bound.low += loop->seconds / loop->headroom.low;
        sum->bound.high += loop->seconds / loop->headroom.high;
        sum->partial |= loop->partial;
    } else if (!sum->reason) {
        sum->reason = ub_entry_reason(loop);
    }
    bool is_better = is_better_model(loop, sum->model);
    ub_loop_result_free(is_better ? sum->model : loop);
    sum->model = is_better ? loop : sum->model;
}

static void add_loops(UbMerger *merger, UbResult *part, double weight) {
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    ub_ptr_array_move(loops, part->loops);
    for (guint i = 0; i < loops->len; i++)
        add_loop(merger, part, loops->pdata[i], weight);
}

static int add_counts(double one, double other) {
    return (int)fmin(one + other, G_MAXINT);
}

static void add_program(UbProgramResult *sum, const UbProgramResult *part) {
    sum->cpu_seconds += part->cpu_seconds;
    sum->wall_seconds += part->wall_seconds;
    for (int i = 0; i < UB_COUNTER_COUNT; i++)
        sum->counts[i] += part->counts[i];
}

static bool have_same_command(const UbResult *one, const UbResult *other) {
    char **a = one->programs[UB_ORIGINAL].command, **b = other->programs[UB_ORIGINAL].command;
    return a && b ? ub_strv_equal((const char *const *)a, (const char *const *)b) : a == b;
}

static void add_totals(UbResult *sum, UbResult *part) {
    for (int side = 0; side < UB_SIDE_COUNT; side++)
        add_program(&sum->programs[side], &part->programs[side]);
    sum->samples = add_counts(sum->samples, part->samples);
    sum->rank_count = MAX(sum->rank_count, part->rank_count);
    sum->waiting_seconds += part->waiting_seconds;
    ub_ptr_array_move(sum->ranks, part->ranks);
    ub_ptr_array_move(sum->waits, part->waits);
    sum->kernel_seconds += part->kernel_seconds;
    sum->page_faults += part->page_faults;
    ub_add_timeline(&sum->kernel_timeline, part->kernel_timeline, 1);
    sum->overhead_seconds += part->overhead_seconds;
    sum->data_bytes = fmax(sum->data_bytes, part->data_bytes);
    sum->has_ended &= part->has_ended;
    sum->wait_status = sum->wait_status ? sum->wait_status : part->wait_status;
    if (g_strcmp0(sum->host, part->host) != 0)
        g_clear_pointer(&sum->host, g_free);
    if (!sum->machine)
        sum->machine = g_steal_pointer(&part->machine);
    if (!sum->no_counters_reason)
        sum->no_counters_reason = g_steal_pointer(&part->no_counters_reason);
    for (guint i = 0; i < part->warnings->len; i++)
        ub_result_warn(sum, "%s", (const char *)part->warnings->pdata[i]);
    if (!have_same_command(sum, part))
        ub_result_warn(sum, "the merged results are of different commands; the first is shown");
}

void ub_merger_add(UbMerger *merger, UbResult *part) {
    g_ptr_array_add(merger->parts, part);
}

static UbLoopResult *finish_loop(LoopSum *sum, bool has_ranks) {
    UbLoopResult *loop = g_steal_pointer(&sum->model);
    loop->seconds = sum->seconds;
    loop->kernel_seconds = sum->kernel_seconds;
    loop->page_faults = sum->page_faults;
    loop->member_count = sum->member_count;
    ub_ptr_array_move(loop->members, sum->members);
    move_lists(loop, sum->lists, 1);
    loop->run_seconds = g_steal_pointer(&sum->lists->run_seconds);
    loop->samples = add_counts(sum->samples, 0);
    loop->threads = add_counts(fmax(round(sum->threads), sum->threads > 0), 0);
    loop->stays_in_l1 = !sum->may_miss;
    loop->access_seconds = sum->access_seconds;
    loop->stall_seconds = sum->access_seconds > 0 ? sum->stall_seconds : NAN;
    loop->elapsed_seconds = has_ranks ? sum->most_elapsed : sum->all_elapsed;
    loop->least_seconds = loop->threads > 1 ? sum->least_seconds : loop->elapsed_seconds;
    if (sum->judged_seconds > sum->seconds / 2) {
        double judged = sum->judged_seconds;
        loop->headroom = (UbInterval){judged / sum->bound.estimate, judged / sum->bound.low,
                                      judged / sum->bound.high};
        loop->partial = sum->partial;
    } else if (!loop->reason && sum->reason) {
        ub_set_reason_sentence(loop, sum->reason);
        loop->headroom = (UbInterval){NAN, NAN, NAN};
        g_clear_pointer(&loop->diagnosis, ub_diagnosis_free);
    }
    share_verdict(sum, loop);
    return loop;
}

static void weigh_totals(UbResult *part, double weight, guint parts) {
    for (int side = 0; side < UB_SIDE_COUNT; side++) {
        UbProgramResult *program = &part->programs[side];
        program->cpu_seconds *= weight;
        program->wall_seconds /= parts;
        for (int i = 0; i < UB_COUNTER_COUNT; i++)
            program->counts[i] *= weight;
    }
    part->kernel_seconds *= weight;
    part->waiting_seconds *= weight;
    part->page_faults *= weight;
    for (guint i = 0; part->kernel_timeline && i < part->kernel_timeline->len; i++)
        g_array_index(part->kernel_timeline, double, i) *= weight;
    part->overhead_seconds /= parts;
    for (guint i = 0; i < part->waits->len; i++)
        ((UbWaitResult *)part->waits->pdata[i])->seconds *= weight;
}

/* Parts that start with the same rank, or have none, repeat each other. */
static void *repeat_key(const UbResult *part) {
    return GINT_TO_POINTER(
        part->ranks->len > 0 ? ((const UbRankResult *)part->ranks->pdata[0])->rank : -1);
}

static GHashTable *count_repeats(const GPtrArray *parts) {
    GHashTable *repeats = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < parts->len; i++) {
        void *key = repeat_key(parts->pdata[i]);
        g_hash_table_insert(
            repeats, key, GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(repeats, key)) + 1));
    }
    return repeats;
}

/* A serial run is no part of a job, so with one among them all parts count as repeats. */
static void drop_ranks_unless_common(const GPtrArray *parts) {
    bool is_common = true;
    for (guint i = 0; i < parts->len; i++)
        is_common &= ((const UbResult *)parts->pdata[i])->ranks->len > 0;
    for (guint i = 0; !is_common && i < parts->len; i++)
        g_ptr_array_set_size(((UbResult *)parts->pdata[i])->ranks, 0);
}

/* Each part counts as one repeat. */
static void list_repeats(const GPtrArray *parts) {
    UbProgramResult *sum = &((UbResult *)parts->pdata[0])->programs[UB_ORIGINAL];
    g_clear_pointer(&sum->run_seconds, g_array_unref);
    g_clear_pointer(&sum->run_wall_seconds, g_array_unref);
    for (guint i = 0; i < parts->len; i++) {
        const UbResult *part = parts->pdata[i];
        if (part->ranks->len == 0 && isfinite(part->programs[UB_ORIGINAL].cpu_seconds))
            ub_note_repeat(&sum->run_seconds, part->programs[UB_ORIGINAL].cpu_seconds);
    }
}

/* Into the first. */
static void add_parts(UbMerger *merger) {
    g_autoptr(GHashTable) repeats = count_repeats(merger->parts);
    UbResult *sum = merger->parts->pdata[0];
    double threads = 0, runs = 0;
    for (guint i = 0; i < merger->parts->len; i++) {
        UbResult *part = merger->parts->pdata[i];
        double weight = 1.0 / GPOINTER_TO_INT(g_hash_table_lookup(repeats, repeat_key(part)));
        threads += weight * part->threads;
        runs += part->runs;
        weigh_totals(part, weight, merger->parts->len);
        add_loops(merger, part, weight);
        if (part != sum)
            add_totals(sum, part);
    }
    sum->threads = add_counts(round(threads), 0);
    sum->runs = add_counts(round(runs / g_hash_table_size(repeats)), 0);
}

static bool lack_an_interval(const GPtrArray *parts) {
    for (guint i = 0; i < parts->len; i++) {
        UbInterval headroom = ((const UbResult *)parts->pdata[i])->headroom;
        if (!isnan(headroom.estimate) && isnan(headroom.low))
            return true;
    }
    return false;
}

UbResult *ub_merger_finish(UbMerger *merger) {
    UbResult *sum = merger->parts->pdata[0];
    if (merger->parts->len > 1) {
        bool has_no_interval = lack_an_interval(merger->parts);
        drop_ranks_unless_common(merger->parts);
        list_repeats(merger->parts);
        add_parts(merger);
        ub_condense_waits(sum->waits, UB_MOST_WAITS);
        for (guint i = 0; i < merger->order->len; i++)
            g_ptr_array_add(sum->loops, finish_loop(merger->order->pdata[i], sum->ranks->len > 0));
        ub_merge_ranks(sum);
        ub_conclude(sum);
        ub_advise_on_program(sum);
        if (has_no_interval)
            sum->headroom = (UbInterval){ub_headroom_of_judged_time(sum), NAN, NAN};
    }
    return g_steal_pointer(&merger->parts->pdata[0]);
}
