/* A place in the program's source, on a call path. As in ubound/result.h, a record owns its
 * strings, and what is not known is NULL or 0. */
#ifndef UBOUND_CALL_FRAME_H
#define UBOUND_CALL_FRAME_H

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *function, *file;
    int line;
    bool is_own; /* it is a line of the user's source, and no library's */
} UbCallFrame;

/* Copies the strings. */
UbCallFrame *ub_call_frame_new(const char *function, const char *file, int line, bool is_own);

/* Both accept NULL. */
UbCallFrame *ub_call_frame_copy(const UbCallFrame *frame);
void ub_call_frame_free(UbCallFrame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbCallFrame, ub_call_frame_free)

/* Either may be NULL. */
bool ub_are_same_frames(const UbCallFrame *one, const UbCallFrame *other);

/* A path is an array of frames, outermost first. */
GPtrArray *ub_call_path_new(void);
bool ub_are_same_paths(const GPtrArray *one, const GPtrArray *other);

/* Such as "solver.c:12", or else the function. The caller frees it. */
char *ub_format_frame_place(const UbCallFrame *frame);

#endif
