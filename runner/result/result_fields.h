/* The fields of the result file, as docs/results.md describes them. A released field keeps its key
 * and its meaning; a change that cannot do that needs a new format and a migration in the reader.
 */
#ifndef UBOUND_RESULT_FIELDS_H
#define UBOUND_RESULT_FIELDS_H

#include "runner/result/json_fields.h"

enum { UB_RESULT_FORMAT = 1 };

extern const UbField ub_result_fields[], ub_account_fields[], ub_program_fields[];
extern const UbField ub_loop_fields[], ub_code_fields[], ub_array_fields[], ub_advice_fields[];
extern const UbField ub_member_fields[], ub_rank_fields[], ub_wait_fields[];
extern const UbField ub_caller_fields[], ub_fault_source_fields[], ub_tried_fields[];

/* Of a UbDiagnosis: in the loop's own object, under "evidence", and under its "trials". */
extern const UbField ub_diagnosis_fields[], ub_evidence_fields[], ub_trial_fields[];

#endif
