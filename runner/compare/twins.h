/* The twins that a patched binary holds, as its symbols describe them. */
#ifndef UBOUND_TWINS_H
#define UBOUND_TWINS_H

#include "runner/symbols/code_map.h"
#include "ubound/twin_symbol.h"

typedef struct {
    UbTwinSymbol symbol;
    UbImage *image;
    /* Static functions of different files may share a name, and their twins a symbol. Those twins
     * are counted, and ranked from 0 by address. */
    int namesakes, rank;
} UbLinkedTwin;

/* Reads an image's symbols when it is first asked about. The images must outlive the index. */
typedef struct UbTwinIndex UbTwinIndex;

UbTwinIndex *ub_twin_index_new(void);
void ub_twin_index_free(UbTwinIndex *index);

/* UbLinkedTwin, by address. Borrowed. */
const GPtrArray *ub_twin_index_list(UbTwinIndex *index, UbImage *image);

/* The twin whose code holds the place, or NULL. */
const UbLinkedTwin *ub_twin_index_find(UbTwinIndex *index, UbCodePlace place);

/* The twin that the code at the place enters or leaves, or NULL. */
const UbLinkedTwin *ub_twin_index_find_by_stubs(UbTwinIndex *index, UbCodePlace place);

#endif
