/* Reads the log of a real run from a text file. It has no images, so it can be accounted for but
 * not named.
 *
 * A line is a record, in words as a shell splits them; `#` starts a comment. A reason is its text,
 * or "" for none. The routine and the two scopes that every log starts with are left out.
 *
 *   stop SECONDS
 *   routine NAME
 *   frame CALLER ROUTINE ADDRESS
 *   scope loop|function ROUTINE DEPTH IS_STATIC WAS_REST OBSTACLE COUNTING_FAILURE
 *   range START END                           (of the last scope)
 *   anchor SCOPE ROUTINE ADDRESS FIRST_WINDOW COUNTS_ITERATIONS
 *   sample FRAME own|access|call|fault|other SECONDS SPAN SEAT RANK SIGNALS
 *   span FIRST_SAMPLE RANK RUNS...
 *   window SAMPLE SCOPE FAILURE LINES TWIN FRESH LEARNT NOVELTY IS_EXACT IS_PARTIAL
 *   part FRAME BYTES RUNS INSTRUCTIONS        (of the last window)
 */
#ifndef TESTS_SAVED_LOG_H
#define TESTS_SAVED_LOG_H

#include "runner/account/log.h"

/* The name is under tests/fixtures. `routine_names` gets one to free for each of its routines. */
UbLog *ub_test_read_log(const char *fixture, GPtrArray *routine_names);

#endif
