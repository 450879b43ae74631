/* The numbers that a formula is fitted to. */
#ifndef UBOUND_FIT_DATA_H
#define UBOUND_FIT_DATA_H

#include <glib.h>

typedef struct {
    const double *at; /* a value for each axis */
    double size;
    double value; /* above 0 */
    double error; /* its standard error, as a share of it */
} UbDatum;

/* Borrowed, and in order of size. */
typedef struct {
    const UbDatum *items;
    int count;
} UbData;

static inline UbData ub_data_of(const GArray *data) {
    return (UbData){(const UbDatum *)data->data, (int)data->len};
}

static inline UbData ub_data_part(UbData data, int first, int end) {
    return (UbData){data.items + first, end - first};
}

/* So that each counts by its relative error. */
static inline double ub_datum_weight(const UbDatum *datum) {
    double deviation = datum->error * datum->value;
    return 1 / (deviation * deviation);
}

#endif
