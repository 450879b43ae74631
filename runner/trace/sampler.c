/* Threads are sampled one at a time, so that the others keep running meanwhile.
 *
 * Asking whether a thread runs costs several microseconds. So a thread that keeps being found idle
 * becomes dormant, and the dormant take turns: a tick costs the same however many there are. One
 * that wakes is found late, but its first sample carries all the time that it has used. */
#include "runner/trace/sampler.h"

#include <linux/sched.h>
#include <math.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/machine/affinity.h"
#include "runner/trace/proc.h"

enum { IDLE_TICKS_UNTIL_DORMANT = 16, DORMANT_POLLS_PER_TICK = 4, FEW_IDLE_THREADS = 16 };

/* Keeps the samples out of step with any period of the program. */
static const double jitter = 0.25;

static const double polling_period = 0.01;

typedef struct {
    GList link;
    pid_t tid;
    int idle_ticks;
    bool was_busy;
} Candidate;

struct UbSampler {
    GHashTable *candidates; /* by tid */
    GQueue active, dormant;
    GRand *random;
    int busy; /* candidates that were at their last turn */
    double period;
    pid_t favoured;
    int64_t due;
    bool shares_cores, has_to_move, samples_once;
    UbAffinity own_affinity; /* from before the first move */
};

/* Since Linux 6.12 a thread with a short time slice runs as soon as it wakes. Children do not
 * inherit it. */
static void ask_for_prompt_wakeups(void) {
    enum { SHORTEST_SLICE_NANOSECONDS = 100000 };
    struct { /* the kernel's sched_attr, whose header clashes with the C library's */
        uint32_t size, sched_policy;
        uint64_t sched_flags;
        int32_t sched_nice;
        uint32_t sched_priority;
        uint64_t sched_runtime, sched_deadline, sched_period;
    } attributes = {0};
    syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0);
    attributes.sched_runtime = SHORTEST_SLICE_NANOSECONDS;
    attributes.sched_flags = SCHED_FLAG_RESET_ON_FORK;
    if (attributes.sched_policy == SCHED_NORMAL && attributes.sched_nice >= 0)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

UbSampler *ub_sampler_new(void) {
    ask_for_prompt_wakeups();
    UbSampler *sampler = g_new0(UbSampler, 1);
    sampler->candidates = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sampler->random = g_rand_new();
    return sampler;
}

void ub_sampler_free(UbSampler *sampler) {
    ub_restore_affinity(&sampler->own_affinity);
    g_hash_table_unref(sampler->candidates);
    g_rand_free(sampler->random);
    g_free(sampler);
}

int ub_sampler_busy_threads(const UbSampler *sampler) {
    return MAX(sampler->busy, 1);
}

/* The wait is random, between two multiples of the period. */
static void schedule(UbSampler *sampler, double shortest, double longest) {
    double wait = sampler->period * g_rand_double_range(sampler->random, shortest, longest);
    sampler->due = g_get_monotonic_time() +
                   (int64_t)((sampler->period > 0 ? wait : polling_period) * G_USEC_PER_SEC);
}

void ub_sampler_set_period(UbSampler *sampler, double seconds) {
    bool starts = sampler->period == 0;
    sampler->period = seconds;
    /* Repeated runs of a short program must not be sampled at the same moments. */
    if (starts)
        schedule(sampler, 0, 1);
}

void ub_sampler_sample_once(UbSampler *sampler, double seconds) {
    sampler->period = 0;
    sampler->samples_once = true;
    sampler->due = g_get_monotonic_time() + (int64_t)(seconds * G_USEC_PER_SEC);
}

void ub_sampler_share_cores(UbSampler *sampler, bool shares) {
    sampler->shares_cores = shares;
    if (shares)
        return;
    ub_restore_affinity(&sampler->own_affinity);
    sampler->own_affinity.has_moved = false;
}

void ub_sampler_favour(UbSampler *sampler, pid_t tid) {
    sampler->favoured = tid;
}

static GQueue *queue_of(UbSampler *sampler, const Candidate *candidate) {
    return candidate->idle_ticks < IDLE_TICKS_UNTIL_DORMANT ? &sampler->active : &sampler->dormant;
}

void ub_sampler_add(UbSampler *sampler, pid_t tid) {
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){.link.data = candidate, .tid = tid};
    g_hash_table_insert(sampler->candidates, GINT_TO_POINTER(tid), candidate);
    g_queue_push_tail_link(&sampler->active, &candidate->link);
}

void ub_sampler_remove(UbSampler *sampler, pid_t tid) {
    Candidate *candidate = g_hash_table_lookup(sampler->candidates, GINT_TO_POINTER(tid));
    sampler->busy -= candidate->was_busy;
    g_queue_unlink(queue_of(sampler, candidate), &candidate->link);
    g_hash_table_remove(sampler->candidates, GINT_TO_POINTER(tid));
}

int64_t ub_sampler_due(const UbSampler *sampler) {
    return sampler->due;
}

/* Returns the queue's first thread if it runs, or else 0. */
static pid_t take_turn(UbSampler *sampler, GQueue *queue, UbThreadPoll *poll, void *context) {
    Candidate *candidate = g_queue_pop_head_link(queue)->data;
    sampler->busy -= candidate->was_busy;
    candidate->was_busy = poll(candidate->tid, context);
    sampler->busy += candidate->was_busy;
    /* Among many idle threads, giving each the benefit of the doubt would cost too much. */
    bool is_crowded = (int)sampler->active.length > sampler->busy + FEW_IDLE_THREADS;
    int step = is_crowded ? IDLE_TICKS_UNTIL_DORMANT / 2 : 1;
    candidate->idle_ticks =
        candidate->was_busy ? 0 : MIN(candidate->idle_ticks + step, IDLE_TICKS_UNTIL_DORMANT);
    g_queue_push_tail_link(queue_of(sampler, candidate), &candidate->link);
    return candidate->was_busy ? candidate->tid : 0;
}

void ub_sampler_tick(UbSampler *sampler, UbThreadPoll *poll, UbThreadVisitor *sample,
                     void *context) {
    /* While the tracer polls, a program on the core's other thread is slower. */
    if (sampler->samples_once && sampler->active.head)
        sample(((const Candidate *)sampler->active.head->data)->tid, context);
    sampler->samples_once = false;
    for (guint left = MIN(sampler->dormant.length, DORMANT_POLLS_PER_TICK); left > 0; left--)
        take_turn(sampler, &sampler->dormant, poll, context);
    pid_t tid = 0;
    for (guint left = sampler->active.length; left > 0 && !tid; left--)
        tid = take_turn(sampler, &sampler->active, poll, context);
    if (tid && sampler->period > 0)
        sample(tid, context);
    Candidate *favoured =
        g_hash_table_lookup(sampler->candidates, GINT_TO_POINTER(sampler->favoured));
    if (favoured && favoured->was_busy && favoured->tid != tid) {
        g_queue_unlink(&sampler->active, &favoured->link);
        g_queue_push_head_link(&sampler->active, &favoured->link);
    }
    sampler->has_to_move = true;
    schedule(sampler, 1 - jitter, 1 + jitter);
}

void ub_sampler_move_to_next(UbSampler *sampler) {
    if (!sampler->has_to_move || !sampler->shares_cores)
        return;
    sampler->has_to_move = false;
    const GList *next = sampler->active.head;
    while (next && !((const Candidate *)next->data)->was_busy)
        next = next->next;
    int core =
        next ? ub_proc_statistics(((const Candidate *)next->data)->tid).core : sched_getcpu();
    UbAffinity before = core == sched_getcpu() && sampler->own_affinity.has_moved
                            ? (UbAffinity){0}
                            : ub_move_to_core(core);
    if (!sampler->own_affinity.has_moved)
        sampler->own_affinity = before;
}
