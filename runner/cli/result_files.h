/* The files to which a command writes a result. */
#ifndef UBOUND_RESULT_FILES_H
#define UBOUND_RESULT_FILES_H

#include "runner/report/output.h"
#include "ubound/result.h"

/* Each path may be NULL. */
typedef struct {
    char *json, *csv, *html;
} UbResultFiles;

void ub_result_files_clear(UbResultFiles *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UbResultFiles, ub_result_files_clear)

/* As ub_check_output for each; and no two may be the same. */
bool ub_check_result_files(const UbResultFiles *files, const char *const inputs[], GError **error);

/* As ub_report_stream. */
FILE *ub_stream_beside(const UbResultFiles *files);

bool ub_write_result_files(const UbResultFiles *files, const UbResult *result, GError **error);

/* Frees the text. */
bool ub_write_text(const char *path, char *text, GError **error);

#endif
