/* One price for each window, from what its twin and its scout have timed.
 *
 * A twin is the more exact, but it lacks any cost of the real code that its slots happen to spare.
 * So it counts only as far as the scout, which runs the real code, agrees. */
#ifndef UBOUND_PRICE_H
#define UBOUND_PRICE_H

#include "runner/account/log.h"

/* From this novelty on, a predictor learns no more than it does in a replay's lead-in. */
#define UB_UNLEARNABLE 0.25

typedef enum { UB_CHOOSE_BEST, UB_CHOOSE_TWIN, UB_CHOOSE_SCOUT, UB_CHOOSE_BOTH } UbMethodChoice;

/* What all windows of a scope say of the two. */
typedef struct {
    int windows, twins, pairs;
    int overflows;          /* windows in which even the shortest replay overflows L1 */
    double novelty;         /* the usual */
    double scout_over_twin; /* the usual; 1 without a pair */
    double scout_error;     /* the mean in the pairs */
    bool is_exact;          /* the scout */
    bool follows_scout;
} UbWitnesses;

/* `windows` holds their indices. */
UbWitnesses ub_hear_witnesses(const UbLog *log, const GArray *windows, UbMethodChoice choice);

/* Seconds for an instruction, or NAN. */
double ub_scout_price(const UbPrice *price, double usual_novelty);
double ub_window_price(const UbPrice *price, const UbWitnesses *witnesses);

/* How much lower and higher the price could be for what the witnesses leave open, each as the
 * logarithm of a factor. */
typedef struct {
    double below, above;
    double of_coldness;   /* above too, where any price up to that is as likely */
    double of_mixture;    /* above too, and likely in full, so that the other errors add to it */
    double of_prediction; /* below, only if the real time shows that its branches were foreseen */
} UbDoubt;

static inline UbDoubt ub_add_doubt(UbDoubt sum, UbDoubt part, double weight) {
    return (UbDoubt){sum.below + weight * part.below, sum.above + weight * part.above,
                     sum.of_coldness + weight * part.of_coldness,
                     sum.of_mixture + weight * part.of_mixture,
                     sum.of_prediction + weight * part.of_prediction};
}

UbDoubt ub_window_doubt(const UbPrice *price, const UbWitnesses *witnesses);

typedef struct {
    bool twin, scout;
} UbMethods;

/* What to time in the next window of a loop that has a twin. */
UbMethods ub_choose_methods(const UbWitnesses *witnesses, UbMethodChoice choice);

#endif
