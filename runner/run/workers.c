#include "runner/run/workers.h"

#include <math.h>

#include "runner/account/waits.h"
#include "runner/trace/proc.h"

/* With the time spent waiting for a processor. */
typedef struct {
    double seconds, waiting_seconds;
    bool is_main; /* the first thread of a process */
} Timeline;

typedef struct {
    UbRank place;
    pid_t leader; /* its first process, while that lives */
    bool has_ended;
    int wait_status;
    GHashTable *timelines; /* by seat */
    double working_seconds;
    UbWaits *waits;
} Rank;

struct UbWorkers {
    GArray *seats;       /* pid_t; 0 for a free one */
    GHashTable *seat_of; /* by tid */
    GHashTable *rank_of; /* by pid */
    GArray *ranks;       /* Rank */
    UbWaits *waits;
};

static void clear_rank(void *record) {
    Rank *rank = record;
    g_hash_table_unref(rank->timelines);
    ub_waits_free(rank->waits);
}

UbWorkers *ub_workers_new(void) {
    UbWorkers *workers = g_new(UbWorkers, 1);
    *workers = (UbWorkers){g_array_new(false, true, sizeof(pid_t)), g_hash_table_new(NULL, NULL),
                           g_hash_table_new(NULL, NULL), g_array_new(false, true, sizeof(Rank)),
                           ub_waits_new()};
    g_array_set_clear_func(workers->ranks, clear_rank);
    return workers;
}

void ub_workers_free(UbWorkers *workers) {
    g_array_unref(workers->seats);
    g_hash_table_unref(workers->seat_of);
    g_hash_table_unref(workers->rank_of);
    g_array_unref(workers->ranks);
    ub_waits_free(workers->waits);
    g_free(workers);
}

static Rank *rank_at(const UbWorkers *workers, int index) {
    return &g_array_index(workers->ranks, Rank, index);
}

void ub_workers_restart(UbWorkers *workers) {
    g_array_set_size(workers->seats, 0);
    g_hash_table_remove_all(workers->seat_of);
    g_hash_table_remove_all(workers->rank_of);
    for (guint i = 0; i < workers->ranks->len; i++)
        rank_at(workers, (int)i)->leader = 0;
}

static int look_up(GHashTable *table, pid_t id) {
    void *value;
    return g_hash_table_lookup_extended(table, GINT_TO_POINTER(id), NULL, &value)
               ? GPOINTER_TO_INT(value)
               : UB_NONE;
}

static int take_seat(UbWorkers *workers, pid_t tid) {
    guint seat = 0;
    while (seat < workers->seats->len && g_array_index(workers->seats, pid_t, seat) != 0)
        seat++;
    g_array_set_size(workers->seats, MAX(workers->seats->len, seat + 1));
    g_array_index(workers->seats, pid_t, seat) = tid;
    g_hash_table_insert(workers->seat_of, GINT_TO_POINTER(tid), GINT_TO_POINTER(seat));
    return (int)seat;
}

static void free_seat(UbWorkers *workers, pid_t tid) {
    int seat = look_up(workers->seat_of, tid);
    if (seat != UB_NONE)
        g_array_index(workers->seats, pid_t, seat) = 0;
    g_hash_table_remove(workers->seat_of, GINT_TO_POINTER(tid));
}

static int index_of_rank(UbWorkers *workers, UbRank place) {
    for (int i = 0; i < (int)workers->ranks->len; i++)
        if (rank_at(workers, i)->place.number == place.number)
            return i;
    Rank rank = {place, .timelines = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                 .waits = ub_waits_new()};
    g_array_append_val(workers->ranks, rank);
    return (int)workers->ranks->len - 1;
}

/* A batch script, or a lone task, has the rank 0 of no job. */
static void find_rank(UbWorkers *workers, pid_t pid) {
    g_auto(GStrv) environment = ub_proc_environment(pid);
    UbRank place;
    bool is_in_job = ub_find_rank(environment, &place) &&
                     (place.count > 1 || place.number > 0 ||
                      (place.count == 0 && g_environ_getenv(environment, "PMIX_RANK")));
    int index = is_in_job ? index_of_rank(workers, place) : UB_NONE;
    g_hash_table_insert(workers->rank_of, GINT_TO_POINTER(pid), GINT_TO_POINTER(index));
    if (is_in_job && !rank_at(workers, index)->leader) {
        rank_at(workers, index)->leader = pid;
        rank_at(workers, index)->has_ended = false;
    }
}

static void end_process(UbWorkers *workers, const UbEvent *event) {
    int index = look_up(workers->rank_of, event->pid);
    Rank *rank = index == UB_NONE ? NULL : rank_at(workers, index);
    if (rank && rank->leader == event->pid) {
        rank->leader = 0;
        rank->has_ended = true;
        rank->wait_status = event->wait_status;
    }
    g_hash_table_remove(workers->rank_of, GINT_TO_POINTER(event->pid));
}

void ub_workers_follow(UbWorkers *workers, const UbEvent *event) {
    /* In the order of creation, so that a thread's successor gets its seat. */
    if (event->kind == UB_EVENT_THREAD_CREATED || event->kind == UB_EVENT_PROCESS_CREATED ||
        event->kind == UB_EVENT_EXEC)
        ub_worker_of(workers, event);
    if (event->kind == UB_EVENT_EXEC)
        find_rank(workers, event->pid);
    else if (event->kind == UB_EVENT_PROCESS_CREATED)
        g_hash_table_insert(workers->rank_of, GINT_TO_POINTER(event->pid),
                            GINT_TO_POINTER(look_up(workers->rank_of, event->parent)));
    else if (event->kind == UB_EVENT_THREAD_EXIT)
        free_seat(workers, event->tid);
    else if (event->kind == UB_EVENT_PROCESS_EXIT)
        end_process(workers, event);
}

UbWorker ub_worker_of(UbWorkers *workers, const UbEvent *event) {
    int seat = look_up(workers->seat_of, event->tid);
    return (UbWorker){seat == UB_NONE ? take_seat(workers, event->tid) : seat,
                      look_up(workers->rank_of, event->pid)};
}

bool ub_workers_have_ranks(const UbWorkers *workers) {
    return workers->ranks->len > 0;
}

int ub_rank_number(const UbWorkers *workers, int rank) {
    return rank == UB_NONE ? 0 : rank_at(workers, rank)->place.number;
}

static Timeline *timeline_of(Rank *rank, int seat) {
    Timeline *timeline = g_hash_table_lookup(rank->timelines, GINT_TO_POINTER(seat));
    if (!timeline)
        g_hash_table_insert(rank->timelines, GINT_TO_POINTER(seat), timeline = g_new0(Timeline, 1));
    return timeline;
}

void ub_workers_add_time(UbWorkers *workers, const UbEvent *sample, const UbRuntimeCall *call,
                         bool spins) {
    UbWorker worker = ub_worker_of(workers, sample);
    bool is_in_call = call->kind == UB_CALL_WAIT || call->kind == UB_CALL_ACCESS;
    double seconds = sample->cpu_seconds + sample->queued_seconds;
    if (is_in_call)
        ub_waits_add(workers->waits, call, sample->cpu_seconds);
    if (worker.rank == UB_NONE || call->kind == UB_CALL_SETUP)
        return;
    Rank *rank = rank_at(workers, worker.rank);
    Timeline *timeline = timeline_of(rank, worker.seat);
    timeline->seconds += seconds;
    timeline->is_main = sample->tid == sample->pid;
    if (is_in_call && (timeline->is_main || call->site.image))
        ub_waits_add(rank->waits, call, seconds);
    if (is_in_call || spins)
        timeline->waiting_seconds += seconds;
    else
        rank->working_seconds += sample->cpu_seconds;
}

/* The main thread is the one that communicates and keeps time, unless it only awaits the others. */
static Timeline leading_timeline(const Rank *rank) {
    Timeline best = {NAN, NAN, false};
    double best_weight = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, rank->timelines);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Timeline *timeline = value;
        double weight = timeline->seconds * (timeline->is_main ? 2 : 1);
        if (weight > best_weight) {
            best = *timeline;
            best_weight = weight;
        }
    }
    return best;
}

void ub_list_workers(const UbWorkers *workers, int runs, UbResult *result) {
    ub_list_waits(workers->waits, runs, result->waits, UB_MOST_WAITS);
    for (guint i = 0; i < workers->ranks->len; i++) {
        const Rank *rank = rank_at(workers, (int)i);
        Timeline timeline = leading_timeline(rank);
        UbRankResult *entry = ub_result_add_rank(result);
        entry->rank = rank->place.number;
        entry->host = g_strdup(g_get_host_name());
        entry->seconds = timeline.seconds / runs;
        entry->waiting_share = timeline.waiting_seconds / timeline.seconds;
        entry->working_seconds = rank->working_seconds / runs;
        entry->has_ended = rank->has_ended;
        entry->wait_status = rank->wait_status;
        ub_list_waits(rank->waits, runs, entry->waits, UB_MOST_WAITS_OF_RANK);
        result->rank_count = MAX(result->rank_count, rank->place.count);
    }
}
