/* Output files, which are written whole or not at all. */
#ifndef UBOUND_OUTPUT_H
#define UBOUND_OUTPUT_H

#include <jansson.h>
#include <stdio.h>

#include "ubound/error.h"

/* For use before work starts. Fails with UB_ERROR_INPUT. */
bool ub_check_writable(const char *path, GError **error);

/* Whether it names an open descriptor, as -, /dev/stdout and /dev/fd/N do. */
bool ub_is_appended_to(const char *path);

/* A regular file is replaced in one step. A link, a device or a pipe is written through, and "-"
 * is standard output. */
bool ub_write_output(const char *path, const char *bytes, size_t size, GError **error);

/* The same without waiting for the disk, for what the same command would make again in a moment. */
bool ub_write_derived_output(const char *path, const char *bytes, size_t size, GError **error);

typedef bool UbWriter(const char *path, const char *bytes, size_t size, GError **error);

bool ub_write_json(const char *path, const json_t *value, GError **error);

/* As ub_write_json writes it; NULL if it cannot be encoded. The caller frees it. */
char *ub_json_to_text(const json_t *value);

/* Where text for people goes: standard output, unless the output, which may be NULL, goes there. */
FILE *ub_report_stream(const char *output_path);

/* A JSON string with invalid UTF-8 replaced, or JSON's null for NULL. */
json_t *ub_json_text(const char *text);

/* In the folder for temporary files; it goes when it is closed. Returns -1 and sets errno on
 * failure. */
int ub_open_nameless_file(void);

#endif
