/* What `ubound loops` shows: every loop of a file with its references, and what would become of it.
 */
#ifndef UBOUND_LISTING_H
#define UBOUND_LISTING_H

#include <jansson.h>

#include "ubound/balance.h"
#include "ubound/nest.h"
#include "ubound/source.h"
#include "ubound/twin_symbol.h"

typedef struct {
    uint64_t address;  /* as objdump shows it */
    int assembly_line; /* 0 unless the input is assembly text */
} UbListedPlace;

typedef struct {
    UbListedPlace place;
    const char *text;
    const char *variable; /* the global that it names; NULL if unknown */
    const char *array;    /* its name in the source; NULL if unknown, and for a scalar */
    const char *access;   /* "load", "store", "update", "prefetch" or "other" */
    int width;
    UbRole role;
    const char *pin_reason; /* NULL unless it is pinned */
    UbStrideKind stride_kind;
    int64_t stride;
    int stride_loop; /* the number of the loop that moves it; 0 for a scalar */
    bool is_fed;     /* loads what the store at `feeder` wrote `distance` iterations before */
    UbListedPlace feeder;
    int distance;
} UbListedReference;

typedef struct {
    const char *symbol, *function; /* linkage name, and demangled */
    int number, depth;
    int parent; /* a loop's number, or 0 */
    UbListedPlace header;
    UbSourcePlace source;
    int instruction_count;
    UbPatchability patchability;
    int twin;           /* the number of the loop whose twin holds this one, or 0 */
    bool partial;       /* loads stay in that twin */
    const char *reason; /* why it has no twin */
    UbBalance balance;  /* NAN, and nothing to gain, unless it is innermost */
    GArray *references; /* UbListedReference, without those of inner loops */
} UbListedLoop;

typedef struct {
    const char *path;
    GArray *loops;          /* UbListedLoop, by function and number */
    GPtrArray *incomplete;  /* names of functions whose loops may not all have been found */
    int function_count;     /* of those that were read */
    double machine_balance; /* NAN if unknown */
    char *missing_label;    /* a sentence, or NULL */
    GPtrArray *listers;     /* which own its texts */
} UbListing;

/* `source` is NULL for an ELF file. `only` names a function, or is NULL for all. The image must
 * outlive the listing. */
UbListing *ub_listing_new(UbImage *image, const UbSource *source, const char *only,
                          double machine_balance);
void ub_listing_free(UbListing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbListing, ub_listing_free)

/* As ub_image_is_outdated. */
bool ub_listing_is_outdated(const UbListing *listing);

void ub_listing_print(const UbListing *listing, FILE *stream);

/* The caller owns the result. */
json_t *ub_listing_json(const UbListing *listing);

#endif
