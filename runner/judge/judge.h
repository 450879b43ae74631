/* Verdicts, and the account of the whole program that follows from them. */
#ifndef UBOUND_JUDGE_H
#define UBOUND_JUDGE_H

#include "runner/result/names.h"

/* Headroom below the first is CPU-bound, and above the second memory-bound. */
#define UB_CPU_LIMIT 1.2
#define UB_MEMORY_LIMIT 1.5

/* Unknown for NAN. */
UbVerdict ub_headroom_verdict(double headroom);

/* Fills in all that follows from the measurements. May be called again as more come in. */
void ub_judge(UbResult *result);

/* The second half of that, for loops that have their headroom or their reason already. */
void ub_conclude(UbResult *result);

/* Of a judged result: whether more runs would add little to what it says about the hot loops. */
bool ub_is_settled(const UbResult *result);

/* The share of the time that is user code with no verdict, or with a partial bound. */
double ub_unproven_share(const UbResult *result);

/* Whether that is so much that the program's headroom is a range more than a figure. */
bool ub_is_much_unproven(const UbResult *result);

/* Then the judged time says too little of the rest for an estimate to be shown. */
bool ub_is_mostly_unproven(const UbResult *result);

/* What to pursue; NULL for an unknown verdict. */
const char *ub_verdict_advice(UbVerdict verdict);

#endif
