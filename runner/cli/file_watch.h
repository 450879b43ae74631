/* A program may read or write a file that its command does not name. So the path of an output is
 * watched while the work goes on, and a file that was used meanwhile is kept. */
#ifndef UBOUND_FILE_WATCH_H
#define UBOUND_FILE_WATCH_H

#include "runner/result/output.h"

typedef struct UbFileWatch UbFileWatch;

/* The file need not exist. The caller owns the result. */
UbFileWatch *ub_file_watch_new(const char *path, GError **error);

/* Fails with UB_ERROR_INPUT if the file has since been made, changed or opened, unless it holds a
 * result or a page of ubound's. If another process has put that there meanwhile, this one takes a
 * new name from now on, and says so. */
bool ub_write_watched(UbFileWatch *watch, UbWriter *write_file, const char *bytes, size_t size,
                      GError **error);

/* Accepts NULL. */
void ub_file_watch_free(UbFileWatch *watch);

#endif
