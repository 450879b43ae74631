/* Reports a result that the program would not get natively. */
#include "blocking.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void expect(const Trial *trial, bool holds, const char *format, ...) {
    if (holds)
        return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "blocking: %s, %s: ", trial->kind->name, disturbance_names[trial->disturbance]);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(1);
}

void expect_result(const Trial *trial, long result, long expected) {
    expect(trial, result == expected, "got %ld (%s), expected %ld", result,
           result < 0 ? strerror((int)-result) : "no error", expected);
}

/* The buffer must start with this part of the data. */
void expect_data(const Trial *trial, size_t offset, size_t size) {
    expect(trial,
           offset + size <= DATA_BYTES && memcmp(trial->buffer, trial->data + offset, size) == 0,
           "the %zu bytes from offset %zu are not those sent", size, offset);
}

long must(long result, const char *what) {
    if (result >= 0)
        return result;
    fprintf(stderr, "blocking: %s: %s\n", what, strerror(errno));
    _exit(2);
}

long or_errno(long result) {
    return result < 0 ? -errno : result;
}
