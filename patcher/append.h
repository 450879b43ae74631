/* Labels and instructions are written by the hundred thousand. For texts that short, printf and
 * GLib's own functions are several times slower than these. */
#ifndef PATCHER_APPEND_H
#define PATCHER_APPEND_H

#include <glib.h>
#include <string.h>

static inline void ub_append_bytes(GString *out, const char *bytes, size_t length) {
    if (out->len + length >= out->allocated_len) {
        g_string_append_len(out, bytes, (gssize)length);
        return;
    }
    char *end = out->str + out->len;
    out->len += length;
    end[length] = '\0';
    memcpy(end, bytes, length);
}

static inline void ub_append(GString *out, const char *text) {
    ub_append_bytes(out, text, strlen(text));
}

static inline void ub_append_each(GString *out, const char *const *texts) {
    for (; *texts; texts++)
        ub_append(out, *texts);
}

#define UB_APPEND_ALL(out, ...) ub_append_each(out, (const char *const[]){__VA_ARGS__, NULL})

static inline void ub_append_numbered(GString *out, const char *prefix, guint64 number,
                                      unsigned base) {
    char digits[64];
    char *end = digits + sizeof digits, *first = end;
    do {
        *--first = "0123456789abcdef"[number % base];
        number /= base;
    } while (number > 0);
    ub_append(out, prefix);
    ub_append_bytes(out, first, (size_t)(end - first));
}

#endif
