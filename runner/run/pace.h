/* When a loop is looked at next. Experiments keep its thread standing, so they get a share of its
 * time, which falls as the run goes on. Times are the loop's own CPU seconds. */
#ifndef UBOUND_PACE_H
#define UBOUND_PACE_H

#include <stdbool.h>

typedef struct {
    double next_try;
    double rests_at; /* from here until then, a probe that slows the loop is taken out */
    double last_cost;
    double next_inquiry;
} UbPace;

/* Whether a loop without a unit is worth a first look, given the program's time without waiting. */
bool ub_pace_deserves_survey(double seconds, double working_seconds);

/* Whether it gets that now, given what such looks have cost so far. */
bool ub_pace_allows_survey(double seconds, double working_seconds, double all_seconds,
                           double spent);

/* After an experiment; a cost of 0 asks for another at once. `period` is that of one thread's
 * samples. A loop whose verdict is in doubt gets a larger share. */
void ub_pace_experiment(UbPace *pace, double seconds, double cost, double period, int busy_threads,
                        bool is_in_doubt);

void ub_pace_inquiry(UbPace *pace, double seconds, double cost);

void ub_pace_back_off(UbPace *pace, double seconds);

#endif
