#include "runner/account/price.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* On a logarithmic scale: a difference that is of no account, and the noise in one pair. */
static const double tolerance = 0.06, noise = 0.15;

/* A scout that has to count in a tight loop's body can take two cycles for one. */
static const double cost_of_counting = 2;

/* The last instructions of a short slice end under the reading of the clock, so it errs mostly low.
 */
static const double more_error_downward = 3;

/* A first run also has to learn the branches that are not random. */
static const double most_cost_of_start = 0.2;

/* Even a known pattern is learnt somewhat better or worse by the program than by a replay. */
static const double unlearnt_share = 0.1;

enum { FIRST_PAIRS = 2, WINDOWS_PER_LATER_PAIR = 4, PAIRS_TO_GIVE_UP_TWIN = 5 };

static double share_of_fresh(const UbPrice *price, double usual_novelty) {
    return fmin(fmin(price->novelty, usual_novelty) / UB_UNLEARNABLE, 1);
}

/* A little novelty is mostly that of a pattern which the windows have not yet seen whole. */
static double price_by_branches(const UbPrice *price, double usual_novelty) {
    return price->learnt +
           pow(share_of_fresh(price, usual_novelty), 2) * (price->fresh - price->learnt);
}

/* The way down to the learnt price, as a logarithm; as far as the code is cold. */
static double doubt_of_coldness(const UbPrice *price, double usual_novelty) {
    return price->coldness * fmax(log(price_by_branches(price, usual_novelty) / price->learnt), 0);
}

double ub_scout_price(const UbPrice *price, double usual_novelty) {
    return price_by_branches(price, usual_novelty) / exp(doubt_of_coldness(price, usual_novelty));
}

static bool disagree(const UbWitnesses *witnesses) {
    double allowed = tolerance + witnesses->scout_error + noise / sqrt(witnesses->pairs);
    double excess = log(witnesses->scout_over_twin);
    return witnesses->pairs > 0 &&
           (excess < -allowed - more_error_downward * witnesses->scout_error ||
            excess >
                (witnesses->is_exact ? allowed : log(cost_of_counting) + witnesses->scout_error));
}

UbWitnesses ub_hear_witnesses(const UbLog *log, const GArray *windows, UbMethodChoice choice) {
    UbWitnesses witnesses = {.scout_over_twin = 1};
    g_autofree double *values = g_new(double, windows->len + 1);
    int exact = 0, refuting = 0;
    for (guint i = 0; i < windows->len; i++) {
        const UbWindow *window = ub_log_window(log, g_array_index(windows, int, i));
        if (!window->failure)
            values[witnesses.windows++] = window->price.novelty;
    }
    /* The first windows of a pattern are new only to ubound. */
    int early = witnesses.windows / 2;
    witnesses.novelty = gsl_stats_median(values + early, 1, (size_t)(witnesses.windows - early));
    for (guint i = 0; i < windows->len; i++) {
        const UbWindow *window = ub_log_window(log, g_array_index(windows, int, i));
        double ratio = ub_scout_price(&window->price, witnesses.novelty) / window->price.twin;
        witnesses.twins += !window->failure && !isnan(window->price.twin);
        refuting += window->refutes_twin;
        witnesses.overflows += !window->failure && window->price.is_partial;
        if (window->failure || isnan(ratio) || window->price.is_partial)
            continue;
        values[witnesses.pairs++] = ratio;
        exact += window->price.is_exact;
        witnesses.scout_error += window->price.scout_error;
    }
    /* The lower median, since now and then a whole replay runs several times too slowly. */
    if (witnesses.pairs > 0)
        witnesses.scout_over_twin =
            gsl_stats_select(values, 1, (size_t)witnesses.pairs, (size_t)(witnesses.pairs - 1) / 2);
    witnesses.scout_error /= MAX(witnesses.pairs, 1);
    witnesses.is_exact = 2 * exact > witnesses.pairs;
    /* A twin that suits only the odd window says nothing of the others. */
    witnesses.follows_scout =
        choice == UB_CHOOSE_BEST && (refuting > witnesses.twins || disagree(&witnesses));
    return witnesses;
}

double ub_window_price(const UbPrice *price, const UbWitnesses *witnesses) {
    double by_scout = ub_scout_price(price, witnesses->novelty);
    if (witnesses->follows_scout)
        return isnan(by_scout) ? price->twin * witnesses->scout_over_twin : by_scout;
    return isnan(price->twin) ? by_scout / witnesses->scout_over_twin : price->twin;
}

UbDoubt ub_window_doubt(const UbPrice *price, const UbWitnesses *witnesses) {
    if (witnesses->twins > 0 && !witnesses->follows_scout) {
        double excess = log(witnesses->scout_over_twin);
        return (UbDoubt){fmax(-excess, 0), fmax(excess, 0)};
    }
    double share = share_of_fresh(price, witnesses->novelty);
    double bracket = fmax(log(price->fresh / price->learnt), 0);
    double doubt = bracket * (share + unlearnt_share) * (1 - share) + price->scout_error;
    double of_start = fmin(bracket * share * (1 - price->coldness), most_cost_of_start);
    return (UbDoubt){hypot(doubt, of_start), doubt, doubt_of_coldness(price, witnesses->novelty),
                     .of_prediction =
                         fmax(log(ub_scout_price(price, witnesses->novelty) / price->learnt), 0)};
}

UbMethods ub_choose_methods(const UbWitnesses *witnesses, UbMethodChoice choice) {
    if (choice != UB_CHOOSE_BEST)
        return (UbMethods){choice != UB_CHOOSE_SCOUT, choice != UB_CHOOSE_TWIN};
    if (witnesses->follows_scout)
        return (UbMethods){witnesses->pairs < PAIRS_TO_GIVE_UP_TWIN, true};
    /* Most loops never get a second window, and the first needs a scout. */
    return (UbMethods){witnesses->windows > 0,
                       witnesses->pairs < FIRST_PAIRS ||
                           witnesses->windows % WINDOWS_PER_LATER_PAIR == 0};
}
