/* What the system allows, of the things that ubound uses or advises. */
#ifndef UBOUND_FACILITIES_H
#define UBOUND_FACILITIES_H

#include <glib.h>

typedef struct {
    const char *name;
    const char *purpose;
    char *remedy; /* why it does not work, and how to enable it; NULL if it works */
} UbFacility;

/* Tries each one. Returns UbFacility records, which the array owns. */
GArray *ub_check_facilities(void);

/* Takes the text of /sys/kernel/mm/transparent_hugepage/enabled, or NULL if there is none.
 * Returns NULL if programs can have huge pages. */
const char *ub_huge_page_remedy(const char *setting);

#endif
