/* The report of `ubound machine`. `facilities` holds UbFacility records. */
#ifndef UBOUND_REPORT_MACHINE_H
#define UBOUND_REPORT_MACHINE_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "ubound/machine.h"

typedef struct {
    UbMachine machine;
    bool was_cached;
    const char *processor;
    const GArray *facilities;
} UbMachineReport;

/* The caller owns the result. */
json_t *ub_machine_report_json(const UbMachineReport *report);

void ub_machine_report_print(const UbMachineReport *report, FILE *stream);

#endif
