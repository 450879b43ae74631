/* Every loop that a sample has met, with its time and what has become of it. */
#ifndef UBOUND_RECORDS_H
#define UBOUND_RECORDS_H

#include "runner/account/parts.h"
#include "runner/run/pace.h"
#include "runner/run/unit.h"
#include "runner/run/workers.h"
#include "runner/why/transfers.h"

typedef struct UbLoopRecord UbLoopRecord;

struct UbLoopRecord {
    UbLoopPlace place;
    double seconds;
    double access_seconds;         /* of those, in shared-access calls */
    GArray *of_threads, *of_ranks; /* UbPart, by UbWorker; the ranks' lack those calls */
    UbTransfers transfers;
    const char *called_as; /* see UbRunningLoop */
    bool is_examined;      /* so that the next three are known */
    const char *obstacle;  /* that rules out measuring it for good; or NULL */
    bool is_waiting, is_selected;
    const char *reason; /* why it has no unit so far */
    UbPace pace;

    UbUnit *unit;
    bool is_retired;     /* its unit's hook is gone, because a loop inside it has its own */
    GHashTable *members; /* by the records whose samples it has taken over */
    UbLoopRecord
        *frames; /* the inner loop that gets its samples, if it does little but start that */
};

typedef struct UbRecords UbRecords;

UbRecords *ub_records_new(const UbSelection *selection);
void ub_records_free(UbRecords *records);

UbLoopRecord *ub_record_of(UbRecords *records, UbLoopPlace place);

/* Finds out what its code and the selection say, once. */
void ub_examine_record(const UbRecords *records, UbLoopRecord *record);

/* UbLoopRecord, in the order in which they got their units. */
GPtrArray *ub_measured_records(UbRecords *records);

/* A member whose instances are often too long to be a part of the owner's iteration comes to stand
 * alone. Under another owner they may be short. */
void ub_judge_member(UbLoopRecord *owner, UbLoopRecord *member, bool was_long);
bool ub_stands_alone(const UbLoopRecord *owner, const UbLoopRecord *member);

/* The share of the course's instructions that are neither in loops which stand alone, nor in calls
 * of a parallel run time. */
double ub_owned_share(UbRecords *records, const UbLoopRecord *owner, const UbCourse *course);

/* Whether a sample in `inner`, while `outer` runs, is one of the outer's unit. */
bool ub_unit_covers(const UbLoopRecord *outer, const UbLoopRecord *inner);

void ub_move_time(UbLoopRecord *from, UbLoopRecord *to);

/* Beside ub_credit_sample: who has spent that time, and whether in a shared-access call. */
void ub_credit_worker(UbLoopRecord *owner, UbWorker worker, double seconds, bool is_access);

/* Gives a sample to `owner`. Its entry is named after a `namesake` that has most of its time. */
void ub_credit_sample(UbLoopRecord *owner, UbLoopRecord *innermost, UbLoopRecord *namesake,
                      double seconds);

/* After ub_list_workers. */
void ub_list_records(UbRecords *records, int runs, UbResult *result);

#endif
