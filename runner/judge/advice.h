/* The transformations to try on a loop. A rule is a function that adds its advice if it applies. */
#ifndef UBOUND_ADVICE_H
#define UBOUND_ADVICE_H

#include "runner/result/names.h"

/* Replaces the advice of a loop whose arrays and limit have been explained. */
void ub_advise(const UbLoopResult *loop, const UbMachine *machine);

/* The sets of rules. The first is for any loop, with or without a verdict. */
void ub_advise_on_parallelism(const UbLoopResult *loop, const UbMachine *machine);
void ub_advise_on_locality(const UbLoopResult *loop, const UbMachine *machine);
void ub_advise_on_core(const UbLoopResult *loop, const UbMachine *machine);

typedef struct {
    double factor; /* NAN if unknown */
    bool is_timed;
} UbGain;

/* For the rules. The text gets the line of the array, which may be NULL, or else of the loop. */
void ub_add_advice(const UbLoopResult *loop, const UbArrayResult *array, const char *kind,
                   UbGain gain, const char *format, ...) G_GNUC_PRINTF(5, 6);

#endif
