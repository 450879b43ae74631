/* Labels are written by the hundred thousand, and printf is several times slower than this. */
#ifndef PATCHER_TEXT_NUMBER_H
#define PATCHER_TEXT_NUMBER_H

#include <glib.h>

static inline void ub_append_numbered(GString *out, const char *prefix, guint64 number,
                                      unsigned base) {
    char digits[64];
    char *end = digits + sizeof digits, *first = end;
    do {
        *--first = "0123456789abcdef"[number % base];
        number /= base;
    } while (number > 0);
    g_string_append(out, prefix);
    g_string_append_len(out, first, end - first);
}

#endif
