/* The transformations to try on a loop. A rule is a function that adds its advice if it applies. */
#ifndef UBOUND_ADVICE_H
#define UBOUND_ADVICE_H

#include "runner/result/names.h"

/* Replaces the advice of a loop. The arrays and limits of all loops have been explained. */
void ub_advise(const UbResult *result, const UbLoopResult *loop);

/* Replaces the whole program's advice, from that of its loops. */
void ub_advise_on_program(UbResult *result);

/* The CPU time that the entry's best advice could save. */
double ub_seconds_to_save(const UbLoopResult *loop);

/* The sets of rules. The first two are for any loop, with or without a verdict. */
void ub_advise_on_parallelism(const UbLoopResult *loop, const UbMachine *machine);
void ub_advise_on_faults(const UbResult *result, const UbLoopResult *loop);
void ub_advise_on_locality(const UbResult *result, const UbLoopResult *loop);
void ub_advise_on_core(const UbLoopResult *loop, const UbMachine *machine);

#define UB_KEEP_MEMORY "keep-memory"

/* For the thresholds of malloc: more than the program ever has. */
double ub_bytes_to_keep(const UbResult *result);

/* What to do about the memory that those UbFaultSource lose again and again. The caller frees it.
 */
char *ub_describe_keeping(const UbResult *result, const GPtrArray *sources);

/* The one of them with most to gain, of those with a line; or NULL. */
const UbCallFrame *ub_place_of_keeping(const GPtrArray *sources);

typedef struct {
    double factor; /* NAN if unknown */
    bool is_timed;
} UbGain;

/* Less is not worth a change to the source. */
#define UB_LEAST_GAIN 1.05

/* For the rules. The advice gets the line of the array, which may be NULL, or else of the loop.
 * Returns NULL if it gains too little to be given. */
UbAdvice *ub_add_advice(const UbLoopResult *loop, const UbArrayResult *array, const char *kind,
                        UbGain gain, const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Gives it that line, if it is not NULL. */
void ub_place_advice(UbAdvice *advice, const UbCallFrame *place);

/* Puts its place, its change and its gain together. `loop` may be NULL. */
void ub_write_advice_text(UbAdvice *advice, const UbLoopResult *loop, const char *whose);

void ub_sort_advice(GPtrArray *list, guint most);

#endif
