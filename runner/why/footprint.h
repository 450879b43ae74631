/* The cache lines that one recording touches, with the bytes that it reads and writes. */
#ifndef UBOUND_FOOTPRINT_H
#define UBOUND_FOOTPRINT_H

#include "runner/bound/loop_trace.h"

enum { UB_LINE = 64 };

typedef struct {
    const UbFunction *function;
    int instruction;
} UbUse;

typedef struct {
    uint64_t used, written; /* a bit for each byte */
    int accesses;
    UbUse use;                /* one that writes, if any does */
    uint64_t image_address;   /* of the byte that it touches, if that lies in its own file */
    const char *runtime_call; /* that makes the access; `use` is then the call */
    bool is_loaded, is_atomic;
    bool is_near_stack; /* of its own thread */
} UbLineUse;

typedef struct {
    GHashTable *lines; /* UbLineUse, by address */
    int accesses;
} UbFootprint;

UbFootprint *ub_footprint_new(const UbLoopTrace *trace);
void ub_footprint_free(UbFootprint *footprint);

#endif
