/* Made-up records that fill every part of the web pages. */
#ifndef UBOUND_TEST_PAGES_H
#define UBOUND_TEST_PAGES_H

#include "ubound/size_chart.h"
#include "ubound/sweep.h"

/* Of 20 s, judged and with a machine. Its loops, hottest first:
 *     flux    9 s     cpu, by a scout; array "u"
 *     smooth  6 s     memory, headroom 4, by a twin; arrays "grid" and "u"
 *     read    2 s     unknown
 *     gather  0.5 s   memory, headroom 12
 *     cold    20 ms */
UbResult *ub_test_full_result(void);

/* The same with callers, page faults, timelines, advice for the program and more loops of 0.2 s. */
UbResult *ub_test_application_result(int small_loops);

/* Two gains, of 2 and 1.5, and of 2.5 together. */
void ub_test_add_trials(UbResult *result);

/* The full result, from that many ranks of 4 s each. Rank 0 never waits, and the others wait for a
 * quarter of the time. flux has 4 threads, and 3 s in shared-access calls. smooth's "grid" is
 * falsely shared. */
UbResult *ub_test_parallel_result(int rank_count);

/* Runs of benchmarks "kernel0", "kernel1" and so on, at n = 500, 1000, 2000 and 10000. Each has the
 * full result, except that a benchmark's last run timed out. */
UbSweep *ub_test_full_sweep(int benchmark_count);

/* That many UbSizeChart, with points at n = 100, 1000 and 10000 and a fit in two ranges. */
GPtrArray *ub_test_size_charts(int count);

/* Gives every text a copy of `text`, which may be NULL, and every figure the value `number`. */
void ub_test_overwrite_result(UbResult *result, const char *text, double number);
void ub_test_overwrite_sweep(UbSweep *sweep, GPtrArray *charts, const char *text, double number);

#endif
