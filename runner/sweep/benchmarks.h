/* The benchmarks that the sections of a suite stand for. */
#ifndef UBOUND_SWEEP_BENCHMARKS_H
#define UBOUND_SWEEP_BENCHMARKS_H

#include "runner/sweep/files.h"
#include "runner/sweep/suite.h"

/* Paths are absolute. */
typedef struct {
    const UbSection *section;
    char *name;  /* for {name} */
    char *label; /* its name in the results, which no other has */
    GStrv sources, common, inputs;
    char *directory; /* NULL if it has none */
} UbBenchmark;

/* A list of UbBenchmark that owns them. Fails with UB_ERROR_INPUT, also for more than `most`. */
GPtrArray *ub_find_benchmarks(const UbSuite *suite, const UbFiles *files, guint most,
                              GError **error);

/* Its placeholders. A path in its directory becomes the same path in `copy`, unless that is NULL.
 */
GHashTable *ub_benchmark_values(const UbSuite *suite, const UbBenchmark *benchmark,
                                const char *copy);

#endif
