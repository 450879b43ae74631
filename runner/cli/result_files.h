/* The files to which a command writes a result. None may replace an input, and each is written
 * whether or not the others can be. */
#ifndef UBOUND_RESULT_FILES_H
#define UBOUND_RESULT_FILES_H

#include "runner/cli/file_watch.h"
#include "runner/cli/inputs.h"
#include "runner/result/output.h"
#include "ubound/result.h"
#include "ubound/sweep.h"

enum { UB_RESULT_FILE_COUNT = 4 };

/* Each path may be NULL. */
typedef struct {
    char *json, *csv, *html;
    char *text;                                 /* in any other format */
    UbFileWatch *watches[UB_RESULT_FILE_COUNT]; /* from ub_check_result_files */
} UbResultFiles;

void ub_result_files_clear(UbResultFiles *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UbResultFiles, ub_result_files_clear)

/* For use once, before work starts. Fails with UB_ERROR_INPUT if a file is an input, is the same as
 * another, or cannot be written. A file that the work then turns out to use is not replaced. */
bool ub_check_result_files(UbResultFiles *files, const UbInputs *inputs, GError **error);

/* As ub_report_stream. */
FILE *ub_stream_beside(const UbResultFiles *files);

/* A CSV, HTML or text file whose member is NULL is not written. */
typedef struct {
    const json_t *json;
    const char *csv, *html, *text;
    size_t text_size;
} UbResultContents;

/* The error names each file that failed. Call these before printing a report, since a reader of
 * that who has gone ends the process. */
bool ub_write_contents(const UbResultFiles *files, const UbResultContents *contents,
                       GError **error);
bool ub_write_json_file(const UbResultFiles *files, const json_t *json, GError **error);
bool ub_write_result_files(const UbResultFiles *files, const UbResult *result, GError **error);
bool ub_write_sweep_files(const UbResultFiles *files, const UbSweep *sweep, GError **error);

#endif
