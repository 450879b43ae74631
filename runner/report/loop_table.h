/* The loops of a result as a table, ranked by seconds to gain, with advice for their verdicts. */
#ifndef UBOUND_LOOP_TABLE_H
#define UBOUND_LOOP_TABLE_H

#include "ubound/result.h"

/* Ends with an empty line. Appends nothing for a result without loops. */
void ub_append_loop_table(GString *out, const UbResult *result, bool colour);

/* Whether its user time, or the kernel's on its behalf, is that share of the program's. */
bool ub_has_share(const UbResult *result, const UbLoopResult *loop, double least_share);

/* Such as "12%", and "?" for NAN. The caller frees it. */
char *ub_format_share(double share);

/* Such as "0.75 s" or "12 ms", and "?" for NAN. The caller frees it. */
char *ub_format_seconds(double seconds);

/* Its name and its place, printable. The caller frees it. */
char *ub_format_loop_name(const UbLoopResult *loop, int columns);

/* The same, uncut and with any bytes, for a sentence. */
char *ub_name_entry(const UbLoopResult *loop);

#endif
