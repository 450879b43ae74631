#include "runner/account/pairs.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "runner/account/uncertainty.h"

/* The looks, with a last one where the budget ends, make this less than 5% in all. */
static const double risk_of_look = 0.007;
static const guint looks[] = {4, 6, 8, 12, 16, 24, 32, 48};

/* Repeats do not show what a change does by moving the stack or the code a little. */
static const double error_of_layout = 0.01;

static const double error_of_one_pair = M_LN2;

static const double as_good_as_equal = 0.03, widest_error = 0.17, error_over_effect = 0.6;

/* What is assumed of a shared machine, at 95%: from one occasion to the next, and within one. */
static const double assumed_drift = 0.1, assumed_scatter = 0.12;

static double sum_of(const GArray *seconds) {
    return gsl_stats_mean((const double *)seconds->data, 1, seconds->len) * seconds->len;
}

double ub_scatter_of_pairs(const GArray *above, const GArray *below, double risk) {
    double count = above->len, ratio = sum_of(above) / sum_of(below), squares = 0;
    if (count < 2)
        return NAN;
    for (guint i = 0; i < above->len; i++)
        squares +=
            pow(g_array_index(above, double, i) - ratio * g_array_index(below, double, i), 2);
    return gsl_cdf_tdist_Qinv(risk / 2, count - 1) * sqrt(squares * count / (count - 1)) /
           sum_of(above);
}

UbInterval ub_paired_ratio(const GArray *above, const GArray *below, int claims) {
    double error =
        above->len < 2
            ? error_of_one_pair
            : ub_scatter_of_pairs(above, below, risk_of_look / MAX(claims, 1)) + error_of_layout;
    return ub_interval_around(sum_of(above) / sum_of(below), error, error);
}

bool ub_may_stop(guint pairs, UbInterval ratio) {
    double error = log(ratio.high / ratio.estimate);
    double enough =
        CLAMP(error_over_effect * fabs(log(ratio.estimate)), as_good_as_equal, widest_error);
    for (size_t i = 0; i < G_N_ELEMENTS(looks); i++)
        if (looks[i] == pairs)
            return error <= enough;
    return pairs >= UB_MOST_REPEATS;
}

static double scatter_of_mean(const GArray *seconds) {
    enum { FEWEST_REPEATS = 3 };
    if (!seconds || seconds->len < FEWEST_REPEATS)
        return assumed_scatter;
    double deviation = gsl_stats_sd((const double *)seconds->data, 1, seconds->len);
    return ub_error_of_deviation(deviation * sqrt(seconds->len), seconds->len - 1) /
           sum_of(seconds);
}

double ub_scatter_of_occasions(const GArray *above, const GArray *below) {
    return hypot(assumed_drift, hypot(scatter_of_mean(above), scatter_of_mean(below)));
}

UbOutcome ub_outcome_of(UbInterval ratio) {
    return ratio.high < 1 ? UB_OUTCOME_GAIN : ratio.low > 1 ? UB_OUTCOME_LOSS : UB_OUTCOME_NONE;
}
