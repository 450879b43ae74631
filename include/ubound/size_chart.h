/* One loop's headroom against one numeric axis of a sweep, with the other axes fixed. runner/fit
 * makes these, and runner/report draws them. */
#ifndef UBOUND_SIZE_CHART_H
#define UBOUND_SIZE_CHART_H

#include "ubound/result.h"

typedef struct {
    double size; /* the axis's value, above 0 */
    UbInterval headroom;
    UbVerdict verdict;
} UbSizePoint;

typedef struct {
    double size, headroom; /* a headroom of NAN parts two ranges */
} UbCurvePoint;

typedef struct {
    char *benchmark, *function, *axis;
    char *setting;   /* the other axes, such as "opt=-O2, p=2"; "" for none */
    GArray *points;  /* UbSizePoint, by size; at least two */
    char *formula;   /* NULL where none fits */
    GArray *curve;   /* UbCurvePoint, by size: the fitted original over the fitted bound */
    GArray *changes; /* double: the sizes at which the fit's constants change */
    /* The sizes at which the program's data fills each cache; NAN where that is not known. */
    double fills[UB_LEVEL_MEMORY];
} UbSizeChart;

#endif
