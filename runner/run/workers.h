/* Who does the work: each thread's seat, and the rank of its process. */
#ifndef UBOUND_WORKERS_H
#define UBOUND_WORKERS_H

#include "runner/symbols/runtime.h"
#include "runner/trace/rank.h"
#include "ubound/result.h"

typedef struct {
    /* A new thread takes the lowest free one, so threads that follow each other count as one. */
    int seat;
    int rank; /* counts the ranks as they were met; UB_NONE outside a job */
} UbWorker;

typedef struct UbWorkers UbWorkers;

UbWorkers *ub_workers_new(void);
void ub_workers_free(UbWorkers *workers);

/* Frees all seats, for another run of the program. */
void ub_workers_restart(UbWorkers *workers);

/* Must see every event, after its time has been added. */
void ub_workers_follow(UbWorkers *workers, const UbEvent *event);

UbWorker ub_worker_of(UbWorkers *workers, const UbEvent *event);

bool ub_workers_have_ranks(const UbWorkers *workers);

/* The number that the launcher gave it; 0 outside a job. */
int ub_rank_number(const UbWorkers *workers, int rank);

/* A sample's time. `call` says what it was spent on, unless the thread spun in the program. */
void ub_workers_add_time(UbWorkers *workers, const UbEvent *sample, const UbRuntimeCall *call,
                         bool spins);

/* Adds the ranks in the order of UbWorker's `rank`, and the calls that wait. */
void ub_list_workers(const UbWorkers *workers, int runs, UbResult *result);

#endif
