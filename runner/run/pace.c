#include "runner/run/pace.h"

#include <glib.h>
#include <math.h>

static const double first_look = 0.002, smallest_share = 0.004;

/* A loop with this share of the time gets its look whatever has been spent. */
static const double hot_share = 0.05;

static const double share_at_one_second = 0.02, largest_share = 0.25, least_share = 0.008;
static const double doubt_factor = 3, inquiry_factor = 6;
static const double shortest_pause = 0.006, usual_cost = 0.002;

/* Other threads wait for the one that stands, and then pay for a glance and for changing cores. */
static const double disturbance = 1.5;

/* A probe that slows its loop stays in for a share of each pause, but for several samples. */
static const double counting_share = 0.25;
enum { FEWEST_COUNTED_SAMPLES = 4 };

static double share_after(double seconds) {
    return CLAMP(share_at_one_second / sqrt(seconds), least_share, largest_share);
}

bool ub_pace_deserves_survey(double seconds, double working_seconds) {
    return seconds >= fmax(first_look, smallest_share * working_seconds);
}

bool ub_pace_allows_survey(double seconds, double working_seconds, double all_seconds,
                           double spent) {
    return seconds >= hot_share * working_seconds ||
           spent <= 3 * share_after(all_seconds) * all_seconds;
}

/* One dear experiment has only met new code or a busy machine. */
void ub_pace_experiment(UbPace *pace, double seconds, double cost, double period, int busy_threads,
                        bool is_in_doubt) {
    double steady_cost = fmin(cost, pace->last_cost > 0 ? pace->last_cost : usual_cost);
    double threads = busy_threads > 1 ? disturbance * busy_threads : 1;
    double share = fmin((is_in_doubt ? doubt_factor : 1) * share_after(seconds), largest_share);
    double pause = cost > 0 ? threads * fmax(steady_cost / share, shortest_pause) : 0;
    pace->next_try = seconds + pause;
    pace->rests_at =
        seconds + fmax(counting_share * pause, FEWEST_COUNTED_SAMPLES * period * busy_threads);
    pace->last_cost = cost > 0 ? cost : pace->last_cost;
}

void ub_pace_inquiry(UbPace *pace, double seconds, double cost) {
    pace->next_inquiry =
        seconds + cost / fmin(inquiry_factor * share_after(seconds), largest_share);
}

void ub_pace_back_off(UbPace *pace, double seconds) {
    pace->next_try = 1.5 * seconds + first_look;
}
