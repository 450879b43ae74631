/* What a run has printed. A file that cannot be read counts as empty. */
#ifndef UBOUND_SWEEP_OUTPUT_H
#define UBOUND_SWEEP_OUTPUT_H

#include "ubound/error.h"

/* As it is, or with each run of blanks taken for one. */
bool ub_output_matches(const char *path, const char *pattern);

/* At most so many bytes from its end. The caller owns the result. */
GString *ub_read_end(const char *path, size_t most);

/* Its last line that starts so and has more, without that start; or NULL. The caller frees it. */
char *ub_last_line(const char *path, const char *start);

#endif
