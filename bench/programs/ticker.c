/* Linked into a program, this interrupts it with a signal thousands of times a second. */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum { PERIOD_NANOSECONDS = 250000 };

static void tick(int signal) {
    (void)signal;
}

__attribute__((constructor)) static void start_ticking(void) {
    struct sigaction action = {.sa_handler = tick, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    struct itimerspec period = {{0, PERIOD_NANOSECONDS}, {0, PERIOD_NANOSECONDS}};
    timer_t timer;
    if (sigaction(SIGUSR1, &action, NULL) != 0 ||
        timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, 0, &period, NULL) != 0)
        abort();
}
