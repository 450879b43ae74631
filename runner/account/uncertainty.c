#include "runner/account/uncertainty.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

static const double upper_quantile = 0.975;

double ub_variance_of_change(double seconds) {
    return seconds * seconds / 2;
}

double ub_error_of_deviation(double deviation, double freedom) {
    return deviation * (isinf(freedom) ? gsl_cdf_ugaussian_Pinv(upper_quantile)
                                       : gsl_cdf_tdist_Pinv(upper_quantile, freedom));
}

UbInterval ub_interval_around(double estimate, double error_below, double error_above) {
    return (UbInterval){estimate, estimate / exp(error_below), estimate * exp(error_above)};
}
