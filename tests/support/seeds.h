/* What lets a seeded test run longer than it does by default. */
#ifndef UBOUND_TEST_SEEDS_H
#define UBOUND_TEST_SEEDS_H

typedef struct {
    unsigned first, end;
} UbTestSeeds;

/* From UBOUND_PROPERTY_SEED (the first, by default 1) and UBOUND_PROPERTY_COUNT. */
UbTestSeeds ub_test_seeds(unsigned default_count);

#endif
