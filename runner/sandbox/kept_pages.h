/* Which pages stay mapped in the sandbox from one window to the next. Mapping a page while the
 * thread is held costs several times as much as reading it again, and code need not even be read.
 */
#ifndef UBOUND_KEPT_PAGES_H
#define UBOUND_KEPT_PAGES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GHashTable *code;
    GArray *data;     /* uint64_t */
    GHashTable *uses; /* by page: a bit for each recent window that used it, the last lowest */
} UbKeptPages;

enum { UB_MOST_KEPT_DATA = 256, UB_MOST_KEPT_CODE = 4096 };

UbKeptPages ub_kept_pages_new(void);
void ub_kept_pages_clear(UbKeptPages *kept);

/* By the present window. */
void ub_note_page_use(UbKeptPages *kept, uint64_t page);

/* After a window: empties the list of data, which ub_keep_page then fills anew. */
void ub_age_page_uses(UbKeptPages *kept);

/* Whether it stays. Data does if several recent windows have used it. */
bool ub_keep_page(UbKeptPages *kept, uint64_t page, bool is_code);

static inline bool ub_is_kept_code(const UbKeptPages *kept, uint64_t page) {
    return g_hash_table_contains(kept->code, GSIZE_TO_POINTER(page));
}

#endif
